"""The YAML file that describes an installation."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from softsense_ros.core.settings import Settings, read_yaml, validate
from softsense_ros.core.share import share_folder
from softsense_ros.devices.rig import RigSettings
from softsense_ros.devices.shorthand import MAY_BE_EMPTY
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.gripper_config import GripperConfig
from softsense_ros.ros.deploy.namespaces import NAME_PATTERN

FingerName = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]


class Config(Settings):
    """A whole installation."""

    fingers: dict[FingerName, Annotated[EstimatorSettings, MAY_BE_EMPTY]] = Field(
        default={"finger_a": EstimatorSettings()}, min_length=1
    )
    """By namespace. A finger with no model has no estimator, as before its first training."""
    rig: Annotated[RigSettings, MAY_BE_EMPTY] = Field(default_factory=RigSettings)
    gripper: GripperConfig | None = None


def load_config(path: Path, *, emulate: bool = False, model: str = "") -> Config:
    """Read a file, or the one of that name that ships with us. `model` replaces every finger's."""
    shipped = share_folder("config") / path.name
    if not path.exists() and path.parent in (Path(), Path("config")) and shipped.is_file():
        path = shipped
    values = read_yaml(path)
    if emulate and isinstance(values, dict) and isinstance(rig := values.get("rig") or {}, dict):
        values["rig"] = rig | {"emulate": True}
    config = validate(Config, values, path)
    fingers = {}
    for name, finger in config.fingers.items():
        if model:
            finger = finger.model_copy(update={"model": model})
        fingers[name] = finger.located(Path() if model else path.parent)
    return config.model_copy(update={"fingers": fingers})
