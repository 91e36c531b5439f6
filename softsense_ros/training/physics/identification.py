"""The finger and flex sensor whose simulation comes nearest to the recordings."""

from itertools import count

import numpy as np
from scipy.optimize import least_squares

from softsense_ros import geometry
from softsense_ros.core.arrays import Array, bridged, trailing
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.methods.physics.settings import USUAL_FORCE_RANGE, PhysicsSettings, Uncertainty
from softsense_ros.models.manifest import Manifest
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters, flex_voltage, sensed_bend
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import Dataset, joined
from softsense_ros.training.excerpts import excerpts
from softsense_ros.training.options import Report
from softsense_ros.training.physics.rollout import (
    Excerpt,
    fitted_finger,
    mean_reach,
    reach_factor,
    rollout,
    value_count,
)

ROWS = 8000
EXCERPT_SECONDS = 40.0
PRIOR_WEIGHT = 0.003  # holds what the data does not show near its usual value
STAGE = "Identifying the finger"


def identify(data: Dataset, steps: int, report: Report) -> PhysicsSettings:
    """Simulate under the true pressure and force, and match the true shape."""
    manifest = data.manifest
    guess = _first_guess(data)
    pieces = excerpts(data.train, round(EXCERPT_SECONDS * manifest.sample_rate), ROWS)
    driven = [_excerpt(piece, guess) for piece in pieces]
    simulate = rollout(guess, driven, 1 / manifest.sample_rate)
    headings = joined(pieces, lambda piece: piece.angles).cumsum(axis=1)
    seen = np.isfinite(headings)
    size = value_count(guess)
    calls = count()

    def residuals(values: Array) -> Array:
        report(STAGE, min(next(calls) / (steps * (size + 1)), 1.0))
        misses = (simulate(values).cumsum(axis=1) - headings)[seen] / manifest.angle.std
        misses = np.nan_to_num(misses, nan=100.0).clip(-100, 100)
        return np.concatenate([misses / np.sqrt(len(misses)), PRIOR_WEIGHT * values])

    values = least_squares(residuals, np.zeros(size), max_nfev=steps, ftol=1e-3).x
    report(STAGE, 1.0)
    finger = FingerParameters(**dict(fitted_finger(guess, values)))
    usual_reach = mean_reach(guess, driven) / guess.length * reach_factor(values)
    return PhysicsSettings(
        finger=finger,
        sensor=_fit_sensor(data),
        uncertainty=Uncertainty(usual_reach=np.clip(usual_reach, 0.2, 0.95)),
        force_range=_force_range(manifest),
    )


def _force_range(manifest: Manifest) -> float:
    return max((signal.span for signal in manifest.force), default=USUAL_FORCE_RANGE)


def _first_guess(data: Dataset) -> FingerParameters:
    """The simulator's finger, scaled to this one's size, bends and forces."""
    manifest, usual = data.manifest, FingerParameters()
    segments = manifest.segments
    positions = joined(data.train, lambda piece: piece.contact_position)
    length = np.nanmax(positions, initial=usual.length)
    lengths = np.array(manifest.segment_lengths or [length / segments] * segments)
    displacement = 0.7 * _force_range(manifest) * lengths.sum() / manifest.pressure.span
    stiffness = (
        3 * displacement * manifest.pressure.span * lengths.sum() / max(manifest.angle.span, 1.5)
    )
    angles = joined(data.train, lambda piece: piece.angles)
    pressure = joined(data.train, lambda piece: None if piece.angles is None else piece.pressure)
    whole = np.isfinite(angles).all(axis=1)
    angles, pressure = angles[whole], pressure[whole]
    direction = np.sign(np.cov(pressure, angles.sum(axis=1))[0, 1]) or 1.0
    return FingerParameters(
        segment_lengths=lengths.tolist(),
        rest_angles=np.median(angles[pressure <= np.quantile(pressure, 0.05)], axis=0).tolist(),
        displacements=(direction * displacement,) * segments,
        ballooning=1.5,
        gravity=manifest.poses[0],
        stiffness=stiffness,
        mass=usual.mass * stiffness / usual.stiffness * (usual.length / lengths.sum()) ** 2,
    )


def _excerpt(piece: Recording, guess: FingerParameters) -> Excerpt:
    assert piece.angles is not None
    angles = bridged(piece.angles)
    force, reach = np.full((len(piece), 2), np.nan), np.full(len(piece), np.nan)
    if piece.force is not None:
        force[:, ["xz".index(axis) for axis in piece.force_axes]] = bridged(piece.force)
    if piece.contact_position is not None and np.isfinite(piece.contact_position).any():
        lengths = np.array(guess.segment_lengths)
        heights = np.maximum.accumulate(geometry.shape(angles, lengths)[..., 1], axis=1)
        along = np.r_[0, lengths.cumsum()]
        contacts = zip(piece.contact_position, heights, strict=True)
        reach = bridged(np.array([[np.interp(z, row, along)] for z, row in contacts]))[:, 0]
    start = np.r_[angles[0], np.zeros(guess.segments), angles[0], piece.pressure[:10].mean()]
    return Excerpt(start, piece.pressure, force, reach, piece.table(GRAVITY_CHANNELS))


def _fit_sensor(data: Dataset) -> SensorParameters:
    """Match the flex sensor's curve, taper and lag to the true angles."""
    manifest = data.manifest
    pieces = excerpts(data.train, ROWS, 4 * ROWS)
    angles = np.concatenate([bridged(p.angles) for p in pieces if p.angles is not None])
    flex = joined(pieces, lambda piece: piece.flex)
    seen = np.isfinite(flex + joined(pieces, lambda piece: piece.angle))
    names = ("flex_rest", "flex_gain", "flex_curve", "flex_taper", "flex_lag")

    def sensor(values: Array) -> SensorParameters:
        return SensorParameters(**dict(zip(names, values.tolist(), strict=True)))

    def misses(values: Array) -> Array:
        weights = np.ravel([sensed_bend(sensor(values), u) for u in np.eye(manifest.segments)])
        volts = flex_voltage(sensor(values), angles @ weights)
        lagging = trailing(volts, values[-1], manifest.sample_rate)
        return np.asarray((lagging - flex)[seen] / manifest.flex.std)

    gain, rest = np.polyfit(angles[seen].sum(axis=1), flex[seen], 1)
    bounds = ([-np.inf] * 3 + [-1, 1e-3], [np.inf] * 3 + [1, 2.0])
    start = [rest, gain, 0, 0, 0.05]
    values = least_squares(misses, start, bounds=bounds, loss="soft_l1", f_scale=0.3).x
    noise = max(manifest.flex.jitter, 0.003 * manifest.flex.span)
    return sensor(values).model_copy(update={"flex_noise": noise})
