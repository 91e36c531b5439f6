"""Keeps the estimated gap from growing while an object is squeezed."""

from math import inf
from statistics import median

from softsense_ros.gripper.grasp import Grasp

_EASING = 1_500.0  # Pa; a smaller fall of the pressure may be noise


class SteadyAperture:
    """Pressing harder makes no object wider, so the narrowest gap of a squeeze is kept.

    That gap gives way when the pressure falls, and never leaves the estimate's own interval.
    """

    def __init__(self) -> None:
        self._narrowest, self._highest = inf, -inf

    def apply(self, grasp: Grasp) -> Grasp:
        """Take each grasp in turn."""
        usable = [finger for finger in grasp.fingers if finger.usable]
        pressures = [finger.pressure for finger in usable if finger.pressure is not None]
        squeezing = pressures and all(finger.feels_object for finger in usable)
        if grasp.aperture is None or not squeezing or median(pressures) < self._highest - _EASING:
            self._narrowest, self._highest = inf, -inf
            return grasp
        self._highest = max(self._highest, median(pressures))
        self._narrowest = min(self._narrowest, grasp.aperture)
        lowest = grasp.aperture - 2 * grasp.aperture_std
        return grasp._replace(aperture=max(self._narrowest, lowest))
