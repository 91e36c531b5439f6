"""The grasp controller's settings."""

from pydantic import Field, PositiveFloat

from softsense_ros.core.settings import Settings


class ControlSettings(Settings):
    """How the grasp controller drives the pressure."""

    max_pressure: float = Field(default=40_000.0, gt=0, le=500_000)
    """Pa gauge. The regulator driver enforces its own cap as well."""
    max_force: PositiveFloat = 1.0
    """Newtons; a larger request is refused."""
    default_force: PositiveFloat = 0.3
    """Newtons, for a move or an action's goal that sets no force."""
    closing_rate: PositiveFloat = 12_000.0
    """The fastest rise in a grasp, in Pa/s. Faster, the estimate may misplace the contact."""
    moving_rate: PositiveFloat = 35_000.0
    """The fastest rise toward an angle, or toward a gap above 0, in Pa/s."""
    gain: PositiveFloat = 60_000.0
    """Pa/s for each newton of error."""
    pressure_per_newton: PositiveFloat = 33_000.0
    """The pressure that adds a newton to a finger's squeeze on a hard object."""
    pressure_per_metre: PositiveFloat = 560_000.0
    """The pressure that narrows the gap between free, vented fingers by a metre."""
    pressure_per_radian: PositiveFloat = 44_000.0
    """The pressure that bends a free, vented finger by a radian."""
    pressure_tolerance: PositiveFloat = 2_500.0
    """Pascals by which a chamber's reading may miss the command. A light grasp allows less."""
    max_age: PositiveFloat = 0.3
    """Seconds after which an estimate is stale."""
    patience: PositiveFloat = 1.0
    """Seconds without contact, or with trouble in the air supply, before it gives up."""
    goal_timeout: PositiveFloat = 30.0
    """Seconds after which an action's goal is aborted."""

    def softening(self, pressure: float) -> float:
        """How much further a pascal moves a finger at this pressure than a vented one."""
        return 1 + 2 * pressure / self.max_pressure

    def free_bend(self, pressure: float) -> float:
        """About how far this pressure bends a free finger, in radians."""
        return pressure * self.softening(pressure / 2) / self.pressure_per_radian
