"""Where a camera's pictures come from, and how it sees the finger."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from softsense_ros.camera.settings import ViewSettings
from softsense_ros.devices.settings import DeviceSettings

Side = Literal["right", "left", "up", "down"]
SIDES: dict[Side, complex] = {"right": 1, "left": -1, "up": -1j, "down": 1j}
Length = Annotated[int, Field(ge=16, le=8192)]


class CameraSettings(ViewSettings, DeviceSettings):
    """A camera that stands still before one finger. Its `dots` are those of the vented finger."""

    device: str = ""
    """A local camera. A name in /dev/v4l/by-id stays the same when it is plugged in again."""
    topic: str = ""
    """Or a topic of `sensor_msgs/Image` or `sensor_msgs/CompressedImage`."""
    size: tuple[Length, Length] = (1280, 720)
    """The width and height to ask a local camera for."""
    bends_to: Side
    """The side of the picture toward which the finger starts to bend."""
    finger: str | None = None
    """The finger that it watches. By default, the first."""

    @property
    def address(self) -> str:
        """The device or the topic."""
        return self.device or self.topic

    @model_validator(mode="after")
    def _check_source_and_scale(self) -> Self:
        if self.device and self.topic:
            raise ValueError("give the camera a `device` or a `topic`, not both")
        if not (self.length_mm or self.rectangle_mm):
            raise ValueError("give `length_mm`, from the first dot to the last")
        if self.dots:
            along = complex(*self.dots[1]) - complex(*self.dots[0])
            if abs((SIDES[self.bends_to].conjugate() * along).imag) <= 0.5 * abs(along):
                raise ValueError(
                    f"the finger cannot bend {self.bends_to}, because its dots run that way; "
                    "give `bends_to` a side that lies across the finger"
                )
        return self
