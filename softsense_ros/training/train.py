"""From recordings to a scored model, by any method."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.health.evidence import INTEGRITY
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import MethodName
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import Dataset, prepare
from softsense_ros.training.influence import with_influence
from softsense_ros.training.options import Check, Fitted, Report, TrainingOptions, silent
from softsense_ros.training.support import fit_support
from softsense_ros.training.validation import scored, with_honest_intervals

Trainer = Callable[[Dataset, TrainingOptions, Report], Fitted]
"""The `fit` of each method."""

_TRAIN_EXTRA = ("torch", "onnx", "joblib")
_INSTALL = "run `pip install '.[train]'` in the SoftSense folder"
_log = logging.getLogger(__name__)


def train(
    recordings: Sequence[Recording], options: TrainingOptions, report: Report = silent
) -> Model:
    """Fit a model with its intervals and its integrity check, and score it on held-out time."""
    data = prepare(recordings, options)
    lacking = [name for name in _TRAIN_EXTRA if not _is_installed(name)]
    if lacking and options.method != "physics":
        raise SoftSenseError(
            f"training the {options.method} method needs {lacking[0]}: {_INSTALL}, "
            "or use --method physics, which does not"
        )
    report(data.summary, 1.0)
    fitted = _get_trainer(options.method)(data, options, report)
    stage = "Measuring the errors"
    report(stage, 0.0)
    trial = with_honest_intervals(with_influence(fitted.trial or fitted.model, data), data, fitted)
    model = replace(fitted.model, manifest=scored(trial, data).manifest)
    if lacking:
        _log.warning(f"This model has no integrity check, which needs {lacking[0]}: {_INSTALL}.")
    elif data.manifest.can_cross_check:
        report(stage, 0.5)
        network, scaling = fitted.check or train_check(data, options, fitted.removes_drift)
        model = replace(model, networks={**model.networks, INTEGRITY: network})
        model = model.changed(evidence=scaling)
    model = model.changed(support=fit_support(data))
    report(stage, 1.0)
    return model


def _get_trainer(method: MethodName) -> Trainer:
    """Import only this method's trainer, since PyTorch and CasADi are slow to load."""
    match method:
        case "joint":
            from softsense_ros.training.joint import fit
        case "direct":
            from softsense_ros.training.published.direct import fit
        case "aukf":
            from softsense_ros.training.published.aukf import fit
        case "physics":
            from softsense_ros.training.physics.fit import fit
    return fit


def _is_installed(name: str) -> bool:
    try:
        import_module(name)
    except ModuleNotFoundError:
        return False
    return True


def train_check(data: Dataset, options: TrainingOptions, removes_drift: bool) -> Check:
    """Train the integrity check on all of `data`."""
    from softsense_ros.training.integrity import integrity_job
    from softsense_ros.training.readings import Readings

    check: Check = integrity_job(Readings.of(data.whole), removes_drift, options).run()
    return check
