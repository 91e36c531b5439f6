"""How far to believe the classifier's evidence, from what it makes of time that it never saw.

Its errors last for many blocks, so its likelihood ratios do not simply multiply. Instead, each
channel and trouble gets a CUSUM of (evidence - margin) · weight. The weight scales the sum so that
sound data hardly ever takes it past 1. The margin is the one with which the trouble itself then
takes it there soonest. There is a second set of both for when a sensor is noisy, lost or being
corrected, since the classifier then errs more.

A robot may move freely for hours, however often it touched things in training, and then the least
upward trend would end in an alarm. So every margin lies well above the evidence of free motion.
"""

from math import log
from typing import Literal

import numpy as np
import torch
from scipy.ndimage import minimum_filter1d
from torch import Tensor

from softsense_ros.health.evidence import GAINS, OFFSETS, UNRELATED, block_length
from softsense_ros.models.health_settings import EvidenceScaling
from softsense_ros.training.integrity.evidence import Evidence
from softsense_ros.training.integrity.motion import POINTS, motion_of, white_noise
from softsense_ros.training.loop import log_uniform, sometimes
from softsense_ros.training.readings import Readings

STRONGEST = 4.0  # the most that one look can tell, in nats
MARGINS = torch.tensor([0.1, 0.3, 0.6, 1.0, 1.5])  # nats a block
SOUND_SHARE = 0.999  # of the blocks, in which a sound channel's sum stays under 1
LEAST_EVIDENCE = 8.0  # nats that it takes to reach 1, however quiet the sound data was
# Several channels combine in more ways than training shows, and a new combination looks like a
# changed gain or offset. Their peers find those anyway, so the check waits for plainer evidence.
MARGIN_AMONG_PEERS, CAUTION_AMONG_PEERS = 1.0, 2.5
_ENOUGH, _ONE_ERROR = 1200.0, 20.0  # s of data that show the usual errors, and that one lasts
_EPISODE = 45  # blocks for which degraded sensors stay as they are
_FREE_SPELL, _FEWEST_FREE = 5, 10  # blocks
_FREE_GAP = 0.5  # nats a block by which a margin lies above the mean evidence in free motion
_CHUNK = 2000  # rows
Strain = Literal["none", "noisy", "corrected", "lost"]


def block_evidence(logits: Tensor) -> Tensor:
    """(..., POINTS, classes) outputs to each trouble's log-likelihood ratio for the block."""
    return (logits[..., 1:] - logits[..., :1]).clamp(-STRONGEST, STRONGEST).mean(-2)


@torch.no_grad()
def fit_sensitivity(evidence: Evidence, readings: Readings) -> EvidenceScaling:
    """From the training data, sound and with each trouble."""
    strains: list[Strain] = ["noisy", "corrected"]
    least, floor = torch.tensor(LEAST_EVIDENCE), 0.0
    if readings.sensors > 1:
        strains += ["lost", "lost", "lost"]
        changed = torch.tensor([g != 0 and k != UNRELATED for k, g in enumerate(GAINS)][1:])
        least, floor = least * torch.where(changed, CAUTION_AMONG_PEERS, 1), MARGIN_AMONG_PEERS
    well = _fit([_Unseen(evidence, readings, "none")], least, floor)
    degraded = _fit([_Unseen(evidence, readings, strain) for strain in strains], 1.5 * least, floor)
    margins, weights = map(torch.stack, zip(well, degraded, strict=True))
    weights[:, : readings.exact] = 0
    # The largest of n errors grows as log n, so a short recording has not met it yet.
    weights *= min(log(max(readings.seconds / _ONE_ERROR, 2), _ENOUGH / _ONE_ERROR), 1)
    tables = {"margins": margins, "weights": weights}
    return EvidenceScaling.model_validate(
        {k: v.double().round(decimals=4).tolist() for k, v in tables.items()}
    )


def _fit(versions: list["_Unseen"], least: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """The margins and weights that hold for the worst of several versions of the data."""
    sound, unseen = torch.stack([version.evidence(0) for version in versions]), versions[0]
    troubled = torch.stack([unseen.evidence(k)[..., k - 1] for k in range(1, len(GAINS))], -1)
    sums, total, readings = [], torch.zeros(()), unseen.readings
    for block in sound.unbind(2):
        total = (total + block - MARGINS.view(-1, 1, 1, 1)).clamp(min=0)
        sums.append(total)
    peaks = np.quantile(torch.stack(sums).numpy(), SOUND_SHARE, axis=0).max(axis=1)
    # One channel's worst spell is luck, so those of one role share the worst of them all.
    for role in slice(readings.exact, readings.inputs), slice(readings.inputs, None):
        peaks[:, role] = peaks[:, role].max(axis=1, keepdims=True, initial=0)
    weights = 1 / torch.tensor(peaks).float().clamp(min=least)
    # Blocks against the trouble only hold a sum at 0, so they count for less.
    gained = (troubled - MARGINS.view(-1, 1, 1, 1)).clamp(min=-0.3).mean(2)
    lowest = torch.tensor(floor)
    if len(free := unseen.free_blocks) >= _FEWEST_FREE:
        lowest = (sound[0, :, free].mean(1) + _FREE_GAP).clamp(floor, float(MARGINS[-1]))
    speeds = (weights * gained).masked_fill(MARGINS.view(-1, 1, 1) < lowest, -torch.inf)
    best = speeds.argmax(0, keepdim=True)
    return MARGINS[best[0]], weights.gather(0, best)[0]


class _Unseen:
    """Each block as judged by the classifier of its own fold."""

    def __init__(self, evidence: Evidence, readings: Readings, strain: Strain) -> None:
        self._evidence, self.readings = evidence, readings
        block = block_length(readings.rate)
        motion = np.concatenate(
            [motion_of(piece, readings.rate, readings.inputs) for piece in readings.pieces]
        )
        blocks = torch.arange(len(motion) // block)
        rows = (blocks[:, None] * block + torch.arange(POINTS) * block // POINTS).flatten()
        self._folds = readings.folds[rows]
        spell = _FREE_SPELL * block
        free = minimum_filter1d(readings.free.numpy(), spell, origin=(spell - 1) // 2)
        self.free_blocks = blocks[free[block - 1 :: block]]
        """Those that end a spell without contact."""
        self._sound = (
            readings.table[rows].T[..., None],
            torch.from_numpy(motion)[rows].transpose(0, 1),
        )

        episodes = rows // (_EPISODE * block)
        shape = readings.channels, int(episodes[-1]) + 1, 1
        sensor = readings.is_sensor.view(-1, 1, 1)
        struck = sensor * sometimes(readings.failing_share, *shape)
        added = sensor * (strain == "noisy") * log_uniform(0.1, 1.0, *shape[1:])
        deviation = struck * (strain == "corrected") * log_uniform(0.1, 0.4, *shape)
        offset = deviation * torch.randn(shape)
        added, deviation, offset, lost = (
            v[:, episodes] for v in (added, deviation, offset, struck * (strain == "lost"))
        )
        hiss = white_noise(readings.rate)
        hiss = added * hiss[(rows + torch.randint(len(hiss), (readings.channels, 1))) % len(hiss)]
        self._errors = hiss[..., :1] + offset, hiss[..., 1:]
        self._noise = added.hypot(readings.jitter.view(-1, 1, 1))
        self._deviation = deviation + 0.04 * readings.is_sensor.view(-1, 1, 1)
        self._present = 1 - lost

    def evidence(self, kind: int) -> Tensor:
        """(channels, blocks, troubles), where each channel in turn is of this class."""
        evidence, rest = self._evidence, self.readings.rest.view(-1, 1, 1)
        level, motion = self._sound
        own = [rest + (level - rest) * GAINS[kind] + OFFSETS[kind], motion * GAINS[kind]]
        if kind == UNRELATED:
            own = [values.roll(values.shape[1] // 3, 1) for values in own]
        rows = torch.arange(len(self._folds))
        if kind:  # a trouble's mean evidence needs only a sample of the blocks
            rows = rows.view(-1, POINTS)[:: len(rows) * len(level) // 6000 + 1].flatten()
        logits = []
        for chunk in torch.split(rows, _CHUNK):
            others, mine = (
                [
                    (v[:, chunk] + e[:, chunk])[None]
                    for v, e in zip(signals, self._errors, strict=True)
                ]
                for signals in (self._sound, own)
            )
            noise, deviation = self._noise[None, :, chunk], self._deviation[None, :, chunk]
            present = self._present[None, :, chunk]
            found = evidence.network(
                evidence.context(others[0], others[1], noise, deviation, present),
                evidence.own(mine[0], mine[1], noise, deviation),
            )
            fold = self._folds[chunk].view(1, 1, -1, 1).expand_as(found[:1])
            logits.append(found.gather(0, fold) * present)
        return block_evidence(torch.unflatten(torch.cat(logits, 2)[0], 1, (-1, POINTS)))
