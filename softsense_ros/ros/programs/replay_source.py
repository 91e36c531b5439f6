"""What a replay publishes: the sensor messages of a bag or a recording, in order of time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, starmap
from math import floor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.msg import Flex
from softsense_ros.recordings.bags.message_types import FLEX, IMU, JOINT_STATE, TRANSFORMS
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.bags.topics import CHANNELS, carries_channels, channel_of, topic_of
from softsense_ros.recordings.formats import is_bag, read_recording
from softsense_ros.recordings.names import is_truth
from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.table import listing
from softsense_ros.ros.deploy.estimator_topics import channel_topics, gravity_topics, manifests_of
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.deploy.topic_names import SENSOR_TYPES
from softsense_ros.ros.messages import header, pressure_message
from softsense_ros.ros.topics import message_class
from softsense_ros.streams.resampling import RESTART_GAP

DEFAULT_NAMESPACE = "finger_a"


class Entry(NamedTuple):
    """A message, or its serialised bytes, and when to publish it."""

    topic: str
    time: int
    message: Any


@dataclass(frozen=True)
class Playlist:
    """Messages that can be played any number of times."""

    topics: Mapping[str, type]
    entries: Callable[[], Iterator[Entry]]
    source: str
    fingers: Sequence[str]
    """The namespaces of the robots in it."""

    def inputs_for(self, listeners: Sequence[NodeSpec]) -> list[str]:
        """The topics that the estimators among `listeners` need, once for each estimator."""
        inputs = [t for spec in listeners for t in (*channel_topics(spec), *gravity_topics(spec))]
        # Without /tf, the frames may still be joined by static links.
        if absent := sorted(set(inputs) - {*self.topics, "/tf"}):
            raise SoftSenseError(
                f"{self.source}: no {absent[0]}, which an estimator needs; "
                "if its readings are on another topic, name that with --map"
            )
        return [topic for topic in inputs if topic in self.topics]


def namespaces_of(path: Path, map_path: Path | None, finger: str | None) -> Sequence[str]:
    """Those in which `open_playlist` will play."""
    own_names = is_bag(path) and map_path is None
    return bag_playlist(path).fingers if own_names else [finger or DEFAULT_NAMESPACE]


def open_playlist(
    path: Path, map_path: Path | None, finger: str | None, listeners: Sequence[NodeSpec] = ()
) -> Playlist:
    """A bag under its own topic names; any other recording, or a mapped bag, under `finger`.

    A recording gives the channels of the `listeners`' models, or without any all but its truth.
    """
    if is_bag(path) and map_path is None:
        return bag_playlist(path, listeners)
    needed = [name for manifest in manifests_of(listeners) for name in manifest.layout.channels]
    if needed:
        recording = read_recording(path, map_path, channels=needed, optional=GRAVITY_CHANNELS)
    else:
        recording = read_recording(path, map_path)
        recording = recording.without(filter(is_truth, recording.channels))
    return recording_playlist(recording, finger or DEFAULT_NAMESPACE)


def bag_playlist(path: Path, listeners: Sequence[NodeSpec] = ()) -> Playlist:
    """The sensor topics of a bag, and those from which the `listeners` take gravity."""
    with Bag(path) as bag:
        found = dict(bag.topics)
    gravity = {topic for spec in listeners for topic in gravity_topics(spec)}
    measured = {topic: kind for topic, kind in found.items() if carries_channels(topic, kind)}
    if not measured:
        raise SoftSenseError(
            f"{path}: no `flex`, `pressure` or `channels` topic of our type among "
            f"{listing(found)}; name the channels' topics with --map"
        )
    topics = {
        topic: message_class(kind)
        for topic, kind in found.items()
        if topic in measured
        or SENSOR_TYPES.get(topic.rpartition("/")[2]) == kind
        or (topic in gravity and kind in (IMU, TRANSFORMS))
    }

    def entries() -> Iterator[Entry]:
        with Bag(path) as bag:
            yield from _off_time_zero(lambda: starmap(Entry, bag.messages(topics)), topics)

    sensed = [topic for topic, kind in measured.items() if kind in (FLEX, JOINT_STATE)]
    return Playlist(topics, entries, str(path), _namespaces(sensed or measured))


def _off_time_zero(
    entries: Callable[[], Iterator[Entry]], topics: Mapping[str, type]
) -> Iterator[Entry]:
    """ROS takes a time of 0 to mean "no time yet", so nothing may be played at it."""
    first = next((entry.time for entry in entries() if entry.time), 0)
    starts_at_zero = first <= RESTART_GAP and any(not each.time for each in islice(entries(), 1))
    for topic, time, raw in entries():
        if not starts_at_zero:  # any 0 is that of a message recorded before the first /clock
            yield Entry(topic, time or first, raw)
            continue
        message = deserialize_message(raw, topics[topic])
        for stamped in getattr(message, "transforms", [message]):
            stamped.header.stamp.sec += 1
        yield Entry(topic, time + SECOND, message)


def _namespaces(topics: Collection[str]) -> list[str]:
    return list(dict.fromkeys(topic.rpartition("/")[0].strip("/") for topic in topics))


def recording_playlist(recording: Recording, finger: str) -> Playlist:
    """Each channel on its conventional topic, stamped with the recording's time."""
    # In ROS, time 0 means "no time yet", so early times move on by whole seconds.
    shift = max(0, 1 - floor(recording.time[0]))
    stamps = np.rint(recording.time * SECOND).astype(np.int64) + shift * SECOND
    places = {name: topic_of(name) for name in recording.channels}
    shared = [name for name, (topic, _) in places.items() if topic == CHANNELS]
    kinds = dict(sorted(set(places.values())))  # `channels` is first, as it may carry gravity
    if not kinds:
        raise SoftSenseError(f"{recording.source}: it has no input or sensor to play")
    columns = [
        recording.table(shared) if topic == CHANNELS else recording[str(channel_of(topic))]
        for topic in kinds
    ]
    topics = {absolute(finger, topic): message_class(kind) for topic, kind in kinds.items()}

    def entries() -> Iterator[Entry]:
        for stamp, *row in zip(stamps.tolist(), *columns, strict=True):
            stamped = header(stamp, finger)
            for (topic, kind), value in zip(topics.items(), row, strict=True):
                if kind is JointState:
                    message = JointState(header=stamped, name=shared, position=value.tolist())
                elif kind is Flex:
                    message = Flex(header=stamped, voltage=float(value))
                else:
                    message = pressure_message(stamped, value)
                yield Entry(topic, stamp, message)

    return Playlist(topics, entries, recording.source, [finger])
