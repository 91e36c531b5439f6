"""A Gaussian as a few weighted points, one in each row."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from softsense_ros.core.arrays import Array

_SMALLEST_EIGENVALUE = 1e-12  # of the correlation matrix, so that units do not matter


def square_root(covariance: Array) -> Array:
    """The lower Cholesky factor, after lifting any eigenvalue that is not positive."""
    # LAPACK directly: at these sizes NumPy's wrapper costs several times the factorisation.
    root: Array
    root, failed = dpotrf(covariance, 1)
    return _repaired_root(covariance) if failed else root


def _repaired_root(covariance: Array) -> Array:
    scale = np.sqrt(np.abs(covariance.diagonal()))
    divisor = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(divisor, divisor))
    values = np.maximum(values, _SMALLEST_EIGENVALUE * values.max(initial=1))
    correlation = (vectors * values) @ vectors.T
    return np.asarray(scale[:, None] * np.linalg.cholesky(correlation))


class SigmaRule:
    """Julier's 2n + 1 points. `kappa` weighs the centre; 0 gives the cubature rule."""

    def __init__(self, size: int, kappa: float = 1.0) -> None:
        self.weights = np.full(2 * size + 1, 0.5 / (size + kappa))
        self.weights[0] = kappa / (size + kappa)
        axes = np.sqrt(size + kappa) * np.eye(size)
        self._unit_points = np.vstack([np.zeros(size), axes, -axes])

    def points(self, mean: Array, covariance: Array) -> Array:
        """(2n + 1, n) points with this mean and covariance. The first is the mean."""
        points: Array = self._unit_points.dot(square_root(covariance).T)
        points += mean
        return points

    def moments(self, values: Array) -> tuple[Array, Array]:
        """The mean and covariance of (2n + 1, m) values of a function at the points."""
        mean = self.weights.dot(values)
        spread = values - mean
        return mean, (spread.T * self.weights).dot(spread)
