"""An upright, tendon-driven arm of three constant-curvature sections.

Each section has the coordinates (Dx, Dy, Dl), in metres: it bends by |(Dx, Dy)| / RADIUS toward
(Dx, Dy), and is Dl longer than at rest. With u the torques of the nine motors,

    M(q) a + c + g + K q + C v = Aᵀ u

The dimensions and values are those of the soft arm in virtualmodelcontrol 1.2.2.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np
from scipy.linalg import block_diag

from softsense_ros.physics.compiled import Symbolic
from softsense_ros.physics.mechanics import Mechanics, circular_arc, point_masses
from softsense_ros.physics.plant import Plant

LENGTHS = (0.290, 0.145, 0.145)  # m
MASSES = (0.08, 0.04, 0.04)  # kg, at the middle of each section
RADIUS = 0.030  # m, from the backbone to the tendons
SPOOL_RADIUS = 0.003  # m
GRAVITY = (0.0, 0.0, -9.81)  # m/s²
STIFFNESS = (1949.4, 1661.4, 3416.7, 3264.1, 3962.0, 6932.0, 3711.2, 4315.8, 7819.8)  # N/m
DAMPING = (1042.8, 871.3, 1711.9, 1160.7, 1234.3, 2369.5, 1127.7, 1175.7, 2337.2)  # N·s/m
_TENDONS = np.radians([(0, 120, -120), (60, 180, -60), (150, 270, 30)])
TRANSMISSION = block_diag(*(np.c_[np.cos(a), np.sin(a), -np.ones(3)] for a in _TENDONS))
TRANSMISSION /= SPOOL_RADIUS
"""A: the motors' angles are A q."""


class Frames(NamedTuple):
    """Where each section is, in the base frame."""

    middles: list[Symbolic]
    ends: list[Symbolic]
    rotations: list[Symbolic]
    """Of the ends."""


def frames(q: Symbolic) -> Frames:
    """Chain the sections from the base."""
    found = Frames([], [], [])
    origin, rotation = ca.SX(3, 1), ca.SX.eye(3)
    for index, length in enumerate(LENGTHS):
        bend, arc = q[3 * index : 3 * index + 2] / RADIUS, length + q[3 * index + 2]
        found.middles.append(origin + rotation @ circular_arc(bend / 2, arc / 2).chord)
        chord, turn = circular_arc(bend, arc)
        origin, rotation = origin + rotation @ chord, rotation @ turn
        found.ends.append(origin)
        found.rotations.append(rotation)
    return found


def arm_mechanics(torques: Symbolic) -> Mechanics:
    """The equation of motion under the motors' torques."""
    q, v = ca.SX.sym("q", 9), ca.SX.sym("v", 9)
    drive = ca.sparsify(ca.DM(TRANSMISSION.T)) @ torques
    force = drive - ca.DM(STIFFNESS) * q - ca.DM(DAMPING) * v
    return point_masses(q, v, frames(q).middles, MASSES, GRAVITY, force)


def arm_plant(dt: float = 1 / 330, noise: tuple[float, float] = (2e-13, 4e-9)) -> Plant:
    """The arm, with the state (q, v). `noise` is the variance that q and v gain at each step.

    The default covers only the integrator's error, as befits an exact model.
    """
    torques = ca.SX.sym("torques", 9)
    arm = arm_mechanics(torques)
    return Plant(
        state=ca.vertcat(arm.q, arm.v),
        command=torques,
        next_state=arm.step(dt),
        transition=arm.transition(dt),
        dt=dt,
        process_noise=np.repeat(noise, 9),
        initial_covariance=1e-4,
    )
