"""The likeliest state within bounds."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.filtering import square_root


class Bounds:
    """Lower and upper limits on each value; infinite where there is none."""

    def __init__(self, lower: Array, upper: Array) -> None:
        if (lower >= upper).any():
            raise SoftSenseError("each lower bound must be below its upper bound")
        self.lower, self.upper = lower, upper
        self._any = bool(np.isfinite(lower).any() or np.isfinite(upper).any())

    def repeated(self, times: int) -> "Bounds":
        """The bounds of as many states, end to end."""
        return Bounds(np.tile(self.lower, times), np.tile(self.upper, times))

    def project(self, mean: Array, covariance: Array) -> Array:
        """The point within bounds that is nearest to `mean` by Mahalanobis distance."""
        if not self._any:
            return mean
        point, pushing = mean, np.zeros((2, len(mean)), bool)  # the lower and the upper bounds
        while True:
            crossed = np.array([point < self.lower, point > self.upper])
            if not (crossed > pushing).any():
                return np.minimum(np.maximum(point, self.lower), self.upper)
            pushing |= crossed
            is_upper, held = pushing.nonzero()
            signs = 1.0 - 2 * is_upper
            pushes = covariance[:, held] * signs
            gaps = signs * (np.where(is_upper, self.upper[held], self.lower[held]) - mean[held])
            point = mean + pushes.dot(_multipliers(signs[:, None] * pushes[held], gaps))


def _multipliers(coupling: Array, gaps: Array) -> Array:
    """The dual problem: the λ ≥ 0 that minimises λᵀ coupling λ / 2 - λᵀ gaps."""
    if not coupling.diagonal().all():  # a value that is known exactly can only be clipped
        return np.zeros_like(gaps)
    if len(gaps) == 1:
        return np.asarray(gaps / coupling[0])

    root = square_root(coupling)
    return np.asarray(nnls(root.T, solve_triangular(root, gaps, lower=True))[0])
