"""The object that a simulated gripper grasps."""

from math import sqrt
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat

from softsense_ros.core.settings import Settings
from softsense_ros.gripper.mounts import Mount


class Ball(Settings):
    """A springy, frictionless ball that stays where it is put, as on a stand."""

    radius: float = Field(default=0.032, gt=0, le=1)
    """Metres."""
    stiffness: PositiveFloat = 500.0
    """N/m."""
    centre: tuple[float, float, float] = (0.0, 0.0, 0.095)
    """Metres, in the gripper frame."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """One that the default gripper can hold: 50 to 80 mm wide, from foam to nearly rigid."""
        x, y = rng.uniform(-0.004, 0.004, 2).tolist()
        return cls(
            radius=rng.uniform(0.025, 0.04),
            stiffness=100 * 30 ** rng.random(),
            centre=(x, y, rng.uniform(0.088, 0.102)),
        )

    def cut(self, mount: Mount) -> tuple[float, float, float, float] | None:
        """The x, z, radius and stiffness of its disc in a finger's bending plane, if it has one."""
        x, y, z = ((np.array(self.centre) - mount.position) @ mount.rotation).tolist()
        if abs(y) >= self.radius:
            return None
        return x, z, sqrt(self.radius**2 - y**2), self.stiffness
