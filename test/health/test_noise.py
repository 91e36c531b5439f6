import numpy as np
import pytest

from softsense_ros.health.noise import NoiseMeter


def levels(values, jitter=0.001):
    return np.array(list(map(NoiseMeter(jitter, std=0.1).update, values)))


@pytest.mark.parametrize("deviation", [0.01, 0.05, 0.3])
def test_white_noise_is_measured_on_top_of_smooth_motion(deviation):
    motion = 0.2 * np.sin(np.arange(5000) / 20)
    noise = np.random.default_rng(0).normal(0, deviation, 5000)
    assert levels(motion + noise)[200:].mean() == pytest.approx(deviation, rel=0.05)


def test_a_jolt_is_not_noise():
    assert levels([0.0] * 50 + [1.0] * 50).max() < 0.0013


def test_gaps_neither_raise_the_level_nor_leave_nan():
    assert levels([0.0, 0.0, np.nan, 5.0, 5.0, np.nan, np.nan, 0.0]).tolist() == [0.001] * 8
