"""The finger as a plant to estimate: the simulator's body, with the contact force as a state."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.methods.physics.body import Body, advance_body, contact_at, turned
from softsense_ros.methods.physics.settings import PhysicsSettings
from softsense_ros.models.manifest import Manifest
from softsense_ros.physics.compiled import Symbolic
from softsense_ros.physics.finger import (
    FingerParameters,
    joint_positions,
    lagged,
)
from softsense_ros.physics.finger_sensors import SensorParameters, flex_voltage, sensed_bend
from softsense_ros.physics.plant import Plant, Sensor

SLIDE_TIME = 5.0  # s over which the contact forgets where it was
DRIFT_TIME = 100.0  # s that a flex sensor keeps its rate of drift
LEAST_PRESSURE = 0.1  # of the range; a vented finger can still be pushed


class StateParts(NamedTuple):
    """One symbol, number or array for each part of the plant's state."""

    q: Symbolic
    v: Symbolic
    creep: Symbolic
    chamber: Symbolic
    force: Symbolic = 0.0
    """Along the contact's normal."""
    reach: Symbolic = 0.0
    """Where the contact is, as a share of the length."""
    volts: Symbolic = 0.0
    """What a sound flex sensor reads."""
    offset: Symbolic = 0.0
    """What this one reads above that."""
    drift: Symbolic = 0.0
    """The offset's rate."""


class FingerPlant:
    """A physics model's plant, and its sensors `flex`, `markers`, `load_cell` and `imu`.

    Its command is the pressure, and then gravity's x and z.
    """

    def __init__(self, settings: PhysicsSettings, manifest: Manifest) -> None:
        self._settings, self._manifest, self._dt = settings, manifest, 1 / manifest.sample_rate
        finger, pressure, gravity = settings.finger, ca.SX.sym("pressure"), ca.SX.sym("gravity", 2)
        self._body = Body.symbols(finger.segments)
        self.state = now = StateParts(*self._body, *ca.vertsplit(ca.SX.sym("extras", 5)))
        self.offset_index = ca.vertcat(*now[: now._fields.index("offset")]).numel()
        self.contact = contact_at(finger.segment_lengths, now.q, now.reach * finger.length)
        after = self._advance(turned(finger, manifest.poses[0], gravity), pressure)
        unbounded = StateParts._make(np.full(part.numel(), np.inf) for part in now)
        floor = StateParts._make(-part for part in unbounded)._replace(force=0.0, reach=0.05)
        start, deviations = self._start()
        self.plant = Plant(
            state=ca.vertcat(*now),
            command=ca.vertcat(pressure, gravity),
            next_state=ca.vertcat(*after),
            dt=self._dt,
            process_noise=ca.vertcat(*(self._dt * part**2 for part in self._noise(after))),
            initial_state=np.hstack(start),
            initial_covariance=np.hstack(deviations) ** 2,
            lower=np.hstack(floor),
            upper=np.hstack(unbounded._replace(reach=1.0)),
        )

    @property
    def sensors(self) -> list[Sensor]:
        """Only `flex` is needed. The others may never report."""
        settings, now = self._settings, self.state
        markers = ca.vertcat(*joint_positions(settings.finger.segment_lengths, now.q)[1:])
        force, most = now.force * self.contact.normal, 5 * settings.force_range
        return [
            Sensor("flex", now.volts + now.offset, settings.sensor.flex_noise**2),
            Sensor("markers", markers, settings.marker_noise**2),
            Sensor(
                "load_cell",
                force,
                settings.load_cell_noise**2,
                lower=-most,
                upper=most,
                gated=False,
            ),
            # IMUs count from their own zero, and gravity cannot always hold them to it.
            Sensor("imu", ca.sum1(now.q), settings.imu_noise**2, bias=0.5**2, drift=1e-6),
        ]

    def _effort(self, chamber: Symbolic) -> Symbolic:
        """How hard the finger can push, where full pressure gives about 1."""
        return ca.fmax(chamber / self._manifest.pressure.span, 0) + LEAST_PRESSURE

    def _advance(self, finger: FingerParameters, pressure: Symbolic) -> StateParts:
        settings, now, dt = self._settings, self.state, self._dt
        uncertainty = settings.uncertainty
        # Against an object, force rises and falls with the chamber's pressure.
        effort = self._effort(lagged(now.chamber, pressure, finger.supply_lag, dt))
        force = now.force * (effort / self._effort(now.chamber)) ** uncertainty.force_coupling
        usual = uncertainty.usual_force * settings.force_range * effort
        force = lagged(force, usual, uncertainty.force_memory, dt)
        body = advance_body(finger, self._body, pressure, force * self.contact.arms, dt)
        volts = _flex_reading(settings.sensor, body.q, self._manifest)
        return StateParts(
            *body,
            force=force,
            reach=lagged(now.reach, uncertainty.usual_reach, SLIDE_TIME, dt),
            volts=lagged(now.volts, volts, settings.sensor.flex_lag, dt),
            offset=now.offset + dt * now.drift,
            drift=lagged(now.drift, 0, DRIFT_TIME, dt),
        )

    def _noise(self, after: StateParts) -> StateParts:
        """Deviations per √s."""
        uncertainty, manifest = self._settings.uncertainty, self._manifest
        effort = self._effort(after.chamber)
        change = (effort - self._effort(self.state.chamber)) / self._dt
        force = ca.hypot(uncertainty.force_noise * effort, uncertainty.force_jump * change)
        return StateParts(
            q=uncertainty.bend_noise * self._joint_range,
            v=0 * self._joint_range,
            creep=uncertainty.creep_noise * self._joint_range,
            chamber=uncertainty.pressure_noise * manifest.pressure.span,
            force=force * self._settings.force_range,
            reach=uncertainty.reach_spread * np.sqrt(2 / SLIDE_TIME),
            offset=uncertainty.offset_noise * manifest.flex.span,
            drift=uncertainty.drift_noise * manifest.flex.span,
        )

    def _start(self) -> tuple[StateParts, StateParts]:
        """The first state, and its deviations."""
        uncertainty, manifest = self._settings.uncertainty, self._manifest
        rest = np.array(self._settings.finger.rest_angles)
        mean = StateParts(
            rest, 0 * rest, rest, 0.0, reach=uncertainty.usual_reach, volts=manifest.flex.mean
        )
        return mean, StateParts(
            q=self._joint_range / 4,
            v=0 * rest,
            creep=self._joint_range / 4,
            chamber=manifest.pressure.span / 4,
            force=self._settings.force_range / 10,
            reach=uncertainty.reach_spread,
            volts=manifest.flex.span / 4,
            offset=manifest.flex.span / 50,
            drift=manifest.flex.span * uncertainty.drift_noise * np.sqrt(DRIFT_TIME / 2),
        )

    @property
    def _joint_range(self) -> Array:
        """Independent deviations of the joints, which add up to the resultant angle's range."""
        segments = self._manifest.segments
        return np.full(segments, self._manifest.angle.span / np.sqrt(segments))


def _flex_reading(sensor: SensorParameters, q: Symbolic, manifest: Manifest) -> Symbolic:
    """The fitted curve, continued straight beyond the bends seen, where it might turn back."""
    bend = sensed_bend(sensor, q)
    seen = ca.fmin(ca.fmax(bend, manifest.angle.low), manifest.angle.high)
    slope = sensor.flex_gain + 2 * sensor.flex_curve * seen
    return flex_voltage(sensor, seen) + slope * (bend - seen)
