import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from softsense_ros.core.bias import SensorBias


def create_bias(seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(2, 2))
    covariance = root @ root.T
    bias = SensorBias(rng.normal(), rng.uniform(0.3, 3), *covariance[np.triu_indices(2)])
    return bias, covariance, rng


@pytest.mark.parametrize("seed", range(5))
def test_invert_undoes_apply_and_compose_chains_it(seed):
    (outer, _, rng), (inner, *_) = create_bias(seed), create_bias(seed + 100)
    value, rest = rng.normal(size=2)
    slope, intercept = outer.invert(rest)
    assert slope * outer.apply(value, rest) + intercept == pytest.approx(value)
    chained = outer.apply(inner.apply(value, rest), rest)
    assert outer.compose(inner).apply(value, rest) == pytest.approx(chained)


@pytest.mark.parametrize("seed", range(5))
def test_update_is_the_kalman_update_of_filterpy(seed):
    bias, covariance, rng = create_bias(seed)
    swing, error = rng.normal(size=2)
    reference = KalmanFilter(2, 1)
    reference.x, reference.P, reference.H = np.zeros(2), covariance, np.array([[1, swing]])
    reference.update(error, 0.3)
    actual = bias.update(swing, error, 0.3)
    expected = bias.compose(SensorBias(reference.x[0], 1 + reference.x[1]))
    assert actual[:2] == pytest.approx(expected[:2])
    assert actual[2:] == pytest.approx(reference.P[np.triu_indices(2)])


@pytest.mark.parametrize("seed", range(5))
def test_constrain_counts_one_reference_once(seed):
    bias, covariance, rng = create_bias(seed)
    swing = rng.normal()
    variance = np.array([1, swing]) @ covariance @ [1, swing]
    assert bias.get_variance(swing) == pytest.approx(variance)
    once = bias.constrain(swing, variance / 4)
    assert once.get_variance(swing) == pytest.approx(variance / 4)
    assert once.constrain(swing, variance / 4) == pytest.approx(once)
    assert bias.constrain(swing, 2 * variance) == bias
