"""The preconditions of an order: fresh, usable estimates and an air supply."""

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Health
from softsense_ros.gripper.air_supply import AirSupply
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.grasp import Grasp, GraspingFinger
from softsense_ros.gripper.targets import Bend, Gap

_HINT = "check the gripper node's diagnostics"


class Readiness:
    """Rejects an order for which the controller would not move. It has no clock."""

    def __init__(self, settings: ControlSettings, air: AirSupply) -> None:
        self._air = air
        # A single late estimate only delays an order, so it must not reject one.
        self._timeout = max(settings.patience, settings.max_age)
        self._grasp: Grasp | None = None
        self._elapsed = 0.0

    def update(self, grasp: Grasp) -> None:
        """Store an estimate that arrived within `max_age`."""
        self._grasp, self._elapsed = grasp, 0.0

    def advance_time(self, dt: float) -> None:
        """Add `dt` seconds to the time since the last `update`."""
        self._elapsed += dt

    def check_open_loop(self) -> None:
        """Raise SoftSenseError unless the fingers can be inflated, even with unusable estimates."""
        self._require_fresh_grasp()
        self._check_air(self._air.fingers)

    def check_closed_loop(self, target: Gap | Bend | None = None) -> None:
        """Raise SoftSenseError unless a force, or `target`, can be controlled."""
        grasp = self._require_fresh_grasp()
        names = [target.finger] if isinstance(target, Bend) else self._air.fingers
        self._check_air(names)
        unusable = [finger for finger in grasp.fingers if not finger.usable]
        if not grasp.usable or set(names) <= {finger.name for finger in unusable}:
            causes = ", ".join(map(_describe_unusable, unusable)) or "the squeeze is unknown"
            raise SoftSenseError(f"cannot move: the estimate is not usable ({causes}); {_HINT}")

    def _require_fresh_grasp(self) -> Grasp:
        if self._grasp is None or self._elapsed > self._timeout:
            raise SoftSenseError(
                f"cannot move: no estimate arrives within max_age; {_HINT}, "
                "the network's delay and the computers' clocks"
            )
        return self._grasp

    def _check_air(self, names: list[str]) -> None:
        """Apply the threshold at which a grasp is stopped: half of the fingers without air."""
        reasons = [
            line.unavailable_reason
            for line in self._air.lines.values()
            for name in line.fingers
            if name in names and line.unavailable_reason
        ]
        if 2 * len(reasons) >= len(names):
            raise SoftSenseError(f"cannot move: {reasons[0]}")


def _describe_unusable(finger: GraspingFinger) -> str:
    return f"{finger.name} is {'too uncertain' if finger.health is Health.OK else finger.health}"
