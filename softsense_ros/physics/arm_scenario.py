"""The arm's trial: its tip traces a circle, watched by encoders, markers and IMUs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import casadi as ca
import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.physics import arm
from softsense_ros.physics.compiled import Compiled
from softsense_ros.physics.front_ends import Encoders, VelocityFilter
from softsense_ros.physics.imu import ImuFilter
from softsense_ros.physics.inversion import MarkerInversion
from softsense_ros.physics.plant import Plant, Sensor
from softsense_ros.physics.simulated_sensors import (
    SimulatedEncoders,
    SimulatedImus,
    SimulatedMarkers,
)
from softsense_ros.physics.state_estimator import Outcome, StateEstimate, StateEstimator

RATE = 330  # Hz; markers and IMUs each report at every third step
SECONDS = 4
STILL_IMU_SAMPLES = 90
BENDS = [0, 1, 3, 4, 6, 7]
"""Where Dx and Dy are in q."""


@dataclass(frozen=True)
class Trial:
    """The true motion, and the raw readings of each step."""

    time: Array
    states: Array
    """(steps, 18) q and v."""
    torques: Array
    """(steps, 9), held over the period that ends at each step."""
    encoders: Array
    """(steps, 2, 9) motor angles and rates."""
    markers: dict[int, Array]
    """(3, 3) positions, by step."""
    imus: dict[int, Array]
    """(4, 2, 3) by step; negative steps are at rest before the start."""


@cache
def _motion() -> tuple[Array, Array, Array]:
    """A 400 N/m spring and a 5 N·s/m damper pull the tip along, and gravity is compensated."""
    torques, goal = ca.SX.sym("torques", 9), ca.SX.sym("goal", 3)
    body = arm.arm_mechanics(torques)
    state, tip = ca.vertcat(body.q, body.v), arm.frames(body.q).ends[-1]
    J = ca.jacobian(tip, body.q)
    weight = ca.substitute(body.force, ca.vertcat(body.v, torques), ca.SX.zeros(18))
    weight += ca.DM(arm.STIFFNESS) * body.q
    wanted = J.T @ (400 * (goal - tip) - 5 * J @ body.v) - weight
    control = Compiled([state, goal], [ca.DM(np.linalg.inv(arm.TRANSMISSION.T)) @ wanted])
    integrate = Compiled([state, torques], [body.step(1 / RATE / 4)])

    time = np.arange(SECONDS * RATE) / RATE
    ramp = np.clip(time - 0.3, 0, 1)
    radius, phase = 0.1 * ramp**2 * (3 - 2 * ramp), 4 * (time - 0.3)
    goals = np.c_[radius * np.cos(phase), radius * np.sin(phase), np.full(len(time), 0.55)]
    states, commands = np.zeros((len(time), 18)), np.zeros((len(time), 9))
    for step in range(1, len(time)):
        states[step] = states[step - 1]
        (commands[step],) = control(states[step], goals[step - 1])
        for _ in range(4):
            (states[step],) = integrate(states[step], commands[step])
    return time, states, commands


def record_trial(seed: int = 0) -> Trial:
    """The same motion each time, with the sensors' errors drawn from `seed`."""
    time, states, torques = (array.copy() for array in _motion())
    symbols = ca.SX.sym("q", 9)
    frames = arm.frames(symbols)
    encoders = SimulatedEncoders(arm.TRANSMISSION, (seed, 1))
    markers = SimulatedMarkers(symbols, frames.ends, (seed, 2))
    imus = SimulatedImus(symbols, [ca.SX.eye(3), *frames.rotations], (seed, 3))
    q, v = states[:, :9], states[:, 9:]
    imu_steps = range(1 - 3 * STILL_IMU_SAMPLES, len(time), 3)
    return Trial(
        time,
        states,
        torques,
        np.array([encoders.read(*state) for state in zip(q, v, strict=True)]),
        {step: markers.read(q[step]) for step in range(0, len(time), 3)},
        {step: imus.read(q[max(step, 0)], v[max(step, 0)]) for step in imu_steps},
    )


def arm_sensors(plant: Plant, slack: bool = True) -> list[Sensor]:
    """What `ArmFrontEnd` gives: q and v, of which the IMUs see only the bends.

    With `slack` the encoders' offsets are states; without, they pass for a large white noise.
    """
    bends = plant.state[[*BENDS, *(index + 9 for index in BENDS)]]
    encoders = Sensor("encoders", plant.state, np.repeat([1.5e-3, 10e-3], 9) ** 2)
    if slack:
        per_radian = np.square(np.linalg.inv(arm.TRANSMISSION)).sum(axis=1)
        encoders = Sensor(
            "encoders",
            plant.state,
            noise=np.r_[0.01**2 * per_radian, 0.05**2 * per_radian],
            bias=np.r_[0.4**2 / 3 * per_radian, np.zeros(9)],
        )
    return [
        encoders,
        Sensor("markers", plant.state, np.repeat([0.5e-3, 50e-3], 9) ** 2),
        Sensor("imus", bends, np.repeat([2e-3, 50e-3], 6) ** 2),
    ]


class ArmFrontEnd:
    """Turns a trial's raw readings into those of `arm_sensors`, one step after another."""

    def __init__(self, trial: Trial, sensors: Collection[str]) -> None:
        self._trial, self._sensors = trial, sensors
        q = ca.SX.sym("q", 9)
        self._encoders = Encoders(arm.TRANSMISSION)
        self._inversion, self._velocity = MarkerInversion(q, arm.frames(q).ends), VelocityFilter()
        self._imus = [ImuFilter() for _ in arm.LENGTHS]
        for step in trial.imus:
            if step < 0:
                self._bends(step)

    def readings(self, step: int) -> dict[str, Array]:
        """What the chosen sensors report at this step."""
        trial, found = self._trial, {}
        if "encoders" in self._sensors:
            found["encoders"] = self._encoders.coordinates(trial.encoders[step].T).T.ravel()
        if "markers" in self._sensors and step in trial.markers:
            q = self._inversion.fit(trial.markers[step])
            found["markers"] = np.r_[q, self._velocity.update(trial.time[step], q)]
        if "imus" in self._sensors and step in trial.imus:
            found["imus"] = self._bends(step)
        return found

    def restart_markers(self, q: Array) -> None:
        """Keep a bad frame out of the next one's fit and rate."""
        self._inversion.restart(q)
        self._velocity.reset()

    def _bends(self, step: int) -> Array:
        imus, values = self._trial.imus[step], np.full((2, 3, 2), np.nan)
        for index, section in enumerate(self._imus):
            if bend := section.update(step / RATE, tuple(imus[index + 1]), tuple(imus[index])):
                # A section turns about (-Dy, Dx, 0).
                values[:, index] = arm.RADIUS * np.array(bend)[:, 1::-1] * (1, -1)
        return values.ravel()


def follow(
    estimator: StateEstimator, trial: Trial, sensors: Collection[str]
) -> list[StateEstimate]:
    """Estimate the whole trial from the named sensors."""
    front_end = ArmFrontEnd(trial, sensors)
    estimator.reset()
    estimates = []
    for step, torques in enumerate(trial.torques):
        estimates.append(estimator.step(torques, front_end.readings(step)))
        if estimates[-1].outcomes["markers"] is Outcome.REJECTED:
            front_end.restart_markers(estimates[-1].mean[:9])
    return estimates
