"""Stored models of both formats against what 0.3.0 gave. Never regenerate the files in 0.3.0/.

The readings are simulated, healthy and varied. The estimates are those of every tenth row.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softsense_ros as ss
from softsense_ros.health.memory_file import MemoryFile
from softsense_ros.models.folder import read_model
from softsense_ros.models.health_settings import HealthSettings

RELEASE = Path(__file__).parent / "0.3.0"
STORED = Path(__file__).parents[1] / "models" / "stored"
MODELS = {f"{name}_0.1.0": STORED / name for name in ("joint", "aukf", "direct", "physics")} | {
    "joint_0.2.0": STORED / "joint_0.2.0",
    "physics_0.3.0": RELEASE.with_name("0.3.0.dev") / "finger",
    "arm_0.3.0": RELEASE.with_name("0.3.0.dev") / "arm",
    "joint_0.3.0": RELEASE / "joint",
}


def run_pinned(name, **health):
    """Return the model's estimates, and those of 0.3.0 by column."""
    robot = "arm" if name.startswith("arm") else "finger"
    model = read_model(MODELS[name]).changed(health=HealthSettings(**health))
    actual = ss.Estimator(model).run(RELEASE / f"{robot}_readings.csv")[9::10]
    expected = pd.read_csv(RELEASE / f"{robot}_estimates.csv").filter(like=f"{name}.")
    expected = expected.rename(columns=lambda column: column.removeprefix(f"{name}."))
    # After 20 s, 0.3.0 raised a false alarm on the arm, and left a healthy sensor out.
    rows = slice(20 if robot == "arm" else None)
    return actual[rows], expected[rows]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("health", "tolerance"), [({"repetition_threshold": 1}, 1e-3), ({}, 5e-3)])
def test_a_stored_model_keeps_its_values(name, health, tolerance):
    """By default, a long rest counts once, which changes the drift filter's offset slightly."""
    actual, expected = run_pinned(name, **health)
    for output, signal in actual.manifest.outputs.items():
        np.testing.assert_allclose(actual[output], expected[output], atol=tolerance * signal.span)


@pytest.mark.parametrize("name", ["aukf_0.1.0", "direct_0.1.0", "physics_0.1.0"])
def test_without_bias_uncertainty_a_stored_model_keeps_its_stds(name):
    """These have no drift filter and no integrity check, whose variances the budget replaces."""
    actual, expected = run_pinned(name, gain_std=0, significance=1e3)
    for output, signal in actual.manifest.outputs.items():
        np.testing.assert_allclose(
            actual.std(output), expected[f"{output}.std"], atol=1e-3 * signal.span
        )


def test_a_stored_sensor_memory_restores_its_offset():
    memory, age = MemoryFile(RELEASE / "joint_memory.json").load(1_790_000_001.0)
    estimator = ss.Estimator(RELEASE / "joint")
    assert estimator.recall(memory, age)
    estimate = estimator.step(0.0, 1.16 + 0.308)
    assert estimate.flex_offset == pytest.approx(0.308, abs=0.005)
    assert estimate.angle == pytest.approx(
        ss.Estimator(RELEASE / "joint").step(0, 1.16).angle, abs=0.05
    )
