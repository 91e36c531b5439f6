"""Training a readout on readings as the filter leaves them: noisy, patchy and slightly off."""

from collections.abc import Iterator
from math import ceil

import torch
from torch import Tensor

from softsense_ros.health.noise import noise_feature
from softsense_ros.methods.joint import JointSettings
from softsense_ros.training.joint.features import Features
from softsense_ros.training.joint.readout import Memory, Readout, Recipe
from softsense_ros.training.joint.targets import Targets
from softsense_ros.training.joint.through_filter import NOISY_SHARE
from softsense_ros.training.loop import log_uniform, optimise, sometimes
from softsense_ros.training.readings import ADDED_NOISE, Readings

STREAM_SECONDS, CHUNK_SECONDS = 60.0, 15.0
_LONGEST_CHUNK = 300  # rows
_BATCH_ROWS, _BATCH_VALUES = (1200, 3600), 24_000
_TOTAL_DECAY = 200  # over all the steps, so that more data is held back less
# Standardised errors that are left in a sound sensor's reading, and in a corrected one's.
_SOUND_OFFSET, _SOUND_GAIN, _CORRECTED_OFFSETS = 0.03, 0.01, (0.1, 0.6)
_UNNOTICED_OFFSET = 0.4
# Shares of the streams, and of the samples.
_CORRECTED_SHARE, _UNNOTICED_SHARE, _SENSOR_GAP_SHARE, _INPUT_GAP_SHARE = 0.35, 0.1, 0.15, 0.1
_MIXED_SHARE = 0.12  # blends of two streams, which teach what lies between the states seen
_WITH_PEERS = 0.7  # of the faults' shares and sizes, where other sensors can make up for one
_SPIKE_SHARE = 0.002


def train_readout(
    readings: Readings,
    targets: Targets,
    settings: JointSettings,
    recipe: Recipe,
    steps: int,
    seed: int,
) -> Readout:
    """One member. Its memory runs on from chunk to chunk, so that it stays sane for hours."""
    rate, table = readings.rate, readings.table
    features = Features(readings.inputs, readings.sensors, rate)
    readout = Readout(features.seconds <= recipe.lags, targets.outputs, recipe.memory * rate)
    length = min(ceil(CHUNK_SECONDS * rate), _LONGEST_CHUNK)
    chunks = ceil(STREAM_SECONDS * rate / length)
    rows = min(max(_BATCH_VALUES // readings.channels, _BATCH_ROWS[0]), _BATCH_ROWS[1])
    shape, truths = (length * chunks, ceil(rows / length)), torch.tensor(targets.table).float()

    def losses() -> Iterator[Tensor]:
        while True:
            # The pieces form a ring, so that their ends are seen as often as their middles.
            jumps = torch.randint(len(table), shape) * (
                torch.rand(shape) < 1 / (recipe.splice * rate)
            )
            starts = torch.randint(len(table), shape[1:]) + jumps.cumsum(0)
            times = (starts + torch.arange(shape[0])[:, None]) % len(table)
            sound, truth = table[times], truths[times]
            share = sometimes(_MIXED_SHARE, shape[1], 1) * 0.5 * torch.rand(shape[1], 1)
            sound = sound.lerp(sound.roll(1, 1), share)
            truth = truth.where(share == 0, truth.lerp(truth.roll(1, 1), share))
            seen = features.throughout(
                _as_filtered(sound, readings.missing[times], readings, settings)
            )
            memory: Memory | None = None
            # Without a memory, scattered rows teach as much as four times as many in a run.
            parts = chunks if readout.remembers else 4 * chunks
            for part in range(parts):
                chunk = slice(part * length, (part + 1) * length)
                chunk = chunk if readout.remembers else slice(part, None, parts)
                outputs, (hidden, cell) = readout(seen[chunk], memory)
                memory = hidden.detach(), cell.detach()
                yield targets.loss(outputs, truth[chunk])

    steps *= 1 if readout.remembers else 2  # each costs a third as much
    decay = min(_TOTAL_DECAY / steps, 0.3)
    optimise(readout.parameters(), losses().__next__, steps, rate=2e-2, decay=decay)
    readout.settle()
    return readout


def _as_filtered(
    sound: Tensor, missing: Tensor, readings: Readings, settings: JointSettings
) -> Tensor:
    """(time, batch, channels) to what a readout is told, with the errors that a filter leaves."""
    rows, count, channels = sound.shape
    seconds = (torch.arange(rows) / readings.rate).view(-1, 1, 1)
    each, sensor, several = (count, channels), readings.is_sensor, readings.sensors > 1
    less = _WITH_PEERS if several else 1.0
    few = readings.failing_share

    added = log_uniform(*ADDED_NOISE, count, 1) * sometimes(less * NOISY_SHARE, count, 1) * sensor
    if several:
        added = added * (0.3 * torch.randn(each)).exp() * sometimes(0.8, *each)
    noise = (added.hypot(readings.jitter) * (0.15 * torch.randn(each)).exp()).maximum(
        readings.jitter
    )
    size = log_uniform(*_CORRECTED_OFFSETS, *each) * sometimes(less * _CORRECTED_SHARE, count, 1)
    size = size * sometimes(few, *each)
    stated = size * (0.3 * torch.randn(each)).exp() + log_uniform(0.01, 0.1, *each)
    if several:  # the others can show a drift before the filter is sure of it
        unnoticed = sometimes(_UNNOTICED_SHARE, count, 1) * sometimes(few, *each)
        size = size + _UNNOTICED_OFFSET * unnoticed
    turn = torch.pi * (seconds / log_uniform(30, 300, *each) + 2 * torch.rand(each))
    swing = torch.randn(each).hypot(torch.randn(each)) * turn.cos()
    spikes = sometimes(_SPIKE_SHARE, rows, count, channels)
    errors = (size + less**2 * _SOUND_OFFSET) * swing + sound * _SOUND_GAIN * torch.randn(each)
    values = sound + sensor * errors + (added + sensor * spikes) * torch.randn(sound.shape)

    shares = sensor * _SENSOR_GAP_SHARE * (1 + several) + (1 - sensor) * _INPUT_GAP_SHARE
    shares[: readings.exact] = 0
    struck = (torch.rand(2, count, 1) < shares) & (torch.rand(2, *each) < 1.2 * few)
    start = seconds[-1] * (1.5 * torch.rand(each) - 0.5 - 0.3 * several)
    long = (seconds >= start) & (seconds < start + log_uniform(3 + 17 * several, 200, *each))
    scattered = torch.rand(sound.shape) < 0.5 * torch.rand(each)
    missing = missing | long & struck[0] | scattered & struck[1]
    facts = [noise_feature(noise), settings.encode_bias_std(stated)]
    facts = [fact[:, readings.inputs :].expand(rows, -1, -1) for fact in facts]
    return torch.cat([values.masked_fill(missing, 0), missing, *facts], -1)
