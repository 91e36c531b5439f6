"""How a finger answers pressure when it touches nothing.

Flex and angle are each a weighted sum of `terms`: a cubic in pressure, how far each power trails
behind at several time constants, which covers lag and creep, and what gravity adds. Models store
the weights, so the terms belong to the model format.
"""

import numpy as np

from softsense_ros.core.arrays import Array, trailing
from softsense_ros.core.units import GRAVITY

POWERS = 1, 2, 3
TIME_CONSTANTS = 0.1, 0.3, 1.0, 3.0, 10.0, 30.0  # s
LEVELS = 100
HOLD = 10.0  # s at one pressure before the protractor is read
_FLATTEST = 0.15  # of the mean slope


def terms(pressure: Array, highest: float, rate: float, gravity: Array | None = None) -> Array:
    """(rows, terms) for evenly sampled pressure. A model that takes gravity needs its x and z."""
    powers = (pressure[:, None] / highest) ** POWERS
    lags = [trailing(powers, seconds, rate) - powers for seconds in TIME_CONSTANTS]
    return _stack_terms(powers, lags, gravity)


def _stack_terms(powers: Array, lags: list[Array], gravity: Array | None) -> Array:
    columns = [np.ones(len(powers)), powers, *lags]
    if gravity is not None:
        bend = np.column_stack([np.ones(len(powers)), powers + lags[1]])
        weight = np.broadcast_to(gravity / GRAVITY, (len(powers), 2))
        columns += [bend * weight[:, :1], bend * weight[:, 1:]]
    return np.column_stack(columns)


def held_terms(rate: float, gravity: Array | None) -> Array:
    """(LEVELS, terms) after a hold at each of evenly spaced pressures, from 0 to the highest."""
    powers, seconds = np.linspace(0, 1, LEVELS)[:, None] ** POWERS, round(HOLD * rate) / rate
    return _stack_terms(
        powers, [-powers * np.exp(-seconds / lag) for lag in TIME_CONSTANTS], gravity
    )


def is_plausible(flex: Array) -> bool:
    """Whether the finger of `held_terms` bends further at each higher pressure, as it must.

    If not, its training had no such holds, and the fit is guessing.
    """
    slopes = np.diff(flex)[LEVELS // 5 : -LEVELS // 10 + 1] / np.diff(flex).mean()
    return bool(slopes.min() > _FLATTEST)
