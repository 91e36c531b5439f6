"""Training the dynamics by running the filter, and descending through it."""

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn

from softsense_ros.core.arrays import Array, trailing
from softsense_ros.health.drift import Block
from softsense_ros.health.hypotheses import OFFSET, STATES
from softsense_ros.training.export import with_constant
from softsense_ros.training.joint.bank import Bank
from softsense_ros.training.joint.dynamics import INPUT_LAGS, Dynamics, Layer
from softsense_ros.training.joint.filter import Gaussian, correct_either_way, predict
from softsense_ros.training.joint.peers import Peers, disturbed, train_peers
from softsense_ros.training.joint.targets import Targets, smooth_abs
from softsense_ros.training.loop import log_uniform, masked_mean, optimise, sometimes
from softsense_ros.training.readings import ADDED_NOISE, FOLDS, Readings

STEPS = 200, 700  # the least and the most: one for each 12 s of data
SEQUENCES, BLOCKS = 128, 50
NOISY_SHARE = 0.45
_INPUT_NOISE = 0.2
_OFFSET_WEIGHT, _TRUTH_WEIGHT = 0.6, 3.0  # beside the readings' log-likelihood
_FAULT_SIZES = (0.02, 1.0), (2e-4, 0.02), (0.005, 0.15)  # offset, rate and gain
_PROBE_UNITS = 16
_EPISODE = 40  # blocks for which the peers keep their faults


def fit_drift_filter(
    readings: Readings, targets: Targets, block: Block, steps: int | None, seed: int
) -> bytes:
    """The ONNX network that `health.drift` runs."""
    inputs, table = readings.inputs, readings.table.numpy()
    lagged = [table[:, :inputs]]
    for seconds in INPUT_LAGS:
        parts = [trailing(piece[:, :inputs], seconds, block.rate) for piece in readings.pieces]
        lagged.append(np.concatenate(parts))
    summaries, means = (_block_means(v, block) for v in (np.stack(lagged, -1), table[:, inputs:]))
    peers = expected = None
    if readings.sensors > 1:
        peers = train_peers(readings, summaries, means, block.samples, steps or 10**9)
        expected = _unseen_predictions(peers, readings, summaries, means, block.samples)
    usual = min(max(round(readings.seconds / 12), STEPS[0] + 50 * (peers is None)), STEPS[1])
    truth = _block_means(targets.probed, block) if peers is None else None
    dynamics = _train_dynamics(
        readings, summaries.flatten(1), means, expected, truth, block, min(steps or usual, usual)
    )
    return Bank(dynamics, peers, block, readings).exported()


def _block_means(values: Array, block: Block) -> Tensor:
    """At each row, the mean of the known values in the block that ends there."""
    known, size = np.isfinite(values), block.samples
    total, count = (
        uniform_filter1d(part, size, axis=0, mode="wrap", origin=(size - 1) // 2)
        for part in (np.where(known, values, 0.0), known.astype(float))
    )
    return torch.tensor(total / np.where(count > 1e-6, count, np.nan)).float()


@torch.no_grad()
def _unseen_predictions(
    peers: Peers, readings: Readings, summaries: Tensor, means: Tensor, block: int
) -> Tensor:
    """(versions, rows, sensors, 3): a sensor's level, and its peers' mean and log deviation for it.

    Each row's are by the fold that never saw it. The load and the faults differ in each version.
    """
    versions = []
    for _ in range(FOLDS):
        parts = []
        for rows in torch.split(torch.arange(len(means)), 2 * _EPISODE * block):
            level, before = (means[r].T[None, ..., None] for r in (rows, rows - block))
            episodes = (rows - rows[0]) // (_EPISODE * block)
            level, seen = disturbed(readings, level, before, block, episodes)
            told = summaries[rows].transpose(0, 1).expand(FOLDS, -1, -1, -1)
            expected, deviation = peers(told, *seen)
            both = torch.cat([level, expected, deviation.log()], -1).transpose(1, 2)
            parts.append(both[readings.folds[rows], rows - rows[0]])
        versions.append(torch.cat(parts))
    return torch.stack(versions)


def _train_dynamics(
    readings: Readings,
    summaries: Tensor,
    means: Tensor,
    expected: Tensor | None,
    truth: Tensor | None,
    block: Block,
    steps: int,
) -> Dynamics:
    """Dynamics that foresee the reading, and with which the filter finds an unknown offset.

    For a lone sensor, a probe must also read the `truth` off the filter's states, which makes them
    stand for real things. It is dropped afterwards.
    """
    dynamics, first = Dynamics(readings.sensors, readings.inputs), readings.inputs
    members = dynamics.members
    shape = members, SEQUENCES // members
    probe = nn.Sequential(
        Layer(members, STATES + summaries.shape[1], _PROBE_UNITS),
        nn.SiLU(),
        Layer(members, _PROBE_UNITS, 1 if truth is None else truth.shape[1]),
    )
    seconds, scatter = torch.tensor([block.seconds]), block.samples**-0.5
    # The slower a lag, the less of the inputs' noise is left in it.
    left = np.minimum(1, (block.seconds / 2 / np.array([1e-9, *INPUT_LAGS])) ** 0.5)
    input_noise = _INPUT_NOISE * scatter * torch.tensor(left).float().repeat(first)

    def loss() -> Tensor:
        sensors = torch.randint(readings.sensors, shape)
        rows = torch.randint(len(means), shape) + block.samples * torch.arange(BLOCKS).view(
            -1, 1, 1
        )
        rows = rows % len(means)
        told = summaries[rows] + input_noise * torch.randn(BLOCKS, *shape, len(input_noise))
        jitter, rest = (
            values[first + sensors][..., None] for values in (readings.jitter, readings.rest)
        )
        added = log_uniform(*ADDED_NOISE, *shape, 1) * sometimes(NOISY_SHARE, *shape, 1)
        noise = (added.hypot(jitter) * (0.15 * torch.randn(*shape, 1)).exp()).maximum(jitter)
        variance = block.get_variance(noise, block.samples)
        level, peers = means[rows, sensors][..., None], torch.zeros(BLOCKS, *shape, 2)
        if expected is not None:
            version = expected[torch.randint(len(expected), shape), rows, sensors]
            level, peers = version.split_with_sizes([1, 2], -1)
        measured = level + added * scatter * torch.randn(BLOCKS, *shape, 1)
        features = with_constant(told) if expected is None else with_constant(told, peers)
        weights = dynamics.told[torch.arange(members)[:, None], sensors]
        drives = (features.movedim(0, 2) @ weights).unbind(2)
        belief, results = _wrong_belief(shape), []
        for drive, reading, shift in zip(drives, measured, peers[..., :1], strict=True):
            belief, jolt = predict(belief, dynamics, drive, seconds)
            belief, likelihood = correct_either_way(
                belief, jolt, reading - shift, variance, rest - shift
            )
            results.append((*belief, likelihood))
        states, covariances, likelihoods = map(torch.stack, zip(*results, strict=True))

        spread = covariances[..., OFFSET, OFFSET].clamp(min=1e-6)
        offset_surprise = 0.5 * (spread.log() + states[..., OFFSET].square() / spread).mean()
        total = _OFFSET_WEIGHT * offset_surprise - likelihoods.mean()
        if truth is None:
            return total
        errors = probe(torch.cat([states[..., :STATES], told], -1)) - truth[rows].nan_to_num()
        return total + _TRUTH_WEIGHT * masked_mean(smooth_abs(errors), truth[rows].isfinite())

    optimise([*dynamics.parameters(), *probe.parameters()], loss, steps, rate=1e-2, decay=0.5)
    return dynamics


def _wrong_belief(shape: tuple[int, int]) -> Gaussian:
    """A sound sensor believed to be off, which to a filter is as good as a faulty one."""
    deviations = torch.cat([log_uniform(*size, *shape, 1) for size in _FAULT_SIZES], -1)
    body = torch.ones(*shape, STATES)
    mean = torch.cat([0 * body, deviations * torch.randn_like(deviations)], -1)
    return Gaussian(mean, torch.diag_embed(torch.cat([body, deviations.square()], -1)))
