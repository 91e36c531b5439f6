"""What the drivers share. All run against the emulators."""

import os
import threading
from time import monotonic

import numpy as np
import pytest

from softsense_ros.core.severity import Severity
from softsense_ros.devices import driver
from softsense_ros.devices.driver import Driver
from softsense_ros.devices.sampler.driver import SamplerDriver

DEVICES = ["sampler", "regulator", "load_cell", "mocap"]


def test_each_device_resumes_after_each_of_twenty_unpluggings(bench, monkeypatch):
    monkeypatch.setattr(Driver, "silence_seconds", 0.1)
    monkeypatch.setattr(driver, "LAST_RETRY", 0.05)
    rig = bench.emulate(**{name: {} for name in DEVICES})
    rig.sampler.boot_seconds = 0.0
    drivers = [bench.drive(name) for name in DEVICES]
    descriptors = []
    for _ in range(21):
        for name in DEVICES:
            bench.fresh(name)
        descriptors.append(len(os.listdir("/proc/self/fd")))
        for plugged in (False, True):
            for device in rig.devices.values():
                device.plugged = plugged
            bench.until(lambda plugged=plugged: all(d.connected == plugged for d in drivers))
    assert all(each.tally.connections > 20 for each in drivers)
    assert min(descriptors[-5:]) <= max(descriptors[:5])


def test_spoiled_messages_are_counted_and_give_no_false_sample(bench):
    rig = bench.emulate(**{name: {} for name in DEVICES})
    drivers = {name: bench.drive(name) for name in DEVICES}
    for name in DEVICES:
        bench.fresh(name)
    for device in rig.devices.values():
        device.loss = device.garbling = 0.1
    rig.load_cell.reordering = rig.mocap.reordering = 0.05
    bench.until(lambda: all(d.tally.lost > 4 for d in drivers.values()))
    bench.until(lambda: drivers["mocap"].tally.bad and drivers["load_cell"].tally.bad)
    bench.until(lambda: drivers["mocap"].tally.reordered and drivers["load_cell"].tally.reordered)
    bench.until_said("sampler", "lost, late or garbled")

    truth, samples = rig.truth["a"], bench.samples
    assert all(abs(s.fingers["a"]["flex_v"] - truth.flex) < 0.05 for s in samples["sampler"])
    assert all(s.monitor == 0 for s in samples["regulator"])
    assert all(np.allclose(s.force, [0.3, -0.2, -0.5], atol=0.02) for s in samples["load_cell"])
    for sample in samples["mocap"]:
        assert sample.fingers["a"].positions[:, ::2] == pytest.approx(truth.markers, abs=5e-4)


def test_a_slow_restart_is_waited_for_with_the_port_open(bench, monkeypatch):
    monkeypatch.setattr(Driver, "silence_seconds", 0.2)
    bench.emulate(sampler={}).sampler.boot_seconds = 0.6
    sampler = bench.drive("sampler")
    bench.until(lambda: sampler.connected or sampler.status().severity is Severity.ERROR)
    assert sampler.tally.received


def test_a_board_that_falls_silent_is_reopened(bench, monkeypatch):
    monkeypatch.setattr(Driver, "silence_seconds", 0.2)
    rig = bench.emulate(sampler={})
    bench.drive("sampler")
    bench.fresh("sampler")
    rig.sampler.silent = True
    bench.until_said("sampler", "open, but silent")
    rig.sampler.silent = False
    bench.until(lambda: bench.drivers["sampler"].tally.connections > 1)


def test_a_reader_that_fails_says_so_and_starts_again(bench):
    bench.emulate(sampler={})
    failing = [ZeroDivisionError]

    def deliver(_sample):
        if failing:
            raise failing[0]

    with SamplerDriver(bench.settings.sampler, deliver) as sampler:
        bench.until(lambda: "ZeroDivisionError" in sampler.status().message)
        failing.clear()
        bench.until(lambda: sampler.connected)
    failure, recovery = sampler.take_changes()[:2]
    assert "ZeroDivisionError" in failure.message
    assert recovery == (Severity.OK, "streaming")
    assert not sampler.take_changes()


def test_a_stalled_consumer_gets_current_samples_not_a_backlog(bench, monkeypatch):
    monkeypatch.setattr(driver, "MAX_AGE", 0.2)
    rig = bench.emulate(sampler={})
    times, release = [], threading.Event()

    def deliver(sample):
        times.append(sample.time)
        release.wait()

    sampler = bench.stack.enter_context(SamplerDriver(bench.settings.sampler, deliver))
    bench.stack.callback(release.set)  # or a failure would hang
    bench.until(lambda: times)
    stalled_at = rig.truth["a"].time
    bench.until(lambda: rig.truth["a"].time > stalled_at + 0.5)
    released_at = monotonic()
    release.set()
    bench.until(lambda: len(times) > 1)
    assert times[1] > released_at - 0.2
    assert sampler.tally.stale
