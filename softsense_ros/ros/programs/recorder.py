"""Writing topics to a bag as they arrive."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from time import time_ns
from typing import Any, Self

from rclpy.qos import DurabilityPolicy
from rclpy.topic_or_service_is_hidden import topic_or_service_is_hidden

from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.ros.deploy.topic_names import is_under, serves_finger, stored_name
from softsense_ros.ros.topics import Subscription, message_class

_DISCOVERY_PERIOD = 0.2  # s
_DEPTH = 2000  # messages; two seconds of the load cell
_PLUMBING = ("rcl_interfaces/", "lifecycle_msgs/", "rosgraph_msgs/")


class Recorder:
    """Records `topics` and those of `fingers`, or else all but ROS's own, while `node` spins.

    Commands are stored under another name, so that playing the bag moves nothing.
    """

    def __init__(
        self, node: Any, path: Path, topics: Sequence[str] = (), fingers: Sequence[str] = ()
    ) -> None:
        self._node = node
        self._path = path
        self._wanted = {node.resolve_topic_name(topic) for topic in topics}
        self._fingers = fingers
        self._seen: set[str] = set()
        self.counts: Counter[str] = Counter()
        """Messages written so far, by topic."""
        """The newest of them, serialised."""
        self.paused = False
        """While true, messages are let go."""

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._bag = self._stack.enter_context(BagWriter(self._path))
        timer = self._node.create_timer(_DISCOVERY_PERIOD, self._discover)
        self._stack.callback(self._node.destroy_timer, timer)
        self._discover()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stack.close()

    def _discover(self) -> None:
        for topic, (name, *_) in self._node.get_topic_names_and_types():
            if topic not in self._seen and self._wants(topic, name):
                self._subscribe(topic, name)

    @property
    def unheard(self) -> list[str]:
        """The topics and fingers that were asked for by name, and have given no message."""
        silent = [
            finger
            for finger in self._fingers
            if not any(is_under(topic, finger) for topic in self.counts)
        ]
        return [*sorted(self._wanted - set(self.counts)), *silent]

    def _wants(self, topic: str, name: str) -> bool:
        if topic in self._wanted:
            return True
        if name.startswith(_PLUMBING) or topic_or_service_is_hidden(topic):
            return False
        if self._fingers:
            return any(serves_finger(topic, finger) for finger in self._fingers)
        return not self._wanted

    def _subscribe(self, topic: str, name: str) -> None:
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            return
        self._seen.add(topic)
        kind = message_class(name)
        if kind is None:
            self._node.get_logger().warning(
                f"not recording {topic}: {name} is not one of our types"
            )
            return
        latched = all(
            publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            for publisher in publishers
        )
        write = partial(self._write, topic, stored_name(topic), name, latched)
        subscription = Subscription(
            self._node, kind, topic, write, _DEPTH, latched=latched, raw=True
        )
        self._stack.callback(subscription.close)

    def _write(self, topic: str, stored: str, name: str, latched: bool, message: bytes) -> None:
        if not self.paused:
            self._bag.write(stored, name, time_ns(), message, latched=latched)
            self.counts[topic] += 1
