"""A flex sensor's gain and offset, from free bending beside the trained finger's.

Two kinds of misfit are kept apart. If the recording's own pressure cannot explain its flex, the
recording is at fault, and is refused. If it can, whatever else differs from the trained finger is
the model's misfit, and becomes the calibration's uncertainty.
"""

from collections.abc import Sequence
from math import hypot, log, sqrt
from typing import NamedTuple

import numpy as np

from softsense_ros.calibration.reference import Reference
from softsense_ros.calibration.trace import FEWEST_SECONDS, gravity_of, named
from softsense_ros.core.arrays import Array, trailing
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.manifest import Calibration, Manifest
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.checks import varies
from softsense_ros.training.split import in_contact

LEAST_COVERAGE = 0.3  # of the trained finger's free bending
LEAST_CORRELATION = 0.5
MOST_UNEXPLAINED = 0.17  # of the flex reading's deviation; a real finger leaves up to 0.11
SMOOTHING = 0.5  # s; noise and a small difference in lag are no reason to refuse
UNKNOWN_GAIN = 0.5  # a deviation of the gain's logarithm
EVIDENT_GAIN = 5.0  # a factor that no misfit of a model explains
_EPISODES = 20.0  # s: a misfit stays alike for ten, and the fit has two numbers
_UNSEEN = 1.5  # a misfit over the part of it that is left after fitting a line
_RELAXED = 0.1  # the share of the rows that are nearest to rest
_PLAIN_TERMS = [0, 1, 2, 3, 7, 10, 11, 12, 13]  # too few and too quick to pass for drift or touch


class FlexFit(NamedTuple):
    """This sensor reads `gain` times the trained one's volts, plus `offset`."""

    gain: float
    offset: float
    deviation: float
    """How far a calibrated reading may be off, in the trained sensor's volts."""
    gain_known: bool
    """False if the model's free bending is too unlike this to show it. The gain then stays."""
    apparent_gain: float
    """That of the plain fit, whether it is believed or not."""
    misfit: float
    """The RMS of what the plain fit leaves unexplained, over the recording's flex range."""
    coverage: float
    seconds: float
    angle_line: Array
    """The slope and intercept from the trained sensor's volts to the angle."""


def fit_flex(
    pieces: Sequence[Recording], manifest: Manifest, reference: Reference, present: Calibration
) -> FlexFit:
    """Compare the pieces with what the trained sensor would have read at their pressures."""
    source, bending = named(pieces), reference.bending
    flex, terms = _smoothed(pieces, manifest, reference, present.pressure_scale)
    expected, seconds = terms @ bending.flex, len(flex) / manifest.sample_rate
    coverage = min(_span(expected) / reference.flex_span, 1.0)
    if coverage < LEAST_COVERAGE:
        raise SoftSenseError(
            f"{source}: too little range: the pressure covers {coverage:.0%} of the finger's "
            f"bending, and a fit needs {LEAST_COVERAGE:.0%}; sweep from rest to a full curl"
        )
    own = _own_fit(flex, expected, terms, source)
    apparent, offset = np.polyfit(expected, flex, 1).tolist()
    misfit = float(np.std(flex - apparent * expected) / abs(apparent))

    gain = apparent
    doubt = hypot(_gain_doubt(own, expected), _UNSEEN * bending.flex_error / expected.std())
    evident = abs(log(abs(apparent / present.flex_gain))) > log(EVIDENT_GAIN)
    known = evident or (reference.is_plausible and doubt < UNKNOWN_GAIN)
    if known:
        # The trained finger's own misfit is in the model's intervals already, but shakes this fit.
        beyond_own = _UNSEEN * sqrt(max(misfit**2 - bending.flex_error**2, 0.0))
        deviation = hypot(beyond_own, min(misfit, bending.flex_error) * sqrt(_EPISODES / seconds))
    else:
        gain = float(np.copysign(present.flex_gain, apparent))
        relaxed = expected <= np.quantile(expected, _RELAXED)
        offset = float(np.mean((flex - gain * expected)[relaxed]))
        deviation = hypot(misfit, bending.flex_error)
    line = np.polyfit(expected, terms @ bending.angle, 1)
    share = misfit / _span(expected)
    return FlexFit(gain, offset, deviation, known, apparent, share, coverage, seconds, line)


def _smoothed(
    pieces: Sequence[Recording], manifest: Manifest, reference: Reference, pressure_scale: float
) -> tuple[Array, Array]:
    """The flex readings and the reference's terms, where the pressure is one that it knows."""
    source, highest = named(pieces), reference.bending.highest_pressure
    if np.concatenate([in_contact(piece) for piece in pieces]).mean() > 0.02:
        raise SoftSenseError(f"{source}: its force shows contact; record free bending only")
    tables = [np.empty((0, 1 + len(reference.bending.flex)))]
    for piece in pieces:
        pressure = piece.pressure * pressure_scale
        terms = reference.terms(pressure, gravity_of(piece, manifest))
        known = np.isfinite(piece.flex) & (pressure <= highest)
        if known.any():
            table = np.column_stack([piece.flex, terms])[known]
            tables.append(trailing(table, SMOOTHING, manifest.sample_rate))
    table = np.concatenate(tables)
    if (seconds := len(table) / manifest.sample_rate) < FEWEST_SECONDS:
        raise SoftSenseError(
            f"{source}: too little data: {seconds:.0f} s with flex and a gauge pressure up to "
            f"{highest / pressure_scale / 1e3:.0f} kPa; record a minute or two"
        )
    return table[:, 0], table[:, 1:]


def _own_fit(flex: Array, expected: Array, terms: Array, source: str) -> Array:
    """The flex that the recording's own pressure explains. A free finger's is nearly all."""
    if not varies(flex) or abs(np.corrcoef(expected, flex)[0, 1]) < LEAST_CORRELATION:
        raise SoftSenseError(
            f"{source}: flex does not follow the pressure; check the sensor's wiring, and that "
            "the finger touches nothing"
        )
    plain = np.column_stack([terms[:, _PLAIN_TERMS], expected])
    fitted: Array = plain @ np.linalg.lstsq(plain, flex)[0]
    if (unexplained := np.std(flex - fitted) / flex.std()) > MOST_UNEXPLAINED:
        raise SoftSenseError(
            f"{source}: this is not free bending: the same pressure gives flex readings that "
            f"differ by {unexplained:.0%} of their spread, and {MOST_UNEXPLAINED:.0%} is the "
            "limit; keep the finger clear of contact, and check for drift or a loose wire"
        )
    return fitted


def _gain_doubt(flex: Array, expected: Array) -> float:
    """How far the gain's logarithm differs between a slight, a middling and a full curl."""
    low, high = np.percentile(flex, [1, 99])
    bands = np.digitize(flex, np.linspace(low, high, 5)[1:-1])
    means = [(flex[bands == b].mean(), expected[bands == b].mean()) for b in np.unique(bands)]
    rises, expected_rises = np.abs(np.diff(means, axis=0)).T
    return float(np.std(np.log(rises / (expected_rises + 1e-9))))


def _span(values: Array) -> float:
    return float(np.ptp(np.percentile(values, [1, 99])))
