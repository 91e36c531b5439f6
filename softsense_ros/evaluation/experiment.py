"""Every model under every fault, on the same recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Health
from softsense_ros.estimator import Estimator
from softsense_ros.evaluation.faults import Fault, check_starts, inject
from softsense_ros.evaluation.result import Result
from softsense_ros.evaluation.scores import score
from softsense_ros.evaluation.tables import score_tables
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.checks import check_pressure
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.recording import Recording


class Results(list[Result]):
    """One result for each model and fault. Printing them gives the tables of their scores."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, score_tables(self)))

    __repr__ = __str__

    def to_pandas(self) -> Any:
        """Every score as a DataFrame, with a row for each model and fault. It needs pandas."""
        rows = [{"model": each.model, "fault": each.fault, **each.scores} for each in self]
        return import_module("pandas").DataFrame(rows).set_index(["model", "fault"])


def evaluate(
    models: Mapping[str, Estimator],
    recordings: Sequence[Recording],
    faults: Sequence[Fault],
    seed: int = 0,
) -> Results:
    """Score each model under each fault. All see the same readings, sized by the first model."""
    for noun, given in ("model", models), ("recording", recordings), ("fault", faults):
        if not given:
            raise SoftSenseError(f"there is no {noun} to evaluate with; give at least one")
    manifests = [each.manifest.changed(calibration=each.calibration) for each in models.values()]
    for recording in recordings:
        _check(recording, faults, manifests)
    # From here on, an odd pressure is a fault that we put there.
    recordings = [replace(recording, pressure_confirmed=True) for recording in recordings]
    faulty = {
        fault: tuple(inject(r, [fault], manifests[0], seed + i) for i, r in enumerate(recordings))
        for fault in faults
    }
    results = Results()
    for name, estimator in models.items():
        for fault, inputs in faulty.items():
            estimates = tuple(map(estimator.run, inputs))
            scores = score(inputs, estimates) | _naming(fault, estimates)
            model = estimator.manifest, estimator.variance_threshold
            results.append(Result(name, str(fault), scores, inputs, estimates, *model))
    return results


def _check(recording: Recording, faults: Sequence[Fault], manifests: Sequence[Manifest]) -> None:
    if not len(recording):
        raise SoftSenseError(f"{recording.source}: there are no rows; give a recording")
    for manifest in manifests:
        check_pressure(recording, manifest)
    outputs = [name for manifest in manifests for name in manifest.outputs]
    if all(recording.truth(name) is None for name in outputs):
        raise SoftSenseError(
            f"{recording.source}: no true {outputs[0]} or other output to score against; "
            "use `softsense estimate` for a recording without truth"
        )
    check_starts(faults, float(recording.time[-1] - recording.time[0]), recording.source)


def _naming(fault: Fault, estimates: Sequence[Estimates]) -> dict[str, float]:
    """How much of the fault's time has its name, and the longest wait for that name."""
    if fault.name == "clean":
        return {}
    waits, flags = [], []
    for found in estimates:
        seconds = found.time - found.time[0]
        start, end = fault.window(float(seconds[-1]))
        during = (seconds >= start) & (seconds < end)
        for name in fault.strikes(found.manifest.measured, list(found.manifest.sensors)):
            health = found.channel_health(name)[during]
            named = health == fault.health.value if fault.health else health != Health.OK.value
            flags.append(named)
            waits.append(seconds[during][named][0] - start if named.any() else np.inf)
    joined = np.concatenate(flags)
    scores = {"fault_named": 100 * float(joined.mean())} if len(joined) else {}
    return scores | ({"time_to_name_s": float(max(waits))} if np.isfinite(waits).all() else {})
