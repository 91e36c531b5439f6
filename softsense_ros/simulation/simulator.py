"""A finger, its sensors and an obstacle, one step at a time."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle
from math import ceil, cos, isfinite, nan, sin
from typing import NamedTuple

import casadi as ca
import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.physics.compiled import Compiled, Symbolic
from softsense_ros.physics.finger import (
    FingerParameters,
    finger_mechanics,
    joint_positions,
    lagged,
    pressure_torques,
)
from softsense_ros.physics.finger_sensors import (
    SensorParameters,
    SimulatedSensors,
    named_readings,
    sensed_bends,
)
from softsense_ros.simulation.contact import Obstacle as Obstacle
from softsense_ros.simulation.contact import nearest, step_against

LONGEST_STEP = 0.02  # s, of the integrator
_FAR_AWAY = Obstacle(10.0, 0.0)


class FingerSample(NamedTuple):
    """The readings, and the truth behind them."""

    time: float
    pressure: float
    flex: float
    true_pressure: float
    angles: Array
    markers: Array
    force: Array
    """The x and z of the force on the obstacle."""
    contact_position: float
    """The contact's z; NaN when there is none."""
    further_flex: tuple[float, ...] = ()
    """The readings of the flex sensors after the first."""

    @property
    def readings(self) -> dict[str, float]:
        """All of them, by channel."""
        return named_readings([self.pressure], [self.flex, *self.further_flex])

    @property
    def angle(self) -> float:
        """The resultant angle."""
        return float(self.angles.sum())


def obstacle_at(
    reach: float, bend: float, radius: float = 0.01, stiffness: float = 500.0, length: float = 0.108
) -> Obstacle:
    """The obstacle that a finger first touches `reach` from its base, at an even `bend`."""
    heading = bend * reach / length
    chord = reach * float(np.sinc(heading / (2 * np.pi)))
    x = chord * sin(heading / 2) + radius * cos(heading)
    z = chord * cos(heading / 2) - radius * sin(heading)
    return Obstacle(x, z, radius, stiffness)


def sister(seed: int, spread: float = 1.0) -> tuple[FingerParameters, SensorParameters]:
    """Another finger and sensor of the same make; `spread` scales how far they differ."""
    rng = np.random.default_rng([seed, 1])

    def vary(value: float, share: float) -> float:
        return value * float(np.exp(spread * share * np.clip(rng.standard_normal(), -2, 2)))

    finger, sensor = FingerParameters(), SensorParameters()
    return FingerParameters(
        rest_angles=tuple(vary(angle, 0.3) for angle in finger.rest_angles),
        displacements=tuple(vary(volume, 0.03) for volume in finger.displacements),
        stiffness=vary(finger.stiffness, 0.06),
        damping=vary(finger.damping, 0.15),
        creep_stiffness=vary(finger.creep_stiffness, 0.15),
        supply_lag=vary(finger.supply_lag, 0.15),
    ), SensorParameters(
        flex_rest=vary(sensor.flex_rest, 0.045),
        flex_gain=(gain := vary(sensor.flex_gain, 0.1)),
        flex_curve=sensor.flex_curve * gain / sensor.flex_gain,
        flex_lag=vary(sensor.flex_lag, 0.2),
        flex_hysteresis=vary(sensor.flex_hysteresis, 0.2),
        flex_noise=vary(sensor.flex_noise, 0.15),
    )


class Simulator:
    """What simulated bodies share: time, state and sensors.

    The state is the joints' angles, rates and creep, and then the chambers' pressures. An
    `integrator` maps it, the commands, an obstacle and a time step to the next state, the contact's
    force and z, the sensed bends, and whatever else the body needs.
    """

    def __init__(
        self,
        finger: FingerParameters,
        sensor: SensorParameters,
        seed: int,
        integrator: tuple[list[Symbolic], list[Symbolic]],
        rest: Array,
    ) -> None:
        self.finger, self.sensor = finger, sensor
        self._seed, self._rest = seed, rest
        self._chambers = integrator[0][1].numel()
        self._integrate = Compiled(*integrator)
        self.reset()

    def reset(self) -> None:
        """Go back to time 0, and to the same noise."""
        rest, vented = self._rest, np.zeros(self._chambers)
        self._time, self._state = 0.0, np.concatenate([rest, 0 * rest, rest, vented])
        for _ in range(30):  # long implicit steps settle it under its own weight
            self._state[:], _, bends, *_ = self._integrate(self._state, vented, _FAR_AWAY, 10.0)
        rng = np.random.default_rng(self._seed)
        self._sensors = [SimulatedSensors(self.sensor, bend, rng) for bend in bends.tolist()]

    def _advance(
        self, commands: Sequence[float], dt: float, obstacle: Obstacle | None
    ) -> tuple[Array, float, list[Array]]:
        """The contact's force and z after `dt`, and the integrator's further outputs."""
        disc = obstacle or _FAR_AWAY
        if not (all(map(isfinite, (*commands, dt, *disc))) and min(dt, *disc[2:]) > 0):
            raise SoftSenseError(
                f"cannot simulate {', '.join(map(str, commands))} Pa for {dt} s against "
                f"{obstacle}; give finite numbers, with a positive time, radius and stiffness"
            )
        steps = max(ceil(dt / LONGEST_STEP - 1e-9), 1)
        for _ in range(steps):
            self._state[:], contact, bends, *further = self._integrate(
                self._state, commands, disc, dt / steps
            )
            for sensors, bend in zip(self._sensors, bends.tolist(), strict=True):
                sensors.follow(bend, dt / steps)
        self._time += dt
        force = contact[:-1] + 0.0  # a copy, with no negative zero
        return force, float(contact[-1]) if force.any() else nan, further

    def _read(self, dt: float) -> tuple[Sequence[float], Sequence[float]]:
        """The reading of each chamber's pressure, and of each flex sensor."""
        chambers = cycle(self._state[-self._chambers :].tolist())
        pairs = (sensors.read(next(chambers), self._time, dt) for sensors in self._sensors)
        pressures, flex = zip(*pairs, strict=True)
        return pressures[: self._chambers], flex


class FingerSimulator(Simulator):
    """A simulated finger that starts vented and at rest. Its flex sensors lie end to end."""

    def __init__(
        self,
        finger: FingerParameters | None = None,
        sensor: SensorParameters | None = None,
        seed: int = 0,
        flex_sensors: int = 1,
    ) -> None:
        finger, sensor = finger or FingerParameters(), sensor or SensorParameters()
        if not 1 <= flex_sensors <= finger.segments:
            raise SoftSenseError(
                f"cannot simulate {flex_sensors} flex sensors; give 1 to {finger.segments}, "
                "which is one for each segment"
            )
        self._lengths = np.array(finger.segment_lengths)
        integrator = _integrator(finger, sensor, flex_sensors)
        super().__init__(finger, sensor, seed, integrator, np.array(finger.rest_angles))

    def step(
        self, command: float, dt: float = 0.1, obstacle: Obstacle | None = None
    ) -> FingerSample:
        """Hold a pressure command, in Pa gauge, for `dt` seconds."""
        force, position, _ = self._advance((command,), dt, obstacle)
        pressures, flex = self._read(dt)
        angles = self._state[: len(self._lengths)].copy()
        return FingerSample(
            self._time,
            pressures[0],
            flex[0],
            float(self._state[-1]),
            angles,
            geometry.shape(angles, self._lengths),
            force,
            position,
            tuple(flex[1:]),
        )


@lru_cache(maxsize=8)
def _integrator(
    finger: FingerParameters, sensor: SensorParameters, flex_sensors: int
) -> tuple[list[Symbolic], list[Symbolic]]:
    q, v, creep = (ca.SX.sym(name, finger.segments) for name in ("q", "v", "creep"))
    pressure, command, dt = (ca.SX.sym(name) for name in ("pressure", "command", "dt"))
    obstacle = ca.SX.sym("obstacle", 4)
    chamber = lagged(pressure, command, finger.supply_lag, dt)
    body = finger_mechanics(finger, q, v, creep, pressure_torques(finger, q, chamber))
    distance, point = nearest(joint_positions(finger.segment_lengths, q), obstacle[:2])
    v_next, push = step_against(body, distance, obstacle, dt)
    q_next = q + dt * v_next
    state = ca.vertcat(q_next, v_next, lagged(creep, q_next, finger.creep_time, dt), chamber)
    contact = ca.vertcat(push * ca.gradient(distance, obstacle)[:2], point[1])
    inputs = [ca.vertcat(q, v, creep, pressure), command, obstacle, dt]
    return inputs, [state, contact, sensed_bends(sensor, q_next, flex_sensors)]
