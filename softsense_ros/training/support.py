"""Covering the training data with centres, from which `health.extrapolation` measures distances."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from softsense_ros.core.arrays import Array, bridged, trailing
from softsense_ros.health.extrapolation import get_features
from softsense_ros.health.monitor import LAGS
from softsense_ros.models.health_settings import Support
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import Dataset

_MAX_VALUES, _MIN_CENTRES, _MAX_CENTRES = 3000, 8, 200
_MAX_ROWS = 20_000
_COVERAGE = 99.0  # percent of the held-out rows that lie within the radius
_MIN_RADIUS = 0.1


def fit_support(data: Dataset) -> Support:
    """Take the radius from held-out time, and the centres from all the data."""
    train, validation = (_get_features(data, pieces) for pieces in (data.train, data.validation))
    distances = KDTree(_select_centres(train)).query(validation)[0]
    radius = np.percentile(distances, _COVERAGE) / len(data.manifest.measured) ** 0.5
    centres = _select_centres(np.concatenate([train, validation]))
    return Support(centres=centres.round(2).tolist(), radius=round(max(radius, _MIN_RADIUS), 3))


def _get_features(data: Dataset, pieces: Sequence[Recording]) -> Array:
    manifest = data.manifest
    tables = (bridged(data.readings(piece))[:, -len(manifest.measured) :] for piece in pieces)
    features = np.concatenate(
        [get_features(*(trailing(t, lag, manifest.sample_rate) for lag in LAGS)) for t in tables]
    )
    return features[:: len(features) // _MAX_ROWS + 1]


def _select_centres(features: Array) -> Array:
    """Farthest-point sampling, so that rare situations are covered as well as common ones."""
    count = min(max(_MAX_VALUES // features.shape[1], _MIN_CENTRES), _MAX_CENTRES)
    distances, indices = np.full(len(features), np.inf), [0]
    for _ in range(count - 1):
        distances = np.minimum(distances, np.square(features - features[indices[-1]]).sum(axis=1))
        indices.append(int(distances.argmax()))
    return features[indices]
