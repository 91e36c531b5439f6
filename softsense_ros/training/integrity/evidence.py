"""A classifier that says, from the last seconds of all channels, what is wrong with each.

It learns from the training data with made-up troubles on one channel at a time. Every class is
as common as the others, so the difference of two outputs is a log-likelihood ratio.
"""

import numpy as np
import torch
from torch import Tensor, nn

from softsense_ros.health.evidence import GAINS, OFFSETS, UNRELATED
from softsense_ros.health.noise import noise_feature
from softsense_ros.training.integrity.motion import (
    FEATURES,
    RAMP_SECONDS,
    get_looped_motion,
    motion_of,
    white_noise,
)
from softsense_ros.training.leave_one_out import LeaveOneOut, batch_rows, common_gain, trust
from softsense_ros.training.loop import log_uniform, optimise, sometimes
from softsense_ros.training.readings import ADDED_NOISE, FOLDS, Readings

_COLD_START = 30.0  # s between restarts, in the rows that teach what a fresh start looks like
_VERSIONS = torch.tensor([0.55, 0.15, 0.3])  # of the rows: as recorded, after a start, and looped


class Evidence(nn.Module):
    """Takes (folds or 1, channels, rows, 1) signals, with a last axis of FEATURES for `motion`."""

    def __init__(self, scales: Tensor) -> None:
        super().__init__()
        self.scales = 1 / scales[:, None]
        self.network = LeaveOneOut(len(scales), FEATURES + 4, FEATURES + 4, len(GAINS))

    def context(
        self, level: Tensor, motion: Tensor, noise: Tensor, deviation: Tensor, present: Tensor
    ) -> Tensor:
        """What a channel tells the others."""
        trusted = trust(deviation) * present
        told = [motion * self.scales * present, level * trusted]
        return torch.cat([*told, self._rows(level, trusted, present, noise * present)], -1)

    def own(self, level: Tensor, motion: Tensor, noise: Tensor, deviation: Tensor) -> Tensor:
        """What is known of the channel that is being judged."""
        trusted = trust(deviation)
        facts = self._rows(level, trusted, noise_feature(noise), torch.ones_like(noise))
        return torch.cat([motion * self.scales, level * trusted, facts], -1)

    @staticmethod
    def _rows(like: Tensor, *columns: Tensor) -> Tensor:
        return torch.cat(columns, -1).expand(*like.shape[:-1], -1)


def train_evidence(readings: Readings, drift_removed: bool, steps: int) -> Evidence:
    """One classifier for each fold."""
    rate, levels = readings.rate, readings.table
    cold = [
        part
        for piece in readings.pieces
        for part in np.array_split(piece, max(round(len(piece) / rate / _COLD_START), 1))
    ]
    versions = [[motion_of(p, rate, readings.inputs) for p in ps] for ps in (readings.pieces, cold)]
    versions += [[get_looped_motion(p, rate, readings.inputs) for p in readings.pieces]]
    tables = torch.from_numpy(np.stack(list(map(np.concatenate, versions))))
    white = white_noise(rate)
    evidence = Evidence(1.5 * tables[0].std(0).clamp(min=0.05))
    count = batch_rows(readings.channels)
    shape, row = (FOLDS, readings.channels, count, 1), (FOLDS, 1, count, 1)
    sensor, jitter, rest, wander = (
        values.view(-1, 1, 1)
        for values in (readings.is_sensor, readings.jitter, readings.rest, readings.wander)
    )
    measured = (torch.arange(readings.channels) >= readings.exact).float().view(-1, 1, 1)
    wander = wander * (readings.sensors > 1)
    few = readings.failing_share

    def hiss(size: Tensor) -> tuple[Tensor, ...]:
        noise = white[torch.randint(len(white), shape[:3])] * size
        return noise[..., :1], noise[..., 1:]

    def loss() -> Tensor:
        rows = readings.draw_rows(count)
        level = levels[rows].transpose(1, 2).unsqueeze(-1)
        motion = tables[
            torch.multinomial(_VERSIONS.expand(FOLDS, -1), count, True), rows
        ].transpose(1, 2)
        added = log_uniform(*ADDED_NOISE, *row) * sometimes(0.35, *row) * sometimes(0.8, *shape)
        added = added * sensor + measured * jitter * torch.rand(shape) * sometimes(0.5, *shape)
        noise = (added.hypot(jitter) * (0.2 * torch.randn(shape)).exp()).maximum(jitter)
        level_noise, motion_noise = hiss(added)
        # What removing a drift leaves behind, and how sure the method says that it is.
        removing = sometimes(0.4 * drift_removed, *row) * sometimes(few, *shape) * sensor
        deviation = log_uniform(0.05, 0.8, *shape) * removing
        deviation = deviation + drift_removed * sensor * log_uniform(0.01, 0.1, *shape)
        unnoticed = 0.02 + 0.1 * drift_removed * sensor + wander
        offset = measured * (deviation + unnoticed * torch.rand(shape) * 2) * torch.randn(shape)
        ramp = 0.01 * drift_removed * sensor * sometimes(0.2, *shape) * torch.randn(shape)
        gain = (measured * (0.02 + 0.03 * sensor) * torch.randn(shape)).exp()
        gain = gain * common_gain(readings, *row) ** sensor
        level, motion = rest + (level - rest) * gain, motion * gain
        level_noise, motion_noise = level_noise + offset, motion_noise + ramp * RAMP_SECONDS

        # An input is judged beside sensors that may be in trouble too, so as not to take the blame.
        judging_inputs = sometimes(0.4 if readings.inputs else 0.0, *row)
        judging_inputs = judging_inputs if readings.sensors else torch.ones(row)
        troubled = (
            sensor * sometimes(few, *shape) * (judging_inputs + sometimes(0.3, *row) * (few < 1))
        )
        scale = (0.3 * troubled.clamp(max=1) * torch.randn(shape)).exp()
        shift = troubled.clamp(max=1) * 0.6 * torch.randn(shape)
        present = 1 - measured * sometimes(0.25, *row) * sometimes(0.35, *shape)
        context = evidence.context(
            rest + (level - rest) * scale + shift + level_noise,
            motion * scale + motion_noise,
            noise,
            deviation,
            present,
        )

        kinds = torch.randint(len(GAINS), shape)
        gain = torch.tensor(GAINS)[kinds]
        gain = gain * (0.1 * (gain != 1) * torch.randn(shape)).exp()
        shift = torch.tensor(OFFSETS)[kinds] * (0.25 * torch.randn(shape)).exp()
        # A method that removes drift soon takes the mean of a wrong gain for an offset.
        shift = shift + (gain - 1) * rest * drift_removed * sensor * sometimes(0.3, *shape)
        unrelated, strangers = kinds == UNRELATED, torch.randperm(count)
        reversed_ = unrelated & (torch.rand(shape) < 0.2)
        gain, other = torch.where(reversed_, -1, gain), unrelated & ~reversed_
        anywhere = (unrelated | (gain == 0)) * sometimes(0.5, *shape)
        shift = shift + anywhere * (0.7 * torch.randn(shape) - rest * (gain == 0))
        level = rest + (level[:, :, strangers].where(other, level) - rest) * gain + shift
        motion = motion[:, :, strangers].where(other, motion) * gain
        # A sensor that comes loose keeps its electrical noise.
        floor = hiss(jitter * (1 - gain**2).clamp(min=0).sqrt() * 1.2 * torch.rand(shape))
        own = evidence.own(
            level + level_noise + floor[0], motion + motion_noise + floor[1], noise, deviation
        )
        judged = judging_inputs * (measured - sensor) + (1 - judging_inputs) * sensor
        surprise: Tensor = -evidence.network(context, own).log_softmax(-1).gather(-1, kinds)
        return (surprise * judged).sum() / judged.sum().clamp(min=1)

    optimise(evidence.parameters(), loss, steps, rate=1e-2, decay=0.15)
    return evidence
