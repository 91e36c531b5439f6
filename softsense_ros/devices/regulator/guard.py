"""Decides what pressure a finger may get. It has no clock and no link of its own."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from softsense_ros.core.settings import Settings
from softsense_ros.core.severity import Severity
from softsense_ros.devices.driver import Finding

COMMAND_TIMEOUT = 1.0  # s
SENSOR_TIMEOUT = 0.5  # s
LONGEST_ROUND_TRIP = 0.5  # s from our report to the controller's answer
SETTLING = 2.0  # s for the chamber to follow a change
LONGEST_STEP = 0.1  # s; a stalled caller earns no larger rise


class Limits(Settings):
    """What protects the finger."""

    cap_kpa: Annotated[float, Field(gt=0, le=500)] = 40.0
    """The highest gauge pressure to ask for. The firmware has a cap of its own."""
    slew_kpa_per_s: Annotated[float, Field(gt=0, le=200)] = 80.0
    """The fastest rise. A fall is never slowed."""
    margin_kpa: Annotated[float, Field(gt=0, le=50)] = 5.0
    """How far a chamber may rise above what was asked for, before it is vented."""
    chamber_sensor: bool = True
    """Whether to inflate only while the `pressure` of at least one of its fingers is known."""

    @property
    def cap(self) -> float:
        """Pascals gauge."""
        return self.cap_kpa * 1e3


class Guard:
    """Turns commands into a setpoint that is capped, slewed, and withdrawn at any doubt.

    Times are seconds on a monotonic clock. A command that was withdrawn never comes back.
    """

    def __init__(self, limits: Limits, fingers: Sequence[str]) -> None:
        self._limits = limits
        self._margin = limits.margin_kpa * 1e3
        self._target: float | None = None
        self._commanded_at = -math.inf
        self._output = 0.0
        self._stepped_at = -math.inf
        self._recent: deque[tuple[float, float]] = deque([(-math.inf, 0.0)])
        self._chambers = dict.fromkeys(fingers, (-math.inf, math.nan))
        self._floors = dict.fromkeys(fingers, limits.cap)
        self._overfull: set[str] = set()
        self._limit: float | None = None
        self._limited_at = -math.inf
        self._late = False
        self._latched: Finding | None = None
        self._notice: Finding | None = None

    def command(self, pressure: float, now: float) -> None:
        """Ask for a gauge pressure, in pascals."""
        if not math.isfinite(pressure):
            self.withdraw("a command was not a finite number")
        elif not self._latched:
            self._target = min(max(pressure, 0.0), self._limits.cap)
            self._commanded_at = now
            self._notice = None
            if pressure > self._limits.cap:
                self._notice = Finding(Severity.WARN, "commands are cut down to `cap_kpa`")

    def limit(self, pressure: float | None, round_trip: float, now: float) -> None:
        """Keep every commander at or below a grasp's pressure. None ends the grasp, and vents.

        `round_trip` is the age of our newest report that the controller had seen. A limit that
        is late may fall, but not rise.
        """
        if pressure is None and self._limit is not None:
            self.withdraw()
        self._late = pressure is not None and not abs(round_trip) <= LONGEST_ROUND_TRIP
        if pressure is not None:
            pressure = pressure if pressure > 0 else 0.0  # also for NaN
            pressure = min(pressure, self._limit or 0.0) if self._late else pressure
        self._limit, self._limited_at = pressure, now

    def observe(self, finger: str, pressure: float, measured_at: float) -> None:
        """Take a reading of a chamber's own sensor."""
        if not math.isfinite(pressure):
            return
        if measured_at > self._chambers[finger][0]:
            self._chambers[finger] = (measured_at, pressure)
        # A chamber may empty slowly, so it is also allowed the lowest that it has fallen to.
        allowed = self._limits.cap
        if self._target is not None:
            allowed = max(self._floors[finger], *(output for _, output in self._recent))
        self._floors[finger] = min(max(pressure, 0.0), allowed)
        if pressure <= allowed + self._margin:
            self._overfull.discard(finger)
            return
        self._overfull.add(finger)
        # The chambers share one pressure, so most of them together overrule a single sensor.
        sound = self._chambers.keys() - self._overfull - set(self._unsensed(measured_at))
        if 2 * len(sound) <= len(self._chambers):
            self.trip(
                f"over-pressure in {finger}: check the regulator's `input` variant and the "
                "sensor's calibration"
            )

    def withdraw(self, reason: str | None = None) -> None:
        """Vent until the next command."""
        self._target, self._output = None, 0.0
        if reason:
            self._notice = Finding(Severity.WARN, f"vented: {reason}")

    def trip(self, reason: str, severity: Severity = Severity.ERROR) -> None:
        """Vent until `reset`."""
        self.withdraw()
        if not self._latched or severity > self._latched.severity:
            self._latched = Finding(severity, f"vented until its reset service is called: {reason}")

    def reset(self) -> None:
        """Take commands again after a trip."""
        self._latched = self._notice = None

    def step(self, now: float) -> float | None:
        """The setpoint, or None to vent."""
        if self._target is not None and now - self._commanded_at > COMMAND_TIMEOUT:
            self.withdraw("the commander fell silent" if self._target else None)
        if self._limit is not None and now - self._limited_at > COMMAND_TIMEOUT:
            self.limit(None, 0.0, now)
        if self._blind(now):
            self.withdraw()
        if self._target is not None:
            rise = self._limits.slew_kpa_per_s * 1e3 * min(now - self._stepped_at, LONGEST_STEP)
            self._output = min(self._target, self._output + rise, self._ceiling)
        self._stepped_at = now
        if len(self._recent) > 2 and self._recent[-2][1] == self._recent[-1][1] == self._output:
            self._recent.pop()  # a steady stretch needs only its two ends
        self._recent.append((now, self._output))
        while now - self._recent[1][0] > SETTLING:
            self._recent.popleft()
        return None if self._target is None else self._output

    def refusals(self, now: float) -> Iterator[Finding]:
        """Why a command would not raise the pressure now."""
        if self._latched:
            yield self._latched
        if self._blind(now):
            names = ", ".join(self._chambers)
            cure = "check the sampler, and that its computer's clock agrees with this one's"
            yield Finding(Severity.ERROR, f"vented: no fresh reading of {names}: {cure}")
        if self._late:
            cure = "check the network between the computers, and their load"
            yield Finding(Severity.WARN, f"the controller's commands arrive too late: {cure}")

    def findings(self, now: float) -> Iterator[Finding]:
        """Why it vents, or does not give what was asked."""
        yield from self.refusals(now)
        for finger in () if self._blind(now) else self._unsensed(now):
            yield Finding(Severity.WARN, f"{finger} has no fresh reading: check its sensor's wires")
        for finger in sorted(self._overfull):
            yield Finding(Severity.WARN, f"{finger} reads too high: check its sensor")
        if self._target is not None and self._target > self._ceiling + self._margin:
            yield Finding(Severity.WARN, "another node asks for more than the grasp allows")
        if self._notice:
            yield self._notice
        held = min(output for _, output in self._recent)
        for finger, (_, pressure) in self._chambers.items():
            if held > 0 and pressure < held - max(self._margin, held / 4):
                cure = "look for a leak, and check the air supply and the `input` variant"
                yield Finding(Severity.WARN, f"{finger} does not follow the command: {cure}")

    @property
    def _ceiling(self) -> float:
        return math.inf if self._limit is None else self._limit

    def _blind(self, now: float) -> bool:
        return bool(self._chambers) and len(self._unsensed(now)) == len(self._chambers)

    def _unsensed(self, now: float) -> list[str]:
        if not self._limits.chamber_sensor:
            return []
        return [name for name, (at, _) in self._chambers.items() if now - at > SENSOR_TIMEOUT]
