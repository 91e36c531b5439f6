"""The pressure that gives a requested squeeze, as far as the estimates make that safe."""

from math import hypot, inf
from statistics import fmean
from typing import NamedTuple

from softsense_ros.gripper.air_line import AirLine
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.grasp import GraspingFinger

APPROACH = 2.0  # times `gain`, until something is touched
# Shares of the requested force.
SETTLED = 0.1
HIGHEST = 1.3  # the pressure rises only while the squeeze's upper bound is below this
STALLED = 0.03  # with less left below that bound, the pressure has as good as stopped
MOST_ADDED = 0.1  # to a hold that has settled; a larger fall may be a sensor's drift
MOST_EASED = 0.3  # from a grasp that turns out to be deeper than it first seemed


class Margins(NamedTuple):
    """How much harder one line's fingers may press, as shares of the request."""

    spare: float
    """Until the squeeze is the request; negative if they press too hard."""
    safe: float
    """Until the squeeze plus its deviation is `HIGHEST`."""
    unmeasured: float
    """What the pressure that is commanded, but not measured yet, would add."""


class ForceLoop:
    """An integrator for each air line, on the mean squeeze of that line's fingers."""

    def __init__(self, settings: ControlSettings, force: float) -> None:
        self._settings, self._force = settings, force
        self._pascals = force * settings.pressure_per_newton
        """The pressure that makes the requested force."""
        self._ceilings: dict[AirLine, float] = {}
        self._eased_from: dict[AirLine, float] = {}

    def margins(self, line: AirLine, fingers: list[GraspingFinger]) -> Margins:
        """Pressure that is commanded but not measured may be on its way, or a sensor may read low.

        Either way it becomes force, so it counts against a rise. It never makes the pressure fall.
        """
        squeeze = fmean(finger.squeeze for finger in fingers) / self._force
        deviation = hypot(*(finger.squeeze_std for finger in fingers)) / len(fingers) / self._force
        unmeasured = fmean(line.shortfall(finger.name) for finger in fingers) / self._pascals
        spare = max(1 - squeeze - unmeasured, min(1 - squeeze, 0.0))
        return Margins(spare, HIGHEST - squeeze - deviation, unmeasured)

    def pressure(
        self, line: AirLine, margins: Margins, dt: float, *, approaching: bool, may_ease: bool
    ) -> float:
        """The line's next command. Unless it `may_ease`, doubt alone never lowers it."""
        step = self._settings.gain * self._force * (APPROACH if approaching else 1.0) * dt
        allowed = max(margins.safe - margins.unmeasured, 0.0)
        pressure = line.command + step * min(margins.spare, allowed)
        if may_ease and margins.safe < -SETTLED:
            # The estimate finds a contact's depth only some time after the pressure has made it.
            self._eased_from[line] = peak = max(self._eased_from.get(line, 0.0), line.command)
            eased = line.command + step * (margins.safe + SETTLED)
            pressure = min(pressure, max(eased, peak - MOST_EASED * self._pascals))
        return min(pressure, self._ceilings.get(line, inf))

    def stop_short(self) -> None:
        """Never again pass a pressure that had to be eased.

        A contact's depth shows only in motion, so in a still hold the doubt would seem to clear.
        """
        self._ceilings |= self._eased_from

    def note_hold(self, line: AirLine, margins: Margins) -> None:
        """Once a hold has settled, little may be added to its pressure."""
        if abs(margins.spare) <= SETTLED:
            added = (MOST_ADDED + margins.spare) * self._pascals
            self._ceilings.setdefault(line, line.command + added)

    def doubt(self, line: AirLine, margins: Margins) -> str:
        """Why the force cannot be known or reached; empty if it can."""
        spare, safe, _ = margins
        stalled = safe < STALLED or (line in self._eased_from and line in self._ceilings)
        if (spare > SETTLED and stalled) or (spare >= -SETTLED and safe < -SETTLED):
            return "the estimate is too uncertain; grasp with the fingertips, or ask for more"
        if spare > SETTLED and line.command >= self._ceilings.get(line, inf):
            return "it seems to fall at a steady pressure, so a sensor may be drifting"
        return ""
