"""Training the integrity check, which every model gets whatever its method."""

from functools import partial

from softsense_ros.training.integrity.evidence import train_evidence
from softsense_ros.training.integrity.graph import CheckGraph
from softsense_ros.training.integrity.sensitivity import fit_sensitivity
from softsense_ros.training.options import Check, TrainingOptions
from softsense_ros.training.parallel import Job
from softsense_ros.training.readings import Readings

STEPS = 3000, 9000  # the least and the most: one for each second of data
_CHEAPER = 10  # its steps, against those of the recurrent networks that `--steps` counts


def integrity_job(readings: Readings, drift_removed: bool, options: TrainingOptions) -> Job:
    """The training of the ONNX network that `health.integrity` runs.

    `drift_removed` says that the method follows its sensors' offsets by itself.
    """
    return Job(partial(_fit, readings, drift_removed, options.steps), options.seed)


def _fit(readings: Readings, drift_removed: bool, steps: int | None, _seed: int) -> Check:
    usual = min(max(round(readings.seconds), STEPS[0]), STEPS[1])
    evidence = train_evidence(readings, drift_removed, min(_CHEAPER * (steps or usual), usual))
    return CheckGraph(evidence, readings).exported(), fit_sensitivity(evidence, readings)
