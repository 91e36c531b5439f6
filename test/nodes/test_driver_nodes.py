"""The driver nodes, in this process, on the emulated rig."""

import math
from pathlib import Path
from time import time_ns

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.devices.rig import RigSettings
from softsense_ros.msg import Flex, Markers
from softsense_ros.recordings.load_cell import to_finger_frame
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.rig_plan import command_topic, rig_nodes
from softsense_ros.ros.messages import gauge, header, nanoseconds, pressure_message
from softsense_ros.ros.nodes.emulator_node import EmulatorNode
from softsense_ros.ros.nodes.load_cell_node import LoadCellNode
from softsense_ros.ros.nodes.mocap_node import MocapNode
from softsense_ros.ros.nodes.regulator_node import RegulatorNode
from softsense_ros.ros.nodes.sampler_node import SamplerNode
from softsense_ros.ros.topics import qos

CLASSES = {c.kind: c for c in (EmulatorNode, SamplerNode, RegulatorNode, LoadCellNode, MocapNode)}
RIG = load_config(Path("emulated_rig.yaml")).rig.model_dump()
AIR = {name: RIG[name] for name in ("emulate", "sampler", "regulator")}


def start(ros, rig, fingers=("finger_a",), **options):
    specs = rig_nodes(RigSettings(**rig), fingers)
    return {
        spec.full_name: ros.add(
            CLASSES[spec.kind], spec.settings, namespace=spec.namespace, **options
        )
        for spec in specs
    }


def commander(ros, topic="/finger_a/pressure_command"):
    publisher = ros.publisher(Float64, topic)

    def hold(pressure, until):
        timer = ros.node.create_timer(0.05, lambda: publisher.publish(Float64(data=pressure)))
        ros.until(until)
        ros.node.destroy_timer(timer)

    return hold


def xyz(vector, names="xyz"):
    return np.array([getattr(vector, name) for name in names])


def test_a_played_bag_cannot_command_the_regulator(ros):
    regulator = start(ros, AIR)["/finger_a/regulator"]
    player = rclpy.create_node("rosbag2_player", context=ros.node.context)
    commands = player.create_publisher(Float64, "/finger_a/pressure_command", 1)
    ros.node.create_timer(0.05, lambda: commands.publish(Float64(data=3e4)))
    ros.until(lambda: "ros2 bag play" in regulator.diagnose().message)
    assert regulator._regulator.latest.setpoint == 0
    player.destroy_node()


def test_a_command_shows_on_every_topic(ros):
    began = time_ns()
    cell = RIG["load_cell"] | {"rpy_deg": (20, -70, 130)}
    obstacle = {"obstacles": {"finger_a": {"x": 0.035, "z": 0.09}}}
    nodes = start(ros, RIG | {"load_cell": cell, "emulation": obstacle})
    kinds = {"flex": Flex, "markers": Markers, "load_cell": WrenchStamped}
    kinds |= {"pressure": FluidPressure, "regulator_pressure": FluidPressure}
    topics = {name: ros.collect(kind, f"/finger_a/{name}", depth=1) for name, kind in kinds.items()}
    truth = ros.collect(WrenchStamped, "/finger_a/emulated/force", depth=1)
    ros.until(lambda: all(topics.values()) and truth)
    assert ros.call("/finger_a/load_cell/bias").success
    ros.until(lambda: abs(topics["load_cell"][-1].wrench.force.z) < 0.05)

    def agree():
        base = xyz(topics["markers"][-1].base.orientation, "xyzw")
        mounting = nodes["/finger_a/load_cell"].settings.orientation
        force = to_finger_frame(xyz(topics["load_cell"][-1].wrench.force), base, mounting)
        return (
            abs(gauge(topics["pressure"][-1]) - 30_000) < 500
            and gauge(topics["regulator_pressure"][-1]) == pytest.approx(30_000)
            and truth[-1].wrench.force.x > 0.1
            and force == pytest.approx(xyz(truth[-1].wrench.force), abs=0.02)
        )

    commander(ros)(30_000.0, agree)
    assert topics["flex"][-1].voltage > topics["flex"][0].voltage + 0.1
    for messages in topics.values():
        stamps = [nanoseconds(message.header) for message in messages]
        assert (np.diff(stamps) > 0).all()
        assert began < stamps[-1] < time_ns()


def test_every_way_to_vent_works_while_simulated_time_stands_still(ros):
    nodes = start(ros, AIR, parameter_overrides=[Parameter("use_sim_time", value=True)])
    node, board = nodes["/finger_a/regulator"], nodes["/emulator"]._rig.regulators["finger_a"]
    hold = commander(ros)

    def inflate():
        hold(6_000.0, lambda: board.supply == 6_000)

    def vented(words):
        return lambda: not board.supply and words in node.diagnose().message

    inflate()
    ros.until(vented("fell silent"))
    inflate()
    hold(math.nan, vented("finite"))
    inflate()
    assert ros.call("/finger_a/regulator/stop").success
    hold(6_000.0, vented("stopped on request"))
    assert ros.call("/finger_a/regulator/reset").success
    inflate()
    ros.call("/emulator/plug_sampler", SetBool, data=False)
    hold(6_000.0, vented("no fresh reading"))
    ros.call("/emulator/plug_sampler", SetBool, data=True)
    inflate()
    node.trigger_deactivate()
    hold(6_000.0, lambda: not board.supply)


def test_a_replayed_pressure_does_not_pass_for_the_chambers_sensor(ros):
    nodes = start(ros, {"emulate": True, "regulator": RIG["regulator"]})
    monitor = ros.collect(FluidPressure, "/finger_a/regulator_pressure")
    sensor = ros.publisher(FluidPressure, "/finger_a/pressure")
    ros.node.create_timer(0.02, lambda: sensor.publish(pressure_message(header(10**18), 0.0)))
    commander(ros)(6_000.0, lambda: len(monitor) > 20)
    assert not any(map(gauge, monitor))
    assert "no fresh reading" in nodes["/finger_a/regulator"].diagnose().message


@pytest.mark.parametrize("shared", [True, False])
def test_three_fingers_on_one_regulator_or_on_one_each(ros, shared):
    pressure = RIG["sampler"]["fingers"]["finger_a"]["pressure"]
    channels = {
        name: {"flex": {"channel": 2 * index}, "pressure": pressure | {"channel": 2 * index + 1}}
        for index, name in enumerate("abc")
    }
    rig = {"emulate": True, "sampler": {"fingers": channels}}
    line = RIG["regulator"]
    rig |= {"regulator": line} if shared else {"regulators": dict.fromkeys("abc", line)}
    start(ros, rig, tuple("abc"))
    readings = [ros.collect(FluidPressure, f"/{name}/pressure", depth=1) for name in "abc"]
    hold = commander(ros, command_topic(RigSettings(**rig), "abc", "b"))
    hold(20_000.0, lambda: all(readings) and gauge(readings[1][-1]) > 15_000)
    assert [gauge(each[-1]) > 5_000 for each in readings] == [shared, True, shared]


def test_a_rig_works_inside_a_namespace(ros):
    for spec in rig_nodes(RigSettings(**AIR), ["finger_a"]):
        ros.add(CLASSES[spec.kind], spec.settings, namespace=f"hand/{spec.namespace}".strip("/"))
    readings = ros.collect(FluidPressure, "/hand/finger_a/pressure", depth=1)
    hold = commander(ros, "/hand/finger_a/pressure_command")
    hold(10_000.0, lambda: readings and gauge(readings[-1]) > 5_000)


def test_a_sensor_fault_comes_and_goes_on_request(ros):
    start(ros, {"emulate": True, "sampler": RIG["sampler"]})
    flex = ros.collect(Flex, "/finger_a/flex", depth=1)
    faults = ros.publisher(String, "/finger_a/emulated/fault", qos(5, latched=True))
    faults.publish(String(data="nonsense"))
    for text, volts in ("disconnected", 0.0), ("step:1", 2.12), ("", 1.17):
        faults.publish(String(data=text))
        ros.until(lambda volts=volts: flex and abs(flex[-1].voltage - volts) < 0.05)


def test_emulation_leaves_no_real_address_and_no_address_has_a_default(ros):
    real = RIG | {"regulator": RIG["regulator"] | {"port": "real"}, "load_cell": {"host": "real"}}
    assert "real" not in str(rig_nodes(RigSettings(**real), ["finger_a"]))
    with pytest.raises(SoftSenseError, match="set `host`"):
        ros.add(LoadCellNode)
