"""One block of the integrity classifier as it runs on a robot. It holds no thresholds."""

import torch
from torch import Tensor, nn

from softsense_ros.health.evidence import KNOWN
from softsense_ros.training.export import export
from softsense_ros.training.integrity.evidence import Evidence
from softsense_ros.training.integrity.motion import LAGS, RAMP_SECONDS, WINDOWS, BlockMotion
from softsense_ros.training.integrity.sensitivity import block_evidence
from softsense_ros.training.readings import Readings


class CheckGraph(nn.Module):
    """Gives each channel's log-likelihood ratio for each fault, and how far it has moved."""

    def __init__(self, evidence: Evidence, readings: Readings) -> None:
        super().__init__()
        self.evidence, self.rest = evidence, readings.rest.view(-1, 1, 1)
        self.motion = BlockMotion(readings.rate, readings.is_sensor)

    def forward(
        self,
        readings: Tensor,
        known: Tensor,
        chances: Tensor,
        started: Tensor,
        lags: Tensor,
        extremes: Tensor,
    ) -> tuple[Tensor, ...]:
        """(block, channels) readings, (channels, KNOWN) facts, and 1 for a channel in alarm."""
        level, motion, lags, extremes = self.motion(readings.T, lags, extremes, 1 - started)
        offset, rate, gain, deviation, noise, present = known.unsqueeze(1).chunk(len(KNOWN), -1)
        level = self.rest + (level - offset - self.rest) / gain
        signals = level[None], ((motion - rate * RAMP_SECONDS) / gain)[None], noise, deviation
        context = self.evidence.context(*signals, present * (1 - chances))
        logits = self.evidence.network(context, self.evidence.own(*signals)).mean(0)
        travel = motion[:, -1, -2] - motion[:, -1, -1]
        return block_evidence(logits), travel, started.clamp(min=1), lags, extremes

    def exported(self) -> bytes:
        """The network as ONNX."""
        channels = len(self.rest)
        inputs = {
            "readings": torch.zeros(self.motion.block, channels),
            "known": torch.tensor([0, 0, 1, 0.05, 0.1, 1]).repeat(channels, 1),
            "chances": torch.zeros(channels, 1, 1),
        }
        memories = {
            "started": torch.zeros(1),
            "lags": torch.zeros(channels, len(LAGS)),
            "extremes": torch.zeros(channels, 2, max(WINDOWS)),
        }
        outputs = ["evidence", "travel", *(f"next_{name}" for name in memories)]
        return export(self, inputs | memories, outputs)
