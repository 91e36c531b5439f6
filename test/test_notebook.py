"""What a notebook's user types and sees, on the bundled model and a few rows."""

import logging
import sys

import numpy as np
import pandas as pd
import pytest

import softsense_ros as ss
from softsense_ros.evaluation.faults import parse_fault
from softsense_ros.simulation.scenarios import simulate

DATES = pd.date_range("2024-03-01 23:59:59.9", periods=3, freq="100ms", tz="Europe/Rome")


@pytest.fixture(scope="module")
def finger():
    return simulate(40, "free", seed=1)


@pytest.mark.parametrize(
    ("clock", "options"),
    [
        ({"When": DATES}, {}),
        ({"Timestamp": DATES.astype(str)}, {}),
        ({"time": DATES.time}, {}),
        ({"Elapsed Time (ms)": [0, 100, 200]}, {}),
        ({"Zeit [ms]": [0, 100, 200]}, {"time": "Zeit [ms]"}),
        ({"n": [0, 1, 2]}, {"map": {"time": {"name": "n", "scale": 0.1}}}),
        ({}, {"rate": 10}),
    ],
)
def test_a_frame_s_time_is_found_or_named(clock, options):
    found = ss.read(pd.DataFrame(clock | {"P1 [psi]": [1, 2, 3]}), **options)
    expected = pd.DataFrame({"time_s": [0, 0.1, 0.2], "P1 [psi]": [1.0, 2.0, 3.0]})
    pd.testing.assert_frame_equal(found.to_pandas(), expected)


def test_a_recording_shows_itself_and_is_saved_without_losing_another(tmp_path):
    recording = ss.read({"time_s": [1, 2, 3], "a": [4, 5, 6]})
    assert repr(recording) == "<Recording of the columns: 3 rows over 2 s, with 'a'>"
    recording.save(file := tmp_path / "a.csv")
    with pytest.raises(ss.SoftSenseError, match="this file exists"):
        recording[1:].save(file)
    assert pd.read_csv(file).to_dict("list") == {"time_s": [1, 2, 3], "a": [4, 5, 6]}


def test_estimates_are_not_written_as_text_under_a_workbook_s_name(finger, tmp_path):
    with pytest.raises(ss.SoftSenseError, match=r"give a \.csv file"):
        ss.Estimator.load("joint").run(finger[:5]).save(tmp_path / "estimates.xlsx")


def test_the_lazy_names_can_be_completed():
    assert {"read", "train", "Estimator"} <= set(dir(ss))


def test_results_are_a_frame_and_files_may_come_from_a_glob(finger, tmp_path):
    finger.save(tmp_path / "a.csv")
    results = ss.evaluate("joint", tmp_path.glob("*.csv"), ["clean", "missing@0"])
    assert results.to_pandas()["health_missing"]["joint"].to_dict() == {
        "clean": 0,
        "missing@0": 100,
    }
    assert repr(results[1]).startswith("<Result of joint under missing@0: overall_nrmse ")


def test_one_recording_s_pose_does_not_reach_the_next(finger):
    level = {"gravity_x_mps2": np.full(400, -9.81), "gravity_z_mps2": np.zeros(400)}
    (both,) = ss.evaluate("joint", [finger.with_channels(level), finger], "clean")
    alone = ss.Estimator.load("joint").run(finger)
    np.testing.assert_array_equal(both.estimates[1].values, alone.values)


@pytest.mark.parametrize("empty", ["models", "recordings", "faults"])
def test_an_empty_list_is_named(finger, empty):
    arguments = {"models": "joint", "recordings": finger, "faults": "clean", empty: []}
    with pytest.raises(ss.SoftSenseError, match=f"there is no {empty[:-1]} "):
        ss.evaluate(**arguments)


@pytest.mark.parametrize(
    ("channel", "struck"),
    [("P? [psi]", [0, 1]), ("P2 [psi]", [1]), ("strain a", [2]), ("P[1]*", [0])],
)
def test_a_fault_finds_channels_with_brackets_in_their_names(channel, struck):
    names = ["P1 [psi]", "P2 [psi]", "Strain A (kΩ)"]
    assert parse_fault(f"{channel}/stuck").strikes(names) == [names[index] for index in struck]


@pytest.mark.parametrize("in_notebook", [True, False])
def test_only_a_notebook_is_told_what_a_calibration_found(
    finger, monkeypatch, capsys, caplog, in_notebook
):
    caplog.set_level(logging.ERROR)
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    if not in_notebook:
        del sys.modules["ipykernel"]
    ss.calibrate("joint", finger)
    assert ("flex_v: gain" in capsys.readouterr().out) == in_notebook


@pytest.mark.parametrize(("progress", "shown"), [(None, True), (False, False)])
def test_training_shows_its_progress_in_a_notebook(finger, monkeypatch, capsys, progress, shown):
    def fit(recordings, options, report):
        report("Fitting", 0.5)
        report("Fitting", 1.0)

    monkeypatch.setattr("softsense_ros.training.train.train", fit)
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    ss.train(finger, progress=progress)
    assert capsys.readouterr().out.split() == ["Fitting:", "50%", "Fitting"] * shown
