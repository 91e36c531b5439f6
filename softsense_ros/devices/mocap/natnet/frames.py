"""One frame of motion capture. A frame does not state its version; the server info does."""

import struct
from collections.abc import Callable
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.devices.errors import PacketError
from softsense_ros.devices.mocap.natnet.reader import POINT, Reader, Version

TRACKED = 0x01  # flag of a rigid body
OCCLUDED, FROM_POINT_CLOUD, FROM_MODEL = 0x01, 0x02, 0x04  # flags of a marker
MODELS_CHANGED = 0x02  # flag of a frame

_POSE = Struct("<i7f")
_QUALITY = Struct("<fH")
_ERROR = Struct("<f")
_BODY = Struct("<i8fH")


class RigidBody(NamedTuple):
    """A pose in the stream's own axes. An untracked body still has a plausible one."""

    id: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    """x, y, z, w."""
    error: float
    tracked: bool


class Frame(NamedTuple):
    """What a frame holds of markers and bodies. Positions are in metres."""

    number: int
    marker_sets: dict[str, Array]
    other_markers: Array
    rigid_bodies: list[RigidBody]
    skeletons: dict[int, list[RigidBody]]
    labelled_markers: Array
    """Records of marker, model, position and size; flags from 2.6, and residual from 3.0."""
    timestamp: float
    """Seconds since Motive started."""
    exposure_ticks: int | None
    transmit_ticks: int | None
    flags: int

    def measured_markers(self) -> Array:
        """(n, 3) positions that the cameras saw. The two lists overlap, so some come twice."""
        labelled = self.labelled_markers
        positions = labelled["position"]
        if "flags" in (labelled.dtype.names or ()):
            # A marker can be flagged as occluded and still be measured.
            flags = labelled["flags"]
            seen = (flags & FROM_POINT_CLOUD > 0) | (flags & (OCCLUDED | FROM_MODEL) == 0)
            positions = positions[seen]
        return np.concatenate([positions, self.other_markers])


def marker_layout(version: Version) -> np.dtype[Any]:
    """A labelled marker."""
    fields = [("marker", "<u2"), ("model", "<u2"), ("position", POINT), ("size", "<f4")]
    fields += [("flags", "<u2")] * (version >= (2, 6)) + [("residual", "<f4")] * (version >= (3, 0))
    return np.dtype(fields)


class FrameDecoder:
    """Decodes the frames of one NatNet version."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self._marker = marker_layout(version)
        self._sized = version >= (4, 1)
        self._body = self._plain_body if version >= (3, 0) else self._body_with_markers
        self._analogue_sections = (version >= (2, 9)) + (version >= (2, 11))
        if version >= (3, 0):  # timestamp, exposure, transmit, flags, end tag
            self._trailer = Struct("<8xdQ8xQ8xHi" if self._sized else "<8xdQ8xQHi")
        elif version >= (2, 6):  # timestamp, flags, end tag
            self._trailer = Struct("<12xdHi" if version >= (2, 7) else "<12xfHi")
        else:  # the field called latency, which is this version's only clock, and the end tag
            self._trailer = Struct("<f8xi")

    def decode(self, payload: bytes) -> Frame:
        """The frame, if it fits the version to its last byte."""
        try:
            return self._frame(Reader(payload))
        except (ValueError, struct.error):
            major, minor = self.version
            raise PacketError(
                f"its frames do not fit NatNet {major}.{minor}, which the server announces"
            ) from None

    def _frame(self, reader: Reader) -> Frame:
        number = reader.integer()
        marker_sets = dict(self._section(reader, self._marker_set))
        other_markers = reader.array(POINT, self._count(reader))
        bodies = self._section(reader, self._body)
        skeletons = dict(self._section(reader, self._skeleton))
        if self._sized:
            self._skip_sized(reader)  # assets
        labelled = reader.array(self._marker, self._count(reader))
        for _ in range(self._analogue_sections):  # force plates and devices
            if self._sized:
                self._skip_sized(reader)
            else:
                self._section(reader, self._skip_channels)
        while self._sized and reader.left > self._trailer.size:
            self._skip_sized(reader)  # what later versions add: from 4.5, IMU and GPIO data
        timestamp, *rest, end_tag = reader.unpack(self._trailer)
        reader.finish()
        if end_tag:
            raise ValueError("no end tag")
        exposure, transmit = rest[:2] if len(rest) == 3 else (None, None)
        sections = (marker_sets, other_markers, bodies, skeletons, labelled)
        return Frame(number, *sections, timestamp, exposure, transmit, rest[-1] if rest else 0)

    def _count(self, reader: Reader) -> int:
        count = reader.integer()
        if self._sized:
            reader.offset += 4
        return count

    def _section[ItemT](self, reader: Reader, item: Callable[[Reader], ItemT]) -> list[ItemT]:
        count = self._count(reader)
        return [item(reader) for _ in range(count)] if count else []

    @staticmethod
    def _marker_set(reader: Reader) -> tuple[str, Array]:
        return reader.text(), reader.array(POINT, reader.integer())

    @staticmethod
    def _plain_body(reader: Reader) -> RigidBody:
        fields = reader.unpack(_BODY)
        return RigidBody(fields[0], fields[1:4], fields[4:8], fields[8], fields[9] & TRACKED > 0)

    def _body_with_markers(self, reader: Reader) -> RigidBody:
        pose = reader.unpack(_POSE)
        reader.skip(20 * reader.integer())  # each marker's position, id and size
        if self.version >= (2, 6):
            error, flags = reader.unpack(_QUALITY)
        else:  # no flag yet, but a lost body's error is 0
            (error,) = reader.unpack(_ERROR)
            flags = TRACKED if error else 0
        return RigidBody(pose[0], pose[1:4], pose[4:8], error, flags & TRACKED > 0)

    def _skeleton(self, reader: Reader) -> tuple[int, list[RigidBody]]:
        return reader.integer(), [self._body(reader) for _ in range(reader.integer())]

    @staticmethod
    def _skip_sized(reader: Reader) -> None:
        reader.offset += 4
        reader.skip(reader.integer())

    @staticmethod
    def _skip_channels(reader: Reader) -> None:
        reader.offset += 4
        for _ in range(reader.integer()):
            reader.skip(4 * reader.integer())
