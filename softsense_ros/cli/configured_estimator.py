"""Loads one finger's estimator with the settings that its node would have."""

from pathlib import Path

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.estimator import Estimator
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.plan import installed_fingers


def load_configured_estimator(config: Path, finger: str | None, model: Path | None) -> Estimator:
    """Apply the finger's model, calibration, `max_std` and fixed gravity. `model` overrides."""
    fingers = installed_fingers(load_config(config, model=str(model or "")))
    if finger is None and len(fingers) == 1:
        (finger,) = fingers
    # In a bag, the finger's name may follow a gripper's namespace.
    name = (finger or "").rstrip("/").rpartition("/")[2]
    if name not in fingers:
        cause = f"has no finger {name!r}" if finger else "has several fingers"
        raise SoftSenseError(f"{config}: {cause}; give --finger with one of {', '.join(fingers)}")
    settings = fingers[name]
    if not settings.model:
        raise SoftSenseError(f"{config}: fingers.{name} has no `model`; add one, or give --model")
    estimator = Estimator.load(settings.model, settings.calibration, max_std=settings.max_std)
    if settings.gravity and settings.gravity.vector:
        estimator.set_gravity(*settings.gravity.vector[::2])
    return estimator
