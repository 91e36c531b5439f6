"""Fitting a model to other sensors or a sister finger, without any truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import hypot
from typing import NamedTuple

import numpy as np

from softsense_ros.calibration.flex_fit import FlexFit, fit_flex
from softsense_ros.calibration.layer import Errors, is_lost, with_layer
from softsense_ros.calibration.motion_fit import fit_sensors, with_correction
from softsense_ros.calibration.reference import SISTER_RATIO, Protractor, Reference
from softsense_ros.calibration.trace import estimated, gravity_of, pieces_of, traced
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import ANGLE, CONTACT_PROBABILITY, FLEX, FORCE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.health.pose import nearest_pose
from softsense_ros.health.status import MAX_STD
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Calibration, Correction
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.checks import varies

LOST_ANGLE = 0.1  # of its range: the model's distance from a straight line through the flex reading
MOSTLY_USABLE = 0.9


class Press(NamedTuple):
    """A recording of the finger pressing on a scale, and the force read at its top pressure."""

    recording: Recording
    force: float


@dataclass(frozen=True)
class Adapted:
    """A calibrated or refined model, and what the recordings showed. Print it to read that."""

    model: Model
    seconds: float
    usable: float
    """The share of the recordings in which the new model's estimates are usable."""
    notes: tuple[str, ...] = ()
    errors: dict[str, Errors] = field(default_factory=dict)
    """Of each output that had true values."""

    @property
    def mostly_usable(self) -> bool:
        """Whether the new model knows what the robot did in the recordings."""
        return self.usable >= MOSTLY_USABLE

    def __str__(self) -> str:
        manifest, lines = self.model.manifest, []
        calibration = manifest.calibration
        for name, deviation in calibration.deviations.items():
            found = calibration.correction(name)
            lines.append(
                f"{name}: gain {found.gain:.4f}, offset {found.offset:.4f}, "
                f"uncertain by {deviation:.2g}"
            )
        for name in ("pressure_scale", "force_scale"):
            if (scale := getattr(calibration, name)) != 1:
                lines.append(f"{name}: {scale:.4f}")
        for name, (before, after) in self.errors.items():
            change = f"falls from {before:.3g} to {after:.3g}"
            lines.append(f"{name}: the error {change if after < before else f'stays {before:.3g}'}")
        lines += self.notes
        lines.append(f"Estimates are usable in {self.usable:.0%} of these {self.seconds:.0f} s.")
        if not self.mostly_usable:
            lines.append(
                "The robot does things here that the model never learned. For usable estimates of "
                "them, train again on the old recordings and new ones with truth."
            )
        return "\n".join(lines)


def adapted(model: Model, runs: Sequence[Estimates], notes: Sequence[str] = ()) -> Adapted:
    """The result for a model, from its own run over the recordings."""
    usable = np.concatenate([run.usable for run in runs])
    return Adapted(model, len(usable) / model.manifest.sample_rate, float(usable.mean()), (*notes,))


def calibrate(
    model: Model,
    recordings: Recording | Sequence[Recording],
    protractor: Protractor | None = None,
    press: Press | None = None,
) -> Adapted:
    """Fit a finger's sensor to free bending, or any other robot's sensors to its usual motion.

    Without its reading, a finger's stiffness or force keeps the model's present calibration.
    """
    manifest = model.manifest
    if not manifest.sensors:
        raise SoftSenseError(
            f"{model.source}: this model has no sensors to calibrate; use `softsense refine` "
            "with a recording that has true values"
        )
    pieces = pieces_of([recordings] if isinstance(recordings, Recording) else recordings, manifest)
    if manifest.is_finger and manifest.poses:
        return calibrate_finger(model, pieces, protractor, press)[0]
    if protractor or press:
        raise SoftSenseError(
            f"{model.source}: --protractor and --scale are for a finger with one pressure and one "
            "flex sensor; leave them out"
        )
    return calibrate_in_motion(model, pieces, like_training=True)


def calibrate_in_motion(model: Model, pieces: Sequence[Recording], like_training: bool) -> Adapted:
    """Keep what the model finds of its sensors in these pieces. See `fit_sensors`."""
    calibration, odd = fit_sensors(model, pieces, like_training)
    notes = [f"No gain and offset make {name} fit; check how it is fixed." for name in odd]
    if calibration == model.manifest.calibration:
        notes.append("The model finds no change in its sensors, and stays as it was.")
    model = model.changed(calibration=calibration)
    return adapted(model, estimated(model, pieces), notes)


def calibrate_finger(
    model: Model,
    pieces: Sequence[Recording],
    protractor: Protractor | None = None,
    press: Press | None = None,
) -> tuple[Adapted, FlexFit]:
    """From pieces of free bending. The protractor is read in the pose that they start in."""
    manifest, calibration = model.manifest, model.manifest.calibration
    reference = Reference(model, gravity_of(pieces[0], manifest)[0])
    if protractor:
        scale = reference.pressure_scale(protractor)
        calibration = calibration.model_copy(update={"pressure_scale": scale})
    fit = fit_flex(pieces, manifest, reference, calibration)
    correction = Correction(gain=fit.gain, offset=fit.offset)
    # In a pose that the model never learned, the finger's sag passes for an offset.
    sag = max(nearest_pose(manifest, *gravity_of(piece, manifest)[0])[1] for piece in pieces)
    deviation = hypot(fit.deviation, sag * MAX_STD * manifest.flex.span)
    calibration = with_correction(calibration, FLEX, correction, deviation)
    if press:
        scale = _force_scale(model, calibration, press)
        calibration = calibration.model_copy(update={"force_scale": scale})
    notes = [
        f"The recording covers {fit.coverage:.0%} of the finger's bending, and differs from the "
        f"trained finger's by {fit.misfit:.1%} of its flex range."
    ]
    if not fit.gain_known:
        notes.append(
            "That is too much to show the sensor's gain, so only its offset was fitted. The model "
            "may have seen little free bending like this."
        )
    model = model.changed(calibration=calibration)
    runs = estimated(model, pieces)
    # A finger that bends less than expected may be held back, and must not teach what free is.
    if (fit.gain_known or abs(fit.apparent_gain) > abs(fit.gain)) and (
        implied := _implied_if_lost(model, pieces, runs, fit)
    ):
        model, _ = with_layer(model, traced(model, pieces), implied)
        runs = estimated(model, pieces)
        notes.append(
            "The model does not know this bending, so where it is lost the angle now follows the "
            "flex reading in a straight line."
        )
    return adapted(model, runs, notes), fit


def _implied_if_lost(
    model: Model, pieces: Sequence[Recording], runs: Sequence[Estimates], fit: FlexFit
) -> dict[str, Array]:
    """What free bending implies of the outputs, if the model is far from it: else nothing."""
    manifest = model.manifest
    flex = np.concatenate([piece.flex for piece in pieces])
    angle = np.polyval(fit.angle_line, (flex - fit.offset) / fit.gain)
    own = np.concatenate([run.angles for run in runs])
    near = np.sqrt(np.nanmean((own.sum(axis=1) - angle) ** 2)) < LOST_ANGLE * manifest.angle.span
    if near and not is_lost(runs):
        return {}
    slopes, intercepts = np.polyfit(own.sum(axis=1), own, 1)  # how the model shares out a bend
    nothing = [*map(FORCE.format, manifest.force_axes)]
    nothing += [name for name in manifest.extras if name == CONTACT_PROBABILITY]
    zeros = np.zeros((len(angle), 1))
    return {ANGLE: angle[:, None] * slopes + intercepts} | dict.fromkeys(nothing, zeros)


def _force_scale(model: Model, calibration: Calibration, press: Press) -> float:
    """The scale's reading over the model's own force, late in the hold at the top pressure."""
    if not model.manifest.force_axes:
        raise SoftSenseError(f"{model.source}: this model gives no force; leave out --scale")
    recording, found = press.recording, 0.0
    if varies(recording.flex) and np.isfinite(recording.pressure).any():
        unscaled = model.changed(calibration=calibration.model_copy(update={"force_scale": 1.0}))
        force = np.linalg.norm(estimated(unscaled, [recording])[0].force, axis=1)
        top = np.flatnonzero(recording.pressure >= 0.93 * np.nanpercentile(recording.pressure, 98))
        found = float(np.median(force[top[len(top) // 2 :]])) if len(top) else 0.0
    if not (found > 0 and 1 / SISTER_RATIO <= press.force / found <= SISTER_RATIO):
        raise SoftSenseError(
            f"{recording.source}: the model finds {found:.2f} N at the top pressure, and the scale "
            f"{press.force:.2f} N; record the fingertip pressing on the scale, and give grams"
        )
    return press.force / found
