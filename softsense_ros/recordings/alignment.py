"""Puts a shape that was measured on another clock onto the rows of a sensor log."""

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import FLEX
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.names import is_truth
from softsense_ros.recordings.recording import Recording
from softsense_ros.streams.delay import CHANGE_STEPS, STEP, estimate_delay
from softsense_ros.streams.interpolation import onto

PART = 40.0  # s; the delay is also found in parts at least this long, to see the clocks drift
FEWEST_PARTS, MOST_PARTS = 4, 12
FASTEST_DRIFT = 0.01  # an Arduino's ceramic resonator may be off by half as much
SLIGHT_DRIFT = 0.06  # s over the whole run; the sensor's own lag varies by as much
LONG_MATCH = 60.0  # s
SHORT_OVERLAP = 0.75  # of the shorter of the two
SHORT_EXPLAINED = 0.85  # of the angle's variance
EVIDENCE = 25.0  # five deviations, squared, because thousands of delays are tried
SCATTER = 0.05  # s by which a part may leave the line


def merge_shape(log: Recording, shape: Recording, delay: float | None) -> Recording:
    """The log with the markers or angles of `shape`, which started `delay` seconds before it.

    Without a delay, the two are matched by how the sensors follow the angle.
    """
    elapsed, time = log.time - log.time[0], shape.time - shape.time[0]
    moments = elapsed + delay if delay is not None else _matched(log, elapsed, time, shape)
    if moments is None:
        raise SoftSenseError(
            f"{shape.source}: its motion matches the sensors of {log.source} at no one time, or "
            "too briefly to be sure; record a few minutes of uneven bending, or if they are one "
            "run, give in a --map how long before the log it started: `delays: {markers: 0.0}`"
        )
    signal = "angles" if shape.markers is None else "markers"
    values = onto(moments, time, getattr(shape, signal))
    if np.isnan(values).all():
        raise SoftSenseError(f"{shape.source}: it shares no time with {log.source}; check `delays`")
    return log.with_finger(**{signal: values})


def _matched(log: Recording, elapsed: Array, time: Array, shape: Recording) -> Array | None:
    """For each row of the log, the time on the other clock."""
    names = [FLEX] if FLEX in log else [name for name in log.channels if not is_truth(name)]
    if not names or (angle := shape.angle) is None:
        return None
    sensors = log.table(names)
    parts = min(int(time[-1] / PART), MOST_PARTS)
    found = []
    for rows in np.array_split(np.arange(len(time)), parts) if parts >= FEWEST_PARTS else ():
        if (
            len(rows)
            and (delay := estimate_delay(elapsed, sensors, time[rows], angle[rows], np.inf))
            is not None
        ):
            found.append((time[rows].mean() - delay, delay))
    if len(found) >= FEWEST_PARTS and (line := _drift(*np.transpose(found))):
        return np.asarray(elapsed + line[0] * elapsed + line[1])
    delay = estimate_delay(elapsed, sensors, time, angle, np.inf)
    if delay is None or _may_be_chance(elapsed + delay, sensors, time, angle):
        return None
    return elapsed + delay


def _may_be_chance(moments: Array, sensors: Array, time: Array, angle: Array) -> bool:
    """Any few bends resemble a few others, so a match must rest on many separate motions.

    A short one must also hold throughout, and closely.
    """
    shared = min(moments[-1], time[-1]) - max(moments[0], 0)
    table = np.column_stack([onto(moments, time, angle), sensors])
    table = table[np.isfinite(table).all(axis=1)]
    apart = max(round(CHANGE_STEPS * STEP / np.median(np.diff(moments))), 1)
    if len(table) < 2 * apart or _evidence(table[apart:] - table[:-apart]) < EVIDENCE:
        return True
    if shared >= LONG_MATCH:
        return False
    values, fitted = _regressed(table)
    overlaps = shared >= SHORT_OVERLAP * min(np.ptp(moments), time[-1])
    return not (overlaps and fitted.var() >= SHORT_EXPLAINED * values.var())


def _regressed(table: Array) -> tuple[Array, Array]:
    """The first column about its mean, and what the other columns explain of it."""
    table = table - table.mean(axis=0)
    return table[:, 0], table[:, 1:] @ np.linalg.lstsq(table[:, 1:], table[:, 0], rcond=None)[0]


def _evidence(changes: Array) -> float:
    """The likelihood-ratio statistic of the first column's fit to the others.

    Rows count only as far as they are independent (Bartlett's formula), and as far as they share
    in the fit: one sudden step resembles any other, however long the rest around it.
    """
    values, fitted = _regressed(changes)
    if not fitted.any():
        return 0.0
    spectra = np.abs(np.fft.fft([values, fitted], 2 * len(values))) ** 2
    independent = spectra.sum(axis=1).prod() / spectra.prod(axis=0).sum() / 2
    shares = np.abs(values * fitted)
    sharing = shares.sum() ** 2 / (shares**2).sum()
    return float(-min(independent, sharing) * np.log(max(1 - fitted.var() / values.var(), 1e-9)))


def _drift(times: Array, delays: Array) -> tuple[float, float] | None:
    """The slope and intercept of delays that clearly grow or shrink along one line."""
    from scipy.stats import siegelslopes  # slow to import, and only long runs need it

    slope, intercept = siegelslopes(delays, times)
    on_line = np.abs(delays - slope * times - intercept) < SCATTER
    if on_line.sum() < max(FEWEST_PARTS, 0.7 * len(times)) or abs(slope) > FASTEST_DRIFT:
        return None
    return (slope, intercept) if abs(slope) * np.ptp(times[on_line]) > SLIGHT_DRIFT else None
