"""Any robot's sensor gains and offsets, from ordinary motion with no truth.

The model itself is the judge: what its drift filter or its integrity check finds in the recording
is moved into the calibration, and the recording is run again until nothing is left to find. A
sensor that has changed too much for that starts from the mean and spread that it had in training.
"""

from collections.abc import Sequence
from math import hypot, log
from typing import NamedTuple

import numpy as np

from softsense_ros.calibration.trace import estimated
from softsense_ros.core.arrays import finite
from softsense_ros.core.channels import FLEX
from softsense_ros.core.estimate import Health
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Calibration, Correction, Manifest
from softsense_ros.recordings.recording import Recording

ROUNDS = 3
SETTLED = 0.03  # of a sensor's deviation
# What other motion alone can do to a sound sensor's mean and to the logarithm of its spread.
FAR_SHIFT, FAR_SCALE = 1.0, 0.5
# The share of a change that stays in doubt. Nothing tells a lone sensor's change from a push.
DOUBT_ALONE, DOUBT_AMONG_PEERS = 0.5, 0.3
_AT_ODDS = Health.UNFAMILIAR, Health.OUT_OF_RANGE, Health.DISCONNECTED


class _Finding(NamedTuple):
    """What the model still finds in one calibrated sensor, in the trained one's units."""

    offset: float
    gain: float
    spread: float
    at_odds: float
    """The share of the rows in which it does not fit."""


def with_correction(
    calibration: Calibration, name: str, correction: Correction, deviation: float
) -> Calibration:
    """The calibration with another correction and deviation of one sensor."""
    channels = {other: its for other, its in calibration.channels.items() if other != name}
    changes: dict[str, object] = {
        "channels": channels if name == FLEX else channels | {name: correction},
        "deviations": calibration.deviations | {name: deviation},
    }
    if name == FLEX:
        changes |= {"flex_gain": correction.gain, "flex_offset": correction.offset}
    return calibration.model_copy(update=changes)


def fit_sensors(
    model: Model, pieces: Sequence[Recording], like_training: bool
) -> tuple[Calibration, list[str]]:
    """The new calibration, and the sensors that still do not fit.

    `like_training` says that the robot moved over its whole range, much as it did in training.
    """
    manifest = model.manifest
    present = {name: manifest.calibration.correction(name) for name in manifest.sensors}
    far = [n for n in present if like_training and _is_far(n, present[n], pieces, manifest)]
    start = present | {name: _matched(name, 1, pieces, manifest) for name in far}
    tries = [_settled(model, pieces, start)]
    if far:  # other motion may have misled the start
        tries.insert(0, _settled(model, pieces, present))
    if like_training and (odd := _at_odds(min(tries, key=_strangeness)[1])):
        flipped = {name: _matched(name, -1, pieces, manifest) for name in odd}
        tries.append(_settled(model, pieces, start | flipped))
    corrections, findings = min(tries, key=_strangeness)

    calibration = manifest.calibration
    for name, signal in manifest.sensors.items():
        old, new, finding = present[name], corrections[name], findings[name]
        ratio = new.gain / old.gain
        shift = (new.gain * signal.mean + new.offset - old.offset) / old.gain - signal.mean
        change = min(hypot(shift, (ratio - 1) * signal.std), signal.std)
        share = DOUBT_ALONE if len(present) == 1 else DOUBT_AMONG_PEERS
        if new != old:
            deviation = hypot(finding.spread, share * change, finding.at_odds * signal.std)
            calibration = with_correction(calibration, name, new, deviation)
    return calibration, _at_odds(findings)


_Try = tuple[dict[str, Correction], dict[str, _Finding]]


def _strangeness(attempt: _Try) -> float:
    """Rounded, so that the earlier and smaller change wins a near tie."""
    return round(sum(finding.at_odds for finding in attempt[1].values()), 1)


def _at_odds(findings: dict[str, _Finding]) -> list[str]:
    return [name for name, finding in findings.items() if finding.at_odds > 0.3]


def _matched(name: str, sign: int, pieces: Sequence[Recording], manifest: Manifest) -> Correction:
    """The correction that gives a sensor the mean and spread that it had in training."""
    signal = manifest.sensors[name]
    readings = finite(np.concatenate([piece[name] for piece in pieces]))
    sign *= int(np.sign(manifest.calibration.correction(name).gain))
    gain = sign * float(readings.std()) / signal.std
    return Correction(gain=gain, offset=float(readings.mean()) - gain * signal.mean)


def _is_far(
    name: str, present: Correction, pieces: Sequence[Recording], manifest: Manifest
) -> bool:
    matched, signal = _matched(name, 1, pieces, manifest), manifest.sensors[name]
    shift = (matched.gain * signal.mean + matched.offset - present.offset) / present.gain
    far = abs(shift - signal.mean) > FAR_SHIFT * signal.std
    return far or abs(log(matched.gain / present.gain)) > FAR_SCALE


def _settled(model: Model, pieces: Sequence[Recording], start: dict[str, Correction]) -> _Try:
    corrections, signals = dict(start), model.manifest.sensors
    findings = _findings(model, pieces, corrections)
    for _ in range(ROUNDS):
        left = {
            name: found
            for name, found in findings.items()
            if hypot(found.offset / signals[name].std, found.gain - 1) > SETTLED
        }
        if not left:
            break
        for name, found in left.items():
            old, turn = corrections[name], signals[name].rest * (1 - found.gain)
            offset = old.offset + old.gain * (found.offset + turn)
            corrections[name] = Correction(gain=old.gain * found.gain, offset=offset)
        findings = _findings(model, pieces, corrections)
    return corrections, findings


def _findings(
    model: Model, pieces: Sequence[Recording], corrections: dict[str, Correction]
) -> dict[str, _Finding]:
    calibration = model.manifest.calibration
    for name, correction in corrections.items():
        calibration = with_correction(calibration, name, correction, 0.0)
    runs = estimated(model.changed(calibration=calibration), pieces)
    late = [run[len(run) // 2 :] for run in runs]
    findings = {}
    for name, correction in corrections.items():
        index = model.manifest.layout.channel_index(name)
        offsets, gains, healths = (
            np.concatenate([getattr(estimates, field)[:, index] for estimates in late])
            for field in ("offsets", "gains", "healths")
        )
        offsets = np.nan_to_num(offsets) / correction.gain
        findings[name] = _Finding(
            float(np.median(offsets)),
            float(np.median(np.nan_to_num(gains, nan=1.0))),
            float(offsets.std()),
            float(np.mean([health in _AT_ODDS for health in healths])),
        )
    return findings
