"""Types and quality of service, chosen once for every publisher and subscription."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy

from softsense_ros.ros.executor import take_waiting

DEPTH = 100

_PACKAGES = (
    "diagnostic_msgs",
    "geometry_msgs",
    "sensor_msgs",
    "softsense_ros",
    "std_msgs",
    "tf2_msgs",
    "visualization_msgs",
)


def message_class(name: str) -> Any:
    """The class of "package/msg/Type", or None outside the packages that we depend on."""
    package, _, kind = name.partition("/msg/")
    return getattr(import_module(f"{package}.msg"), kind, None) if package in _PACKAGES else None


def qos(depth: int = DEPTH, *, latched: bool = False) -> Any:
    """Reliable, which suits every subscriber, with a bounded queue that drops the oldest."""
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)


def is_played_from_a_bag(node: Any, topic: str) -> bool:
    """Whether `ros2 bag play` publishes on a topic, which is given by its full name."""
    return any(p.node_name == "rosbag2_player" for p in node.get_publishers_info_by_topic(topic))


def make_publisher(node: Any, kind: type, topic: str, profile: Any) -> Any:
    """A reliable one suits every subscriber, so the executor need not watch for a mismatch."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, profile, event_callbacks=events)


class Subscription:
    """Loses nothing from a reliable publisher, and still hears a best-effort one."""

    def __init__(
        self,
        node: Any,
        kind: type,
        topic: str,
        callback: Callable[..., None],
        depth: int = DEPTH,
        *,
        latched: bool = False,
        raw: bool = False,
        best_effort: bool = False,
    ) -> None:
        self._node = node
        self._profile = qos(depth, latched=latched)
        if best_effort:
            self._profile.reliability = ReliabilityPolicy.BEST_EFFORT
        events = SubscriptionEventCallbacks(
            incompatible_qos=self._accept_best_effort, use_default_callbacks=False
        )
        self._create = partial(
            node.create_subscription, kind, topic, callback, raw=raw, event_callbacks=events
        )
        self._subscription = self._create(self._profile)

    def _accept_best_effort(self, event: Any) -> None:
        if event.last_policy_kind == QoSPolicyKind.DURABILITY:
            return  # best effort would not cure it, and would lose the others' latched messages
        if self._profile.reliability != ReliabilityPolicy.BEST_EFFORT:
            self._profile.reliability = ReliabilityPolicy.BEST_EFFORT
            self.close()
            self._subscription = self._create(self._profile)

    def take(self) -> list[tuple[Any, Any]]:
        """The messages that are waiting, each with its info, which the callback then never sees."""
        return take_waiting(self._subscription, self._profile.depth)

    def close(self) -> None:
        """Stop receiving."""
        self._node.destroy_subscription(self._subscription)


class Inbox:
    """Several topics, delivered in the order in which they were published.

    rclpy takes one message from each topic in turn, so after a stall a slow topic would run
    far ahead of a fast one. Emptying all at once also spares a pass of the executor for each.
    """

    def __init__(self, node: Any, depth: int) -> None:
        best_effort = node.get_parameter("best_effort_inputs").value
        self._subscribe = partial(Subscription, node, depth=depth, best_effort=best_effort)
        self._sources: list[tuple[Subscription, Callable[[Any], None]]] = []
        self.received = 0
        """When the message in hand reached this computer, by the wall clock; 0 if not known."""

    def add(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        """Call back with each message of one more topic."""

        def woken(message: Any, info: Any) -> None:
            self._deliver([(info, callback, message)])

        self._sources.append((self._subscribe(kind, topic, woken), callback))

    def deliver_waiting(self) -> None:
        """Call back with every message that has come so far."""
        self._deliver([])

    def _deliver(self, batch: list[tuple[Any, Callable[[Any], None], Any]]) -> None:
        for source, deliver in self._sources:
            batch += [(info, deliver, message) for message, info in source.take()]
        for info, deliver, message in sorted(batch, key=lambda row: row[0]["source_timestamp"]):
            self.received = info["received_timestamp"]
            deliver(message)

    def close(self) -> None:
        """Stop receiving."""
        for source, _ in self._sources:
            source.close()
