"""Identifying a finger's physical parameters and tuning its filter, with no PyTorch."""

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.training.dataset import Dataset
from softsense_ros.training.options import Fitted, Report, TrainingOptions
from softsense_ros.training.physics.identification import identify
from softsense_ros.training.physics.tuning import as_model, tune

MAX_SEGMENTS = 16
DEFAULT_STEPS = 30
STEPS_PER_ROUND = 6  # a round of tuning costs as much as many steps of identification


def fit(data: Dataset, options: TrainingOptions, report: Report) -> Fitted:
    """Fit the body and the flex sensor to the truth, then the filter's noise to its own errors."""
    manifest = data.manifest
    if not (manifest.is_finger and manifest.poses) or "y" in manifest.force_axes:
        raise SoftSenseError(
            f"{data.train[0].source}: --method physics models one planar finger, with the "
            "standard columns and one pressure and flex sensor; use --method joint"
        )
    if manifest.segments > MAX_SEGMENTS:
        raise SoftSenseError(
            f"{data.train[0].source}: a physics model has at most {MAX_SEGMENTS} segments, not "
            f"{manifest.segments}; keep fewer markers, or use --state resultant"
        )
    steps = options.steps or DEFAULT_STEPS
    settings = identify(data, steps, report)
    model = as_model(tune(settings, data, steps // STEPS_PER_ROUND, report), manifest)
    return Fitted(model, removes_drift=True, can_overfit=False)
