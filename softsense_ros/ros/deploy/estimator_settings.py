"""The settings of one robot's estimator node."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from softsense_ros.core.settings import Settings
from softsense_ros.models.folder import locate_model
from softsense_ros.models.manifest import Calibration
from softsense_ros.recordings.bags.live import TopicEntry
from softsense_ros.ros.deploy.gravity_settings import GravitySettings


class EstimatorSettings(Settings):
    """An entry under `fingers:`."""

    model: str = ""
    """A folder from `softsense train`, or joint, aukf or direct for a model of the simulator."""
    calibration: Calibration | None = None
    """Replaces the calibration that is stored in the model."""
    max_std: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=True)]] = Field(
        default_factory=dict
    )
    """The largest standard deviation at which each output is usable. Infinity ignores it."""
    fuse: tuple[Literal["markers", "load_cell", "imu"], ...] = ()
    """Extra sensors for a physics model, which carries on when they vanish."""
    channels: dict[str, TopicEntry] = Field(default_factory=dict)
    """Where to find each of the model's channels that is not on its conventional topic."""
    gravity: GravitySettings | None = None
    """Which way is down. Without it, a finger is taken to be turned as it was in training."""
    monitors: dict[str, str] | None = None
    """The `regulator_state` topic of each pressure's regulator. {} uses no monitor."""
    free_timeout: float = Field(default=10.0, gt=0, le=120)
    """Seconds after a call of `set_free` at which the finger stops counting as free."""
    remember: bool | None = None
    """Whether to keep the sensors' faults over a restart. If left out, only in a live run."""
    state_folder: str = ""
    """Where to keep them, if not in the user's state folder."""

    @field_validator("channels", "monitors", "max_std")
    @classmethod
    def _without_dots(cls, channels: dict[str, Any] | None) -> dict[str, Any] | None:
        """A dot would split a ROS parameter's name, and names match whatever their punctuation."""
        return channels and {name.replace(".", "_"): entry for name, entry in channels.items()}

    def located(self, home: Path = Path()) -> Self:
        """These settings with absolute paths. A relative one starts at `home`."""
        if not self.model:
            return self
        paths = {"model": locate_model(Path(self.model), home)}
        if self.state_folder:
            paths["state_folder"] = home / Path(self.state_folder).expanduser()
        return self.model_copy(update={key: str(path.resolve()) for key, path in paths.items()})
