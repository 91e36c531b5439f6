"""A webcam before a simulated finger."""

from collections.abc import Callable

from softsense_ros.core.arrays import Array
from softsense_ros.devices.camera.settings import CameraSettings
from softsense_ros.emulators.device import EmulatedDevice
from softsense_ros.emulators.footage import Renderer, Scene

TOPIC = "emulated/image"
PERIOD = 0.05  # s
SCENE = Scene(size=(400, 320), field=0.16, centre=(0.02, 0.055))


def emulated_view(camera: CameraSettings, vented: Array, length: float) -> CameraSettings:
    """The settings for the emulated camera, given the (dots, 2) shape of the vented finger."""
    return CameraSettings(
        topic=TOPIC,
        emulated=True,
        dots=Renderer(SCENE).pixels(vented, 0.0).round().tolist(),
        length_mm=1e3 * length,
        bends_to="right",
        finger=camera.finger,
    )


class CameraEmulator(EmulatedDevice):
    """It is fixed to the finger's holder, and turns with it."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self.show: Callable[[float, Array], None] | None = None
        """Takes each picture, after its time on `time.monotonic`."""
        self._renderer = Renderer(SCENE, seed)
        self._due = 0.0

    def tick(self, now: float, markers: Array) -> None:
        """Take a picture if one is due."""
        if now < self._due:
            return
        self._due = now + 0.99 * PERIOD
        if self.show and self.plugged and not self.silent and self._rng.random() >= self.loss:
            self.show(now, self._renderer.render(markers, now))

    def close(self) -> None:
        self.show = None
