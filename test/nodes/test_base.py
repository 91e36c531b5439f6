from unittest.mock import Mock, call

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from pydantic import Field, PositiveFloat
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from std_msgs.msg import Float64

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings
from softsense_ros.core.severity import Severity
from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.deploy.parameters import from_parameters, to_parameters
from softsense_ros.ros.diagnostics import Diagnosis, Reporter
from softsense_ros.ros.executor import Executor
from softsense_ros.ros.topics import Inbox


class Channel(Settings):
    gain: PositiveFloat = Field(default=1.0, description="Volts per count.")


class EchoSettings(Settings):
    channel: Channel = Channel()
    named: dict[str, Channel] = {"a": Channel()}  # noqa: RUF012
    listed: tuple[Channel, ...] = ()
    numbers: tuple[float, ...] = (1.0,)
    limit: float | None = 3.0
    text: str = ""
    broken: bool = False


class Echo(ManagedNode[EchoSettings]):
    kind = "echo"
    settings_class = EchoSettings

    def start(self):
        self.heard = []
        out = self.publisher(Float64, "out")
        self.on_stop(lambda: out.publish(Float64(data=-1.0)))
        self.subscribe(Float64, "in", self.heard.append)
        self.trigger("~/refuse", self.refuse)
        if self.settings.broken:
            raise SoftSenseError("no such port")

    def refuse(self):
        raise SoftSenseError("not now")

    def diagnose(self):
        return Diagnosis(Severity.WARN, "tired", {"rate": 10.0})


def overrides(**values):
    return [Parameter(name.replace("__", "."), value=value) for name, value in values.items()]


def change(ros, transition):
    return ros.call("/echo/change_state", ChangeState, transition=Transition(id=transition)).success


@pytest.mark.parametrize(
    "settings",
    [
        EchoSettings(),
        EchoSettings(named={}, listed=[{"gain": 2}], numbers=(), limit=None, text="[odd] name"),
    ],
)
def test_settings_survive_as_parameters(ros, settings):
    assert EchoSettings(**from_parameters(to_parameters(settings))) == settings
    assert ros.add(Echo, settings).settings == settings


def test_parameters_are_declared_and_described(ros):
    node = ros.add(Echo, parameter_overrides=overrides(channel__gain=2))
    assert node.settings.channel.gain == node.get_parameter("channel.gain").value == 2.0
    assert node.describe_parameter("named.a.gain").description == "Volts per count."


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"channel__gain": -1.0}, "/echo: channel.gain: Input should be greater than 0"),
        ({"limt": 1.0}, "did you mean 'limit'"),
        ({"broken": True}, "no such port"),
    ],
)
def test_bad_parameters_stop_the_node(ros, values, message):
    with pytest.raises(SoftSenseError, match=message):
        ros.add(Echo, parameter_overrides=overrides(**values))


def test_a_lifecycle_manager_can_drive_it(ros):
    node = ros.add(Echo, parameter_overrides=overrides(autostart=False))
    last_words = ros.collect(Float64, "/out")
    assert not node.set_parameters(overrides(channel__gain=0.0))[0].successful
    assert node.set_parameters(overrides(channel__gain=5.0))[0].successful
    assert not change(ros, Transition.TRANSITION_ACTIVATE)
    assert change(ros, Transition.TRANSITION_CONFIGURE)
    assert change(ros, Transition.TRANSITION_ACTIVATE)
    assert node.settings.channel.gain == 5.0
    assert not node.set_parameters(overrides(channel__gain=6.0))[0].successful
    assert change(ros, Transition.TRANSITION_DEACTIVATE)
    ros.until(lambda: last_words and not ros.node.count_subscribers("/in"))
    assert change(ros, Transition.TRANSITION_ACTIVATE)
    assert ros.call("/echo/refuse").message == "not now"


def test_it_hears_a_best_effort_publisher(ros):
    node = ros.add(Echo)
    publisher = ros.publisher(Float64, "/in", qos_profile_sensor_data)
    ros.until(lambda: publisher.publish(Float64(data=1.0)) or node.heard)
    assert node.heard[0].data == 1.0


@pytest.mark.parametrize("policy", ["RELIABLE", "BEST_EFFORT"])
def test_sensors_across_a_network_are_heard_without_waiting_for_lost_messages(ros, policy):
    node = ros.add(Echo, parameter_overrides=overrides(best_effort_inputs=policy == "BEST_EFFORT"))
    Inbox(node, 10).add(Float64, "sensor", node.heard.append)
    ros.publisher(Float64, "/sensor")
    (heard,) = ros.node.get_subscriptions_info_by_topic("/sensor")
    assert heard.qos_profile.reliability.name == policy


def test_a_publisher_that_latches_nothing_does_not_make_it_best_effort(ros):
    node = ros.add(Echo)
    node.subscribe(Float64, "latched", node.heard.append, latched=True)
    ros.node.create_publisher(Float64, "/latched", 1)
    ros.call("/echo/refuse")  # by now the mismatch has been seen
    ros.call("/echo/refuse")
    (ours,) = [found for found in node.subscriptions if found.topic_name == "/latched"]
    assert ours.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_a_node_that_crashes_restarts_while_its_neighbour_carries_on(ros):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    failing, sound = (Echo(context=ros.node.context, namespace=name) for name in "ab")
    failing.subscribe(Float64, "/bug", lambda _message: 1 / 0)
    executor = Executor(ros.node.context, contain=ManagedNode.restart)
    for node in (failing, sound):
        executor.add_node(node)

    def said(name):
        executor.spin_once(0.01)
        return [s.message for report in reports for s in report.status if s.name == name]

    try:
        ros.publisher(Float64, "/bug").publish(Float64())
        ros.until(lambda: any("ZeroDivisionError" in text for text in said("/a/echo")))
        ros.until(lambda: said("/a/echo")[-1] == "tired" and said("/b/echo"))
        assert set(said("/b/echo")) == {"tired"}
    finally:
        executor.shutdown()
        failing.destroy_node()
        sound.destroy_node()


def test_an_unchanged_condition_is_published_each_second_despite_jitter(monkeypatch):
    node = Mock(now=int, get_fully_qualified_name=str, hardware_id="finger_a")
    reporter = Reporter(node)
    for tick in range(40):
        monkeypatch.setattr("softsense_ros.ros.diagnostics.monotonic", lambda t=tick: 0.2499 * t)
        reporter.report(Diagnosis(Severity.OK, "ok"))
    assert node.create_publisher().publish.call_count == 10


def test_it_reports_diagnostics(ros):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.add(Echo, namespace="finger_a")
    ros.until(lambda: reports)
    (status,) = reports[0].status
    assert (status.name, status.hardware_id) == ("/finger_a/echo", "finger_a")
    assert (status.level, status.message) == (DiagnosticStatus.WARN, "tired")
    assert [(pair.key, pair.value) for pair in status.values] == [("rate", "10")]


def test_a_state_between_two_looks_of_the_timer_is_logged_and_published(ros, monkeypatch):
    class Moody(Echo):
        diagnose_period = 1000.0

        def diagnose(self):
            return (
                Diagnosis(Severity.WARN, "lost")
                if self.heard[-1].data
                else Diagnosis(Severity.OK, "ok")
            )

    logger = Mock()
    monkeypatch.setattr(Moody, "get_logger", lambda _self: logger)
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.add(Moody)
    publisher = ros.publisher(Float64, "/in")
    for value in (0.0, 1.0, 0.0):
        publisher.publish(Float64(data=value))
    ros.until(lambda: len(reports) == 3)
    assert [report.status[0].message for report in reports] == ["ok", "lost", "ok"]
    assert logger.mock_calls == [call.info("ok"), call.warning("lost"), call.info("ok")]
