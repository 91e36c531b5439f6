"""A soft robot's shape, contact force and sensor health, from its pressures and cheap sensors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from softsense_ros.core.conveniences import Conveniences, register_conveniences

if TYPE_CHECKING:
    from softsense_ros.api import calibrate, evaluate, plot, read, refine, train
    from softsense_ros.core.errors import SoftSenseError
    from softsense_ros.core.estimate import Estimate, Health
    from softsense_ros.estimator import Estimator
    from softsense_ros.models.folder import Model
    from softsense_ros.recordings.estimates import Estimates
    from softsense_ros.recordings.recording import Recording

__all__ = [
    "Estimate",
    "Estimates",
    "Estimator",
    "Health",
    "Model",
    "Recording",
    "SoftSenseError",
    "calibrate",
    "evaluate",
    "plot",
    "read",
    "refine",
    "train",
]
__version__ = "0.3.0"

_HOMES = {
    "Estimate": "core.estimate",
    "Estimator": "estimator",
    "Health": "core.estimate",
    "Estimates": "recordings.estimates",
    "Model": "models.folder",
    "Recording": "recordings.recording",
    "SoftSenseError": "core.errors",
    **dict.fromkeys(("calibrate", "evaluate", "plot", "read", "refine", "train"), "api"),
}


def _import_api() -> Conveniences:
    import softsense_ros.api

    return softsense_ros.api


register_conveniences(_import_api)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]  # so that a notebook completes the lazy names too


def __getattr__(name: str) -> Any:
    # Lazy, so that importing a message or asking for --help does not load NumPy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
