"""A playlist in which some of one robot's channels fail."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from softsense_ros.core.channels import FLEX, find_channel
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.layout import is_numbered
from softsense_ros.core.units import ATMOSPHERE, SECOND
from softsense_ros.evaluation.faults import Fault, Injector, Scale, check_starts
from softsense_ros.msg import Flex
from softsense_ros.recordings.bags.topics import CHANNELS, channel_of
from softsense_ros.ros.deploy.estimator_topics import manifests_of
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.messages import gauge
from softsense_ros.ros.programs.replay_source import Entry, Playlist

Rewrite = Callable[[str, int, float], float]
"""Takes a channel's name, a time and a reading, and gives the reading to publish."""


def with_faults(
    playlist: Playlist,
    faults: Sequence[Fault],
    finger: str | None,
    listeners: Sequence[NodeSpec] = (),
) -> Playlist:
    """The faults strike in the same way on every pass.

    One that names no channel strikes the first sensor of the `listeners`' model, or else `flex`.
    """
    if not faults:
        return playlist
    finger = playlist.fingers[0] if finger is None else finger.strip("/")
    if finger not in playlist.fingers:
        raise SoftSenseError(
            f"{playlist.source}: no finger {finger}; its fingers are {', '.join(playlist.fingers)}"
        )
    readings: dict[str, array[float]] = defaultdict(lambda: array("d"))
    times = array("q")

    def note(name: str, time: int, value: float) -> float:
        readings[name].append(value)
        times.append(time)
        return value

    for _ in _rewritten(playlist, finger, note):
        pass
    if not times:
        raise SoftSenseError(f"{playlist.source}: {finger} has no readings that could fail")
    first, duration = times[0], (times[-1] - times[0]) / SECOND
    check_starts(faults, duration, playlist.source)
    scales = {name: Scale.of(np.array(values)) for name, values in readings.items()}
    models = manifests_of([spec for spec in listeners if spec.namespace == finger])
    known = (find_channel(name, scales) for manifest in models for name in manifest.sensors)
    sensors = [found[0] for found in known if found]
    sensors = sensors or sorted(name for name in scales if is_numbered(name, FLEX))
    new_injector = partial(Injector, faults, scales, duration, sensors=sensors)
    new_injector()  # refuses an unknown channel before anything starts

    def entries() -> Iterator[Entry]:
        read = new_injector().read
        return _rewritten(
            playlist, finger, lambda name, time, value: read(name, (time - first) / SECOND, value)
        )

    return replace(playlist, entries=entries)


def _rewritten(playlist: Playlist, finger: str, rewrite: Rewrite) -> Iterator[Entry]:
    """The playlist's entries, with each reading of this finger passed through `rewrite`."""
    own = {
        topic: channel_of(topic)
        for topic in playlist.topics
        if topic == absolute(finger, topic.rpartition("/")[2])
        and (channel_of(topic) or topic == absolute(finger, CHANNELS))
    }
    for topic, time, message in playlist.entries():
        if topic in own:
            if isinstance(message, bytes):
                message = deserialize_message(message, playlist.topics[topic])
            _rewrite_message(message, own[topic] or "", time, rewrite)
        yield Entry(topic, time, message)


def _rewrite_message(message: Any, channel: str, time: int, rewrite: Rewrite) -> None:
    if isinstance(message, JointState):
        pairs = zip(message.name, message.position, strict=False)
        message.position = [float(rewrite(name, time, value)) for name, value in pairs]
    elif isinstance(message, Flex):
        message.voltage = float(rewrite(channel, time, message.voltage))
    else:
        message.fluid_pressure = ATMOSPHERE + float(rewrite(channel, time, gauge(message)))
