"""The filter's noise settings, chosen by running the whole filter."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import count

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import CONTACT_POSITION, CONTACT_PROBABILITY
from softsense_ros.core.method import Belief, Reading
from softsense_ros.methods.physics.run import PhysicsMethod
from softsense_ros.methods.physics.settings import PhysicsSettings, Uncertainty
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import Dataset, joined, truth_table
from softsense_ros.training.excerpts import excerpts
from softsense_ros.training.options import Report

ROWS = 5000
EXCERPT_ROWS = 1250
SOUND_ROWS, SOUND_EXCERPT_ROWS = 16_000, 4000  # long, since a false offset takes minutes to build
DRIFT = 0.0015  # flex ranges per second, added to every second excerpt
DIFFERENCE = 0.25  # wide, to step over the small jumps that the gate makes
PRIOR_WEIGHT = 0.02  # holds a setting that hardly matters near its usual value
STAGE = "Tuning the filter"
# A few minutes of a sound sensor cannot show how it will drift.
TUNED = [name for name in Uncertainty.model_fields if name != "drift_noise"]


def as_model(settings: PhysicsSettings, manifest: Manifest) -> Model:
    """The model that holds these settings."""
    extras = (CONTACT_POSITION, CONTACT_PROBABILITY) if manifest.force else ()
    return Model(manifest.changed(filter=settings.model_dump(mode="json"), extras=extras))


def tune(settings: PhysicsSettings, data: Dataset, rounds: int, report: Report) -> PhysicsSettings:
    """Minimise the errors of angle and force."""
    manifest, pieces = data.manifest, excerpts(data.train, EXCERPT_ROWS, ROWS)
    for index in range(1, len(pieces), 2):
        piece, rate = pieces[index], (-1) ** (index // 2) * DRIFT * manifest.flex.span
        pieces[index] = piece.with_finger(flex=piece.flex + rate * (piece.time - piece.time[0]))

    def errors(values: Array) -> Array:
        found = _errors(as_model(_varied(settings, values), manifest), pieces)
        return np.asarray(np.nan_to_num(found))

    tuned = _varied(settings, _minimise(errors, len(TUNED), rounds, report))
    return _with_sound_offset(tuned, data)


def _with_sound_offset(settings: PhysicsSettings, data: Dataset) -> PhysicsSettings:
    """Note how much of what the model lacks the filter takes for an offset of the flex sensor."""
    model = as_model(settings, data.manifest)
    pieces = excerpts([*data.train, *data.validation], SOUND_EXCERPT_ROWS, SOUND_ROWS)
    offsets = [abs(belief.offsets[0]) for belief in _steps(model, pieces)]
    return settings.model_copy(update={"sound_offset": float(np.percentile(offsets, 99.5))})


def _varied(settings: PhysicsSettings, logarithms: Array) -> PhysicsSettings:
    start = settings.uncertainty.model_dump()
    factors = dict(zip(TUNED, np.exp(logarithms).tolist(), strict=True))
    found = {name: value * factors.get(name, 1) for name, value in start.items()}
    found["usual_reach"] = min(start["usual_reach"] * factors["usual_reach"] ** 0.2, 0.97)
    found["force_coupling"] = min(found["force_coupling"], 1.5)
    return settings.model_copy(update={"uncertainty": Uncertainty(**found)})


def _minimise(errors: Callable[[Array], Array], size: int, rounds: int, report: Report) -> Array:
    """Least squares on each output's error, relative to its error at the start."""
    start, done = np.zeros(size), count()

    @cache
    def errors_at(point: tuple[float, ...]) -> Array:
        report(STAGE, min(next(done) / (rounds * (size + 1) + 1), 1.0))
        return errors(np.array(point))

    def residuals(point: Array) -> Array:
        first = np.linalg.norm(errors_at(tuple(start)), axis=0) + 1e-12
        return np.concatenate([(errors_at(tuple(point)) / first).ravel(), PRIOR_WEIGHT * point])

    jacobians: list[Array] = []

    def jacobian(point: Array) -> Array:
        """It costs a run for every setting, so the one after the last round is not renewed."""
        if len(jacobians) < rounds:
            jacobians.append(approx_fprime(point, residuals, DIFFERENCE))
        return jacobians[-1]

    best = start
    if rounds:
        best = least_squares(residuals, start, jacobian, ftol=0.01, max_nfev=rounds + 1).x
    report(STAGE, 1.0)
    return best


def _errors(model: Model, pieces: list[Recording]) -> Array:
    """(rows, 1 + axes) errors of the angle and the force."""
    segments, axes = model.manifest.segments, len(model.manifest.force)
    values = np.array([belief.values for belief in _steps(model, pieces)])
    found = np.column_stack(
        [values[:, :segments].sum(axis=1), values[:, segments : segments + axes]]
    )
    return np.asarray(
        found - joined(pieces, lambda p: truth_table(p, list(model.manifest.outputs)))
    )


def _steps(model: Model, pieces: list[Recording]) -> Iterator[Belief]:
    """Each sample's belief. The method runs without supervision, since its runs are many."""
    names = list(model.manifest.channels)
    method = PhysicsMethod(model)
    for piece in pieces:
        method.reset()
        for row in piece.table(names).tolist():
            yield method.step([Reading(value, value) for value in row], None)
