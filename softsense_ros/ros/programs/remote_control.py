"""Talks to a running rig or gripper, for users who have no `ros2` command."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.msg import GraspEstimate
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.topic_names import is_under
from softsense_ros.ros.diagnostics import PERIOD
from softsense_ros.ros.session import ANNOUNCEMENT, DISCOVERY, session, spin_until
from softsense_ros.ros.topics import qos

SEARCH = 3 * ANNOUNCEMENT  # s for a node to be found
REPLY = 2.0  # s; Fast DDS may drop its reply to a client that it has only just met
ATTEMPTS = 5
COMMAND_PERIOD = 0.1  # s
_NOT_RUNNING = "start it with `softsense run`, under the same ROS_DOMAIN_ID"
_NO_CONTROLLER = f"write `controller: {{}}` under `gripper` in the YAML file, and {_NOT_RUNNING}"


class Condition(NamedTuple):
    """One node's newest diagnosis."""

    node: str
    level: Severity
    message: str


class RemoteControl:
    """Reaches the nodes in one namespace, and in those below it."""

    def __init__(self, node: Any, namespace: str) -> None:
        self._node, self._namespace = node, absolute(namespace)

    def order(self, kind: Any, service: str, **fields: object) -> str:
        """Call one of the controller's services, and give its answer."""
        name = absolute(self._namespace, service)
        if not spin_until(self._node, lambda: name in self._services(service), SEARCH):
            # Another gripper may be yet to be found, so no order goes to one that was not named.
            spaces = sorted(found.rpartition("/")[0] for found in self._services(service))
            cure = f"write --namespace {' or '.join(spaces)} after `control`"
            raise SoftSenseError(f"no node offers {name}; {cure if spaces else _NO_CONTROLLER}")
        return self._call(kind, name, **fields)

    def tell_all(self, node_name: str, service: str) -> Iterator[str]:
        """Trigger a service of each node of this name as soon as it is found, and give the answers.

        One that fails does not keep the others from being told.
        """
        told: set[str] = set()
        errors = []

        def untold() -> set[str]:
            return self._services(f"{node_name}/{service}") - told

        while spin_until(self._node, untold, DISCOVERY if told else SEARCH):
            for name in sorted(untold()):
                told.add(name)
                try:
                    yield f"{name.rpartition('/')[0]}: {self._call(Trigger, name)}"
                except SoftSenseError as error:
                    errors.append(str(error))
        if errors or not told:
            raise SoftSenseError("\n".join(errors) or f"no {node_name} was found; {_NOT_RUNNING}")

    def command(self, pressure: float, seconds: float) -> Generator[Condition, None, None]:
        """Keep commanding Pa gauge, and then vent. Gives the regulator's changing condition."""
        topic = self._command_topic()
        regulator, conditions = absolute(topic.rpartition("/")[0], "regulator"), self._listen()
        commands = self._node.create_publisher(Float64, topic, qos(1))
        spin_until(self._node, commands.get_subscription_count, SEARCH)
        end, shown = monotonic() + seconds, None
        try:
            while monotonic() < end:
                commands.publish(Float64(data=pressure))
                spin_until(self._node, lambda: False, min(COMMAND_PERIOD, end - monotonic()))
                if (condition := conditions.get(regulator)) and condition != shown:
                    yield (shown := condition)
        finally:
            commands.publish(Float64(data=0.0))

    def status(self) -> tuple[list[Condition], Any]:
        """Each node's condition, and the newest GraspEstimate or None."""
        conditions, grasps = self._listen(), [None]
        topic = absolute(self._namespace, "grasp")
        self._node.create_subscription(GraspEstimate, topic, grasps.append, qos(1))
        if not spin_until(self._node, lambda: conditions, SEARCH):
            raise SoftSenseError(f"no node reports in {self._namespace}; {_NOT_RUNNING}")
        spin_until(self._node, lambda: False, DISCOVERY + PERIOD)
        return sorted(conditions.values()), grasps[-1]

    def _services(self, ending: str) -> set[str]:
        names = (name for name, _ in self._node.get_service_names_and_types())
        return {name for name in names if name.endswith(f"/{ending}") and self._ours(name)}

    def _ours(self, name: str) -> bool:
        return self._namespace == "/" or is_under(name, self._namespace)

    def _listen(self) -> dict[str, Condition]:
        conditions = {}

        def note(report: Any) -> None:
            for status in filter(lambda status: self._ours(absolute(status.name)), report.status):
                # Other packages' nodes may also say "stale".
                level = Severity(min(status.level[0], Severity.ERROR))
                conditions[status.name] = Condition(status.name, level, status.message)

        self._node.create_subscription(DiagnosticArray, "/diagnostics", note, qos())
        return conditions

    def _command_topic(self) -> str:
        def topics() -> list[str]:
            names = (name for name, _ in self._node.get_topic_names_and_types())
            ours = (n for n in names if n.endswith("/pressure_command") and self._ours(n))
            return sorted(filter(self._node.count_subscribers, ours))

        if not spin_until(self._node, topics, SEARCH):
            raise SoftSenseError(f"no regulator was found; {_NOT_RUNNING}")
        spin_until(self._node, lambda: False, DISCOVERY)
        if len(found := topics()) != 1:
            raise SoftSenseError(
                f"{len(found)} regulators listen ({', '.join(found)}); choose one with --namespace"
            )
        return found[0]

    def _call(self, kind: Any, name: str, **fields: object) -> str:
        """Every one of these services may be asked twice without harm."""
        client = self._node.create_client(kind, name)
        if not spin_until(self._node, client.service_is_ready, SEARCH):
            raise SoftSenseError(f"no node offers {name}; {_NOT_RUNNING}")
        for _ in range(ATTEMPTS):
            future = client.call_async(kind.Request(**fields))
            if spin_until(self._node, future.done, REPLY):
                if not future.result().success:
                    raise SoftSenseError(future.result().message)
                return str(future.result().message)
        raise SoftSenseError(f"{name} does not answer; check its node's log, and the network")


@contextmanager
def remote_control(namespace: str) -> Iterator[RemoteControl]:
    """Join the graph for the while."""
    try:
        validate_namespace(absolute(namespace))
    except InvalidNamespaceException as error:
        raise SoftSenseError(
            f"--namespace: {namespace!r} is no ROS name, as /finger_a is"
        ) from error
    with session("remote_control") as node:
        yield RemoteControl(node, namespace)
