"""All of a gripper's regulators, and when to give one up."""

from collections.abc import Mapping

from softsense_ros.gripper.air_line import GLITCH, AirLine
from softsense_ros.gripper.grasp import Grasp, GraspingFinger

Fed = Mapping[AirLine, list[GraspingFinger]]
"""Lines, each with the fingers whose estimates it follows."""


class AirSupply:
    """The air lines, by the names of their regulators."""

    def __init__(self, regulators: Mapping[str, str]) -> None:
        """`regulators` names each finger's regulator; fingers may share one."""
        self.fingers = list(regulators)
        self.lines = {
            name: AirLine([finger for finger, own in regulators.items() if own == name])
            for name in regulators.values()
        }

    @property
    def trouble(self) -> str:
        """What keeps a regulator's pressure from rising; empty if nothing does."""
        for line in self.lines.values():
            # A disagreement that short is a slow tube or one bad sample, and not worth a word.
            passing = line.trouble == line.disagreement and line.disagreed_for <= GLITCH
            if line.trouble and not passing:
                return line.trouble
        return ""

    def vent(self) -> None:
        """Also forget the troubles of the last grasp."""
        for line in self.lines.values():
            line.ask(0.0)
            line.restart()

    def note_chambers(self, grasp: Grasp, dt: float, tolerance: float) -> None:
        """Compare each command with what the chambers read."""
        readings = {f.name: f.pressure for f in grasp.fingers if f.pressure is not None}
        for line in self.lines.values():
            line.note_chambers(readings, dt, tolerance)

    def steerable(self, grasp: Grasp) -> Fed:
        """The lines that work, and have a finger with a usable estimate and a sound pressure."""
        usable = [finger for finger in grasp.fingers if finger.usable]
        fed = {
            line: [f for f in usable if f.name in line.fingers and f.name not in line.odd]
            for line in self.lines.values()
        }
        return {line: own for line, own in fed.items() if own and line.confirmed}

    def give_up_failed_lines(self, patience: float, may_hold: bool) -> str:
        """Vent each line whose trouble lasts. Says why, once half of the fingers have no air."""
        for line in self.lines.values():
            # One odd sensor keeps the pressure from rising, but is no reason to drop an object.
            excused = line.confirmed and may_hold
            waiting = line.refusal and not line.command
            if max(line.refused_for, 0.0 if excused or waiting else line.disagreed_for) >= patience:
                line.failure = line.trouble
                line.ask(0.0)
        failed = [line for line in self.lines.values() if line.failure]
        airless = sum(len(line.fingers) for line in failed)
        return failed[0].failure if 2 * airless >= len(self.fingers) else ""
