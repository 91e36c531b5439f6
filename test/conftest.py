import os
from pathlib import Path

import numpy as np
import pytest

from softsense_ros.models.manifest import Manifest
from softsense_ros.ros.deploy.domain import isolate

isolate()
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # or each training would start a pool of its own

REAL_TIME = [Path(__file__).parent / folder for folder in ("nodes", "devices")]


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent in REAL_TIME and not item.get_closest_marker("computes"):
            item.add_marker("realtime")


@pytest.fixture(scope="session")
def finger_manifest():
    """Makes a finger's manifest, from signals that are given as (mean, deviation)."""

    def make(pressure=(0, 1), flex=(0, 1), angle=(0, 1), segments=1, forces=None, **fields):
        def signal(mean, std):
            return {"mean": mean, "std": std, "low": mean - 2 * std, "high": mean + 2 * std}

        def channel(scale):
            return scale if isinstance(scale, dict) else signal(*scale) | {"rest": scale[0]}

        parts = [f"angle_{index + 1}_rad" for index in range(segments)] * (segments > 1)
        outputs = {"angle_rad": signal(*angle) | {"parts": parts}}
        outputs |= {f"force_{axis}_n": signal(*scale) for axis, scale in (forces or {}).items()}
        channels = {
            "inputs": {"pressure_pa": channel(pressure)},
            "sensors": {"flex_v": channel(flex)},
        }
        return Manifest(
            **{"method": "joint", "sample_rate": 10, **fields}, outputs=outputs, **channels
        )

    return make


@pytest.fixture(scope="session")
def arm_columns():
    """Two minutes of a made-up arm that bends in space, with channels of every kind."""
    time = np.arange(1200) / 10
    noise = np.random.default_rng(0).normal(0, 0.003, (4, len(time)))
    a, b, c = (np.sin(time * speed) for speed in (0.9, 0.53, 0.31))
    columns = {
        "time_s": time,
        "pressure_2_kpa": 20 + 15 * (a + noise[0]),
        "tendon_mm": 5 * (b + noise[1]),
        "valve": np.ones_like(time),
        "flex_1_v": 2 + 0.3 * (a + 0.3 * c + noise[2]),
        "strain": 500 + 100 * (b - 0.3 * c + noise[3]),
        "stretch": 1 + 0.1 * a * b,
    }
    for marker in (1, 2):
        sway = 0.01 * marker**2
        place = sway * a, sway * b, 0.05 * marker - 0.2 * sway * (a**2 + b**2)
        columns |= {f"marker_{marker}_{axis}_m": v for axis, v in zip("xyz", place, strict=True)}
    push = 0.5 + 0.4 * c
    return columns | {"force_x_n": push, "force_y_n": -0.5 * push, "force_z_n": 0.2 * push}


@pytest.fixture(scope="session")
def arm_model(arm_columns, tmp_path_factory):
    """The folder of a barely trained model of that arm."""
    import softsense_ros as ss

    roles = {"inputs": "pressure*,tendon_mm", "sensors": "flex_1_v,strain"}
    outputs = "marker_*,force_*,stretch"
    model = ss.train(arm_columns, **roles, outputs=outputs, method="direct", steps=60, seeds=1)
    folder = tmp_path_factory.mktemp("arm") / "model"
    model.changed(flat={"valve": {"value": 1.0, "is_input": True}}).save(folder)
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and captures."""
    if "SOFTSENSE_DATA" not in os.environ:
        pytest.skip("set SOFTSENSE_DATA to the folder of real recordings")
    return Path(os.environ["SOFTSENSE_DATA"])


@pytest.fixture(scope="session")
def stored_models():
    """A folder of models that earlier releases trained."""
    return Path(__file__).parent / "models" / "stored"
