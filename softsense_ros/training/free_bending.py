"""Fitting how a finger answers pressure when it touches nothing."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from softsense_ros.core.arrays import Array, trailing
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.models.free_bending import POWERS, terms
from softsense_ros.models.manifest import FreeBending, Manifest
from softsense_ros.recordings.recording import Recording

FREE_FORCE = 0.015  # N; far less than counts as contact already holds a soft finger back
SETTLING = 1.0  # s after a contact that do not count as free
FEWEST_SECONDS = 20.0
_RIDGE = 1e-5  # keeps the lag terms tame where the training never moved that fast


def fit_free_bending(pieces: Sequence[Recording], manifest: Manifest) -> FreeBending | None:
    """Fit the rows without contact, if there are enough. With no true force, that is all rows."""
    rate = manifest.sample_rate
    rows = np.concatenate([np.column_stack([p.pressure, p.flex, _angle(p)]) for p in pieces])
    free = np.concatenate([free_rows(piece, rate) for piece in pieces]) & np.isfinite(rows).all(
        axis=1
    )
    pressure, targets = rows[free, 0], rows[free, 1:]
    if len(pressure) < FEWEST_SECONDS * rate or (highest := np.percentile(pressure, 99.5)) <= 0:
        return None
    gravities = [p.table(GRAVITY_CHANNELS) if manifest.takes_gravity else None for p in pieces]
    runs = zip(pieces, gravities, strict=True)
    X = np.concatenate([terms(p.pressure, highest, rate, gravity) for p, gravity in runs])[free]
    ridge = _RIDGE * len(X) * np.where(np.arange(X.shape[1]) > len(POWERS), 1.0, 1e-4)
    weights = np.linalg.solve(X.T @ X + np.diag(ridge), X.T @ targets)
    return FreeBending(
        flex=tuple(weights[:, 0]),
        angle=tuple(weights[:, 1]),
        highest_pressure=highest,
        flex_error=float(np.std(X @ weights[:, 0] - targets[:, 0])),
    )


def _angle(piece: Recording) -> Array:
    assert piece.angle is not None
    return piece.angle


def free_rows(piece: Recording, rate: float) -> Array:
    """Which rows are clear of any contact. With no true force, all are."""
    if piece.force is None:
        return np.ones(len(piece), bool)
    # Smoothed first, so that the load cell's noise is no touch. An unknown force may be one.
    force = np.linalg.norm(trailing(np.nan_to_num(piece.force), 0.2, rate), axis=1)
    touching = (force > FREE_FORCE) | np.isnan(piece.force).any(axis=1)
    return np.asarray(lfilter(np.ones(round(SETTLING * rate) + 1), 1, touching) == 0)
