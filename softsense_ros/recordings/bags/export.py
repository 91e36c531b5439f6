"""A recording as the messages of a bag."""

from collections.abc import Iterator
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys.store import Typestore

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import CONTACT_POSITION, FORCE, angle_names
from softsense_ros.core.files import staged_file
from softsense_ros.core.units import ATMOSPHERE, SECOND
from softsense_ros.recordings.bags.devices import leaves_its_plane
from softsense_ros.recordings.bags.message_types import (
    JOINT_STATE,
    LITTLE_ENDIAN,
    NO_VELOCITY_OR_EFFORT,
    PRESSURE,
    STAMP,
)
from softsense_ros.recordings.bags.topics import CHANNELS, channel_of, topic_of
from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.recordings.recording import Recording, finger_channels

FINGER = "finger_a"
_LAST_SECOND = 2**31 - 1


def write_bag(recording: Recording, path: Path) -> None:
    """Write the topics of one robot. Times that a stamp cannot hold are moved to start at 0."""
    time = recording.time
    if time[0] < 0 or time[-1] > _LAST_SECOND:
        time = time - time[0]
    seconds = np.floor(time)
    stamps = seconds.astype(np.int64) * SECOND + np.rint((time - seconds) * SECOND).astype(np.int64)
    with staged_file(path) as file, BagWriter(path, file=file) as bag:
        # Every message holds a run of float64s, so one of each kind shows what the others hold.
        topics = []
        for topic, message, columns in _topics(recording, bag.types):
            floats, kind = np.column_stack(columns).astype("<f8"), message.__msgtype__
            model = bytes(bag.types.serialize_cdr(message, kind, little_endian=True))
            stamped = hasattr(message, "header")
            end = len(model) - (len(NO_VELOCITY_OR_EFFORT) if kind == JOINT_STATE else 0)
            lead = model[STAMP.size * stamped : end - floats[0].nbytes]
            topics.append((f"/{FINGER}/{topic}", kind, stamped, lead, floats, model[end:]))
        for row, stamp in enumerate(stamps.tolist()):
            start = STAMP.pack(LITTLE_ENDIAN, *divmod(stamp, SECOND))
            for topic, kind, stamped, lead, floats, rest in topics:
                bag.write(topic, kind, stamp, start * stamped + lead + floats[row].tobytes() + rest)


def _topics(recording: Recording, store: Typestore) -> Iterator[tuple[str, Any, list[Array]]]:
    """Each topic, a message of the right size, and the columns of its floats."""

    def make(name: str, *fields: Any) -> Any:
        return store.types[name.replace("/", "/msg/")](*fields)

    header = make("std_msgs/Header", make("builtin_interfaces/Time", 0, 0), FINGER)
    point, vector = (make(f"geometry_msgs/{name}", 0, 0, 0) for name in ("Point", "Vector3"))
    zero, unknown = np.zeros(len(recording)), np.full(len(recording), nan)
    written: list[str] = []
    for name in recording.channels:
        topic, kind = topic_of(name)
        if in_si := channel_of(topic):
            written.append(name)
            if kind == PRESSURE:
                absolute = recording[in_si] + ATMOSPHERE
                yield topic, make("sensor_msgs/FluidPressure", header, 0, 0), [absolute, zero]
            else:
                yield topic, make("softsense_ros/Flex", header, 0), [recording[in_si]]
    # The truth topics are read onto the rows of the others, so they cannot stand alone.
    if written and recording.markers is not None:
        points = recording.marker_points("xyz")
        in_plane = np.insert(recording.markers, 1, 0, axis=2)
        if points is None or points.shape != in_plane.shape:
            points = in_plane
        base = make("geometry_msgs/Pose", point, make("geometry_msgs/Quaternion", 0, 0, 0, 1))
        message = make("softsense_ros/Markers", header, [point] * points.shape[1], base)
        written += finger_channels(markers=points if leaves_its_plane(points) else points[..., ::2])
        yield "markers", message, [points.reshape(len(recording), -1), *[zero] * 6, zero + 1]
    elif (
        written
        and recording.angles is not None
        and angle_names(recording.angles.shape[1])[0] in recording
    ):
        layout = make("std_msgs/MultiArrayLayout", [], 0)
        message = make("std_msgs/Float64MultiArray", layout, np.zeros(recording.angles.shape[1]))
        written += finger_channels(angles=recording.angles)
        yield "truth/angles", message, [recording.angles]
    if written and recording.force is not None:
        axes = dict(zip(recording.force_axes, recording.force.T, strict=True))
        wrench = make("geometry_msgs/Wrench", vector, vector)
        columns = [axes.get(axis, unknown) for axis in "xyz"] + [unknown] * 3
        written += map(FORCE.format, axes)
        yield "truth/force", make("geometry_msgs/WrenchStamped", header, wrench), columns
    if written and recording.contact_position is not None:
        written.append(CONTACT_POSITION)
        yield "truth/contact_position", make("std_msgs/Float64", 0), [recording.contact_position]
    if rest := recording.without(written).channels:
        none = np.zeros(0)
        message = make(
            "sensor_msgs/JointState", header, list(rest), np.zeros(len(rest)), none, none
        )
        yield CHANNELS, message, list(rest.values())
