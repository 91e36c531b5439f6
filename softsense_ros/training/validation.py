"""What held-out time says of a model: its errors, and how wide its intervals must be."""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.arrays import Array, bridged
from softsense_ros.core.channels import get_score_key, parse_name
from softsense_ros.core.units import Z_95
from softsense_ros.estimator import Estimator
from softsense_ros.evaluation.faults import Fault, inject
from softsense_ros.evaluation.scores import compared, nrmse, score
from softsense_ros.models.folder import Model
from softsense_ros.models.health_settings import HealthSettings
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.estimates import Estimates, estimate_recording
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import Dataset, joined, truth_table
from softsense_ros.training.options import Fitted

RUN_TO_RUN = 0.015
"""Of an output's range. A body creeps and its mount shifts, and held-out time lies too close to
the training time to show it. A real arm needed this much to cover 95 % of its next run."""
_LARGEST_ERROR_SHAPE = 80  # parts; more would not fit a manifest
_ONE_EPISODE = 15.0  # s; a short held-out time has few, and likely misses the worst kind
_PROMISES = (Z_95, 95), (3.0, 99)  # deviations, and the percent of rows within them
_RIDGE = 1e-6


def estimates_of(model: Model, pieces: Sequence[Recording]) -> list[Estimates]:
    """Each piece's, from a fresh start."""
    estimator = Estimator(model)
    return [estimate_recording(estimator, piece) for piece in pieces]


def held_out_error(model: Model, pieces: Sequence[Recording]) -> float:
    """The geometric mean of the outputs' errors, so that each output counts alike."""
    pairs = compared(pieces, estimates_of(model, pieces)).values()
    errors = [
        np.nanmean((found - true) ** 2) for true, found, _ in pairs if np.isfinite(true).any()
    ]
    return float(np.exp(0.5 * np.mean(np.log(np.maximum(errors, 1e-30)))))


def with_honest_intervals(model: Model, data: Dataset, fitted: Fitted) -> Model:
    """The model with 95 % intervals that hold the truth that often on held-out time.

    A method that has learned its variances is held to that with noisy sensors too.
    """
    manifest = model.manifest
    pieces = list(data.validation if fitted.can_overfit else data.whole.train)
    seconds = sum(map(len, pieces)) / manifest.sample_rate
    if fitted.learned_variances and manifest.sensors:
        noise = [Fault("noise", channel=name) for name in manifest.sensors]
        pieces += [inject(piece, noise, manifest) for piece in data.validation]
    # Widening scales only the method's own variance, which two runs tell from the rest.
    nominal = model.changed(health=HealthSettings(gain_std=0))  # held-out sensors are healthy
    runs = [
        compared(
            pieces, estimates_of(_widened(nominal, dict.fromkeys(manifest.outputs, factor)), pieces)
        )
        for factor in (1.0, 2.0)
    ]
    # The others lag at each new contact, and covering those moments would leave nothing usable.
    promises = _PROMISES if fitted.learned_variances else _PROMISES[:1]
    widenings = {}
    allowance = (1 + _ONE_EPISODE / seconds) ** 2
    for name, (true, found, std) in runs[0].items():
        own = np.maximum(runs[1][name][2] ** 2 - std**2, 1e-30)
        known = np.isfinite(true)
        needed = [_least(manifest, name) if fitted.learned_variances else 1e-4]
        for deviations, percent in promises:
            factors = (((found - true) / deviations) ** 2 - std**2) / own + 1
            needed.append(allowance * float(np.percentile(factors[known], percent)))
        widenings[name] = float(f"{max(needed):.4g}")
    # A lone sensor's gain is always in some doubt, which covers this too.
    run_to_run = 0.0 if len(manifest.sensors) == 1 else RUN_TO_RUN
    return _widened(model, widenings, run_to_run)


def _least(manifest: Manifest, name: str) -> float:
    """Variances that were learned from faults never shrink, since held-out time has no faults.

    They state the mean size of the errors. A force's have a long tail, from where contacts are.
    """
    return np.pi / 2 if len(manifest.sensors) == 1 and parse_name(name).si_unit == "n" else 1.0


def _widened(model: Model, widenings: dict[str, float], run_to_run: float = 0.0) -> Model:
    outputs = {
        name: output.model_copy(
            update={"widening": widenings.get(name, output.widening), "run_to_run": run_to_run}
        )
        for name, output in model.manifest.outputs.items()
    }
    return model.changed(outputs=outputs)


def error_shape(model: Model, pieces: Sequence[Recording]) -> list[list[float]]:
    """How the errors of the outputs' parts go together, each over its output's deviation."""
    layout = model.manifest.layout
    parts = layout.members.shape[1]
    if parts > _LARGEST_ERROR_SHAPE:
        return []
    errors = np.concatenate(
        [
            (found.values[:, :parts] - truth_table(piece, layout.names[:parts]))
            / (found.stds @ layout.members)
            for piece, found in zip(pieces, estimates_of(model, pieces), strict=True)
        ]
    )
    known = errors[np.isfinite(errors).all(axis=1)]
    moments = known.T @ known / len(known) if len(known) else np.eye(parts)
    # A little independent error keeps the matrix invertible where parts move as one.
    moments += 1e-3 * np.eye(parts) * moments.trace() / parts
    return [[float(f"{value:.6g}") for value in row] for row in moments]


def scored(model: Model, data: Dataset) -> Model:
    """The model with its errors on held-out time, beside a constant's and a linear fit's.

    How often the intervals hold is left out, since they were fitted on this very time.
    """
    manifest = model.manifest
    scores = score(data.validation, estimates_of(model, data.validation))
    scores = {k: v for k, v in scores.items() if "rmse" in k or k.startswith("contact")}
    names = list(manifest.outputs)
    train, test = (
        joined(pieces, lambda p: truth_table(p, names)) for pieces in (data.train, data.validation)
    )
    seen, unseen = (_linear_terms(data, pieces) for pieces in (data.train, data.validation))
    for name, taught, true in zip(names, train.T, test.T, strict=True):
        known = np.isfinite(taught)
        terms = seen[known]
        weights = np.linalg.solve(
            terms.T @ terms + _RIDGE * (len(terms) + 1) * np.eye(terms.shape[1]),
            terms.T @ taught[known],
        )
        key = get_score_key(name, names)
        scores[f"{key}_linear_nrmse"] = nrmse(true, unseen @ weights)
        scores[f"{key}_constant_nrmse"] = nrmse(
            true, np.full(len(true), manifest.outputs[name].mean)
        )
    return model.changed(
        validation={k: float(f"{v:.4g}") for k, v in scores.items() if np.isfinite(v)}
    )


def _linear_terms(data: Dataset, pieces: Sequence[Recording]) -> Array:
    readings = joined(pieces, lambda piece: bridged(data.readings(piece)))
    return np.column_stack([readings, np.ones(len(readings))])
