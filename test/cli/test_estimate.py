import csv

import numpy as np
import pytest
from click.testing import CliRunner

from softsense_ros import Estimator
from softsense_ros.cli.main import main
from softsense_ros.models.folder import BUNDLED
from softsense_ros.models.manifest import Calibration
from softsense_ros.recordings.formats import write_recording
from softsense_ros.simulation.scenarios import simulate

MODEL = BUNDLED / "aukf"


def softsense(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def recording():
    return simulate(20, "free", "random", seed=5)


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".mcap"])
def test_each_format_gives_what_stepping_by_hand_gives(recording, tmp_path, suffix):
    write_recording(recording, tmp_path / "a.csv")
    path, out = tmp_path / f"b{suffix}", tmp_path / "out.csv"
    assert softsense("convert", tmp_path / "a.csv", "--out", path).exit_code == 0
    assert softsense("estimate", path, "--model", MODEL, "--out", out).exit_code == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    steps = list(map(Estimator.load(MODEL).step, recording.pressure, recording.flex))
    expected = {
        "time_s": recording.time,
        "angle_rad": [step.angle for step in steps],
        "angle_9_rad": [step.angles[8] for step in steps],
        "force_z_std_n": [step.force_std[1] for step in steps],
        "usable": [step.usable for step in steps],
    }
    for name, values in expected.items():
        np.testing.assert_allclose([float(row[name]) for row in rows], values, atol=1e-4)
    assert [row["health"] for row in rows] == [step.health for step in steps]
    assert "contact_position_m" not in rows[0]


def test_a_wrong_unit_is_one_message_and_leaves_the_old_output(recording, tmp_path):
    write_recording(recording.with_finger(pressure=recording.pressure / 6.9), tmp_path / "a.csv")
    (out := tmp_path / "out.csv").write_text(earlier := "time_s,health,usable\n")
    result = softsense("estimate", tmp_path / "a.csv", "--model", MODEL, "--out", out)
    assert (result.exit_code, result.output.count("Error")) == (1, 1)
    assert "a.csv: a pressure of" in result.output
    assert out.read_text() == earlier


@pytest.mark.parametrize("command", [["convert"], ["estimate", "--model", MODEL]])
@pytest.mark.parametrize("out", ["b.xlsx", "b.json", "b.tsv", "b.csv.gz", "b.bag", "-"])
def test_csv_never_goes_under_another_name(recording, tmp_path, monkeypatch, command, out):
    monkeypatch.chdir(tmp_path)
    write_recording(recording, tmp_path / "a.csv")
    assert "give a .csv" in softsense(*command, "a.csv", "--out", out).output
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_the_input_is_never_the_output(recording, tmp_path):
    write_recording(recording, path := tmp_path / "a.csv")
    before = path.read_bytes()
    assert softsense("estimate", path, "--model", MODEL, "--out", path).exit_code == 1
    assert path.read_bytes() == before


def test_config_applies_the_calibration_and_gravity_of_the_selected_finger(recording, tmp_path):
    write_recording(recording, path := tmp_path / "a.csv")
    (config := tmp_path / "hand.yaml").write_text(
        "fingers: {a: {model: joint}, b: {model: joint, calibration: {flex_offset: 0.1}}}\n"
        "gripper: {mounts: {a: {azimuth_deg: 0}, b: {azimuth_deg: 180, tilt_deg: 30}}}\n"
    )
    out = tmp_path / "out.csv"
    result = softsense("estimate", path, "--config", config, "--finger", "b", "--out", out)
    assert result.exit_code == 0
    assert "only a bag" not in result.output
    estimator = Estimator.load("joint", Calibration(flex_offset=0.1))
    estimator.set_gravity(9.81 / 2, 9.81 * np.sqrt(3) / 2)
    actual = [float(row["angle_rad"]) for row in csv.DictReader(out.read_text().splitlines())]
    np.testing.assert_allclose(actual, estimator.run(path)["angle_rad"], atol=1e-3)
    assert not np.allclose(actual, Estimator.load("joint").run(path)["angle_rad"], atol=1e-2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "'--model' or '--config'"),
        (["--config", "gripper.yaml"], "has several fingers; give --finger with one of finger_a"),
        (["--config", "gripper.yaml", "--finger", "thumb"], "has no finger 'thumb'"),
    ],
)
def test_an_ambiguous_estimator_is_rejected(tmp_path, options, expected):
    result = softsense("estimate", tmp_path / "a.csv", *options, "--out", tmp_path / "out.csv")
    assert result.exit_code != 0
    assert expected in result.output
