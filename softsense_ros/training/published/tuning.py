"""Choosing a published method's constants by running it whole on held-out time."""

from collections.abc import Sequence

from softsense_ros.estimator import Estimator
from softsense_ros.evaluation.faults import Fault, inject
from softsense_ros.evaluation.scores import score
from softsense_ros.models.folder import Model
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.training.dataset import Dataset

# The paper's three settings. A sound sensor is the usual case, and counts most.
_WEIGHTED_FAULTS = (Fault("clean"), 4), (Fault("noise"), 1), (Fault("drift"), 1)


def with_settings(model: Model, **settings: object) -> Model:
    """The model with some of its method's settings changed."""
    return model.changed(filter=model.manifest.filter | settings)


def best(models: Sequence[Model], data: Dataset, tie: float = 0.0) -> Model:
    """The first whose error, on sound and on faulty sensors, is within this share of the least."""
    if len(models) == 1:
        return models[0]
    errors = [_error(model, data) for model in models]
    close = (m for m, error in zip(models, errors, strict=True) if error <= (1 + tie) * min(errors))
    return next(close, models[0])


def _error(model: Model, data: Dataset) -> float:
    estimator, total = Estimator(model), 0.0
    for fault, weight in _WEIGHTED_FAULTS if model.manifest.sensors else _WEIGHTED_FAULTS[:1]:
        pieces = [inject(piece, [fault], model.manifest) for piece in data.validation]
        found = [estimate_recording(estimator, piece) for piece in pieces]
        total += weight * score(data.validation, found).get("overall_nrmse", 0.0)
    return total
