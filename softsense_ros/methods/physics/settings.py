"""What a physics model keeps in its manifest."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from softsense_ros.core.settings import Settings
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters

USUAL_FORCE_RANGE = 0.5  # N


class Uncertainty(Settings):
    """How far the filter doubts the model. Rates are deviations per √s, in shares of a range."""

    pressure_noise: NonNegativeFloat = 0.06
    """Of the chamber."""
    bend_noise: NonNegativeFloat = 0.02
    creep_noise: NonNegativeFloat = 0.08
    force_noise: NonNegativeFloat = 0.2
    """At full pressure."""
    force_jump: NonNegativeFloat = 0.2
    """What a change of pressure adds to `force_noise`."""
    force_coupling: NonNegativeFloat = 0.7
    """The force follows this power of the pressure."""
    force_memory: PositiveFloat = 4.0
    """Seconds over which an unobserved force returns to `usual_force`."""
    usual_force: NonNegativeFloat = 0.2
    """At full pressure."""
    usual_reach: float = Field(default=0.8, gt=0, le=1)
    """The share of the length at which contact is expected."""
    reach_spread: NonNegativeFloat = 0.2
    offset_noise: NonNegativeFloat = 0.002
    """Of the flex sensor."""
    drift_noise: NonNegativeFloat = 1e-4
    """Of that offset's rate."""


class PhysicsSettings(Settings):
    """The `filter` section of a physics model's manifest."""

    estimator: Literal["linearised", "unscented", "horizon"] = "linearised"
    finger: FingerParameters
    sensor: SensorParameters
    uncertainty: Uncertainty = Uncertainty()
    force_range: PositiveFloat = USUAL_FORCE_RANGE
    """Newtons."""
    sound_offset: NonNegativeFloat = 0.0
    """The largest offset that is ignored, in V. The filter found as much in a sound sensor."""
    marker_noise: PositiveFloat = 5e-4
    """Metres."""
    load_cell_noise: PositiveFloat = 0.02
    """Newtons."""
    imu_noise: PositiveFloat = 0.02
    """Radians."""
