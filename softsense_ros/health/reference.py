"""A channel's offset and gain, from reference measurements of what it should read."""

from collections import deque
from math import hypot, isnan, sqrt
from typing import NamedTuple

import numpy as np

from softsense_ros.core.bias import SensorBias
from softsense_ros.health.drift import GAINS
from softsense_ros.models.manifest import Channel

WINDOW = 10.0  # s of measurements that are fitted
_MIN_SECONDS = 1.5
_MIN_SWING = 0.2  # of the range, for a gain to show


class ReferenceResult(NamedTuple):
    """What a window of reference measurements shows. If it contradicts itself, neither is set."""

    bias: SensorBias | None = None
    """A new bias, where the present one does not fit."""
    agrees: bool = False
    swing: float = 0.0
    """The reference's largest distance from rest."""
    error: float = 0.0
    """The reference's own std."""


class ReferenceFit:
    """Fits a line through a channel's recent readings, against the reference's."""

    def __init__(self, signal: Channel, rate: float, significance: float) -> None:
        self._signal, self._significance = signal, significance
        self._min_count = max(round(_MIN_SECONDS * rate), 5)
        self._pairs: deque[tuple[float, float]] = deque(maxlen=max(round(WINDOW * rate), 10))
        self._is_fresh = False

    def add(self, expected: float, reading: float, error: float) -> None:
        """Take what the channel should read within the std `error`, and its calibrated reading."""
        if not isnan(expected + reading):
            self._pairs.append((expected, reading))
            self._is_fresh, self._error = True, error

    def reset(self) -> None:
        """Forget the measurements."""
        self._pairs.clear()
        self._is_fresh = False

    def fit(self, bias: SensorBias) -> ReferenceResult | None:
        """Test `bias` against the new measurements. None if nothing can be said."""
        if not self._is_fresh or len(self._pairs) < self._min_count:
            return None
        self._is_fresh, signal, error = False, self._signal, self._error
        swings, readings = (np.array(self._pairs) - signal.rest).T
        swing = float(swings[np.abs(swings).argmax()])

        def get_residual(offset: float, gain: float) -> float:
            """The RMS over the window, or over its end, where a bend has gone furthest."""
            squares = ((readings - offset) / gain - swings) ** 2
            return sqrt(max(squares.mean(), squares[-self._min_count // 2 :].mean()))

        limit = self._significance * hypot(error, signal.jitter)
        if (residual := get_residual(bias.offset, bias.gain)) < limit:
            return ReferenceResult(None, True, swing, error) if residual < limit / 2 else None
        if np.ptp(swings) > _MIN_SWING * signal.span:
            gain, offset = np.polyfit(swings, readings, 1).tolist()
        elif abs(swing) < _MIN_SWING * signal.span:
            gain, offset = bias.gain, float(np.mean(readings - bias.gain * swings))
        else:  # away from rest, an offset and a gain look alike
            return None
        if GAINS[0] <= gain <= GAINS[1] and get_residual(offset, gain) < min(limit, residual / 2):
            return ReferenceResult(SensorBias(offset, gain), True, swing, error)
        return ReferenceResult()
