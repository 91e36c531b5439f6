"""What the training data shows of each channel when it is sound."""

from math import isnan, sqrt

import numpy as np

from softsense_ros.core.arrays import Array, bridged, finite
from softsense_ros.core.channels import parse_name
from softsense_ros.core.units import ATMOSPHERE
from softsense_ros.core.venting import vented_below
from softsense_ros.health.frozen import FreezeDetector
from softsense_ros.health.noise import sound_limits
from softsense_ros.models.manifest import Channel

LOSS_DOUBT = 0.25  # of the outputs' ranges, without an input, unless validation shows less
_JITTER_PER_MEDIAN = 1 / (0.6745 * sqrt(6))  # of |second differences|, for white Gaussian noise
_CLOSE_WITNESS = 0.7  # a correlation


def scaling(values: Array) -> dict[str, float]:
    """The mean, deviation and range of a signal that varies, ignoring NaN."""
    seen = finite(values).astype(float)
    return {"mean": seen.mean(), "std": seen.std(), "low": seen.min(), "high": seen.max()}


def describe_channels(
    names: list[str], inputs: int, table: Array, effort: Array, rate: float
) -> list[Channel]:
    """From (rows, channels) readings, inputs first. The robot rests where `effort` is least."""
    resting = effort <= np.nanpercentile(effort, 20)
    filled = bridged(table)
    likeness = np.abs(np.atleast_2d(np.corrcoef(filled.T))) - np.eye(len(names))
    channels = []
    for index, (name, column) in enumerate(zip(names, table.T, strict=True)):
        seen, unit = finite(column), parse_name(name)
        jitter = _JITTER_PER_MEDIAN * float(np.median(np.abs(np.diff(seen, 2))))
        values: dict[str, object] = {
            "jitter": jitter,
            **scaling(seen),
            **sound_limits(column, jitter),
        }
        at_rest = finite(column[resting])
        values["rest"] = np.median(at_rest if len(at_rest) else seen)
        quiet = -np.inf
        if index < inputs:
            quiet = values["quiet_below"] = vented_below(seen.min(), seen.max())
            values["rest"] = np.percentile(seen, 2)
            values["loss_doubt"] = LOSS_DOUBT
        if unit.si_unit == "pa" and index < inputs:
            values["open_wire"] = -ATMOSPHERE / unit.to_si
        # Whatever would have condemned the channel in training says nothing of its health.
        if _ever_frozen(column, 0 * filled[:, index], quiet, rate):
            quiet = values["quiet_below"] = seen.max() + 10 * np.ptp(seen)
        other = int(likeness[index].argmax())
        if other != index and (len(names) == 2 or likeness[index, other] > _CLOSE_WITNESS):
            witness = filled[:, other] / np.ptp(filled[:, other])
            if not _ever_frozen(column, witness, quiet, rate):
                values["witness"] = names[other]
        channels.append(Channel.model_validate(values))
    return channels


def _ever_frozen(column: Array, witness: Array, quiet_below: float, rate: float) -> bool:
    """Whether it is called frozen again and again. Once or twice, it may really have been."""
    if np.count_nonzero(np.diff(column) == 0) < 10:
        return False
    detector, freezes = FreezeDetector(rate), 0
    for value, other in zip(column.tolist(), witness.tolist(), strict=True):
        if not isnan(value):
            before = detector.frozen
            freezes += detector.update(value, other, value < quiet_below) and not before
    return freezes > 2
