from contextlib import ExitStack
from time import monotonic, sleep
from types import SimpleNamespace

import pytest

from softsense_ros.devices.driver import Driver
from softsense_ros.devices.load_cell.driver import LoadCellDriver
from softsense_ros.devices.mocap.driver import MocapDriver
from softsense_ros.devices.regulator.driver import RegulatorDriver
from softsense_ros.devices.rig import RigSettings
from softsense_ros.devices.sampler.driver import SamplerDriver
from softsense_ros.emulators.addresses import with_emulated_addresses
from softsense_ros.emulators.rig import EmulatedRig

DEADLINE = 60  # s; only a failing test waits this long
PRESSURE = {"channel": 1, "zero_v": 0.2, "kpa_per_v": 22.22}
USUAL = {
    "sampler": {"fingers": {"a": {"flex": {"channel": 0}, "pressure": PRESSURE}}},
    "regulator": {"input": "0-10V"},
    "load_cell": {},
    "mocap": {"fingers": {"a": {"body": "holder"}}},
}


class Bench:
    """An emulated rig with one finger, "a", and the real drivers."""

    def __init__(self, stack):
        self.stack = stack
        self.samples = {name: [] for name in USUAL}
        self.drivers = {}

    def emulate(self, **devices):
        """Start the emulators of `devices`, each with its changes to the usual settings."""
        rig = RigSettings(**{name: USUAL[name] | changes for name, changes in devices.items()})
        self.settings = with_emulated_addresses(rig, ["a"])
        self.rig = self.stack.enter_context(EmulatedRig(self.settings, ["a"]))
        return self.rig

    def drive(self, name, **changes):
        settings = getattr(self.settings, name).model_copy(update={"emulated": False} | changes)
        deliver = self.samples[name].append
        if name == "regulator":
            driver = RegulatorDriver(settings, ["a"], deliver)
        elif name == "sampler":
            driver = SamplerDriver(settings, self._take_reading)
        else:
            driver = {"load_cell": LoadCellDriver, "mocap": MocapDriver}[name](settings, deliver)
        self.drivers[name] = self.stack.enter_context(driver)
        return driver

    def until(self, done):
        deadline = monotonic() + DEADLINE
        while not done():
            statuses = [driver.status() for driver in self.drivers.values()]
            assert monotonic() < deadline, statuses
            sleep(0.01)

    def until_said(self, name, words):
        self.until(lambda: words in self.drivers[name].status().message)

    def fresh(self, name, count=1):
        """The next samples."""
        start = len(self.samples[name])
        self.until(lambda: len(self.samples[name]) >= start + count)
        return self.samples[name][start : start + count]

    def _take_reading(self, sample):
        self.samples["sampler"].append(sample)
        if regulator := self.drivers.get("regulator"):
            with regulator.guard() as guard:
                guard.observe("a", sample.fingers["a"]["pressure_pa"], sample.time)


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(Driver, "silence_seconds", DEADLINE)  # a stalled emulator is no outage
    with ExitStack() as stack:
        yield Bench(stack)


@pytest.fixture
def clock(monkeypatch):
    """The network drivers' time, which the test sets. It then calls `read` in place of a thread."""
    clock = SimpleNamespace(now=100.0)
    for module in ("driver", "load_cell.driver", "mocap.driver"):
        monkeypatch.setattr(f"softsense_ros.devices.{module}.monotonic", lambda: clock.now)
    return clock
