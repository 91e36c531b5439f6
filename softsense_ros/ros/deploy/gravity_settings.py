"""How a finger or a gripper learns which way is down."""

from math import hypot
from typing import Self

from pydantic import model_validator

from softsense_ros.core.settings import Settings
from softsense_ros.core.units import GRAVITY

PLAUSIBLE_GRAVITY = 0.5 * GRAVITY, 2 * GRAVITY
"""m/s². A size outside these is a mistake of units, or a knock."""


class GravitySettings(Settings):
    """Give one of the three."""

    vector: tuple[float, float, float] | None = None
    """Gravity's x, y and z in m/s², for one that never turns. Hanging down is [0, 0, 9.81]."""
    frame: str | None = None
    """A TF frame whose z points up, such as world."""
    imu: str | None = None
    """The topic of an IMU that turns with it."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if sum(map(bool, (self.vector, self.frame, self.imu))) != 1:
            raise ValueError("give exactly one of `vector`, `frame` and `imu`")
        if self.vector and not PLAUSIBLE_GRAVITY[0] < hypot(*self.vector) < PLAUSIBLE_GRAVITY[1]:
            raise ValueError("`vector` is in m/s², so its length must be near 9.81")
        return self
