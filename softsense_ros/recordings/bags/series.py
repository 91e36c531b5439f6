"""A bag's topics as arrays of stamps and numbers."""

from array import array
from collections.abc import Callable, Collection, Sequence
from math import nan
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.recordings.bags.message_types import (
    FLEX,
    JOINT_STATE,
    LITTLE_ENDIAN,
    MARKERS,
    NO_VELOCITY_OR_EFFORT,
    NUMBERS_IN,
    STAMP,
    TRANSFORMS,
    WRENCH,
    joint_values,
    quaternion,
)
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.rows import Series

MAX_VALUES = 500_000_000
"""Twelve hours of ten markers at 120 Hz with a load cell at 1 kHz."""
MAX_JOINT_SETS = 1000
JOINT_FIELDS = ("position", "velocity", "effort")

Joints = tuple[str, ...]
"""The joints that a JointState names, in its order; empty for any other type."""


class _Messages:
    """Messages that hold equally many numbers."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.received, self.stamps, self.values = array("q"), array("q"), array("d")

    def series(self, frame: str) -> Series:
        received, stamps = (np.frombuffer(t, np.int64) for t in (self.received, self.stamps))
        return Series(received, stamps, np.frombuffer(self.values).reshape(-1, self.width), frame)


class _Layout(NamedTuple):
    """A stamped message whose numbers are one run of float64s. Its like need no decoding."""

    before: bytes
    """What lies between the stamp and the floats: the frame's name, and any names and counts."""
    after: bytes
    unpack: Callable[[bytes], tuple[Any, ...]]
    absent: tuple[float, ...]
    """NaN for each velocity and effort of a JointState."""
    messages: _Messages


class Topic:
    """The numbers of one topic."""

    def __init__(self, bag: Bag, name: str) -> None:
        self.place, self.type = f"{bag.path}: {name}", bag.topics[name]
        if self.type not in NUMBERS_IN:
            raise SoftSenseError(
                f"{self.place}: cannot take numbers from {self.type}; map a topic of a standard "
                "type that holds numbers, such as Float64, FluidPressure, Wrench or JointState"
            )
        self.problem = ""
        """Why its messages make no series, if they do not."""
        self.parts: dict[Joints, Series] = {}
        """Its messages, apart by the joints that they name. The joints' fields follow in turn."""
        self._decode = bag.types.deserialize_cdr
        self._messages: dict[Joints, _Messages] = {}
        self._frame = ""
        self._layouts: dict[int, _Layout] = {}
        """By the size of the message."""

    def add(self, received: int, data: bytes) -> int:
        """Take a message, and say how many numbers it held."""
        like = self._layouts.get(len(data))
        if like and data.startswith(like.before, STAMP.size) and data.endswith(like.after):
            fields = like.unpack(data)
            stamp, numbers = fields[1] * SECOND + fields[2], fields[3:] + like.absent
            messages = like.messages
        else:
            stamp, joints, numbers, floats = self._decoded(data)
            if not numbers or self.problem:
                return 0
            messages = self._messages.setdefault(joints, _Messages(len(numbers)))
            if len(numbers) != messages.width or len(self._messages) > MAX_JOINT_SETS:
                self.problem = (
                    f"message {len(messages.stamps) + 1} holds {len(numbers)} numbers, and those "
                    f"before it {messages.width}; record one setup in one bag"
                )
                return 0
            if floats:
                self._note_layout(data, floats, messages)
        messages.received.append(received)
        messages.stamps.append(stamp or received)
        messages.values.extend(numbers)
        return len(numbers)

    def _decoded(self, data: bytes) -> tuple[int, Joints, tuple[float, ...], int]:
        """The stamp or 0, the joints, the numbers, and how many floats a `_Layout` would hold."""
        message: Any = self._decode(data, self.type)
        stamp = 0
        if header := getattr(message, "header", None):
            self._frame, stamp = header.frame_id, header.stamp.sec * SECOND + header.stamp.nanosec
        if self.type != JOINT_STATE:
            numbers = tuple(NUMBERS_IN[self.type](message))
            return stamp, (), numbers, len(numbers) if self.type in (WRENCH, MARKERS, FLEX) else 0
        fields = [joint_values(message, field) for field in JOINT_FIELDS]
        joints = tuple(fields[0] | fields[1] | fields[2])
        numbers = tuple(field.get(joint, nan) for field in fields for joint in joints)
        only_positions = len(message.position) == len(joints) and not (fields[1] or fields[2])
        return stamp, joints, numbers, len(joints) if only_positions else 0

    def _note_layout(self, data: bytes, floats: int, messages: _Messages) -> None:
        after = NO_VELOCITY_OR_EFFORT if self.type == JOINT_STATE else b""
        if data.startswith(LITTLE_ENDIAN) and (len(data) - len(LITTLE_ENDIAN)) % 8 == 0:
            before = data[STAMP.size : -8 * floats - len(after)]
            unpack = Struct(f"{STAMP.format}{len(before)}x{floats}d{len(after)}x").unpack
            absent = (nan,) * (messages.width - floats)
            self._layouts[len(data)] = _Layout(before, after, unpack, absent, messages)

    def finish(self) -> None:
        """Fill `parts`."""
        self.parts = {joints: found.series(self._frame) for joints, found in self._messages.items()}

    @property
    def joints(self) -> list[str]:
        """Every joint that it names, in the order of their first appearance."""
        return list(dict.fromkeys(joint for joints in self.parts for joint in joints))

    def joint(self, name: str, field: str) -> Series:
        """One value of one joint, from the messages that name it."""
        parts: list[Sequence[Any]] = []
        for joints, series in self.parts.items():
            if name in joints:
                column = len(joints) * JOINT_FIELDS.index(field) + joints.index(name)
                parts.append((series.received, series.stamps, series.values[:, column, None]))
        received, stamps, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(received, kind="stable")
        return Series(received[order], stamps[order], values[order])


def read_topics(bag: Bag, names: Collection[str]) -> dict[str, Topic]:
    """The numbers of these topics."""
    topics = {name: Topic(bag, name) for name in names}
    count = 0
    with bag.reading():
        for name, received, data in bag.messages(topics):
            count += topics[name].add(received, data)
            if count > MAX_VALUES:
                raise SoftSenseError(f"{bag.path}: holds over {MAX_VALUES} numbers; split it")
    for topic in topics.values():
        topic.finish()
    return topics


def static_orientation(bag: Bag, frame: str) -> list[float] | None:
    """The quaternion of a frame in its parent, from /tf_static."""
    found = None
    with bag.reading():
        for _, _, data in bag.messages(["/tf_static"]):
            message: Any = bag.types.deserialize_cdr(data, TRANSFORMS)
            for transform in message.transforms:
                if transform.child_frame_id == frame:
                    found = quaternion(transform.transform.rotation)
    return found
