"""One block of the drift filter as it runs on a robot: each sensor's hypotheses, interacting.

The interacting multiple model algorithm of Blom and Bar-Shalom (1988). Each sensor has a bank of
its own, so the cost is linear in the sensors. They meet only in their peers' predictions.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from softsense_ros.health.drift import Block
from softsense_ros.health.hypotheses import GAIN, SIZE, STATES, Hypothesis, get_prior_ports
from softsense_ros.models.health_settings import DriftPriors
from softsense_ros.training.export import export, with_constant
from softsense_ros.training.joint.dynamics import INPUT_LAGS, Dynamics, InputMemory
from softsense_ros.training.joint.filter import (
    Gaussian,
    correct_either_way,
    outer,
    predict,
)
from softsense_ros.training.joint.peers import Peers
from softsense_ros.training.readings import Readings

_ROWS = len(Hypothesis)
_INTO_SOUND = torch.eye(_ROWS)[:, [Hypothesis.SOUND]] * (1 - torch.eye(_ROWS))
_REMOVAL_ERROR = 0.25  # of a removed offset, when that sensor speaks for its peers
_NO_READING = 1e3  # a variance above this stands for a block without readings


class Bank(nn.Module):
    """Takes a block's readings, and gives each sensor's offset, rate and gain.

    Beliefs are (members, sensors · hypotheses, ...), as the filter's functions take them.
    """

    def __init__(
        self, dynamics: Dynamics, peers: Peers | None, block: Block, readings: Readings
    ) -> None:
        super().__init__()
        self.dynamics, self.peers, self.block = dynamics, peers, block
        self.memory = InputMemory(block.samples, block.rate)
        self.inputs, self.sensors = readings.inputs, readings.sensors
        self.rest, spans = readings.rest[self.inputs :, None], readings.span[self.inputs :]
        self.body_covariance = torch.diag(pad(torch.ones(STATES), (0, SIZE - STATES)))
        self.kept = torch.ones(_ROWS, SIZE)
        self.kept[Hypothesis.SOUND, STATES:] = 0  # a sound sensor has no offset, by definition
        self.memories = {
            "started": torch.zeros(1),
            "mean": torch.zeros(dynamics.members, self.sensors, _ROWS, SIZE),
            "covariance": torch.eye(SIZE).repeat(dynamics.members, self.sensors, _ROWS, 1, 1),
            "weights": torch.zeros(self.sensors, _ROWS),
            "carried": torch.zeros(self.sensors, 1),
        }
        self.ports = {"readings": torch.full((3 * self.sensors,), 0.5)}
        for name, values in get_prior_ports(DriftPriors(), block.seconds, spans.numpy()).items():
            self.ports[name] = torch.tensor(values).float()
        if self.inputs:
            self.ports["pressures"] = torch.zeros(block.samples * self.inputs)
            self.memories["lags"] = torch.zeros(self.inputs, len(INPUT_LAGS))
        if peers:
            self.ports["trusted"] = torch.ones(self.sensors)
            self.memories["faults"] = torch.zeros(self.sensors, 6)
            self.memories["before"] = torch.zeros(self.sensors, 2)

    def forward(self, *values: Tensor) -> tuple[Tensor, ...]:
        """The `ports`, which `health.drift` describes, and then the `memories`."""
        now = dict(zip([*self.ports, *self.memories], values, strict=True))
        reading, noise, learning = now["readings"].view(3, -1, 1).unbind()
        fresh = 1 - now["started"]  # a reset zeroes every memory
        after = {"started": now["started"].clamp(min=1)}
        summaries = torch.zeros(0, 1 + len(INPUT_LAGS))
        if self.inputs:
            samples = now["pressures"].view(-1, self.inputs).T
            summaries, after["lags"] = self.memory(samples, now["lags"] + fresh * samples[:, :1])
        told, rest = (
            [summaries.reshape(1, -1).expand(self.sensors, -1)] if self.inputs else [],
            self.rest,
        )
        if self.peers:
            expected, after["before"] = self._expected(self.peers, summaries, reading, noise, now)
            told.append(expected)
            reading, rest = reading - expected[:, :1], rest - expected[:, :1]
        drive = with_constant(*told).unsqueeze(1) @ self.dynamics.told

        covariance = now["covariance"] + fresh * (now["process_noise"] + self.body_covariance)
        belief = Gaussian(now["mean"].flatten(1, 2), covariance.flatten(1, 2))
        seconds = self.block.seconds * (learning + (1 - learning) * now["carried"])
        table = torch.cat([seconds, reading, noise, rest, learning], -1)
        seconds, *facts = table[:, None].expand(-1, _ROWS, -1).flatten(0, 1).chunk(5, -1)
        drive = drive.expand(-1, -1, _ROWS, -1).flatten(1, 2)
        belief, jolt = predict(belief, self.dynamics, drive, seconds)
        belief, log_likelihood = correct_either_way(belief, jolt, *facts)
        belief = Gaussian(
            belief.mean.view(now["mean"].shape), belief.covariance.view(covariance.shape)
        )
        evidence = now["evidence_weight"] * learning * log_likelihood.mean(0).view(-1, _ROWS)
        weights = ((now["weights"] + fresh * now["initial_weights"]).log() + evidence).softmax(-1)

        faults, variances = _fault_moments(belief, weights)
        certainty = (
            faults[:, 1:2].square() / (now["squared_significance"] * variances[:, 1:2] + 1e-12)
        ).square()
        after["carried"] = learning * (1 - 1 / (1 + certainty)) + (1 - learning) * now["carried"]
        after["faults"] = torch.cat([faults, variances], -1)
        after["mean"], after["covariance"], after["weights"] = self._mixed(
            belief, weights, learning, now
        )
        report = torch.cat([after["faults"], after["carried"]], -1).T.flatten()
        return report, *(after[name] for name in self.memories)

    def _expected(
        self,
        peers: Peers,
        summaries: Tensor,
        reading: Tensor,
        noise: Tensor,
        now: dict[str, Tensor],
    ) -> tuple[Tensor, Tensor]:
        """(sensors, 2) what the others predict and its log deviation; and what to remember."""
        offset, rate, gain_error, offset_variance, _, gain_variance = now["faults"].chunk(6, -1)
        offset = offset + rate * self.block.seconds
        gain = (1 + gain_error).clamp(min=0.25)
        level = self.rest + (reading - offset - self.rest) / gain
        variance = offset_variance + gain_variance + (_REMOVAL_ERROR * offset).square()
        seen = (noise < _NO_READING).float()
        last, seen_last = now["before"].chunk(2, -1)
        change = seen_last * (reading - last - rate * self.block.seconds) / gain
        signals = level, change, noise.sqrt(), variance.sqrt(), seen * now["trusted"][:, None]
        means, deviations = peers(summaries[None, :, None], *(s[None, ..., None] for s in signals))
        mean = means.mean(0)
        variance = (deviations.square() + (means - mean).square()).mean(0)
        return torch.cat([mean, 0.5 * variance.log()], -1)[:, 0], torch.cat([reading, seen], -1)

    def _mixed(
        self, belief: Gaussian, weights: Tensor, learning: Tensor, ports: dict[str, Tensor]
    ) -> tuple[Tensor, ...]:
        """Each hypothesis for the next block, from all that lead to it. A hold changes none."""
        learning = learning.unsqueeze(-1)
        transitions = learning * ports["transitions"] + (1 - learning) * torch.eye(_ROWS)
        # A small fault was most likely a false alarm, but a large one seldom vanishes.
        size = (belief.mean.mean(0).square() @ ports["fault_weights"]).transpose(-1, -2)
        healing = (-size).exp() + ports["min_recovery"]
        flows = transitions * (weights.unsqueeze(1) + 1e-12) * (1 + _INTO_SOUND * (healing - 1))
        weights = flows.sum(-1, keepdim=True) + 1e-30
        shares = flows / weights
        mean = shares @ belief.mean
        apart = belief.mean.unsqueeze(-3) - mean.unsqueeze(-2)
        covariance = (shares @ belief.covariance.flatten(-2)).view(belief.covariance.shape)
        covariance = covariance + (apart * shares.unsqueeze(-1)).transpose(-1, -2) @ apart
        # A small gain error is the dynamics' own bias, which hours of work would else make sure of.
        mean_square = mean[..., GAIN:].square() + covariance[..., GAIN, GAIN:]
        kept = self.kept - ports["gain_decay"] * (
            learning * (mean_square * ports["gain_weight"]).exp()
        )
        covariance = (covariance + covariance.transpose(-1, -2)) * (outer(kept) / 2)
        return (
            mean * kept,
            covariance + learning.unsqueeze(-1) * ports["process_noise"],
            weights[..., 0],
        )

    def exported(self) -> bytes:
        """The network as ONNX."""
        outputs = ["sensor", *(f"next_{name}" for name in self.memories)]
        return export(self, self.ports | self.memories, outputs)


def _fault_moments(belief: Gaussian, weights: Tensor) -> tuple[Tensor, Tensor]:
    """(sensors, 3) mean and variance of offset, rate and gain error, over all beliefs."""
    means, weights = belief.mean[..., STATES:], weights.unsqueeze(1)
    variances = belief.covariance.flatten(-2)[..., STATES * (SIZE + 1) :: SIZE + 1]
    mean = (weights @ means).mean(0)
    return mean[:, 0], (weights @ (variances + (means - mean).square())).mean(0)[:, 0]
