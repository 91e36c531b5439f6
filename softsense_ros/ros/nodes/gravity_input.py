"""Gravity in the finger frame, from a setting, TF, an IMU or the `channels` topic."""

from collections import deque
from functools import partial
from math import exp, hypot, inf
from typing import Any

import numpy as np
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage

from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.units import GRAVITY, SECOND
from softsense_ros.recordings.bags.message_types import quaternion, vector
from softsense_ros.ros.deploy.gravity_settings import PLAUSIBLE_GRAVITY, GravitySettings
from softsense_ros.ros.nodes.channel_inputs import full_topic
from softsense_ros.ros.topics import Inbox

LIFETIME = 2 * SECOND  # of a moving link, and of an IMU's reading
_SMOOTHING = SECOND // 10  # a finger's mass does not follow an arm's vibration
_WAITING = 2000  # readings that may be ahead of the samples


class GravityInput:
    """Follows the source that the settings name, or else the channels that a recording has."""

    def __init__(self, node: Any, inbox: Inbox, settings: GravitySettings | None) -> None:
        fixed = settings.vector if settings else None
        self._fixed = (fixed[0], fixed[2]) if fixed else None
        self._measured = _Measured(node, inbox, settings) if settings and not fixed else None
        self._stamped: deque[tuple[int, dict[str, float]]] = deque(maxlen=_WAITING)

    @property
    def problem(self) -> str:
        """Why gravity was needed and not known at the last `read`, and the cure."""
        return self._measured.problem if self._measured else ""

    def note_channel(self, name: str, stamp: int, value: float) -> None:
        """Take a reading of one of `GRAVITY_CHANNELS`."""
        while self._stamped and self._stamped[-1][0] > stamp:  # its clock jumped back
            self._stamped.pop()
        if not self._stamped or self._stamped[-1][0] != stamp:
            self._stamped.append((stamp, {}))
        self._stamped[-1][1][name] = value

    def read(self, stamp: int, now: int) -> tuple[float, float] | None:
        """Gravity's x and z for the sample at `stamp`. None leaves them as they were."""
        if self._measured:
            return self._measured.read(now)
        newest = self._fixed
        while self._stamped and self._stamped[0][0] <= stamp:
            values = self._stamped.popleft()[1]
            x, z = (values.get(name, inf) for name in GRAVITY_CHANNELS)
            newest = (x, z) if hypot(x, z) < PLAUSIBLE_GRAVITY[1] else newest
        return newest


class _Measured:
    """Down in a level frame, or as an IMU feels it, turned into the finger frame by TF."""

    def __init__(self, node: Any, inbox: Inbox, settings: GravitySettings) -> None:
        from softsense_ros.geometry.frame_tree import FrameTree  # it loads SciPy's rotations

        self._node, self._tree = node, FrameTree()
        self._frame = settings.frame or node.frame
        self._down = np.array([0.0, 0.0, -GRAVITY])
        self._expires = -inf if settings.imu else inf
        self._imu = settings.imu and full_topic(node, settings.imu)
        self.problem = ""
        node.subscribe(TFMessage, "/tf_static", partial(self._on_links, inf), latched=True)
        inbox.add(TFMessage, "/tf", partial(self._on_links, LIFETIME))
        if self._imu:
            inbox.add(Imu, self._imu, self._on_imu)

    def read(self, now: int) -> tuple[float, float] | None:
        """Gravity's x and z at the node's time `now`, if they are known."""
        if now > self._expires:
            self.problem = (
                f"Gravity is unknown: check that an IMU publishes on {self._imu}, with its "
                "acceleration in m/s² and gravity included."
            )
            return None
        down = self._tree.turn(self._down.tolist(), self._frame, self._node.frame, now)
        if down is None:
            self.problem = (
                f"Gravity is unknown: publish the transforms that join the frames {self._frame} "
                f"and {self._node.frame}."
            )
            return None
        self.problem = ""
        return float(down[0]), float(down[2])

    def _on_links(self, lifetime: float, message: Any) -> None:
        expires = self._node.now() + lifetime
        for link in message.transforms:
            turn = quaternion(link.transform.rotation)
            self._tree.link(link.header.frame_id, link.child_frame_id, turn, expires)

    def _on_imu(self, message: Any) -> None:
        up = vector(message.linear_acceleration)  # REP 145: at rest it reads +g upward
        if PLAUSIBLE_GRAVITY[0] < hypot(*up) < PLAUSIBLE_GRAVITY[1]:
            expires = self._node.now() + LIFETIME
            kept = exp(-abs(expires - self._expires) / _SMOOTHING)
            self._down = kept * self._down - (1 - kept) * np.array(up)
            self._frame, self._expires = message.header.frame_id or self._node.frame, expires
