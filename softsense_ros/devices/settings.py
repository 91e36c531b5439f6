"""The settings that all devices share."""

from softsense_ros.core.settings import Settings


class DeviceSettings(Settings):
    """A device that has a driver."""

    emulated: bool = False
    """Whether an emulator replaces it, so that no diagnostic names hardware. `emulate` sets it."""
