"""Listens to running robots for `softsense view`, without ever holding them up."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import hypot
from time import monotonic
from typing import Any

from matplotlib.figure import Figure
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from softsense_ros import geometry
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.geometry.poses import Pose
from softsense_ros.gripper.mounts import GRIPPER_FRAME, Finger, Mount, mounts_of
from softsense_ros.msg import FingerEstimate, Flex, RobotEstimate
from softsense_ros.plots.body_view import BodyView
from softsense_ros.plots.live_view import LiveView
from softsense_ros.plots.playback import Event
from softsense_ros.plots.screen import FRAME_RATE
from softsense_ros.plots.view import View
from softsense_ros.recordings.bags.message_types import quaternion, vector
from softsense_ros.recordings.bags.topics import CHANNELS, channel_of, topic_of
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.topic_names import is_under
from softsense_ros.ros.messages import gauge, nanoseconds, read_estimate, read_robot_estimate
from softsense_ros.ros.session import spin_until
from softsense_ros.ros.topics import message_class, qos

SEARCH = 10.0  # s to wait for a first estimate
SETTLE = 1.5  # s more, for the other fingers to be discovered
MAX_EVENTS = 100_000
# An estimator never waits for a best-effort reader, nor sends to it twice.
_BEST_EFFORT = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_ESTIMATES = {"estimate": FingerEstimate, "robot_estimate": RobotEstimate}


class Listener:
    """Keeps the latest estimates and raw readings of the robots in the given namespaces."""

    def __init__(self, node: Any, names: Sequence[str], *, fingers: bool = True) -> None:
        self._node = node
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._unseen: deque[Event] = deque(maxlen=MAX_EVENTS)
        listen = partial(node.create_subscription, qos_profile=_BEST_EFFORT)
        for index, name in enumerate(names):
            leaf = "estimate" if fingers else "robot_estimate"
            on_estimate = self._on_finger if fingers else self._on_body
            listen(_ESTIMATES[leaf], absolute(name, leaf), partial(on_estimate, index))
            listen(JointState, absolute(name, CHANNELS), partial(self._on_channels, index))
            for topic, channel in _reading_topics(node, name).items():
                kind = message_class(topic_of(channel)[1])
                listen(kind, topic, partial(self._on_reading, index, channel))

    def _on_finger(self, robot: int, message: Any) -> None:
        self._keep(Event(_seconds(message), robot, read_estimate(message)[0]))

    def _on_body(self, robot: int, message: Any) -> None:
        self._keep(Event(_seconds(message), robot, read_robot_estimate(message)))

    def _on_reading(self, robot: int, channel: str, message: Any) -> None:
        value = message.voltage if isinstance(message, Flex) else gauge(message)
        self._keep(Event(_seconds(message), robot, value, channel))

    def _on_channels(self, robot: int, message: Any) -> None:
        for channel, value in zip(message.name, message.position, strict=False):
            self._keep(Event(_seconds(message), robot, value, channel))

    def _keep(self, event: Event) -> None:
        self.events.append(event)
        self._unseen.append(event)

    def forget(self) -> None:
        """Drop the events so far."""
        self.events.clear()
        self._unseen.clear()

    def feed(self, view: LiveView) -> Iterator[float]:
        """Endless frames. Time follows the stamps, and goes on by itself in a silence."""
        stamp, heard = 0.0, monotonic()
        due = heard
        while True:
            due = max(due + 1 / FRAME_RATE, monotonic() + 0.2 / FRAME_RATE)
            spin_until(self._node, lambda: False, due - monotonic())
            while self._unseen:
                event = self._unseen.popleft()
                event.add_to(view)
                stamp, heard = event.time, monotonic()
            yield stamp + monotonic() - heard


def discover(node: Any, chosen: str | None = None) -> tuple[Callable[[Figure], LiveView], Listener]:
    """The view of the running fingers, or else of the first other robot, and what feeds it."""
    mounts: dict[str, Mount] = {}

    def note_mounts(message: Any) -> None:
        for link in message.transforms:
            if link.header.frame_id.endswith(GRIPPER_FRAME):
                pose = Pose(vector(link.transform.translation), quaternion(link.transform.rotation))
                mounts[link.child_frame_id] = Mount.at(pose)

    static = node.create_subscription(TFMessage, "/tf_static", note_mounts, qos(latched=True))
    first = _first_estimates(node, chosen)
    node.destroy_subscription(static)
    if found := first["estimate"]:
        # One view has one palm, so of several grippers it shows the first.
        rig = min(name.rpartition("/")[0] for name in found)
        found = {name: found[name] for name in found if name.rpartition("/")[0] == rig}
        fingers = [
            _finger(name, mounts.get(found[name].header.frame_id, even), found[name])
            for name, even in mounts_of(sorted(found)).items()
        ]
        return partial(View, fingers=fingers), Listener(node, sorted(found))
    name, message = min(first["robot_estimate"].items())
    layout = read_robot_estimate(message).layout
    return partial(BodyView, name=name, layout=layout), Listener(node, [name], fingers=False)


def _first_estimates(node: Any, chosen: str | None) -> dict[str, dict[str, Any]]:
    """Under each of `_ESTIMATES`, a message from each namespace that publishes it."""
    first: dict[str, dict[str, Any]] = {leaf: {} for leaf in _ESTIMATES}
    listeners = {}

    def look() -> bool:
        for topic, kinds in node.get_topic_names_and_types():
            space, _, leaf = topic.rpartition("/")
            ours = leaf in _ESTIMATES and f"softsense_ros/msg/{_ESTIMATES[leaf].__name__}" in kinds
            requested = (
                chosen is None or is_under(topic, chosen) or absolute(chosen) == absolute(space)
            )
            if ours and requested and topic not in listeners:
                keep = partial(first[leaf].setdefault, space.strip("/"))
                listeners[topic] = node.create_subscription(
                    _ESTIMATES[leaf], topic, keep, _BEST_EFFORT
                )
        return any(first.values())

    if not spin_until(node, look, SEARCH):
        raise SoftSenseError(
            f"no estimates{f' of {chosen}' if chosen else ''} in {SEARCH:g} s; "
            "start an estimator, check ROS_DOMAIN_ID, or give FILES"
        )
    spin_until(node, lambda: look() and False, SETTLE)
    for listener in listeners.values():
        node.destroy_subscription(listener)
    return first


def _reading_topics(node: Any, name: str) -> dict[str, str]:
    """The channel on each of a robot's pressure and flex topics."""
    leaves = {"pressure", "flex"}  # even if their driver has not started yet
    for topic, _ in node.get_topic_names_and_types():
        if topic == absolute(name, leaf := topic.rpartition("/")[2]):
            leaves.add(leaf)
    found = {absolute(name, leaf): channel_of(leaf) for leaf in sorted(leaves)}
    return {topic: channel for topic, channel in found.items() if channel}


def _seconds(message: Any) -> float:
    return nanoseconds(message.header) / SECOND


def _finger(name: str, mount: Mount, message: Any) -> Finger:
    """An estimate does not carry the lengths, so the segments are drawn equal, out to its tip."""
    estimate, axes = read_estimate(message)
    reach = hypot(message.tip.x, message.tip.z)
    lengths = geometry.equal_lengths(estimate.angles, reach) if message.has_tip else ()
    return Finger(name, mount, axes, lengths)
