import numpy as np
import pytest

from softsense_ros.devices.timing import Counter, DeviceClock


@pytest.mark.parametrize("speed", [0.995, 1.0, 1.005])
def test_stamps_shed_the_links_jitter_and_follow_a_drifting_clock(speed):
    true = 500 + np.arange(0, 60, 0.01)
    delays = 0.001 + np.random.default_rng(0).exponential(0.01, len(true))
    clock, errors = DeviceClock(), []
    for time, delay in zip(true, delays, strict=True):
        clock.observe(time * speed, time + delay)
        errors.append(clock.host_time(time * speed) - time)
    assert np.abs(errors[100:]).max() < 0.007 < delays.max() / 10


def test_a_backlog_keeps_its_age_but_a_lasting_change_is_followed():
    clock = DeviceClock()
    clock.observe(0.0, 100.0)
    clock.observe(0.1, 103.0)
    assert clock.host_time(0.1) == pytest.approx(100.1, abs=0.002)
    for step in range(1, 15):
        clock.observe(0.1 + step / 10, 103.0 + step / 10)
    assert clock.host_time(1.5) == pytest.approx(104.4)
    clock.observe(0.0, 104.5)  # the device restarted
    assert clock.host_time(0.0) == 104.5


def test_a_counter_wraps_skips_and_restarts():
    counter = Counter(16)
    values = [65_534, 65_535, 0, 3, 2, 3, 4, 5000, 1, 2]
    assert [counter.step(value) for value in values] == [1, 1, 1, 3, 0, 0, 1, 4996, 1, 1]
