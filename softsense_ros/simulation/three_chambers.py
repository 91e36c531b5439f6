"""A body with three chambers round its axis, which bends in every direction.

It is the finger of `finger.py` with two bend angles at each joint, toward +x and toward +y.
Chamber 1 bends it toward +x, and chambers 2 and 3 at 120° and 240° from there toward +y. A flex
sensor of the same number measures the bend in each of these directions.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.physics.compiled import Symbolic
from softsense_ros.physics.finger import FingerParameters, finger_mechanics, lagged, swelling
from softsense_ros.physics.finger_sensors import (
    FULL_SCALE,
    SensorParameters,
    named_readings,
    sensed_bend,
)
from softsense_ros.physics.mechanics import circular_arc
from softsense_ros.simulation.contact import Obstacle, nearest, step_against
from softsense_ros.simulation.simulator import Simulator

CHAMBERS = 3
SEGMENTS = 4
_AZIMUTHS = 2 * np.pi * np.arange(CHAMBERS) / CHAMBERS
DIRECTIONS = np.column_stack([np.cos(_AZIMUTHS), np.sin(_AZIMUTHS)])
"""The x and y toward which each chamber bends the body."""


class BodySample(NamedTuple):
    """The readings by channel, and the truth behind them."""

    time: float
    readings: dict[str, float]
    markers: Array
    """(markers, 3), from base to tip."""
    force: Array
    """The x, y and z of the force on the obstacle."""
    contact_position: float


class ThreeChamberSimulator(Simulator):
    """A body with the length, material and sensors of a finger. It starts vented and at rest."""

    def __init__(
        self,
        finger: FingerParameters | None = None,
        sensor: SensorParameters | None = None,
        seed: int = 0,
    ) -> None:
        finger = finger or FingerParameters()
        straight = {
            "segment_lengths": (finger.length / SEGMENTS,) * SEGMENTS,
            "rest_angles": (0.0,) * SEGMENTS,
            "displacements": (float(np.mean(finger.displacements)),) * SEGMENTS,
        }
        centred = {"flex_rest": FULL_SCALE / 2}  # since the sensors are bent both ways
        finger = finger.model_copy(update=straight)
        sensor = (sensor or SensorParameters()).model_copy(update=centred)
        rest = np.zeros(2 * SEGMENTS)
        super().__init__(finger, sensor, seed, _integrator(finger, sensor), rest)

    def step(
        self, commands: Sequence[float], dt: float = 0.1, obstacle: Obstacle | None = None
    ) -> BodySample:
        """Hold each chamber's pressure command, in Pa gauge, for `dt` seconds."""
        if len(commands) != CHAMBERS:
            raise SoftSenseError(f"cannot simulate {len(commands)} pressures; give {CHAMBERS}")
        force, position, markers = self._advance(commands, dt, obstacle)
        readings = named_readings(*self._read(dt))
        return BodySample(self._time, readings, markers[0].copy(), force, position)


def _joint_positions(lengths: tuple[float, ...], q: Symbolic) -> list[Symbolic]:
    points, frame = [ca.SX(3, 1)], ca.SX.eye(3)
    for index, length in enumerate(lengths):
        frame = frame @ circular_arc(q[2 * index : 2 * index + 2], length).rotation
        points.append(points[-1] + length * frame[:, 2])
    return points


def _size(vector: Symbolic) -> Symbolic:
    """A length that has a gradient at 0 too."""
    return ca.sqrt(ca.sumsqr(vector) + 1e-12)


@lru_cache(maxsize=8)
def _integrator(
    finger: FingerParameters, sensor: SensorParameters
) -> tuple[list[Symbolic], list[Symbolic]]:
    q, v, creep = (ca.SX.sym(name, 2 * SEGMENTS) for name in ("q", "v", "creep"))
    pressures, commands = (ca.SX.sym(name, CHAMBERS) for name in ("pressures", "commands"))
    obstacle, shift, dt = ca.SX.sym("obstacle", 4), ca.SX.sym("shift", 3), ca.SX.sym("dt")
    chambers = lagged(pressures, commands, finger.supply_lag, dt)
    drive = finger.displacements[0] * ca.DM(DIRECTIONS.T) @ chambers
    toward = drive / _size(drive)
    torques = ca.vertcat(
        *(drive * swelling(finger, ca.dot(toward, bend) * SEGMENTS) for bend in ca.vertsplit(q, 2))
    )
    joints = _joint_positions(finger.segment_lengths, q)
    body = finger_mechanics(finger, q, v, creep, torques, joints)

    # The force on the ring is the gradient of the distance with respect to a shift of the ring.
    section = [ca.vertcat(_size((joint - shift)[:2]), joint[2] - shift[2]) for joint in joints]
    distance, point = nearest(section, obstacle[:2])
    distance, normal, height = ca.substitute(
        [distance, ca.gradient(distance, shift), point[1]], [shift], [0 * shift]
    )
    v_next, push = step_against(body, distance, obstacle, dt)
    q_next = q + dt * v_next
    state = ca.vertcat(q_next, v_next, lagged(creep, q_next, finger.creep_time, dt), chambers)
    along = ca.DM(DIRECTIONS) @ ca.reshape(q_next, 2, SEGMENTS)
    bends = ca.vertcat(*(sensed_bend(sensor, row.T) for row in ca.vertsplit(along)))
    markers = ca.horzcat(*_joint_positions(finger.segment_lengths, q_next)).T
    inputs = [ca.vertcat(q, v, creep, pressures), commands, obstacle, dt]
    return inputs, [state, ca.vertcat(push * normal, height), bends, markers]
