from pathlib import Path

import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.topic_names import serves_finger


def test_a_section_with_no_lines_takes_its_defaults(tmp_path):
    (path := tmp_path / "rig.yaml").write_text(
        "fingers:\n  a:\nrig:\n  hand_pump:\n  emulation:\n  mocap:\n    fingers:\n      a:\n"
    )
    config = load_config(path)
    assert config.fingers["a"].model == ""
    assert (config.rig.hand_pump.cap_kpa, config.rig.mocap.fingers["a"].markers) == (40, 10)


def test_the_unfilled_template_says_what_to_fill_in():
    with pytest.raises(SoftSenseError, match=r"regulator\.input: fill it in from the .* label"):
        load_config(Path("rig.yaml"))


def test_a_fingers_recording_has_the_grasp_and_no_other_finger():
    topics = "/a/flex", "/grasp", "/grasp_state", "/b/flex"
    assert [serves_finger(topic, "a") for topic in topics] == [True, True, True, False]


def test_a_finger_in_a_namespace_shares_only_its_own_grippers_topics():
    topics = "/left/a/flex", "/left/grasp", "/tf_static", "/right/grasp", "/grasp"
    assert [topic for topic in topics if serves_finger(topic, "left/a")] == list(topics[:3])
