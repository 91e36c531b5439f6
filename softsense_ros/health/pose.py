"""Gravity in a finger's frame, and the error that a pose beyond training adds."""

from math import dist, hypot, isnan, nan

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.method import Method, Reading
from softsense_ros.core.units import GRAVITY
from softsense_ros.models.manifest import Manifest

SAME_POSE = 0.2 * GRAVITY  # m/s², or about 11°
MAX_GRAVITY = 3 * GRAVITY
TIMEOUT = 2.0  # s for which a measured gravity stays valid
_POSE_ERROR = 0.6  # of the default tolerance, for each g that gravity has changed by


def nearest_pose(manifest: Manifest, x: float, z: float) -> tuple[tuple[float, float], float]:
    """Return the gravity to give the method, and the error left, over the default tolerance."""
    if not hypot(x, z) < MAX_GRAVITY:
        raise SoftSenseError(f"gravity cannot be {x:g} and {z:g}; give its x and z in m/s²")
    pose = min(manifest.poses, key=lambda trained: dist(trained, (x, z)))
    distance = dist(pose, (x, z))
    if manifest.takes_gravity and distance <= SAME_POSE:
        return (x, z), 0.0
    return pose, _POSE_ERROR * distance / GRAVITY


class Pose:
    """Until gravity is given, the usual pose of training is assumed but not known."""

    def __init__(self, manifest: Manifest, method: Method) -> None:
        self._manifest, self._method = manifest, method
        self._timeout, self._missing_count = TIMEOUT * manifest.sample_rate, 0
        self.given: tuple[float, float] | None = None
        self.gravity, self.error, self.is_known = (0.0, 0.0), 0.0, False
        self.readings: list[Reading] = []
        """What a model that takes gravity gets as its first inputs."""
        self.set(None)

    @property
    def is_lost(self) -> bool:
        """Whether a source of gravity has failed, so that the finger may have any pose."""
        return self.given is not None and isnan(sum(self.given))

    def set(self, gravity: tuple[float, float] | None) -> None:
        """Take x and z in m/s²: NaN if their source has failed, or None if there is no source."""
        manifest = self._manifest
        if not manifest.poses:
            if gravity:
                raise SoftSenseError("this model has no finger frame, so it cannot take gravity")
            return
        x, z = gravity or manifest.poses[0]
        if isnan(x + z):
            self.error = 2 * _POSE_ERROR
        else:
            self.gravity, self.error = nearest_pose(manifest, x, z)
            if manifest.takes_gravity:
                self.readings = [Reading(value, value) for value in self.gravity]
            else:
                self.error *= self._method.correct_for_pose(x, z)
        # Values in g look like a finger that lies on its side.
        self.given, self.is_known = gravity, gravity is not None and hypot(x, z) > SAME_POSE

    def prepend_to(self, block: Array) -> Array:
        """Return a standardised block with gravity as its first columns, if the model takes it."""
        if not self.readings:
            return block
        result = np.empty((len(block), 2 + block.shape[1]))
        result[:, :2], result[:, 2:] = (self.gravity[0] / GRAVITY, self.gravity[1] / GRAVITY), block
        return result

    def measure(self, x: float, z: float) -> tuple[float, float] | None:
        """Return what to `set` for one sample's gravity, which may be missing or an outlier."""
        if hypot(x, z) < MAX_GRAVITY:
            self._missing_count = 0
            return x, z
        self._missing_count += 1
        is_stale = self.given is not None and self._missing_count > self._timeout
        return (nan, nan) if is_stale else self.given
