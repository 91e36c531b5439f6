"""A planar PneuNet finger: rigid segments, with one bend angle q at the start of each.

    M(q) a + c + g + K (q - q0) + Kc (q - creep) + C v = B(q) p - J(q)ᵀ F

p is the chamber's gauge pressure, B the gradient of its volume and F the force on the object.
`creep` follows q slowly, which gives the silicone its hysteresis. Identification puts symbols in
place of the parameters.
"""

from itertools import pairwise
from typing import Self

import casadi as ca
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from softsense_ros.core.settings import Settings
from softsense_ros.core.units import GRAVITY
from softsense_ros.models.manifest import MAX_SEGMENTS
from softsense_ros.physics.compiled import Symbolic
from softsense_ros.physics.mechanics import Mechanics, point_masses

BALLOON_BEND = 3.0  # rad over the whole finger, beyond which the chambers swell little more


class FingerParameters(Settings):
    """A finger's body and air supply, in SI units."""

    segment_lengths: tuple[PositiveFloat, ...] = Field(
        default=(0.012,) * 9, min_length=1, max_length=MAX_SEGMENTS
    )
    rest_angles: tuple[float, ...] = (0.012,) * 9
    """Each joint's angle without pressure or weight."""
    displacements: tuple[float, ...] = (0.6e-6,) + (1.0e-6,) * 8
    """The volume that each joint's chambers gain as it starts to bend, in m³/rad."""
    ballooning: NonNegativeFloat = 2.7
    """How much the displacements grow as the finger curls: by up to 1 + this."""
    mass: PositiveFloat = 0.03
    stiffness: PositiveFloat = 4.4e-3
    """The bending stiffness EI, in N·m²."""
    damping: PositiveFloat = 0.12
    """Viscosity over stiffness, in seconds."""
    creep_stiffness: NonNegativeFloat = 0.2
    """The extra stiffness that relaxes away, as a share of `stiffness`."""
    creep_time: PositiveFloat = 2.5
    supply_lag: NonNegativeFloat = 0.15
    """The time constant from the input pressure to the chamber's."""
    gravity: tuple[float, float] = (0.0, GRAVITY)
    """Its x and z; by default the finger hangs."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if not len(self.rest_angles) == len(self.displacements) == self.segments:
            raise ValueError(
                f"rest_angles and displacements need {self.segments} values, one for each segment"
            )
        return self

    @property
    def segments(self) -> int:
        """How many joints the finger has."""
        return len(self.segment_lengths)

    @property
    def length(self) -> float:
        """From base to tip."""
        return sum(self.segment_lengths)


def joint_positions(lengths: tuple[float, ...], q: Symbolic) -> list[Symbolic]:
    """The x and z of the base, of each further joint and of the tip."""
    points, heading = [ca.SX(2, 1)], 0.0
    for index, length in enumerate(lengths):
        heading += q[index]
        points.append(points[-1] + length * ca.vertcat(ca.sin(heading), ca.cos(heading)))
    return points


def swelling(finger: FingerParameters, bend: Symbolic) -> Symbolic:
    """By what factor a joint's displacement grows, if the whole finger were bent as tightly."""
    return 1 + finger.ballooning * ca.tanh(bend / BALLOON_BEND)


def pressure_torques(finger: FingerParameters, q: Symbolic, pressure: Symbolic) -> Symbolic:
    """B(q) p."""
    strain = q - ca.vertcat(*finger.rest_angles)
    bend = strain * finger.length / ca.DM(finger.segment_lengths)
    return ca.vertcat(*finger.displacements) * swelling(finger, bend) * pressure


def finger_mechanics(
    finger: FingerParameters,
    q: Symbolic,
    v: Symbolic,
    creep: Symbolic,
    torques: Symbolic,
    joints: list[Symbolic] | None = None,
) -> Mechanics:
    """The equation of motion under `torques` from pressure and contact.

    A body with two angles at each joint gives the x, y and z of its `joints`.
    """
    joints = joints or joint_positions(finger.segment_lengths, q)
    per_joint = q.numel() // finger.segments
    strain = q - ca.vertcat(*(angle for angle in finger.rest_angles for _ in range(per_joint)))
    resistance = strain + finger.creep_stiffness * (q - creep) + finger.damping * v
    stiffness = finger.stiffness / ca.DM(np.repeat(finger.segment_lengths, per_joint))
    x, z = finger.gravity
    return point_masses(
        q,
        v,
        positions=[(start + end) / 2 for start, end in pairwise(joints)],
        masses=[finger.mass * length / finger.length for length in finger.segment_lengths],
        gravity=(x, z) if per_joint == 1 else (x, 0.0, z),
        force=torques - stiffness * resistance,
    )


def lagged(value: Symbolic, target: Symbolic, lag: Symbolic, dt: Symbolic) -> Symbolic:
    """A first-order lag after `dt`, exact for a steady target. A lag of 0 is none."""
    return target + (value - target) * ca.exp(-dt / ca.fmax(lag, 1e-9))
