import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from softsense_ros.cli import viewing
from softsense_ros.cli.main import main
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.recordings.recording import finger_recording
from softsense_ros.simulation.scenarios import simulate


@pytest.fixture
def view(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording(simulate(8, "contact"), tmp_path / "run.csv")
    return lambda line: CliRunner().invoke(main, ["view", *line.split()])


@pytest.mark.parametrize("source", ["--model joint", "run.csv run.csv --config gripper.yaml"])
def test_files_become_an_animation(view, source):
    result = view(f"run.csv {source} --start 5 --seconds 1 --out run.gif")
    assert result.exit_code == 0, result.output
    with Image.open("run.gif") as animation:
        assert animation.n_frames == 10


def test_any_robot_is_drawn_from_its_models_channels(view, arm_model, arm_columns, tmp_path):
    write_recording(read_recording(arm_columns)[:40], tmp_path / "arm.csv")
    assert view(f"arm.csv --model {arm_model} --out arm.gif --seconds 0.3").exit_code == 0
    with Image.open("arm.gif") as animation:
        assert animation.n_frames == 3
    assert "only fingers" in view(f"arm.csv arm.csv --model {arm_model} --out two.png").output


def test_a_picture_shows_the_end_of_a_file_of_any_length(view, tmp_path):
    write_recording(simulate(70, "free", "random"), tmp_path / "long.csv")
    for name, seconds in {"all": "", "70": "--seconds 70", "60": "--seconds 60"}.items():
        assert view(f"long.csv --model direct --out {name}.png {seconds}").exit_code == 0
    whole, to_the_end, earlier = (Image.open(f"{n}.png").tobytes() for n in ("all", "70", "60"))
    assert whole == to_the_end != earlier


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run.csv --out a.gif", "give --model"),
        ("run.csv --model joint --out run.csv", "end the name in .gif"),
        ("run.csv --model joint --out a.gif --seconds 600", "at most 60 s"),
        ("run.csv --model joint --out a.gif --start 99", "lower --start"),
        ("run.csv --config gripper.yaml --out a.gif", "a file for each of finger_a"),
        ("--model joint", "go with FILES"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(view, tmp_path, line, cause):
    result = view(line)
    assert result.exit_code != 0
    assert cause in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["run.csv"]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("--model direct", "abc"),
        ("--config gripper.yaml", "abc"),
        ("--model direct --finger finger_b", "b"),
        ("--config gripper.yaml --finger finger_c", "c"),
    ],
)
def test_a_gripper_s_bag_shows_each_finger_or_the_chosen_one(
    view, tmp_path, monkeypatch, options, shown
):
    with BagWriter(tmp_path / "gripper") as gripper:
        for volts, letter in enumerate("abc", 1):
            recording = finger_recording(np.arange(9) / 10, np.zeros(9), np.full(9, volts))
            write_recording(recording, tmp_path / "one.mcap")
            with Bag(tmp_path / "one.mcap") as bag:
                for topic, time, data in bag.messages():
                    gripper.write(topic.replace("_a", f"_{letter}"), bag.topics[topic], time, data)
    seen = []
    monkeypatch.setattr(viewing, "estimating", lambda recordings, *_: seen.extend(recordings))
    monkeypatch.setattr(viewing, "show", lambda *_: None)
    assert view(f"gripper {options} --out a.png").exit_code == 0
    assert "".join(" abc"[round(recording.flex[0])] for recording in seen) == shown
