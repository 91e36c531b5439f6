"""A check of every configured device. It gives no command, so it can never inflate a finger."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from math import nan
from time import monotonic, sleep
from typing import Any

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.devices.camera.settings import CameraSettings
from softsense_ros.devices.driver import Driver, Status
from softsense_ros.devices.load_cell.driver import LoadCellDriver
from softsense_ros.devices.mocap.driver import MocapDriver
from softsense_ros.devices.regulator.driver import RegulatorDriver
from softsense_ros.devices.rig import RigSettings
from softsense_ros.devices.sampler.driver import SamplerDriver, SamplerSample
from softsense_ros.devices.serial_link import STABLE_NAME

LONGEST_WAIT = 15.0  # s; each driver gives up sooner, unless a name is slow to resolve
ZERO_TOLERANCE = 2_000.0  # Pa
LOWEST_RATE = 9.5  # Hz; models step at 10


def examine(
    rig: RigSettings, fingers: Sequence[str], seconds: float, pictures: PictureFeed | None = None
) -> dict[str, Status]:
    """Each device's condition after it has been listened to for `seconds`.

    `pictures` are those of a camera on a topic.
    """
    drivers = _drivers(rig, fingers, pictures or PictureFeed())
    if not drivers:
        raise SoftSenseError("`rig` has no device to check; config/rig.yaml shows some")
    with ExitStack() as running:
        for driver in drivers.values():
            running.enter_context(driver)
        _wait_until(lambda: all(map(_has_answered, drivers.values())))
        sleep(seconds)
        return {name: _status(driver) for name, driver in drivers.items()}


def take_picture(camera: CameraSettings, pictures: PictureFeed) -> tuple[Array, Array]:
    """What the camera sees once it has settled, and the pixels of the dots that it finds."""
    from softsense_ros.devices.camera.driver import CameraDriver  # it needs OpenCV

    with CameraDriver(camera, _ignore, pictures) as driver:
        # A topic may take longer to be discovered than the driver waits before it complains.
        _wait_until(lambda: driver.picture or (camera.device and _has_answered(driver)))
    if not driver.picture:
        raise SoftSenseError(driver.status().message)
    return driver.picture


def _wait_until(done: Callable[[], object]) -> None:
    deadline = monotonic() + LONGEST_WAIT
    while monotonic() < deadline and not done():
        sleep(0.05)


def _drivers(
    rig: RigSettings, fingers: Sequence[str], pictures: PictureFeed
) -> dict[str, Driver[Any]]:
    lines = rig.air_lines(fingers)
    regulators = [(line, RegulatorDriver(line.regulator, line.fingers, _ignore)) for line in lines]

    def observe(sample: SamplerSample) -> None:
        for line, regulator in regulators:
            with regulator.guard() as guard:
                for finger in sample.fingers.keys() & line.fingers:
                    guard.observe(
                        finger, sample.fingers[finger].get(line.channel, nan), sample.time
                    )

    drivers: dict[str, Driver[Any]] = {}
    if rig.sampler:
        drivers["sampler"] = SamplerDriver(rig.sampler, observe)
    drivers |= {rig.supply_name(line): regulator for line, regulator in regulators}
    if rig.camera:
        from softsense_ros.devices.camera.driver import CameraDriver  # it needs OpenCV

        drivers["camera"] = CameraDriver(rig.camera, _ignore, pictures)
    if rig.load_cell:
        drivers["load cell"] = LoadCellDriver(rig.load_cell, _ignore)
    if rig.mocap:
        drivers["motion capture"] = MocapDriver(rig.mocap, _ignore)
    return drivers


def _ignore(_sample: object) -> None:
    """The driver keeps the latest sample itself."""


def _has_answered(driver: Driver[Any]) -> bool:
    return driver.connected or driver.status().severity is Severity.ERROR


def _status(driver: Driver[Any]) -> Status:
    status = driver.status()
    if status.severity is Severity.ERROR or not driver.connected:
        return status
    messages = [status.message] if status.severity is Severity.WARN else []
    messages += _resting_warnings(driver, status)
    return Status(Severity.WARN, "; ".join(messages), status.values) if messages else status


def _resting_warnings(driver: Driver[Any], status: Status) -> Iterator[str]:
    """What only shows on a vented rig, or will only hurt later."""
    if isinstance(driver, SamplerDriver) and driver.latest:
        for name, readings in driver.latest.fingers.items():
            for channel, sensor in driver.settings.fingers[name].pressures.items():
                if abs(readings[channel]) > ZERO_TOLERANCE:
                    volts = sensor.zero_v + readings[channel] / 1e3 / sensor.kpa_per_v
                    cure = f"if it is vented, check `channel`, or set `zero_v: {volts:.3f}`"
                    yield f"{name}'s {parse_name(channel).stem} is not zero: {cure}"
        rate = status.values["rate_hz"]
        if isinstance(rate, float) and rate < LOWEST_RATE:
            yield "under 10 lines a second: shorten the sketch's delay"
    if driver.address.startswith(("/dev/ttyACM", "/dev/ttyUSB")):
        problem = "this port may change when it is plugged in again"
        yield f"{problem}: {STABLE_NAME}"
