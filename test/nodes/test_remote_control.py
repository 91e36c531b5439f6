import pytest
from std_srvs.srv import Trigger

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.gripper_plan import ControllerSettings
from softsense_ros.ros.nodes.controller_node import ControllerNode
from softsense_ros.ros.programs import remote_control


def test_an_order_goes_only_to_the_namespace_that_was_named(ros, monkeypatch):
    settings = ControllerSettings(commands={"a": "pressure_command"})
    controller = ros.add(ControllerNode, settings, namespace="/left")
    assert remote_control.RemoteControl(ros.node, "left").order(Trigger, "release") == "open"
    orders = controller.orders
    monkeypatch.setattr(remote_control, "SEARCH", 0.0)
    with pytest.raises(SoftSenseError, match="write --namespace /left after"):
        remote_control.RemoteControl(ros.node, "/").order(Trigger, "release")
    with pytest.raises(SoftSenseError, match=r"write `controller: \{\}`"):
        remote_control.RemoteControl(ros.node, "right").order(Trigger, "release")
    assert controller.orders == orders
