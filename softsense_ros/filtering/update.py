"""Correcting a Gaussian belief with one reading."""

from typing import NamedTuple

from scipy.linalg.lapack import dtrtri

from softsense_ros.core.arrays import Array
from softsense_ros.filtering.sigma import square_root


class Correction(NamedTuple):
    """The belief after a reading, and how surprising the reading was."""

    mean: Array
    covariance: Array
    distance: float
    """The innovation's squared Mahalanobis length, to compare with `gate_limit`."""


def condition(
    mean: Array,
    covariance: Array,
    innovation: Array,
    cross_covariance: Array,
    innovation_covariance: Array,
) -> Correction:
    """The Kalman update from moments: (n, m) `cross_covariance` is P_xy, and the last is P_yy."""
    root = square_root(innovation_covariance)
    whiten, _ = dtrtri(root, 1)
    white = whiten.dot(innovation)
    distance = float(white.dot(white))
    # The gain is K = white_gain @ whiten, so K P_yy Kᵀ is a square and stays symmetric.
    white_gain = cross_covariance.dot(whiten.T)
    corrected = covariance - white_gain.dot(white_gain.T)
    return Correction(mean + white_gain.dot(white), corrected, distance)
