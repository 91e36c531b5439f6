from dataclasses import replace

import numpy as np
import pytest

from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.resampled import resample, sample_rate, samples
from softsense_ros.streams.interpolation import onto
from softsense_ros.streams.resampling import Resampler


@pytest.mark.parametrize("rate", [10, 9.85, 10.15])
@pytest.mark.parametrize("origin", [0, -3.3, 1.8e9])
def test_data_at_the_rate_passes_unchanged_despite_jitter(motion, rate, origin):
    jitter = np.random.default_rng(0).uniform(-0.015, 0.015, 3000)
    recording = motion.recording(np.arange(3000) / rate + jitter)
    recording = replace(recording, time=recording.time + origin)
    recording.flex[50] = np.nan
    (piece,) = resample(recording, 10)
    for name in ("time", "pressure", "flex", "markers", "force"):
        np.testing.assert_array_equal(getattr(piece, name), getattr(recording, name))


def test_a_fast_signal_is_averaged_and_its_truth_alike(motion):
    recording = motion.recording(np.arange(1001) / 100)
    recording = recording.with_finger(angles=recording.angles)
    (piece,) = resample(recording, 10)
    np.testing.assert_array_equal(piece.time, recording.time[::10])
    np.testing.assert_allclose(piece.flex[1:], recording.flex[1:].reshape(-1, 10).mean(axis=1))
    np.testing.assert_allclose(piece.flex, 1.2 + 0.3 * piece.angle)


@pytest.mark.parametrize("rate", [2, 3, 5, 7, 9, 11, 12, 15, 25, 33.3, 120, 1000])
def test_any_rate_comes_out_at_the_model_s(motion, rate):
    recording = motion.recording(np.arange(round(30 * rate)) / rate)
    recording = recording.with_finger(flex=recording.time, angles=recording.time[:, None])
    (piece,) = resample(recording, 10)
    assert len(piece) == pytest.approx(10 * recording.time[-1] + 1, rel=0.02)
    assert np.isfinite(piece.flex[5:]).all()
    np.testing.assert_allclose(piece.flex[5:], piece.time[5:] - 0.025, atol=0.03)
    np.testing.assert_allclose(piece.angle, piece.flex)
    assert sample_rate(recording) == rate


@pytest.mark.parametrize("rate", [5, 10, 100])
def test_a_short_gap_is_missing_rows_and_a_long_one_a_new_piece(motion, rate):
    time = np.arange(30 * rate) / rate
    recording = motion.recording(time[(time <= 5) | ((time >= 7) & (time <= 12)) | (time >= 20)])
    first, second = resample(recording, 10)
    np.testing.assert_allclose(first.time, np.arange(121) / 10, atol=1e-6)
    for values in (first.flex, first.pressure, first.angle, first.force[:, 0]):
        assert np.flatnonzero(np.isnan(values[2:])).tolist() == list(range(49, 68))
    assert second.time[0] == 20
    assert sample_rate(recording) == rate


def test_one_lost_row_is_not_bridged_and_a_doubled_one_not_counted(recording):
    found = [sample for _, sample in samples(recording[np.r_[0:9, 10:15, 14:20]], 10, ["flex_v"])]
    assert [s.readings[0] for s in found] == recording.flex[np.r_[0:9, 10:20]].tolist()
    assert [s.missed for s in found] == [0] * 9 + [1] + [0] * 9


@pytest.mark.parametrize("rate", [2, 7, 10, 33, 100])
def test_a_file_s_samples_are_the_live_ones_to_the_bit(rate):
    rng = np.random.default_rng(rate)
    lost = rng.choice([0, 1, 3, 20, 600], 800, p=[0.01, 0.95, 0.02, 0.015, 0.005])
    stamps = np.cumsum(np.r_[0, lost * rng.integers(8e8 // rate, 12e8 // rate, 800)])
    table = rng.choice([0, np.nan, np.inf], (801, 2), p=[0.9, 0.09, 0.01]) + rng.random((801, 2))
    resampler, rows = Resampler(10), enumerate(zip(stamps.tolist(), table.tolist(), strict=True))
    live = [(number, sample) for number, row in rows for sample in resampler.add(*row)]
    recording = Recording(stamps / 1e9, {"a": table[:, 0], "b": table[:, 1]})
    assert repr(list(samples(recording, 10, ["a", "b"]))) == repr(live)


def test_a_stuck_reading_stays_exactly_stuck(motion):
    recording = motion.recording(np.arange(350) / 35).with_finger(flex=np.full(350, 0.7))
    assert set(resample(recording, 10)[0].flex) == {0.7}


@pytest.mark.parametrize("rate", [7, 120])
def test_another_device_is_placed_without_lag_and_not_across_its_gaps(rate):
    stamps = 1.013 + np.arange(8 * rate) / rate
    stamps = stamps[(stamps < 4) | (stamps > 5)]
    time = np.arange(100) / 10
    found = onto(time, stamps, np.column_stack([stamps, -stamps]))[:, 0]
    inside = ((time > 1.1) & (time < 3.8)) | ((time > 5.2) & (time < 8.8))
    np.testing.assert_allclose(found[inside], time[inside], atol=0.005)
    assert np.isnan(found[(time < 0.95) | ((time > 4.05) & (time < 4.95)) | (time > 9.1)]).all()
