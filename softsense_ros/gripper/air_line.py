"""One regulator and the chambers that it feeds, with three views of their one pressure.

The views are the command, the regulator's monitor and each chamber's own sensor. A force is
estimated from the chamber's reading, so a reading that is too low hides force.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from math import exp, inf
from statistics import median

DEAD_BAND = 5_000.0  # Pa; the ITV1030 need not follow a smaller command
RESPONSE = 0.28  # s; the time constant in which a finger follows the command
GLITCH = 0.25  # s; a shorter disagreement may be one bad sample
MONITOR_TOLERANCE = 5_000.0, 0.25  # Pa, and a share of the pressure: the monitor is coarse
_CATCHING_UP = 0.75  # a disagreement that shrinks to this share comes from a slow tube
_VENTED = 100.0  # Pa
_HISTORY_LENGTH = 100  # updates; 1 s at 100 Hz


class AirLine:
    """Says how far the command may rise, and names the view that disagrees. It has no clock."""

    def __init__(self, fingers: Sequence[str]) -> None:
        self.fingers = tuple(fingers)
        self.command = 0.0
        """Pa gauge."""
        self.delivered = 0.0
        """How much of the command the fingers have followed by now, if all is well."""
        self.refusal = ""
        """Why the regulator gives no air, by its own account."""
        self.disagreement = ""
        """Which view is the odd one, and what to check."""
        self.odd: list[str] = []
        """The fingers whose sensors disagree with the command."""
        self._readings: dict[str, float] = {}
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY_LENGTH)
        """Each update's duration and the `delivered` at its start, newest first."""
        self._monitor: float | None = None
        self._monitor_zero = self._tolerance = 0.0
        self.restart()

    def restart(self) -> None:
        """Begin a grasp with no earlier trouble held against the line."""
        self.failure = ""
        """Why the line was given up, and stays vented until the next grasp."""
        self.outage = ""
        """Why the command had to follow the pressure down."""
        self.refused_for = self.disagreed_for = 0.0
        self._excess = inf

    def note_regulator(self, monitor: float | None, refusal: str, dt: float) -> None:
        """Take the regulator's report, `dt` after the last one."""
        self._monitor, self.refusal = monitor, refusal
        self.refused_for = self.refused_for + dt if refusal and self.command else 0.0

    def note_chambers(self, readings: Mapping[str, float], dt: float, tolerance: float) -> None:
        """Compare the views. `readings` has the chambers whose pressure is known."""
        self._readings = {name: readings[name] for name in self.fingers if name in readings}
        self._tolerance = tolerance
        self._history.appendleft((dt, self.delivered))
        self.delivered += (self.command - self.delivered) * (1 - exp(-dt / RESPONSE))
        misses = {name: self._miss(reading) for name, reading in self._readings.items()}
        self.odd = [name for name, miss in misses.items() if abs(miss) > tolerance]
        monitor = self._zeroed_monitor()
        monitor_miss = 0.0 if monitor is None else abs(self._miss(monitor))
        if self.odd:
            self.disagreement = self._blame(monitor)
        elif monitor_miss > max(MONITOR_TOLERANCE[0], MONITOR_TOLERANCE[1] * self.command):
            self.disagreement = (
                "the regulator's monitor disagrees with the command and the chambers: check its "
                "wiring, or set `monitor: false`"
            )
        else:
            self.disagreement, self.disagreed_for, self._excess = "", 0.0, inf
            return
        excess = max((abs(misses[name]) for name in self.odd), default=monitor_miss)
        if excess < _CATCHING_UP * self._excess:
            self._excess, self.disagreed_for = excess, min(self.disagreed_for, GLITCH)
        self.disagreed_for += dt
        if self.disagreed_for > GLITCH and self.command > self._ceiling():
            # Or the air would come back with a slam.
            self.command, self.outage = self._ceiling(), self.outage or self.trouble

    @property
    def trouble(self) -> str:
        """Why the command may not rise; empty if it may."""
        return self.failure or self.refusal or self.disagreement or self.unavailable_reason

    @property
    def unavailable_reason(self) -> str:
        """The part of `trouble` that is not a transient of the pressure; empty if there is none."""
        unmeasured = "" if self._readings else f"the pressure in {self.fingers[0]} is not known"
        return self.failure or self.refusal or unmeasured

    @property
    def confirmed(self) -> bool:
        """Whether most chambers bear out the command, whatever a single sensor says."""
        return not (self.failure or self.refusal) and 2 * len(self.odd) < len(self._readings)

    def interpolate_delivered(self, age: float) -> float:
        """Return `delivered` as it was `age` seconds ago."""
        later = self.delivered
        for dt, earlier in self._history:
            if age <= dt:
                return later + (earlier - later) * max(age, 0.0) / dt
            age, later = age - dt, earlier
        return later

    def shortfall(self, finger: str) -> float:
        """How much commanded pressure a finger's reading, and so its force, does not show yet."""
        if self.command < DEAD_BAND:
            return 0.0
        return max(self.command - self._readings.get(finger, self.command), 0.0)

    def ask(self, pressure: float) -> None:
        """Change the command. It may always fall, but never runs ahead of the measured pressure."""
        highest = self.command if self.trouble else max(self.command, self._ceiling())
        self.command = min(max(pressure, 0.0), highest)

    def _ceiling(self) -> float:
        return max(0.0, max(self._readings.values(), default=inf)) + DEAD_BAND + self._tolerance

    def _miss(self, pressure: float) -> float:
        """How far a reading lies outside what the command could have made of the pressure."""
        low, high = sorted((self.command, self.delivered))
        return pressure - min(max(pressure, low if self.command >= DEAD_BAND else 0.0), high)

    def _zeroed_monitor(self) -> float | None:
        """Its zero may be off by more than a finger's whole range, so it is taken while vented."""
        if self._monitor is None:
            return None
        if max(self.command, self.delivered) < _VENTED and self._readings and not self.odd:
            self._monitor_zero = self._monitor
        return self._monitor - self._monitor_zero

    def _blame(self, monitor: float | None) -> str:
        measured = median(self._readings[name] for name in self.odd)
        names, low = " and ".join(self.odd), measured < self.command
        sensor = f"the pressure sensor of {names} reads too {'low' if low else 'high'}"
        check = "check its tube and its calibration"
        if len(self.odd) < len(self._readings):
            return f"{sensor}: {check}"
        supply = "check the air supply and the regulator, and that no other node commands it"
        if monitor is None:
            return f"the pressure in {names} does not follow the command: {supply}; or {sensor}"
        if abs(monitor - measured) < abs(monitor - self.command):
            return f"the regulator does not follow the command: {supply}"
        return f"{sensor} for the command and the regulator's monitor: {check}, and look for a leak"
