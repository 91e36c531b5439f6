"""The cubature filter over one sensor's learned states and its faults.

    reading = z₀ + offset + gain error · (z₀ - rest) + noise

For a sensor with peers, their prediction is taken off both `reading` and `rest`.
Training descends through these functions, and the exported graph is a trace of them. Means are
(members, rows, SIZE), where a row is a training sequence or a hypothesis. Units are standardised.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from softsense_ros.health.hypotheses import GAIN, OFFSET, RATE, SIZE, STATES
from softsense_ros.training.joint.dynamics import Dynamics

_UNIT = torch.eye(SIZE)
_BODY, _SENSOR = _UNIT[:STATES], _UNIT[STATES:].sum(0)
_WITHOUT_AND_WITH = torch.stack([0 * _BODY, _BODY]).unsqueeze(1)
_SENSOR_BLOCK = torch.outer(_SENSOR, _SENSOR)
_RATE_TO_OFFSET = torch.outer(_UNIT[OFFSET], _UNIT[RATE])
_LEAST_VARIANCE = 1e-5  # of a body state, which keeps the factorisation sound in float32
_JOLT_LEAN = 0.7  # a jolt's mean over its deviation: objects go more suddenly than they come
_JOLT_CHANCES = 1e-3, 0.3  # the least and the most, in one block
_CLEAR_BEND = 0.4
"""Nearer to rest, a reading tells nothing of the gain but what the dynamics get wrong."""


class Gaussian(NamedTuple):
    """A Gaussian over the body's states, then offset, rate and gain error."""

    mean: Tensor
    covariance: Tensor


def predict(
    belief: Gaussian, dynamics: Dynamics, drive: Tensor, seconds: Tensor
) -> tuple[Gaussian, Tensor]:
    """Advance one block, during which the drift runs on for `seconds`. Gives the jolt too."""
    # Cholesky columns of the body's states. What remains belongs to the sensor's alone, which
    # are linear and need no points of their own.
    remainder, columns = belief.covariance, []
    for state in range(STATES):
        row = remainder[..., state : state + 1, :]
        column = row / row[..., state : state + 1].clamp(min=_LEAST_VARIANCE / 2).sqrt()
        remainder = remainder - _transposed(column) * column
        columns.append(column)
    spread = torch.cat(columns, -2) * STATES**0.5
    points = belief.mean.unsqueeze(-2) + torch.cat([spread, -spread], -2)

    states, sensor = points.split_with_sizes([STATES, SIZE - STATES], -1)
    states, own_noise, shared_noise, jolt = dynamics(states, drive.unsqueeze(-2))
    points = torch.cat([states, sensor], -1)
    mean = points.mean(-2, keepdim=True)
    deviations = torch.cat([points - mean, shared_noise @ _BODY], -2)
    own_variance = (own_noise.square().mean(-2, keepdim=True) + _LEAST_VARIANCE) @ _BODY
    covariance = _transposed(deviations) @ deviations / (2 * STATES)
    covariance = covariance + own_variance * _UNIT + remainder * _SENSOR_BLOCK

    drift = _UNIT + seconds.unsqueeze(-1) * _RATE_TO_OFFSET
    mean, covariance = mean @ _transposed(drift), drift @ covariance @ _transposed(drift)
    return Gaussian(mean.squeeze(-2), covariance), jolt.mean(-2)


def correct_either_way(
    belief: Gaussian,
    jolt: Tensor,
    reading: Tensor,
    noise: Tensor,
    rest: Tensor,
    learning: Tensor | None = None,
) -> tuple[Gaussian, Tensor]:
    """`correct` without the jolt and with it, and merge the two by their likelihoods.

    Otherwise a body that snaps free could only be explained as a jump of the sensor.
    """
    direction, log_odds = jolt.split_with_sizes([STATES, 1], -1)
    push = direction @ _WITHOUT_AND_WITH
    both = Gaussian(belief.mean + _JOLT_LEAN * push, belief.covariance + outer(push))
    (means, covariances), likelihoods = correct(both, reading, noise, rest, learning)

    least, most = _JOLT_CHANCES
    chance = least + most * log_odds.sigmoid()
    likelihoods = likelihoods + torch.stack([1 - chance, chance]).log()
    likelihood = likelihoods.logsumexp(0)
    shares = (likelihoods - likelihood).exp()
    mean = (shares * means).sum(0)
    covariance = (shares.unsqueeze(-1) * (covariances + outer(means - mean))).sum(0)
    return Gaussian(mean, covariance), likelihood


def correct(
    belief: Gaussian, reading: Tensor, noise: Tensor, rest: Tensor, learning: Tensor | None = None
) -> tuple[Gaussian, Tensor]:
    """Condition on a (..., 1) reading of variance `noise`, and return its log-likelihood too.

    Where `learning` is 0 the sensor's states are considered but not corrected (Schmidt's filter).
    """
    x, P = belief
    bend, gain_error = x[..., :1] - rest, x[..., GAIN:]
    clear_bend = bend * (bend.abs() > _CLEAR_BEND)
    H = (1 + gain_error) * _UNIT[0] + _UNIT[OFFSET] + clear_bend * _UNIT[GAIN]
    innovation = reading - (x[..., :1] + x[..., OFFSET:RATE] + gain_error * bend)
    cross = (P * H.unsqueeze(-2)).sum(-1)
    S = (cross * H).sum(-1, keepdim=True).clamp(min=0) + noise
    log_likelihood = -0.5 * (S.log() + innovation.square() / S)

    gain = cross / S
    step, shrink = gain * innovation, gain.unsqueeze(-1) * cross.unsqueeze(-2)
    if learning is not None:
        step = step * (1 - (1 - learning) * _SENSOR)
        shrink = shrink * (1 - (1 - learning.unsqueeze(-1)) * _SENSOR_BLOCK)
    return Gaussian(x + step, P - shrink), log_likelihood


def outer(vectors: Tensor) -> Tensor:
    """Each vector times its own transpose."""
    return vectors.unsqueeze(-1) * vectors.unsqueeze(-2)


def _transposed(matrices: Tensor) -> Tensor:
    return matrices.transpose(-1, -2)  # `mT` has no ONNX form
