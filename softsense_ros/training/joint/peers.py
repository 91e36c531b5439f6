"""What the inputs and the other sensors say that each sensor should read, a block at a time."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from softsense_ros.training.joint.dynamics import SUMMARY
from softsense_ros.training.leave_one_out import LeaveOneOut, batch_rows, common_gain, trust
from softsense_ros.training.loop import log_uniform, optimise, sometimes
from softsense_ros.training.readings import ADDED_NOISE, FOLDS, Readings

STEPS = 1500
_LEAST_DEVIATION = 0.03


class Peers(nn.Module):
    """Takes (folds or 1, channels, rows, 1) signals, with a last axis of SUMMARY for the inputs."""

    def __init__(self, readings: Readings) -> None:
        super().__init__()
        self.inputs = readings.inputs
        self.network = LeaveOneOut(readings.channels, SUMMARY, 1, 2)

    def forward(
        self,
        summaries: Tensor,
        level: Tensor,
        change: Tensor,
        noise: Tensor,
        deviation: Tensor,
        present: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Each sensor's expected block mean and its deviation, from the other channels."""
        trusted = trust(deviation) * present
        told = [level * trusted, change * present, trusted, present, noise.clamp(max=1) * present]
        context = (
            torch.cat([summaries, torch.cat(told, -1)], 1) if self.inputs else torch.cat(told, -1)
        )
        outputs = self.network(context, torch.ones(1, 1, 1, 1))[:, self.inputs :]
        return outputs[..., :1], softplus(outputs[..., 1:]) + _LEAST_DEVIATION


def disturbed(
    readings: Readings, level: Tensor, before: Tensor, block: int, episodes: Tensor
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """From (FOLDS, sensors, rows, 1) means of a block and the one before: a sound robot's level
    under another load, and what `Peers` takes of it, with the faults that a filter leaves.

    Rows with the same number in `episodes` have the same load and faults.
    """
    count = int(episodes.max()) + 1
    shape, row = (FOLDS, readings.sensors, count, 1), (FOLDS, 1, count, 1)
    jitter, wander, rest = (
        v[readings.inputs :].view(-1, 1, 1)
        for v in (readings.jitter, readings.wander, readings.rest)
    )
    gain = common_gain(readings, *row)[:, :, episodes]
    level, change = rest + gain * (level - rest), gain * (level - before)
    added = log_uniform(*ADDED_NOISE, *row) * sometimes(0.35, *row) * sometimes(0.8, *shape)
    deviation = log_uniform(0.05, 2.0, *shape) * sometimes(0.45, *row) * sometimes(0.4, *shape)
    deviation = deviation + log_uniform(0.01, 0.1, *shape)
    unnoticed = 0.3 * sometimes(0.2, *row) * sometimes(0.35, *shape) + 2 * wander * torch.rand(
        shape
    )
    offset = (deviation + unnoticed) * torch.randn(shape)
    present = 1 - sometimes(0.25, *row) * sometimes(0.35, *shape)
    added, deviation, offset, present = (
        v[:, :, episodes] for v in (added, deviation, offset, present)
    )
    hiss = added / block**0.5 * torch.randn(2, *added.shape)
    noise = added.hypot(jitter) / block**0.5
    return level, (level + offset + hiss[0], change + hiss[0] - hiss[1], noise, deviation, present)


def train_peers(
    readings: Readings, summaries: Tensor, means: Tensor, block: int, steps: int
) -> Peers:
    """From (rows, inputs, SUMMARY) and (rows, sensors), of the blocks that end at each row."""
    peers, count = Peers(readings), batch_rows(readings.channels)

    def loss() -> Tensor:
        rows = readings.draw_rows(count)
        level, before = (means[r].transpose(1, 2).unsqueeze(-1) for r in (rows, rows - block))
        level, seen = disturbed(readings, level, before, block, torch.arange(count))
        expected, deviation = peers(summaries[rows].transpose(1, 2), *seen)
        surprise: Tensor = deviation.log() + 0.5 * ((level - expected) / deviation).square()
        # Weighted, so that the hard rows are learned too (Seitzer and others, 2022).
        return torch.mean(surprise * deviation.detach().sqrt())

    optimise(peers.parameters(), loss, min(steps, STEPS), rate=1e-2, decay=0.1)
    return peers
