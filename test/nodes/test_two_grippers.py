"""Two emulated grippers in one ROS graph and one TF tree."""

from xml.etree.ElementTree import fromstring

from click.testing import CliRunner
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from softsense_ros.cli.main import main
from softsense_ros.msg import Flex, GraspEstimate
from softsense_ros.ros.programs.live_robots import discover
from softsense_ros.srv import MoveToGap

SIDES = "left", "right"
# One finger each keeps the test short; the frames of further fingers are named alike.
CONFIG = """
fingers: {finger_a: {model: joint}}
gripper: {mounts: {finger_a: {azimuth_deg: 90}}, controller: {}}
rig:
  emulate: true
  sampler:
    fingers: {finger_a: {flex: {channel: 0}, pressure: {channel: 1, zero_v: 0.2, kpa_per_v: 22.22}}}
  regulator: {input: 0-10V}
"""


def test_each_gripper_has_its_own_topics_frames_and_joints(ros, tmp_path):
    (config := tmp_path / "gripper.yaml").write_text(CONFIG)
    for side in SIDES:
        ros.command("run", config, "--namespace", side)

    def collect_each(kind, topic, latched=False):
        return {side: ros.collect(kind, f"/{side}/{topic}", latched, depth=1) for side in SIDES}

    grasps, joints = collect_each(GraspEstimate, "grasp"), collect_each(JointState, "joint_states")
    readings, states = (
        collect_each(Flex, "finger_a/flex"),
        collect_each(String, "grasp_state", True),
    )
    transforms = [ros.collect(TFMessage, "/tf"), ros.collect(TFMessage, "/tf_static", latched=True)]

    def get_edges():
        links = (link for topic in transforms for message in topic for link in message.transforms)
        return {(link.child_frame_id, link.header.frame_id) for link in links}

    ros.until(lambda: all(all(t.values()) for t in (grasps, joints, readings, states)))
    leaves = {f"{s}_{name}" for s in SIDES for name in ("finger_a", "finger_a_tip", "gripper_gap")}
    ros.until(lambda: leaves <= dict(get_edges()).keys())
    parents = dict(get_edges())
    assert len(parents) == len(get_edges())  # no frame has two parents
    for child in parents:
        root = child
        while root in parents:
            root = parents[root]
        assert root == f"{child.partition('_')[0]}_gripper"
    for side in SIDES:
        assert grasps[side][-1].header.frame_id == f"{side}_gripper"
        assert readings[side][-1].header.frame_id == f"{side}_finger_a"
        urdf = CliRunner().invoke(main, ["describe", str(config), "--namespace", side]).output
        described_joint = fromstring(urdf).find("joint[@type='prismatic']").get("name")
        assert joints[side][-1].name == [described_joint] == [f"{side}_gripper_gap_joint"]
    topics = {name for name, _ in ros.node.get_topic_names_and_types()}
    shared = {name for name in topics if name.split("/")[1] not in SIDES}
    assert shared <= {"/tf", "/tf_static", "/diagnostics", "/rosout", "/parameter_events"}

    ros.until(lambda: ros.call("/left/move_to_gap", MoveToGap, gap=0.04).success)
    ros.until(lambda: joints["left"][-1].position[0] < 0.06)
    assert joints["right"][-1].position[0] > 0.09
    assert {state.data for state in states["right"]} == {"open"}

    (finger,) = discover(ros.node, "right")[0].keywords["fingers"]
    assert (finger.name, round(finger.mount.azimuth_deg)) == ("right/finger_a", 90)
