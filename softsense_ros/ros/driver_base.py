"""What the driver nodes share: a running driver, its stamps and its diagnosis."""

from collections.abc import Iterator
from time import monotonic_ns
from typing import Any

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings
from softsense_ros.core.units import SECOND
from softsense_ros.devices.driver import Driver
from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.diagnostics import Diagnosis

MAX_BLUR = 200_000  # ns between two looks at one clock, for the look at the other to count
MAX_CORRECTION = SECOND // 2  # a stamp that goes further back follows a change of the clock


class DriverNode[SettingsT: Settings](ManagedNode[SettingsT]):
    """A subclass makes its publishers in `start`, and then calls `run`."""

    def run(self, driver: Driver[Any], address: str, parameter: str) -> None:
        """Read the device for as long as the node is active."""
        if not address:
            raise SoftSenseError(f"{self.get_fully_qualified_name()}: set `{parameter}`")
        self._driver, self.hardware_id = driver, address
        self._clock_offset = self.now() - monotonic_ns()
        self._last_stamp = 0
        self.on_stop(driver.__enter__().__exit__)

    def stamp(self, time: float) -> int:
        """A sample's monotonic time on the node's clock. Stamps rise strictly."""
        before, now, after = monotonic_ns(), self.now(), monotonic_ns()
        if after - before < MAX_BLUR:
            self._clock_offset = now - before
        stamp = max(round(time * SECOND) + self._clock_offset, 0)
        if self._last_stamp - MAX_CORRECTION < stamp <= self._last_stamp:
            stamp = self._last_stamp + 1000
        self._last_stamp = stamp
        return stamp

    def diagnose(self) -> Diagnosis:
        return Diagnosis(*self._driver.status())

    def passing_conditions(self) -> Iterator[Diagnosis]:
        for finding in self._driver.take_changes():
            yield Diagnosis(*finding)
