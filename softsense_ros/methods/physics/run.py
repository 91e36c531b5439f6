"""A physics model as an estimation method."""

from collections.abc import Sequence
from math import erfc, isfinite, nan, sqrt
from typing import NamedTuple

import casadi as ca
import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Aids
from softsense_ros.core.method import Belief, Method, Reading
from softsense_ros.core.units import CONTACT_FORCE
from softsense_ros.filtering import adapt_noise
from softsense_ros.methods.physics.finger_plant import FingerPlant
from softsense_ros.methods.physics.settings import PhysicsSettings
from softsense_ros.models.folder import Model
from softsense_ros.physics.compiled import Compiled, Symbolic
from softsense_ros.physics.horizon import MovingHorizon
from softsense_ros.physics.kalman import LinearisedFilter, UnscentedFilter
from softsense_ros.physics.state_estimator import Outcome, StateEstimate, StateEstimator

ESTIMATORS: dict[str, type[StateEstimator]] = {
    "linearised": LinearisedFilter,
    "unscented": UnscentedFilter,
    "horizon": MovingHorizon,
}
AIDS = ("markers", "load_cell", "imu")
LOCKOUT = 0.3  # s for which a sudden contact may be rejected as an outlier
ADAPTATION_TIME = 3.0  # s over which R follows the flex sensor's noise
BELIEVED_AT = 1.25  # times `sound_offset`: a larger offset counts in full


class _Derived(NamedTuple):
    """What follows from the state, as expressions, values or variances."""

    force_x: Symbolic
    force_z: Symbolic
    push: Symbolic
    """The force's size."""
    flex: Symbolic
    flex_offset: Symbolic
    contact_z: Symbolic


class PhysicsMethod(Method):
    """Estimates with the identified finger, and fuses markers, a load cell and IMUs if given."""

    def __init__(self, model: Model) -> None:
        self._manifest = manifest = model.manifest
        self._settings = settings = model.method_settings(PhysicsSettings)
        fits = manifest.is_finger and settings.finger.segments == manifest.segments
        if not fits or not manifest.poses or settings.sensor.flex_noise == 0:
            raise model.misfit(
                f"needs a finger of {manifest.segments} segments and a flex_noise above 0"
            )
        self._gravity = manifest.poses[0]
        self._finger = finger = FingerPlant(settings, manifest)
        self._estimator = ESTIMATORS[settings.estimator](
            finger.plant, finger.sensors, lockout=LOCKOUT
        )
        force = finger.state.force * finger.contact.normal
        derived = _Derived(
            force_x=force[0],
            force_z=force[1],
            push=finger.state.force,
            flex=finger.sensors[0].reads,
            flex_offset=finger.state.offset,
            contact_z=finger.contact.point[1],
        )
        state, column = finger.plant.state, ca.vertcat(*derived)
        self._derive = Compiled([state], [column, ca.jacobian(column, state)])
        self._axes = np.array(["xz".index(axis) for axis in manifest.force_axes], int)
        self._sound_variance = settings.sensor.flex_noise**2

    def reset(self) -> None:
        """Forget everything seen so far."""
        self._estimator.reset()
        self._flex_variance = self._sound_variance
        self._known_offset = 0.0

    def step(self, readings: Sequence[Reading], aids: Aids | None) -> Belief:
        """Advance one sample. Without a flex reading it only predicts."""
        seen, flex = self._manifest.pressure, readings[-1].value
        pressure = min(max(readings[-2].held, seen.low - seen.span), seen.high + seen.span)
        measurements = {"flex": flex} | (self._aid_readings(aids) if aids else {})
        scales = {"flex": self._flex_variance / self._sound_variance}
        if len(readings) > 2:
            self._gravity = readings[0].held, readings[1].held
        result = self._estimator.step((pressure, *self._gravity), measurements, scales)
        result = result._replace(mean=self._without_doubtful_offset(result))
        values, J = self._derive(result.mean)
        covariance = J.dot(result.covariance).dot(J.T)
        derived, variances = _Derived(*values.tolist()), _Derived(*covariance.diagonal().tolist())
        if isfinite(flex):
            self._adapt(flex - derived.flex, variances.flex)
        return self._belief(result, derived, variances.push, covariance[self._axes][:, self._axes])

    def _without_doubtful_offset(self, result: StateEstimate) -> Array:
        """The state given no offset, if the model's own error could explain the one found."""
        index, limit = self._finger.offset_index, self._settings.sound_offset
        if result.outcomes["markers"] is Outcome.USED:  # they show the true offset
            self._known_offset = result.mean[index]
        found = result.mean[index] - self._known_offset
        if abs(found) >= BELIEVED_AT * limit:
            return result.mean
        doubted = found * min((BELIEVED_AT - abs(found) / limit) / (BELIEVED_AT - 1), 1.0)
        along, plant = result.covariance[index], self._finger.plant
        mean = result.mean - doubted * along / along[index]
        return np.asarray(np.clip(mean, plant.lower, plant.upper))

    def _aid_readings(self, aids: Aids) -> dict[str, Array | float | None]:
        readings = {"load_cell": aids.force, "imu": aids.angle}
        if aids.markers is not None:
            lengths = self._settings.finger.segment_lengths
            markers = np.asarray(aids.markers, float)
            if not self._manifest.segment_lengths:
                # The model's lengths are nominal, so only the markers' angles carry over.
                angles = geometry.segment_angles(markers)
                angles = angles.sum(keepdims=True) if len(lengths) == 1 else angles
                if len(angles) == len(lengths):
                    markers = geometry.shape(angles, np.array(lengths))
            if markers.shape != (len(lengths) + 1, 2):
                raise SoftSenseError(
                    f"this model fuses {len(lengths) + 1} markers as x and z, not an array of "
                    f"shape {markers.shape}; train it with the markers that the finger wears"
                )
            readings["markers"] = markers[1:]
        return readings

    def _adapt(self, residual: float, spread: float) -> None:
        rate = min(1 / (self._manifest.sample_rate * ADAPTATION_TIME), 0.5)
        # One wild sample must not pass for noise.
        residual = min(abs(residual), 4 * sqrt(self._flex_variance), self._manifest.flex.span)
        self._flex_variance = max(
            adapt_noise(self._flex_variance, residual, spread, rate), self._sound_variance
        )

    def _belief(
        self,
        result: StateEstimate,
        derived: _Derived,
        push_variance: float,
        force_covariance: Array,
    ) -> Belief:
        manifest, segments = self._manifest, self._manifest.segments
        angle_covariance = result.covariance[:segments, :segments]
        error_shape = np.zeros((segments + len(self._axes),) * 2)
        error_shape[:segments, :segments] = angle_covariance
        error_shape[segments:, segments:] = force_covariance
        values = [*result.mean[:segments].tolist(), *(derived[axis] for axis in self._axes)]
        variances = [max(float(angle_covariance.sum()), 0.0), *force_covariance.diagonal().tolist()]
        aided = any(result.outcomes[name] is Outcome.USED for name in AIDS)
        if len(self._axes):
            widening = max(manifest.force[0].widening, float(aided))
            spread = sqrt(2 * widening * push_variance + 1e-12)
            contact_probability = erfc((CONTACT_FORCE - derived.push) / spread) / 2
            # Pressure and flex alone do not show where the contact is.
            located = result.outcomes["markers"] is Outcome.USED and manifest.segment_lengths
            values += [derived.contact_z if located else nan, contact_probability]
        return Belief(
            values, variances, error_shape, [self._flex_variance], [derived.flex_offset], aided
        )

    def correct_for_pose(self, x: float, z: float) -> float:
        """Use this gravity. Half the error remains, as one pose shows the weight only roughly."""
        self._gravity = x, z
        return 0.5
