from math import nan
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from softsense_ros.cli.collection import wording
from softsense_ros.cli.collection.checklist import Checklist
from softsense_ros.cli.collection.coverage import Standing
from softsense_ros.cli.collection.protocol import COMMAND_RATE
from softsense_ros.cli.collection.setup import set_up
from softsense_ros.cli.guide import TerminalGuide
from softsense_ros.core.share import share_folder
from softsense_ros.recordings.load_cell import Tare, unloaded
from softsense_ros.ros.deploy.config import load_config


@pytest.fixture
def rig(tmp_path):
    text = (share_folder("config") / "webcam_rig.yaml").read_text()
    (tmp_path / "rig.yaml").write_text(text.replace("counts_per_n:", "counts_per_n: 1e5"))
    return load_config(Path(tmp_path / "rig.yaml"), emulate=True).rig


def worked(setup, strength=1.0, touches=("tip", "middle", "base"), wobble=0.0):
    """The checklist of a person who follows the aim."""
    checklist, rng = Checklist(setup), np.random.default_rng(0)
    for stage in setup.stages:
        for step, share in enumerate(stage.shares(rng)[::4, 0]):
            pressure = (strength * share + wobble * np.sin(step / 5)) * setup.reaches[0]
            force = 0.3 * share if stage.place in touches else 0.0
            checklist.add(stage, 4 / COMMAND_RATE, [pressure], force)
    return checklist.lacking


def test_the_checklist_names_what_a_person_has_left_out(rig):
    setup = set_up(rig, ["finger_a"])
    assert Checklist(setup).lacking[:2] == ["0 to 36 kPa", "a hold of 15 s"]
    assert worked(setup) == []
    assert worked(setup, strength=0.59) == ["22 to 36 kPa"]
    assert worked(setup, touches=("tip", "base")) == ["contact near the middle"]
    assert worked(setup, wobble=0.1) == ["a hold of 15 s"]


def test_a_person_is_told_which_way_to_go_and_warned_at_the_cap(rig):
    setup = set_up(rig, ["finger_a"])
    assert setup.reaches[0] < 40e3
    moves = [wording.aim(setup, [kpa * 1e3], [20e3])[:4] for kpa in (10, 19, 30)]
    assert moves == ["push", "hold", "ease"]
    assert not wording.alarm(setup, [39.9e3])
    assert "cap of 40 kPa" in wording.alarm(setup, [40e3])
    assert "cannot be read" in wording.alarm(setup, [nan])


@pytest.mark.parametrize("terminal", [False, True])
def test_each_alarm_is_printed_once_and_a_terminal_shows_what_is_left(rig, terminal, monkeypatch):
    console = Console(force_terminal=terminal, record=True, width=100)
    monkeypatch.setattr("softsense_ros.cli.guide.Console", lambda **_: console)
    calm = Standing(set_up(rig, ["finger_a"]).stages[1], 0.5, "", ["7 to 9 kPa"], "push")
    with TerminalGuide(wait=False) as guide:
        for alarm in ("", "LET GO", "LET GO", "", "LET GO", ""):
            guide.show(calm._replace(alarm=alarm))
    shown = console.export_text()
    assert terminal or shown.count("LET GO") == 2
    assert ("Still to cover: 7 to 9 kPa" in shown) == terminal


def test_the_person_is_asked_only_where_something_must_change(rig):
    setup = set_up(rig, ["finger_a"], tilts=[0, 90, -90, 180, 30])
    asked = [
        wording.instruction(setup, stage, before)
        for stage, before in zip(setup.stages, [None, *setup.stages], strict=False)
    ]
    expected = ["hangs straight down", "near its tip", "half-way", "a third", "bends upward"]
    expected += ["bends downward", "straight up", "30° from hanging down, swung toward"]
    for text, words in zip(filter(None, asked), expected, strict=True):
        assert words in text
        assert text.startswith("Let the air out.")
    assert "clear of the finger" in asked[-4]


def test_live_and_offline_force_agree_although_the_cell_is_touched_early():
    pressure = 40e3 * np.r_[np.zeros(50), np.linspace(0, 1, 400)]
    true = np.outer(np.maximum(pressure - 4e3, 0) / 1e5, [1, nan, nan])
    read, tare = true + 0.4, Tare(0, 40e3)
    live = [tare.zeroed(force, now) for force, now in zip(read, pressure, strict=True)]
    assert live[60] is None
    assert np.array(live[-300:]) == pytest.approx(true[-300:], nan_ok=True)
    assert read - unloaded(read, pressure) == pytest.approx(true, nan_ok=True)


def test_a_cell_that_is_turned_with_the_finger_has_a_zero_in_each_pose():
    pressure = np.tile(np.linspace(0, 40e3, 200), 2)
    gravity = np.repeat([[0, 9.81], [-9.81, 0]], 200, axis=0)
    true = np.outer(pressure > 20e3, [0.3, 0, 0])
    read = true + 0.02 * gravity[:, :1]
    assert read - unloaded(read, pressure, gravity) == pytest.approx(true)
    swaying = gravity + np.random.default_rng(0).normal(0, 0.01, gravity.shape)
    assert np.ptp(unloaded(read, pressure, swaying), axis=0).max() == 0
