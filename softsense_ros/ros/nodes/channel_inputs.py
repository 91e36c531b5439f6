"""A model's channels, from the topics that carry them."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

from softsense_ros.core.channels import find_channel
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.bags.live import LiveChannel
from softsense_ros.recordings.bags.message_types import JOINT_STATE, NUMBERS_IN
from softsense_ros.recordings.bags.topics import CHANNELS
from softsense_ros.ros.deploy.topic_names import within
from softsense_ros.ros.messages import nanoseconds
from softsense_ros.ros.topics import Inbox, message_class

_DISCOVERY_PERIOD = 0.1  # s


def full_topic(node: Any, topic: str) -> str:
    """A topic that the user has named, as the graph knows it."""
    topic = within(node.get_namespace(), topic)
    try:
        validate_topic_name(topic)
    except InvalidTopicNameException:
        raise SoftSenseError(
            f"{topic!r} is no topic's name; write it as `ros2 topic list` shows it"
        ) from None
    return str(node.resolve_topic_name(topic))


class ChannelInputs:
    """Calls `take` with the name, the stamp and the value of each reading.

    It subscribes to a topic that a setting names once a publisher shows the topic's type.
    """

    def __init__(
        self,
        node: Any,
        inbox: Inbox,
        channels: Sequence[LiveChannel],
        take: Callable[[str, int, float], None],
        optional: Sequence[str] = (),
    ) -> None:
        """`optional` names further channels to take from the `channels` topic, if they come."""
        self._node, self._inbox, self._take = node, inbox, take
        self.problems: dict[str, str] = {}
        """Why a channel cannot be read from its topic, by the channel's name."""
        self._shared = [*optional, *(c.name for c in channels if c.type == JOINT_STATE)]
        self._places = lru_cache(maxsize=256)(self._find_places)
        self._undiscovered: dict[str, list[LiveChannel]] = {}
        if self._shared:
            inbox.add(message_class(JOINT_STATE), CHANNELS, self._on_shared)
        for channel in channels:
            if channel.type is None:
                full_topic(node, channel.topic)
                self._undiscovered.setdefault(channel.topic, []).append(channel)
            elif channel.type != JOINT_STATE:
                self._listen(channel.type, [channel])
        if self._undiscovered:
            self._discover()
            node.every(_DISCOVERY_PERIOD, self._discover)

    def _discover(self) -> None:
        for topic, channels in list(self._undiscovered.items()):
            publishers = self._node.get_publishers_info_by_topic(full_topic(self._node, topic))
            kinds = [publisher.topic_type for publisher in publishers]
            if numeric := [kind for kind in kinds if kind in NUMBERS_IN]:
                self._listen(numeric[0], self._undiscovered.pop(topic))
            elif kinds:
                self.problems[channels[0].name] = (
                    f"cannot take numbers from {topic}, which is a {kinds[0]}; name a topic of a "
                    "standard type that holds numbers, such as Float64 or JointState"
                )

    def _listen(self, kind: str, channels: Sequence[LiveChannel]) -> None:
        topic = full_topic(self._node, channels[0].topic)
        self._inbox.add(message_class(kind), topic, partial(self._on, kind, channels))

    def _on(self, kind: str, channels: Sequence[LiveChannel], message: Any) -> None:
        written = nanoseconds(message.header) if hasattr(message, "header") else 0
        arrival = 0 if channels[0].conventional else self._arrival()
        for channel in channels:
            try:
                value = channel.read(kind, message)
            except SoftSenseError as error:
                self.problems[channel.name] = str(error)
                continue
            if value is not None:
                self.problems.pop(channel.name, None)
                self._take(
                    channel.name, arrival if channel.by_arrival else written or arrival, value
                )

    def _arrival(self) -> int:
        """Not the time of the callback, which would bunch up the messages of a backlog."""
        simulated = self._node.get_clock().ros_time_is_active
        return int(self._node.now() if simulated else self._inbox.received or self._node.now())

    def _on_shared(self, message: Any) -> None:
        stamp, values = nanoseconds(message.header), message.position
        for name, place, factor in self._places(tuple(message.name[: len(values)])):
            self._take(name, stamp, factor * values[place])

    def _find_places(self, joints: tuple[str, ...]) -> list[tuple[str, int, float]]:
        """Each channel among these names, where it is, and the factor to the model's unit."""
        found = ((name, find_channel(name, joints)) for name in self._shared)
        return [(name, joints.index(joint[0]), joint[1]) for name, joint in found if joint]
