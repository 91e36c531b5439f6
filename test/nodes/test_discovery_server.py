"""Under a discovery server, a node hears only of the topics that it uses, unless it asks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import rclpy
from sensor_msgs.msg import FluidPressure

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.emulators.loopback import HOST, free_port
from softsense_ros.ros.middleware import start_ros
from softsense_ros.ros.neighbours import refuse_live_regulator
from softsense_ros.ros.programs.recorder import Recorder
from softsense_ros.ros.session import session, spin_until

# The prefix is the one that clients expect of the first server in ROS_DISCOVERY_SERVER.
PROFILE = """<profiles xmlns="http://www.eprosima.com">
<transport_descriptors><transport_descriptor><transport_id>loopback</transport_id><type>UDPv4</type>
<interfaceWhiteList><address>{host}</address></interfaceWhiteList>
</transport_descriptor></transport_descriptors>
<participant profile_name="server" is_default_profile="true"><rtps>
<prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
<builtin><discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
<metatrafficUnicastLocatorList><locator><udpv4><address>{host}</address><port>{port}</port>
</udpv4></locator></metatrafficUnicastLocatorList></builtin>
<userTransports><transport_id>loopback</transport_id></userTransports>
<useBuiltinTransports>false</useBuiltinTransports>
</rtps></participant></profiles>"""
SERVER = "import rclpy, sys; rclpy.init(); node = rclpy.create_node('server'); sys.stdin.read()"


@pytest.fixture
def server(tmp_path, monkeypatch):
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("only Fast DDS has a discovery server")
    port, profile = free_port(), tmp_path / "server.xml"
    profile.write_text(PROFILE.format(host=HOST, port=port))
    variables = {f"{name}_DEFAULT_PROFILES_FILE": str(profile) for name in ("FASTRTPS", "FASTDDS")}
    variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"  # the profile's loopback
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | variables):
        monkeypatch.setenv("ROS_DISCOVERY_SERVER", f"{HOST}:{port}")
        yield


def test_the_recorder_and_the_replays_guard_see_an_ordinary_client(server, tmp_path):
    # Once a process has been a server's client, its later nodes are deaf to ordinary ones.
    subprocess.run([sys.executable, "-P", __file__, tmp_path], check=True, timeout=120)


def look_out(folder):
    context = rclpy.Context()
    with start_ros(context, []), session("lookout") as node:
        regulator = rclpy.create_node("regulator", context=context)
        monitor = regulator.create_publisher(FluidPressure, "/thumb/regulator_pressure", 1)
        node.create_timer(0.05, lambda: monitor.publish(FluidPressure()))
        with Recorder(node, folder / "run.mcap") as recorder:
            assert spin_until(node, lambda: recorder.counts, 60)
        with pytest.raises(SoftSenseError, match="a regulator is live on /thumb"):
            refuse_live_regulator(node)
        regulator.destroy_node()


if __name__ == "__main__":
    look_out(Path(sys.argv[1]))
