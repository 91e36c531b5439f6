"""Catching a pressure that is absolute, or in another unit than its name says.

A failed sensor must pass, so that the estimator can name the fault. It differs from a wrong unit
in being flat or noisy, or in being right for a part of the recording.
"""

import numpy as np

from softsense_ros.core.arrays import Array, finite
from softsense_ros.core.channels import FLEX, PRESSURE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import ATMOSPHERE
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.recording import Recording

AMBIENT = (75e3, 115e3)  # Pa: from a lab at 2,400 m to a sensor that reads high
HIGHEST = 1e6  # Pa: a regulator's supply
LOWEST_PEAK = 1e3  # Pa: no finger bends with less
MAX_SENSITIVITY = 1e-4  # of the flex reading per Pa, which is about ten times a real finger's
_SETTLING_TIME = 3.0  # s for which a finger still relaxes from a pressure before the recording
_MIN_CORRELATION = 0.3
_ENOUGH_ROWS = 20
_UNIT = (
    "end the column's name in its true unit, or give `unit` and `scale: 1` in a --map "
    "(if it is right, say `absolute: false` there)"
)
_ABSOLUTE = "subtract the atmosphere, or say `absolute: true` for pressure in a --map"


def check_plausible(recording: Recording) -> None:
    """Refuse a pressure that no soft finger has. Other robots may have any."""
    if recording.pressure_confirmed or PRESSURE not in recording or FLEX not in recording:
        return
    pressure = finite(recording.pressure)
    if not len(pressure):
        return
    low, high = _range(pressure)
    if AMBIENT[0] < low < AMBIENT[1]:
        raise _refusal(recording, "looks absolute", f"{_ABSOLUTE} (`false` if it is gauge)")
    if low < -0.9 * ATMOSPHERE and pressure.max() < -0.1 * ATMOSPHERE and _swing(pressure):
        raise _refusal(recording, "looks gauge", "say `absolute: false` for pressure in a --map")
    too_small = max(high, -low) < LOWEST_PEAK and _estimate_sensitivity(recording) > MAX_SENSITIVITY
    if too_small or _too_large(pressure, HIGHEST, HIGHEST / 10):
        raise _refusal(recording, "cannot be what bends the finger", _UNIT)


def check_pressure(recording: Recording, manifest: Manifest) -> None:
    """Refuse a pressure whose scale is far from the one that a model was trained on."""
    pressure = finite(recording.pressure) if manifest.measured == (PRESSURE, FLEX) else np.empty(0)
    if recording.pressure_confirmed or not len(pressure):
        return
    trained, calibration = manifest.pressure, manifest.calibration
    low, high = _range(pressure)
    peak = max(trained.high, -trained.low) / calibration.pressure_scale
    problem = f"does not fit the model, which was trained up to {peak / 1e3:.3g} kPa"
    if max(peak, AMBIENT[0]) < low < high < ATMOSPHERE + 1.5 * peak:
        raise _refusal(recording, problem, _ABSOLUTE)
    bending = _swing(_select_settled(recording)[1]) / abs(manifest.flex.std * calibration.flex_gain)
    drive = _swing(pressure) * calibration.pressure_scale / trained.std
    too_small = max(high, -low) < peak / 4 and bending > max(0.1, 2 * drive) and drive > 0
    too_small = too_small and float(pressure.max()) < peak / 2
    if too_small or _too_large(pressure, 3 * peak, peak):
        raise _refusal(recording, problem, _UNIT)


def _select_settled(recording: Recording) -> tuple[Array, Array]:
    """Return the pressure and the flex reading where only recorded pressures act on the finger."""
    pressure, flex = recording.pressure, recording.flex
    rows = np.isfinite(pressure + flex) & (recording.time > recording.time[0] + _SETTLING_TIME)
    return pressure[rows], flex[rows]


def _estimate_sensitivity(recording: Recording) -> float:
    """Return the flex reading's relative change per Pa, or 0 if it does not follow the pressure."""
    pressure, flex = _select_settled(recording)
    pressure_swing, flex_swing = _swing(pressure), _swing(flex)
    if not (pressure_swing and flex_swing > 0.01 * abs(flex.mean())):
        return 0.0
    follows = abs(np.corrcoef(pressure, flex)[0, 1]) > _MIN_CORRELATION
    return flex_swing / float(np.abs(flex).mean()) / pressure_swing if follows else 0.0


def _range(pressure: Array) -> tuple[float, float]:
    """The lowest and highest pressure, spikes apart."""
    low, high = np.percentile(pressure, [2, 95])
    return float(low), float(high)


def _swing(values: Array) -> float:
    """The deviation about a steady drift; 0 if it is mostly noise or a few jumps."""
    if len(values) < _ENOUGH_ROWS or np.count_nonzero(np.diff(values)) < 5:
        return 0.0
    ramp = np.linspace(-1, 1, len(values))
    rest = values - values.mean() - ramp * (ramp @ values) / (ramp @ ramp)
    deviation = float(rest.std())
    return deviation if np.diff(rest).std() < deviation and deviation > 1e-6 * values.std() else 0.0


def _too_large(pressure: Array, limit: float, peak: float) -> bool:
    above = pressure[pressure > limit]
    moving = len(above) > 0.05 * len(pressure) and np.ptp(above) > 0.1 * limit
    return bool(moving) and not _right_in_part(pressure, peak / 10, 1.2 * peak)


def _right_in_part(pressure: Array, swing: float, peak: float) -> bool:
    """Whether in some tenth of the recording the pressure moves, and stays under `peak`."""
    parts = np.array_split(pressure, 10)
    return any(_swing(part) > swing and part.max() < peak for part in parts)


def _refusal(recording: Recording, problem: str, cure: str) -> SoftSenseError:
    low, high = _range(finite(recording.pressure))
    return SoftSenseError(
        f"{recording.source}: a pressure of {low / 1e3:.4g} to {high / 1e3:.4g} kPa {problem}; "
        + cure
    )
