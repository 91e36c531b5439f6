"""Fitting one refinement by ridge regression, checked on blocks of time that it did not see."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from softsense_ros.calibration.trace import Trace
from softsense_ros.core.arrays import Array, trailing
from softsense_ros.core.channels import CONTACT_PROBABILITY
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import MAX_VALUES
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import MAX_REFINEMENTS, Manifest, Refinement
from softsense_ros.models.refinement import Places
from softsense_ros.recordings.estimates import Estimates

LAGS = 0.0, 0.5, 3.0  # s
FOLDS = 4
FEWEST_TRUTHS = 40
RIDGES = 1e-3, 1e-2, 1e-1, 1.0
INPUT_RIDGE = 30.0  # times a sensor's: a push changes what an input means, but not a sensor
CLEARLY_BETTER = 0.8  # an error's ratio; a smaller gain on a few minutes may be luck
LOST_SHARE = 0.5  # of rows that are not usable, for the model to count as lost
CENTRES = 48
RADII = 0.1, 0.3  # the least and the most, in standard deviations
ERROR_ALLOWANCE = 1.3  # a few minutes miss the worst cases
_MOST_NUMBERS = MAX_VALUES // 2  # of all refinements, so that the manifest still loads


class Errors(NamedTuple):
    """An output's RMS error on the new recordings. `after` is on time that the fit did not see."""

    before: float
    after: float


class _Fit(NamedTuple):
    weights: Array
    """(parts, 2 + terms), as a `Refinement` holds them."""
    error: float
    replaces: bool


def is_lost(runs: Sequence[Estimates]) -> bool:
    """Whether the model's estimates are mostly not usable."""
    return bool(np.mean(~np.concatenate([run.usable for run in runs])) > LOST_SHARE)


def with_layer(
    model: Model, traces: Sequence[Trace], truth: Mapping[str, Array]
) -> tuple[Model, dict[str, Errors]]:
    """The model with a layer for each output that one clearly improves, and their errors.

    `truth` has (rows, parts) values of outputs over all the traces, with NaN where unknown.
    """
    manifest, layout = model.manifest, model.manifest.layout
    values = np.concatenate([trace.estimates.values for trace in traces])
    values[:, layout.force_rows] /= manifest.calibration.force_scale
    believable = np.concatenate([trace.believable for trace in traces])
    lost = is_lost([trace.estimates for trace in traces])
    lags = LAGS if _numbers(manifest, len(LAGS)) < _MOST_NUMBERS / 4 else LAGS[:1]
    terms = [_terms(traces, view, lags, manifest.sample_rate) for view in (0, 1)]
    is_input = [name in manifest.inputs and bool(manifest.sensors) for name in manifest.channels]
    penalties = np.tile(np.where(is_input, INPUT_RIDGE, 1.0), len(lags))

    known, before = {}, {}
    fits: tuple[dict[str, _Fit], ...] = {}, {}
    for name, true in truth.items():
        own = values[:, layout.rows[name]]
        rows = believable & np.isfinite(true + own).all(axis=1)
        if np.count_nonzero(rows) >= FEWEST_TRUTHS:
            known[name], before[name] = rows, _rms(true[rows] - own[rows])
            for view, found in zip(terms, fits, strict=True):
                found[name] = _best_fit(view[rows], own[rows], true[rows], penalties, lost)
    # Raw readings give up the removal of drift, which pays only where that removal goes astray.
    gains = [
        np.log((fits[0][name].error + 1e-12) / (fits[1][name].error + 1e-12))
        for name in known
        if name in layout.outputs
    ]
    raw = lost or min(gains, default=0.0) < np.log(CLEARLY_BETTER)
    kept = {n: fit for n, fit in fits[not raw].items() if fit.error < CLEARLY_BETTER * before[n]}
    forces = [layout.names[row] for row in layout.force_rows]
    moving = {name for name in kept if _moves(truth[name][known[name]], manifest, name)}
    if not lost:  # minutes without any contact would teach that a light touch is none
        kept = {name: fit for name, fit in kept.items() if name in moving or name not in forces}
    if not set(kept) & set(forces):
        kept.pop(CONTACT_PROBABILITY, None)
    errors = {
        name: Errors(error, kept[name].error if name in kept else error)
        for name, error in before.items()
        if name in layout.outputs
    }
    if not kept:
        return model, errors

    _check_room(model, len(lags))
    learned = np.any([known[name] for name in kept], axis=0)
    places = Places(manifest, len(lags)).of(terms[not raw], values)
    centres, radius = _cover(places[learned])
    nearest = cdist(places, centres).argmin(axis=1)
    parts = {name: layout.names[layout.rows[name]] for name in kept}
    refinement = Refinement(
        lags=lags,
        raw=bool(raw),
        centres=centres.round(3).tolist(),
        radius=radius,
        weights={
            part: tuple(float(f"{weight:.6g}") for weight in row)
            for name, fit in kept.items()
            for part, row in zip(parts[name], fit.weights, strict=True)
        },
        errors={name: ERROR_ALLOWANCE * kept[name].error for name in kept if name in errors},
        untaught={
            part: gaps
            for name in kept
            if (gaps := tuple(np.setdiff1d(nearest[learned], nearest[known[name]]).tolist()))
            for part in parts[name]
        },
        only_if_lost=lost,
        stand_ins=tuple(
            part
            for name in kept
            if lost and kept[name].replaces and name in moving
            for part in parts[name]
        ),
    )
    return model.changed(refinements=(*manifest.refinements, refinement)), errors


def _terms(traces: Sequence[Trace], view: int, lags: Sequence[float], rate: float) -> Array:
    readings = [trace.views[:, view] for trace in traces]
    return np.concatenate(
        [
            np.hstack([trailing(each, lag, rate) if lag else each for lag in lags])
            for each in readings
        ]
    )


def _best_fit(terms: Array, own: Array, true: Array, penalties: Array, lost: bool) -> _Fit:
    """Adjust the model's own values, or replace them if it is lost or that is clearly better."""

    adjusted, replaced = (_fit(terms, own, true, penalties, way) for way in (False, True))
    margin = 1 / CLEARLY_BETTER**2 if lost else CLEARLY_BETTER
    return replaced if replaced.error <= margin * adjusted.error else adjusted


def _fit(terms: Array, own: Array, true: Array, penalties: Array, replaces: bool) -> _Fit:
    """Each part on its own, with the ridge that errs least in their sum over folds of rows."""
    folds = [slice(rows[0], rows[-1] + 1) for rows in np.array_split(np.arange(len(terms)), FOLDS)]
    ridges = np.array(RIDGES)[:, None, None]
    weights, misses = [], np.zeros((len(terms), len(RIDGES)))
    for part, wanted in zip(own.T, true.T, strict=True):
        target = (wanted if replaces else wanted - part)[:, None]
        X = np.column_stack([part * (not replaces), np.ones(len(terms)), terms])
        priors = ridges * len(X) * np.diag([part.var() + 1e-12, 1e-9, *penalties])
        moments = [(X[fold].T @ X[fold], X[fold].T @ target[fold]) for fold in folds]
        gram, moment = (np.sum(sums, axis=0) for sums in zip(*moments, strict=True))
        for fold, (its_gram, its_moment) in zip(folds, moments, strict=True):
            unseen = np.linalg.solve(gram - its_gram + priors, (moment - its_moment)[None])
            misses[fold] += X[fold] @ unseen[..., 0].T - target[fold]
        weights.append(np.linalg.solve(gram + priors, moment[None])[..., 0])
        weights[-1][:, 0] -= replaces
    errors = np.sqrt(np.mean(misses**2, axis=0))
    best = errors.argmin()
    return _Fit(np.array(weights)[:, best], float(errors[best]), replaces)


def _rms(misses: Array) -> float:
    """Of the sum of (rows, parts) errors."""
    return float(np.sqrt(np.mean(misses.sum(axis=1) ** 2)))


def _moves(true: Array, manifest: Manifest, name: str) -> bool:
    """Whether the truth varied enough to say anything about other states."""
    return name in manifest.outputs and true.sum(axis=1).std() > 0.3 * manifest.outputs[name].std


def _cover(places: Array) -> tuple[Array, float]:
    """Centres, and the distance from them within which most of a block of unseen time lies."""
    distances = [
        cdist(places[fold], _spread_out(np.delete(places, fold, axis=0))).min(axis=1)
        for fold in np.array_split(np.arange(len(places)), FOLDS)
    ]
    radius = np.percentile(np.concatenate(distances), 90) / np.sqrt(places.shape[1])
    return _spread_out(places), float(np.clip(radius, *RADII))


def _spread_out(places: Array) -> Array:
    """A few of the rows, each the farthest from those before."""
    chosen, distances = [0], np.full(len(places), np.inf)
    while len(chosen) < CENTRES:
        distances = np.minimum(distances, cdist(places[chosen[-1:]], places)[0])
        chosen.append(int(distances.argmax()))
    return places[chosen]


def _numbers(manifest: Manifest, lags: int) -> int:
    """The most that one refinement stores."""
    terms, values = lags * len(manifest.channels), len(manifest.layout.names)
    return CENTRES * (terms + 2 * values) + values * (terms + 8)


def _check_room(model: Model, lags: int) -> None:
    manifest = model.manifest
    sizes = [lags, *(len(layer.lags) for layer in manifest.refinements)]
    if len(sizes) > MAX_REFINEMENTS or sum(_numbers(manifest, n) for n in sizes) > _MOST_NUMBERS:
        raise SoftSenseError(
            f"{model.source}: this model has no room for another refinement, after "
            f"{len(sizes) - 1}; refine the first model with all the new recordings at once, "
            "or train again"
        )
