"""The finger's shape in each picture of a live camera."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from softsense_ros.camera import UNSEEN
from softsense_ros.camera.plane import MOST_SHAPES, FingerPlane
from softsense_ros.camera.rectification import Rectification
from softsense_ros.camera.settings import as_complex
from softsense_ros.camera.tracker import DotTracker
from softsense_ros.core.arrays import Array
from softsense_ros.devices.camera.settings import SIDES, CameraSettings

# As shares of the finger's length:
BASE_SLACK = 0.04
NEW_SHAPE = 0.005  # by which the tip must have moved for its shape to be kept
FIRST_SWING = 0.2  # of the tip, in the first bend from which the view is fitted
WIDER = 1.25  # times the widest swing so far, for the view to be fitted again


class LiveShape:
    """Learns the dots and the finger frame from a picture of the vented finger.

    The lens's distortion and the camera's slant are learned from the first bend, and again from
    any that is clearly wider.
    """

    def __init__(self, settings: CameraSettings, image: Array, time: float) -> None:
        self.size = image.shape[1], image.shape[0]
        self._settings = settings
        self._tracker = DotTracker(image, as_complex(settings.dots).tolist(), time)
        self.pixels = self._vented = self._tracker.update(image, time).pixels
        self._length = np.abs(np.diff(self._vented)).sum()
        self.has_moved = False
        """Whether the base was last seen away from its place, so that the frame is unknown."""
        self._shapes = deque([self._vented], maxlen=MOST_SHAPES)
        self._widest_swing, self._swing_to_fit = 0.0, FIRST_SWING
        self._plane = self._finger_plane(None)

    def update(self, image: Array, time: float) -> Array:
        """(dots, 3) positions."""
        self.pixels, steadied, _ = self._tracker.update(image, time)
        if np.isfinite(steadied[0]):
            self.has_moved = abs(steadied[0] - self._vented[0]) > BASE_SLACK * self._length
        if self.has_moved:
            steadied[:] = UNSEEN
        elif np.isfinite(steadied).all():
            self._learn_view(steadied)
        x, z = self._plane.markers(steadied).T
        return np.column_stack([x, 0 * x, z])

    def _learn_view(self, shape: Array) -> None:
        if abs(shape[-1] - self._shapes[-1][-1]) > NEW_SHAPE * self._length:
            self._shapes.append(shape)
        swing = abs(shape[-1] - self._vented[-1]) / self._length
        self._widest_swing = max(self._widest_swing, swing)
        is_returning = swing < self._widest_swing / 2
        if is_returning and self._widest_swing > self._swing_to_fit:
            self._swing_to_fit = WIDER * self._widest_swing
            fitted = self._settings.plane(np.array(self._shapes), self.size)
            self._plane = self._finger_plane(fitted.rectify)

    def _finger_plane(self, rectify: Rectification | None) -> FingerPlane:
        plane = self._settings.plane(self._vented[None], self.size, rectify)
        ends = plane.rectify(self._vented[0] + np.array([0, SIDES[self._settings.bends_to]]))
        return replace(plane, side=math.copysign(1, (np.diff(ends)[0] / plane.axis).imag))
