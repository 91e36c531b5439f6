"""A camera in the place of motion capture."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np

from softsense_ros.camera.capture import LocalCamera
from softsense_ros.camera.rectification import FEWEST_DOTS
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.devices.camera.live_shape import LiveShape
from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.devices.camera.settings import CameraSettings
from softsense_ros.devices.driver import MAX_AGE, Driver, Finding
from softsense_ros.devices.errors import LinkError

SETTLING = 1.0  # s in which a camera that has just started finds its exposure
SEARCH_PERIOD = 0.5  # s between two searches for the dots
PATIENCE = 0.5  # s for which dots may be missing before that is a finding
CLICK = "click them with `softsense doctor CONFIG --click`"


class CameraSample(NamedTuple):
    """The finger in one picture."""

    time: float
    positions: Array
    """(dots, 3) from base to tip in the finger frame; NaN where unseen."""


class CameraDriver(Driver[CameraSample]):
    """Reads `settings.device`, or else `feed`, and gives each picture that shows the finger."""

    startup_seconds = 5.0

    def __init__(
        self, settings: CameraSettings, deliver: Callable[[CameraSample], None], feed: PictureFeed
    ) -> None:
        super().__init__(settings.address, deliver, settings.emulated)
        self.settings = settings
        self.picture: tuple[Array, Array] | None = None
        """The newest picture, and the dots' pixels in it."""
        self._source: PictureFeed | LocalCamera = feed
        self._shape: LiveShape | None = None
        self._problem = f"it has no `dots`: {CLICK}"
        self._found_at = self._complete_at = self._next_search = self._settled_at = -math.inf

    def connect(self, resources: ExitStack) -> None:
        if self.settings.device:
            camera = LocalCamera(Path(self.settings.device), self.settings.size)
            self._source = resources.enter_context(closing(camera))
            self._settled_at = monotonic() + SETTLING

    def read(self) -> Iterator[CameraSample]:
        if not (taken := self._source.take()) or monotonic() < self._settled_at:
            return
        time, image = taken
        if self._shape and image.shape[1::-1] != self._shape.size:
            raise LinkError("its pictures have changed in size: restore that, or start again")
        if abs(monotonic() - time) > MAX_AGE:  # tracking it would only make the next one late too
            self.reject("its pictures are late: check this computer's load, and the camera's clock")
            return
        self.count()
        shape = self._shape or self._search(image, time)
        if shape is None:
            self.picture = image, np.empty(0, complex)
            return
        positions = shape.update(image, time)
        self.picture = image, shape.pixels
        seen = np.isfinite(positions[:, 0])
        if seen.all():
            self._complete_at = monotonic()
        if seen.sum() >= 2:
            self._found_at = monotonic()
            yield CameraSample(time, positions)

    def explain_silence(self) -> str:
        return "no pictures come: start the camera's driver, and check `topic` and ROS_DOMAIN_ID"

    def findings(self) -> Iterator[Finding]:
        now = monotonic()
        if self._shape is None:
            yield Finding(Severity.ERROR, self._problem)
        elif self._shape.has_moved:
            cure = f"put it back, or if it is to stay there, {CLICK}"
            yield Finding(Severity.ERROR, f"the finger's base has moved in the picture: {cure}")
        elif now - self._found_at > PATIENCE:
            cure = "clear the camera's view of the finger and its base, and check the light"
            yield Finding(Severity.ERROR, f"the dots are lost: {cure}")
        elif now - self._complete_at > PATIENCE:
            yield Finding(Severity.WARN, "some dots are unseen: clear the camera's view")
        elif len(self.settings.dots) < FEWEST_DOTS and not self.settings.lens:
            cause = "so few dots cannot show the lens's distortion"
            yield Finding(Severity.WARN, f"{cause}: draw {FEWEST_DOTS} or more, or give `lens`")

    def readings(self) -> dict[str, object]:
        if not self.picture:
            return {}
        image, pixels = self.picture
        return {
            "picture": f"{image.shape[1]}x{image.shape[0]}",
            "dots": f"{np.isfinite(pixels).sum()}/{len(self.settings.dots)}",
        }

    def _search(self, image: Array, time: float) -> LiveShape | None:
        if self.settings.dots and monotonic() >= self._next_search:
            if lens := self.settings.lens:  # a wrong size is not cured by clicking again
                lens.check_size((image.shape[1], image.shape[0]))
            try:
                self._shape = LiveShape(self.settings, image, time)
            except SoftSenseError as error:
                cause = str(error).partition(";")[0]
                self._problem = (
                    f"{cause}: vent the finger, and if it or the camera has moved, {CLICK}"
                )
                self._next_search = monotonic() + SEARCH_PERIOD
        return self._shape
