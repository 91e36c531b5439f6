"""The estimator node with a model that is no finger."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import FluidPressure, JointState
from std_msgs.msg import Float64, Int16MultiArray, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from softsense_ros import Estimator, SoftSenseError, train
from softsense_ros.core.units import SECOND
from softsense_ros.msg import FingerEstimate, Flex, RobotEstimate
from softsense_ros.recordings.bags.message_types import quaternion, vector
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.messages import header, nanoseconds
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.ros.programs.live_robots import discover
from softsense_ros.simulation.scenarios import simulate

START, STEP, ROWS = 1000 * SECOND, SECOND // 10, 40


def start(ros, arm_model, **settings):
    ros.add(EstimatorNode, EstimatorSettings(model=str(arm_model), **settings), namespace="arm")
    return ros.collect(RobotEstimate, "/arm/robot_estimate")


def hears(ros, text):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.until(lambda: reports and text in reports[-1].status[0].message)
    return reports[-1].status[0]


def rows(columns, count=ROWS):
    for row in range(count):
        yield header(START + row * STEP), {name: values[row] for name, values in columns.items()}


def assert_as_offline(found, arm_model, columns):
    expected = Estimator.load(arm_model).run({k: v[: len(found)] for k, v in columns.items()})
    assert [nanoseconds(each.header) for each in found] == [START + n * STEP for n in range(ROWS)]
    for index, name in enumerate(found[0].names):
        assert [each.values[index] for each in found] == pytest.approx(expected[name], abs=1e-6)
        assert [each.deviations[index] for each in found] == pytest.approx(expected.std(name), 1e-4)
    assert [each.usable for each in found] == expected.usable.tolist()


def test_conventional_topics_give_the_estimates_of_a_file(ros, arm_model, arm_columns):
    found = start(ros, arm_model)
    wrenches = ros.collect(WrenchStamped, "/arm/contact_wrench")
    pressure = ros.publisher(FluidPressure, "/arm/pressure_2")
    flex = ros.publisher(Flex, "/arm/flex_1")
    shared = ros.publisher(JointState, "/arm/channels")
    for stamp, row in rows(arm_columns):
        pascals = 1e3 * row["pressure_2_kpa"] + 101325
        pressure.publish(FluidPressure(header=stamp, fluid_pressure=pascals))
        flex.publish(Flex(header=stamp, voltage=row["flex_1_v"]))
        for values in (  # as two drivers would, one of them in another unit
            {"other": 7.0, "Tendon (m)": row["tendon_mm"] / 1e3},
            {"valve": row["valve"], "strain": row["strain"]},
        ):
            shared.publish(JointState(header=stamp, name=[*values], position=[*values.values()]))
    ros.until(lambda: len(found) == len(wrenches) == ROWS)

    assert_as_offline(found, arm_model, arm_columns)
    last = dict(zip(found[-1].names, found[-1].values, strict=True))
    assert wrenches[-1].wrench.force.y == last["force_y_n"]
    assert not ros.node.count_publishers("/arm/estimate")
    values = {pair.key: pair.value for pair in hears(ros, "silent").values}
    assert {"flex_1", "strain", "pressure_2", "tendon", "valve"} <= set(values)


def test_a_body_in_space_has_frames_markers_and_a_view(ros, arm_model, arm_columns):
    names = Estimator.load(arm_model).channels
    found = start(ros, arm_model, channels={n: {"name": "all", "joint": n} for n in names})
    frames, shapes = ros.collect(TFMessage, "/tf"), ros.collect(MarkerArray, "/arm/shape")
    publisher, series = ros.publisher(JointState, "/arm/all"), rows(arm_columns, 1200)

    def send():
        stamp, row = next(series)
        publisher.publish(JointState(header=stamp, name=names, position=[row[n] for n in names]))

    timer = ros.node.create_timer(0.05, send)
    make_view, _ = discover(ros.node, "arm")
    timer.cancel()
    ros.until(lambda: found and found[-1].header == shapes[-1].markers[0].header)

    assert make_view.keywords["layout"].marker_rows == [[0, 1, 2], [3, 4, 5]]
    last = dict(zip(found[-1].names, found[-1].values, strict=True))
    points = np.array([[last[f"marker_{n}_{axis}_m"] for axis in "xyz"] for n in (1, 2)])
    assert [*map(vector, shapes[-1].markers[0].points[1:])] == pytest.approx(points)
    ros.until(lambda: frames[-1].transforms[0].header == found[-1].header)
    links = frames[-1].transforms
    assert [link.child_frame_id for link in links] == ["arm_marker_1", "arm_tip"]
    assert [vector(link.transform.translation) for link in links] == pytest.approx(points)
    along = Rotation.from_quat(quaternion(links[1].transform.rotation)).apply([0, 0, 1])
    assert along * np.linalg.norm(points[1] - points[0]) == pytest.approx(points[1] - points[0])


def test_a_finger_with_several_flex_sensors_keeps_its_own_message(ros, tmp_path):
    finger = simulate(60, flex_sensors=2)
    train(finger, method="direct", steps=5, seeds=1).save(tmp_path / "model")
    named = start(ros, tmp_path / "model")
    found = ros.collect(FingerEstimate, "/arm/estimate")
    pressure = ros.publisher(FluidPressure, "/arm/pressure")
    flexes = {n: ros.publisher(Flex, f"/arm/flex_{n}") for n in (1, 2)}
    for stamp, row in rows(finger.channels, 10):
        pressure.publish(FluidPressure(header=stamp, fluid_pressure=row["pressure_pa"] + 101325))
        flexes[1].publish(Flex(header=stamp, voltage=row["flex_1_v"]))
        flexes[2].publish(Flex(header=stamp, voltage=np.nan))
    ros.until(lambda: len(found) == len(named) == 10)
    assert found[-1].angle == named[-1].values[named[-1].names.index("angle_rad")]
    assert (found[-1].flex_health, found[-1].pressure_health) == ("missing", "ok")
    assert named[-1].channel_health == ["ok", "ok", "missing"]
    assert "No flex_2 reading" in found[-1].advice


def test_a_model_of_the_tip_alone_gives_its_frame_in_metres(ros, arm_columns, tmp_path):
    tip = {f"tip_{axis}_mm": 1e3 * arm_columns[f"marker_2_{axis}_m"] for axis in "xyz"}
    options = {"sensors": "strain", "outputs": "tip_*", "method": "direct", "steps": 5, "seeds": 1}
    train(arm_columns | tip, **options).save(tmp_path / "model")
    found, frames = start(ros, tmp_path / "model"), ros.collect(TFMessage, "/tf")
    message = JointState(header=header(START), name=["strain"], position=[500.0])
    ros.publisher(JointState, "/arm/channels").publish(message)
    ros.until(lambda: found and frames)
    (link,) = frames[0].transforms
    assert link.child_frame_id == "arm_tip"
    assert 1e3 * np.array(vector(link.transform.translation)) == pytest.approx(found[0].values)


def test_a_labs_own_topics_serve_and_a_lost_sensor_is_named(ros, arm_model, arm_columns):
    channels = {
        "pressure_2": {"name": "/lab/wrench", "index": 4, "unit": "bar"},
        "flex_1_mv": {"name": "/lab/wrench", "index": 0, "scale": 2, "offset": -100},
        "tendon_mm": {"name": "/lab/joints", "joint": "winch", "field": "effort", "unit": "cm"},
        "valve": {"name": "/lab/joints", "joint": "valve"},
        "strain": "gauge",
    }
    found = start(ros, arm_model, channels=channels)
    wrench = ros.publisher(WrenchStamped, "/lab/wrench")
    joints = ros.publisher(JointState, "/lab/joints")
    gauge = ros.publisher(Flex, "/arm/gauge")

    def send(stamp, row):
        message = WrenchStamped(header=stamp)
        message.wrench.torque.y = row["pressure_2_kpa"] / 100
        message.wrench.force.x = (1e3 * row["flex_1_v"] + 100) / 2
        wrench.publish(message)
        efforts = [0.0, row["tendon_mm"] / 10]
        names = ["valve", "winch"]
        joints.publish(JointState(header=stamp, name=names, position=[1.0, 0.0], effort=efforts))

    series = list(rows(arm_columns, 2 * ROWS))
    for stamp, row in series[:ROWS]:
        send(stamp, row)
        gauge.publish(Flex(header=stamp, voltage=row["strain"]))
    ros.until(lambda: len(found) == ROWS)
    assert_as_offline(found, arm_model, arm_columns)

    for stamp, row in series[ROWS:]:
        send(stamp, row)
    ros.until(lambda: len(found) >= 2 * ROWS - 1)
    health = dict(zip(found[-1].channel_names, found[-1].channel_health, strict=True))
    assert [name for name, word in health.items() if word == "missing"] == ["strain"]
    assert "No strain reading" in found[-1].advice


def test_messages_without_stamps_count_when_they_arrive(ros):
    channels = {
        "flex": {"name": "/adc", "index": 1, "scale": 0.005},
        "pressure": {"name": "/chamber", "unit": "kPa", "absolute": False, "stamp": "arrival"},
    }
    ros.add(EstimatorNode, EstimatorSettings(model="joint", channels=channels))
    found = ros.collect(RobotEstimate, "/robot_estimate")
    adc, chamber = ros.publisher(Int16MultiArray, "/adc"), ros.publisher(FluidPressure, "/chamber")
    began = ros.node.get_clock().now().nanoseconds

    def send():
        chamber.publish(FluidPressure(header=header(5 * SECOND), fluid_pressure=10.0))
        adc.publish(Int16MultiArray(data=[0, 300]))

    ros.node.create_timer(0.05, send)
    ros.until(lambda: any("missing" not in each.channel_health for each in found))
    assert began < nanoseconds(found[0].header) < ros.node.get_clock().now().nanoseconds
    assert "out_of_range" not in found[-1].channel_health


@pytest.mark.parametrize(
    ("message", "entry", "said"),
    [
        (Int16MultiArray(data=[1, 2]), {}, "holds 2 numbers; give flex_v the `index`"),
        (Float64(), {"joint": "a"}, "has no joints"),
        (String(), {}, "cannot take numbers from /mine, which is a std_msgs/msg/String"),
    ],
)
def test_a_topic_that_does_not_fit_its_setting_is_named(ros, message, entry, said):
    channels = {"flex": {"name": "/mine", **entry}}
    ros.add(EstimatorNode, EstimatorSettings(model="joint", channels=channels))
    publisher = ros.node.create_publisher(type(message), "/mine", 1)
    ros.node.create_timer(0.05, lambda: publisher.publish(message))
    hears(ros, said)


@pytest.mark.parametrize(
    ("channels", "said"),
    [
        ({"bend": "/a"}, "no channel named 'bend'"),
        ({"flex": "/a", "flex_mv": "/b"}, "flex_v is given twice"),
        ({"pressure": {"name": "/a", "unit": "mm"}}, "'mm' is no unit of it; use one of pa"),
        ({"flex": {"name": "/a", "absolute": True}}, "only a pressure is absolute"),
        ({"flex": "/my topic"}, "no topic's name"),
    ],
)
def test_a_setting_that_fits_no_channel_is_refused(ros, channels, said):
    with pytest.raises(SoftSenseError, match=said):
        ros.add(EstimatorNode, EstimatorSettings(model="joint", channels=channels))


def test_the_unit_in_a_topics_name_counts_as_in_a_bag(ros):
    node = ros.add(EstimatorNode, EstimatorSettings(model="joint", channels={"pressure": "/p_kpa"}))
    pressure, _ = node._channels  # after the settings have been through ROS parameters
    assert np.isclose(pressure.read("std_msgs/msg/Float64", Float64(data=12.0)), 12e3)
