"""The HX711's filter, on counts from a model of the chip: a sinc⁴ filter and white noise."""

import numpy as np
import pytest

from softsense_ros.devices.sampler.hx711 import Hx711Filter
from softsense_ros.devices.sampler.settings import BarLoadCell

pytestmark = pytest.mark.computes

COUNTS_PER_N = 50_000
BIT_ERRORS = [2**22 - 1, 2**21 - 1, -1, 0, -(2**22), 2**17 - 1]


def convert(get_force, rate, duration, seed=0):
    """Return the times and counts of conversions that each settle in four periods."""
    kernel = np.ones(1)
    for _ in range(4):
        kernel = np.convolve(kernel, np.ones(20) / 20)
    times = np.arange(duration * rate) / rate
    ages = (np.arange(len(kernel)) + 2) / 20 / rate
    counts = COUNTS_PER_N * get_force(times[:, None] - ages) @ kernel
    return times, np.rint(counts + np.random.default_rng(seed).normal(0, 40, len(times)))


def run_filter(times, counts, **settings):
    """Return the stamps, the counts and the filter."""
    cell = Hx711Filter(BarLoadCell(**{"counts_per_n": COUNTS_PER_N} | settings), 0.0)
    readings = [r for line in zip(times, counts, strict=True) for r in cell.update(*line)]
    return *np.reshape(readings, (-1, 2)).T, cell


def get_sine(time):
    return 2 + np.sin(2 * time)


@pytest.mark.parametrize("channel", ["hx711", 2])
@pytest.mark.parametrize("rate", [10, 80])
def test_stamps_are_the_times_of_the_load(rate, channel):
    stamps, counts, _ = run_filter(*convert(get_sine, rate, 10), channel=channel)
    assert (np.diff(stamps) > 0).all()
    # An uncorrected delay would give 0.4 N at 10 Hz, and 0.05 N at 80 Hz.
    assert counts[10:] / COUNTS_PER_N == pytest.approx(get_sine(stamps[10:]), abs=0.012)


def test_delay_s_overrides_the_delay():
    times, counts = convert(get_sine, 10, 3)
    assert run_filter(times, counts, delay_s=0.9)[0] == pytest.approx(times - 0.9)


def test_lines_that_repeat_a_conversion_give_one_reading():
    times, counts = convert(get_sine, 10, 5)
    counts[20] = 2**22 - 1
    stamps, actual, _ = run_filter(np.arange(500) / 100, counts.repeat(10), channel=2)
    assert actual.tolist() == np.delete(counts, 20).tolist()
    assert stamps == pytest.approx(np.delete(times, 20) - 0.2)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rate", [10, 80])
def test_bit_errors_are_dropped_and_all_other_readings_kept(rate, seed):
    random = np.random.default_rng(seed)
    times, counts = convert(lambda t: 5 + np.sin(t), rate, 400 // rate, seed)
    indices = np.arange(0, 380, 20) + random.integers(0, 10, 19) * (np.arange(19) > 0)
    indices = np.union1d(indices, indices[1::3] + 1)  # some come in pairs
    counts[indices] = random.choice(BIT_ERRORS, len(indices))
    _, actual, cell = run_filter(times, counts)
    assert actual.tolist() == np.delete(counts, indices).tolist()
    assert cell.spike_count == len(indices)


@pytest.mark.parametrize("seed", range(10))
def test_steps_of_the_load_are_kept(seed):
    random = np.random.default_rng(seed)
    edges, levels = np.cumsum(random.uniform(0.5, 2, 20)), random.uniform(0, 20, 21)
    times, counts = convert(lambda t: levels[np.searchsorted(edges, t)], 10, 45, seed)
    assert run_filter(times, counts)[1].tolist() == counts.tolist()


@pytest.mark.parametrize("channel", ["hx711", 2])
@pytest.mark.parametrize("stuck_count", [-1, 0, 2**22 - 1, 31_337])
def test_a_stuck_count_is_never_a_force(stuck_count, channel):
    times, counts = convert(get_sine, 80, 6)
    counts[100:300] = stuck_count
    _, actual, cell = run_filter(times, counts, channel=channel)
    assert stuck_count not in actual
    assert np.isnan(actual).sum() == pytest.approx(120, abs=2)
    assert actual[-180:].tolist() == counts[300:].tolist()
    assert not cell.is_stuck


def test_grams_from_a_sketch_may_be_constant():
    grams = np.repeat([0.0, 250.0], 30)
    _, actual, cell = run_filter(np.arange(60) / 5, grams, channel=2, counts_per_n=102)
    assert actual.tolist() == grams.tolist()
    assert not cell.is_stuck
