"""Notices from the fingers' motion that a held object has gone."""

from collections import deque
from math import radians
from statistics import median_low

from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.grasp import Grasp

WINDOW = 0.6  # s; a drift or a creeping object moves a finger far more slowly
FALL = radians(7)


class SlipDetector:
    """Fingers that lose their object spring forward with no rise in pressure.

    Their angles show that at once. Their forces fade only slowly, since the same readings would
    fit a contact nearer the base, and fingertips that meet each other go on pressing.
    """

    def __init__(self, settings: ControlSettings) -> None:
        self._settings, self._time = settings, 0.0
        self._recent: deque[tuple[float, dict[str, tuple[float, float]]]] = deque()
        self.slipped = False
        """Whether the fingers are further bent than they were on the object."""

    def note(self, grasp: Grasp, dt: float) -> None:
        """Take each grasp of a hold in turn."""
        bends = {
            finger.name: (finger.angle, self._settings.free_bend(finger.pressure))
            for finger in grasp.fingers
            if finger.usable and finger.pressure is not None
        }
        self._time += dt
        if not self.slipped:  # else the bends from before the slip are kept
            self._recent.append((self._time, bends))
            while self._time - self._recent[0][0] > WINDOW:
                self._recent.popleft()
        before = self._recent[0][1]
        falls = [
            angle - before[name][0] - max(free - before[name][1], 0.0)
            for name, (angle, free) in bends.items()
            if name in before
        ]
        if falls:
            # Most of the fingers must fall, as one alone may have a faulty sensor.
            self.slipped = median_low(falls) > (FALL / 2 if self.slipped else FALL)
