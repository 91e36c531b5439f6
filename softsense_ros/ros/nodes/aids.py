"""Markers, the load cell and IMUs, from their topics to the aligner in the finger frame."""

from collections.abc import Collection
from math import nan
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage

from softsense_ros.core.arrays import Array
from softsense_ros.core.units import SECOND
from softsense_ros.models.manifest import Manifest
from softsense_ros.msg import Markers
from softsense_ros.physics.imu import BendImu, ImuSample
from softsense_ros.recordings.bags.message_types import quaternion, vector
from softsense_ros.recordings.load_cell import Tare, to_finger_frame
from softsense_ros.ros.messages import nanoseconds
from softsense_ros.ros.topics import Inbox
from softsense_ros.streams.aligner import Aligner

BASE_IMU_AGE = SECOND // 5
_UNTURNED = np.array([0.0, 0.0, 0.0, 1.0])


class AidInputs:
    """Listens to the sensors in `fuse`. One that is silent simply adds nothing."""

    def __init__(
        self, node: Any, inbox: Inbox, aligner: Aligner, manifest: Manifest, fuse: Collection[str]
    ) -> None:
        self._aligner, self._manifest, self._fuse = aligner, manifest, fuse
        self._base: Array | None = None
        self._cells: dict[str, Array] = {}
        self._pressure = nan
        self._imu = BendImu()
        self._base_imu: Any = None
        self.counts = dict.fromkeys(fuse, 0)
        """How many readings of each sensor have been offered to the estimator."""
        if "markers" in fuse or "load_cell" in fuse:
            inbox.add(Markers, "markers", self._on_markers)
        if "load_cell" in fuse:
            self._tare = Tare(manifest.pressure.low, manifest.pressure.high)
            inbox.add(WrenchStamped, "load_cell", self._on_load_cell)
            node.subscribe(TFMessage, "/tf_static", self._on_frames, latched=True)
        if "imu" in fuse:
            inbox.add(Imu, "base_imu", self._on_base_imu)
            inbox.add(Imu, "imu", self._on_imu)

    def note_pressure(self, pressure: float) -> None:
        """The load cell is zeroed on what it read the last time that the finger was vented."""
        self._pressure = pressure

    def _on_markers(self, message: Any) -> None:
        base = np.array(quaternion(message.base.orientation))
        if np.isfinite(base).all():
            self._base = base
        if "markers" in self._fuse and len(message.positions) == self._manifest.segments + 1:
            points = np.array([(point.x, point.z) for point in message.positions])
            self._aligner.add_aid("markers", nanoseconds(message.header), points)
            self.counts["markers"] += 1

    def _on_frames(self, message: Any) -> None:
        for link in message.transforms:
            self._cells[link.child_frame_id] = np.array(quaternion(link.transform.rotation))

    def _on_load_cell(self, message: Any) -> None:
        load = np.array(vector(message.wrench.force))
        if not np.isfinite(load).all():
            return
        if (force := self._tare.zeroed(load, self._pressure)) is not None:
            if self._base is not None:  # without markers, its axes are taken for the finger's
                cell = self._cells.get(message.header.frame_id, _UNTURNED)
                force = to_finger_frame(force, self._base, cell)
            self._aligner.add_aid("force", nanoseconds(message.header), force[::2])
            self.counts["load_cell"] += 1

    def _on_base_imu(self, message: Any) -> None:
        self._base_imu = message

    def _on_imu(self, message: Any) -> None:
        stamp, base = nanoseconds(message.header), self._base_imu
        if base is not None and abs(stamp - nanoseconds(base.header)) > BASE_IMU_AGE:
            return  # a base that has been measured cannot now be taken as fixed
        angle = self._imu.update(stamp / SECOND, _imu(message), base and _imu(base))
        if angle is not None:
            self._aligner.add_aid("angle", stamp, angle)
            self.counts["imu"] += 1


def _imu(message: Any) -> ImuSample:
    return vector(message.angular_velocity), vector(message.linear_acceleration)
