"""The unscented Kalman filter's correction, with additive noise."""

from collections.abc import Callable

from softsense_ros.core.arrays import Array
from softsense_ros.filtering.sigma import SigmaRule
from softsense_ros.filtering.update import Correction, condition

PointFunction = Callable[[Array], Array]
"""Maps all (points, n) states to their (points, m) values in one call."""


def unscented_update(
    rule: SigmaRule,
    mean: Array,
    covariance: Array,
    measure: PointFunction,
    reading: Array | float,
    R: Array | float,
) -> Correction:
    """Correct with a reading. The points are drawn afresh, so process noise reaches the gain."""
    points = rule.points(mean, covariance)
    readings = measure(points)
    expected = rule.weights.dot(readings)
    spread = readings - expected
    weighted = spread.T * rule.weights
    cross_covariance = weighted.dot(points - mean).T
    return condition(
        mean, covariance, reading - expected, cross_covariance, weighted.dot(spread) + R
    )
