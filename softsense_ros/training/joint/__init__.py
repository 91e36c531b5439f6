"""Training the default method: trial readouts to measure the errors, and then the real ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.health.drift import DRIFT, Block
from softsense_ros.health.evidence import INTEGRITY, block_length
from softsense_ros.methods.joint import READOUT, JointSettings
from softsense_ros.models.folder import Model
from softsense_ros.training.dataset import Dataset
from softsense_ros.training.integrity import integrity_job
from softsense_ros.training.joint.ensemble import Ensemble
from softsense_ros.training.joint.features import Features
from softsense_ros.training.joint.on_faults import train_readout
from softsense_ros.training.joint.readout import RECIPES, Readout, Recipe
from softsense_ros.training.joint.targets import Targets
from softsense_ros.training.joint.through_filter import fit_drift_filter
from softsense_ros.training.options import Fitted, Report, TrainingOptions
from softsense_ros.training.parallel import Job, in_parallel
from softsense_ros.training.readings import Readings
from softsense_ros.training.validation import error_shape, held_out_error

READOUTS = 6
READOUT_STEPS = 1100, 4000  # the least and the most: 1000, and one for each 3 s of data
TRIAL_SHARE = 0.6  # of those steps
BLIND_WIDENING = 8.0  # without a sensor, the readouts lean on what was usual in training
_CHOOSINESS = 8  # a recipe's share of the members falls with this power of its error


def fit(data: Dataset, options: TrainingOptions, report: Report) -> Fitted:
    """`options.seeds` is the number of readouts, all of which are kept.

    Data is what limits the accuracy, so the model learns from the held-out time too. A trial
    model that did not chooses the mix of recipes, and gives the scores and the intervals' width.
    """
    manifest, count = data.manifest, options.seeds or READOUTS
    settings = JointSettings(block=block_length(manifest.sample_rate))
    trial, whole = _Plan(data, settings, options.seed), _Plan(data.whole, settings, options.seed)
    seconds = len(whole.targets.table) / manifest.sample_rate
    steps = options.steps or int(np.clip(1000 + seconds / 3, *READOUT_STEPS))
    others = whole.other_jobs(options) if manifest.can_cross_check else {}
    trials = trial.jobs(RECIPES, max(round(TRIAL_SHARE * steps), 1))
    results = in_parallel(
        [*others.values(), *trials], partial(report, "Trying three kinds of memory")
    )
    networks, found = dict(zip(others, results, strict=False)), results[len(others) :]
    check = networks.pop(INTEGRITY, None)

    base = Model(manifest).changed(
        filter=settings.model_dump(mode="json"), blind_widening=BLIND_WIDENING
    )
    errors = [held_out_error(trial.model(base, [member]), data.validation) for member in found]
    chosen = _mix(np.array(errors), count)
    members = in_parallel(
        whole.jobs([RECIPES[index] for index in chosen], steps),
        partial(report, "Training the readout"),
    )
    base = replace(base, networks=networks)
    tried = [found[index] for index in chosen]
    shape = error_shape(trial.model(base, tried), data.validation)
    base = base.changed(filter=base.manifest.filter | {"error_shape": shape})
    models = whole.model(base, members), trial.model(base, tried)
    return Fitted(*models, removes_drift=True, learned_variances=True, check=check)


def _mix(errors: Array, count: int) -> list[int]:
    """Which recipe each member follows: seats by Sainte-Laguë's rule, with votes by the errors."""
    votes = (errors.min() / errors) ** _CHOOSINESS
    chosen: list[int] = []
    for _ in range(count):
        seats = np.bincount(chosen, minlength=len(errors)) if chosen else 0
        chosen.append(int(np.argmax(votes / (2 * seats + 1))))
    return chosen


class _Plan:
    """The trainings on one dataset, and how they make a model."""

    def __init__(self, data: Dataset, settings: JointSettings, seed: int) -> None:
        self.readings, self.targets = Readings.of(data), Targets(data)
        self._settings, self._seed = settings, seed

    def jobs(self, recipes: Sequence[Recipe], steps: int) -> list[Job]:
        train = partial(train_readout, self.readings, self.targets, self._settings)
        return [
            Job(partial(train, recipe, steps), 100 * self._seed + index)
            for index, recipe in enumerate(recipes)
        ]

    def other_jobs(self, options: TrainingOptions) -> dict[str, Job]:
        """By network. They need no readout, so they fill the cores beside the trials."""
        readings, jobs = self.readings, {}
        if readings.sensors:
            block = Block(self._settings.block, readings.rate)
            drift = partial(fit_drift_filter, readings, self.targets, block, options.steps)
            jobs[DRIFT] = Job(drift, self._seed)
        return jobs | {INTEGRITY: integrity_job(readings, True, options)}

    def model(self, base: Model, members: Sequence[Readout]) -> Model:
        readings = self.readings
        features = Features(readings.inputs, readings.sensors, readings.rate)
        network = Ensemble(members, self.targets, features).exported()
        return replace(base, networks={**base.networks, READOUT: network})
