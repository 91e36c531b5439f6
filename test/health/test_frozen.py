import numpy as np
import pytest

from softsense_ros.health.frozen import FreezeDetector

COUNT = 5 / 1023  # V


def frozen(values, other=None, rate=10.0):
    detector = FreezeDetector(rate)
    others = np.zeros(len(values)) if other is None else other
    return np.array([detector.update(*pair, False) for pair in zip(values, others, strict=True)])


def at_rest(noise, rows, seed=0):
    return COUNT * np.round(np.random.default_rng(seed).normal(250, noise, rows))


@pytest.mark.parametrize("rate", [5.0, 10.0, 50.0])
def test_a_flickering_sensor_that_freezes_is_named_within_two_seconds(rate):
    values = at_rest(2.0, 1000)
    values[500:800] = values[499]
    found = frozen(values, rate=rate)
    assert not found[:500].any()
    assert found[500 + int(2 * rate) : 800].all()
    assert not found[805:].any()


@pytest.mark.parametrize("noise", [0.0, 0.15, 0.3, 0.6, 2.0])
def test_a_finger_at_rest_for_an_hour_is_not_frozen(noise):
    assert frozen(at_rest(noise, 36_000)).mean() < 1e-3


def test_a_quiet_sensor_is_frozen_once_the_other_has_moved_far():
    pressure = np.r_[np.zeros(100), np.linspace(0, 1, 100)]
    found = frozen(at_rest(0.0, 200), pressure)
    assert not found[:120].any()
    assert found[130:].all()
