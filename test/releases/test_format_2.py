"""What the first snapshot of 0.3.0 stored and showed. Never make these files again.

`arm` is a briefly trained `joint` model of the simulated three-chamber body, calibrated and then
refined. `finger` is a `physics` model. Each table of estimates holds what that snapshot gave.
"""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import softsense_ros as ss
from softsense_ros.models.folder import read_model
from softsense_ros.recordings.formats import read_map
from softsense_ros.simulation.scenarios import simulate

RELEASE = Path(__file__).parent / "0.3.0.dev"


def blocks(page, language):
    manual = (RELEASE / "manual.md").read_text(encoding="utf-8")
    section = manual.split(f"## {page}\n")[1].split("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL)


def holds(loaded, stored):
    """Whether every stored value is there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


@pytest.mark.parametrize("name", ["arm", "finger"])
def test_a_model_opens_whole_and_gives_the_same_estimates(name):
    model = read_model(RELEASE / name)
    stored = yaml.safe_load((RELEASE / name / "manifest.yaml").read_text(encoding="utf-8"))
    del stored["format_version"]
    assert holds(model.manifest.model_dump(mode="json"), stored)
    table = pd.read_csv(RELEASE / f"{name}_estimates.csv")
    estimates = ss.Estimator(model).run(table)
    for output, signal in model.manifest.outputs.items():
        expected = table[f"estimated_{output}"]
        np.testing.assert_allclose(estimates[output], expected, atol=0.005 * signal.span)


@pytest.mark.parametrize("suffix", ["csv", "mat", "mcap"])
def test_a_recording_opens_whole(suffix):
    expected = pd.read_csv(RELEASE / "recording.csv").dropna(axis="columns", how="all")
    found = ss.read(RELEASE / f"recording.{suffix}")
    assert len(found.channels) == len(expected.columns) - 1
    for name, column in expected.items():
        np.testing.assert_allclose(found[name], column, 1e-8, 1e-10, err_msg=name)
    assert found["Strain A (kΩ)"][-1] == 19 / 4


def test_its_python_programs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ss, "train", lambda *_, **__: read_model(RELEASE / "arm"))  # for time
    for folder in ("my_finger", "model"):
        shutil.copytree(RELEASE / "finger", folder)
    simulate(31).save("test.csv")
    for file in ("arm.csv", "arm_test.csv"):
        shutil.copy(RELEASE / "recording.csv", file)
    names = {}
    for page in ("README.md", "docs/any-robot.md", "docs/evaluate.md", "docs/physics.md"):
        exec("".join(blocks(page, "python")), own := {})
        names[page] = own
    assert 0 < names["README.md"]["estimate"].angle < 2
    assert names["docs/any-robot.md"]["accepted"]
    assert names["docs/evaluate.md"]["result"].scores["angle_nrmse"] < 50
    assert names["docs/physics.md"]["result"].biases["encoder"] == pytest.approx(0.1, abs=0.01)


def test_its_maps_are_valid():
    mat, own, bag, motive = map(read_map, map(yaml.safe_load, blocks("docs/formats.md", "yaml")))
    assert (mat.rate, own.channels["strain"].index) == (10, 4)
    assert (bag.namespace, motive.motive.body) == ("finger_b", "holder")
