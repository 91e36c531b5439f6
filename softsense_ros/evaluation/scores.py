"""How far estimates are from the truth. Rows whose truth is missing are left out."""

from collections.abc import Callable, Sequence
from math import isfinite, log10, nan
from statistics import fmean

import numpy as np

from softsense_ros.core.arrays import Array, finite
from softsense_ros.core.channels import get_score_key, parse_name
from softsense_ros.core.estimate import Health
from softsense_ros.core.units import CONTACT_FORCE, Z_95
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.recording import Recording

MISLEADING_DEVIATIONS = 3


def rmse(true: Array, found: Array) -> float:
    """The root of the mean squared error."""
    errors = (found - true)[np.isfinite(true)]
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else nan


def nrmse(true: Array, found: Array) -> float:
    """The RMSE in percent of the truth's range."""
    known = finite(true)
    span = float(np.ptp(known)) if len(known) else 0.0
    return 100 * rmse(true, found) / span if span else nan


def snr_db(true: Array, found: Array) -> float:
    """The truth's variance over the mean squared error, in decibels."""
    error = rmse(true, found)
    signal = float(np.nanstd(true)) if error > 0 else 0.0
    return 20 * log10(signal / error) if signal > 0 else nan


def coverage(true: Array, found: Array, std: Array, deviations: float = Z_95) -> float:
    """How often the interval holds the truth, in percent."""
    return _percent((np.abs(found - true) <= deviations * std)[np.isfinite(true)])


def _percent(flags: Array) -> float:
    return 100 * float(flags.mean()) if len(flags) else nan


def misleading(true: Array, found: Array, std: Array) -> Array:
    """Which rows are off by more than three stated deviations."""
    return np.asarray(np.abs(found - true) > MISLEADING_DEVIATIONS * std)


def compared(
    recordings: Sequence[Recording], estimates: Sequence[Estimates]
) -> dict[str, tuple[Array, Array, Array]]:
    """Truth, estimate and deviation of each output that has a truth. NaN where a file has none."""
    found = {}
    for name in estimates[0].manifest.outputs:
        truths = [recording.truth(name) for recording in recordings]
        if any(truth is not None for truth in truths):
            parts = [
                (np.full(len(each), nan) if truth is None else truth, each[name], each.std(name))
                for truth, each in zip(truths, estimates, strict=True)
            ]
            true, value, std = np.concatenate(parts, axis=1)
            found[name] = true, value, std
    return found


def score(recordings: Sequence[Recording], estimates: Sequence[Estimates]) -> dict[str, float]:
    """Every score that the truth and the model allow, over the rows of all the recordings."""
    scores, outputs = {}, compared(recordings, estimates)
    kinds: dict[str, list[float]] = {}
    for name, (true, found, std) in outputs.items():
        key = get_score_key(name, estimates[0].manifest.outputs)
        scores[parse_name(name).with_word("rmse")] = rmse(true, found)
        scores[f"{key}_nrmse"] = error = nrmse(true, found)
        scores[f"{key}_snr_db"] = snr_db(true, found)
        scores[f"{key}_coverage"] = coverage(true, found, std)
        if isfinite(error):
            kinds.setdefault(parse_name(name).si_unit or name, []).append(error)
    # Each kind of quantity counts once, as the paper has it for the angle and the force's axes.
    scores["overall_nrmse"] = fmean(map(fmean, kinds.values())) if kinds else nan
    pairs = list(zip(recordings, estimates, strict=True))

    def gather(measure: Callable[[Recording, Estimates], Array | None]) -> Array:
        parts = [part for pair in pairs if (part := measure(*pair)) is not None]
        return np.concatenate(parts) if parts else np.empty(0)

    for name, errors in (("tip", _tip_errors), ("contact_position", _position_errors)):
        distances = gather(errors)
        # An output named tip_mm has the same key, and keeps it.
        scores.setdefault(f"{name}_rmse_mm", 1e3 * rmse(0 * distances, distances))
    if len(contacts := gather(_contacts)):
        true, found = contacts.T
        scores["contact_precision"] = _percent(true[found])
        scores["contact_recall"] = _percent(found[true])
    health = gather(lambda _, found: found.health)
    scores |= {f"health_{word}": _percent(health == word.value) for word in Health}
    scores["usable"] = _percent(gather(lambda _, found: found.usable))
    if outputs:
        wrong = np.any([misleading(*columns) for columns in outputs.values()], axis=0)
        known = np.any([np.isfinite(true) for true, _, _ in outputs.values()], axis=0)
        usable = gather(lambda _, found: found.usable)
        scores["misleading"] = _percent((wrong & usable)[known])
        scores["misleading_of_usable"] = _percent(wrong[known & usable])
    return {name: value for name, value in scores.items() if isfinite(value)}


def _tip_errors(recording: Recording, found: Estimates) -> Array | None:
    points = found.points
    axes = "xyz" if found.manifest.layout.marker_rows else "xz"
    if points is None or (markers := recording.marker_points(axes)) is None:
        return None
    tip = points[:, -1, ["xyz".index(axis) for axis in axes]]
    return np.asarray(np.linalg.norm(tip - (markers[:, -1] - markers[:, 0]), axis=1))


def _contacts(recording: Recording, found: Estimates) -> Array | None:
    """(rows, 2): whether there is contact, and whether the model says so."""
    if recording.force is None or not found.force_axes:
        return None
    true = np.linalg.norm(recording.force, axis=1)
    if found.contact_probability is None:
        said = np.linalg.norm(found.force, axis=1) > CONTACT_FORCE
    else:
        said = found.contact_probability > 0.5
    return np.asarray(np.column_stack([true > CONTACT_FORCE, said])[np.isfinite(true)])


def _position_errors(recording: Recording, found: Estimates) -> Array | None:
    if recording.contact_position is None or found.contact_position is None:
        return None
    errors: Array = found.contact_position - recording.contact_position
    if recording.force is None:
        return errors
    return np.asarray(errors[np.linalg.norm(recording.force, axis=1) > CONTACT_FORCE])
