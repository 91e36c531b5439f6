"""How far the present situation lies beyond the training data.

    distance = min over centres of the RMS over channels of (features - centre),  less the radius

A channel's features are its corrected fast average, and that less its slow one, standardised.
"""

from collections.abc import Sequence
from math import dist
from operator import mul

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.models.health_settings import Support


def get_features(fast: Array, slow: Array) -> Array:
    """Return the (..., 2 · channels) features of standardised averages."""
    return np.concatenate([fast, fast - slow], axis=-1)


class SupportDistance:
    """Measures the distance from a model's `support`."""

    def __init__(self, support: Support) -> None:
        self._centres, self._radius = support.centres, support.radius
        self._expansion = np.hstack([np.square(support.centres), -2 * np.array(support.centres)])
        self._nearest = support.centres[0]

    def measure(self, features: Sequence[float], stds: Sequence[float]) -> float:
        """Return the distance of `features`, in standard deviations.

        A channel counts for less the larger its own error in `stds`. Infinity leaves it out.
        """
        radius, count = self._radius, len(stds)
        # The latest nearest centre mostly still covers the robot, which spares the search.
        if dist(self._nearest, features) ** 2 < count * radius**2:
            return 0.0
        weights = [1 / (count + count * (std / radius) ** 2) for std in stds] * 2
        products = list(map(mul, weights, features))
        squares = self._expansion.dot(weights + products)
        index = squares.argmin()
        self._nearest = self._centres[index]
        return max(
            abs(float(squares[index]) + sum(map(mul, products, features))) ** 0.5 - radius, 0.0
        )
