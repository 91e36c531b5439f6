import numpy as np
import pytest
from filterpy.kalman import JulierSigmaPoints, KalmanFilter, UnscentedKalmanFilter

from softsense_ros.filtering import (
    SigmaRule,
    adapt_noise,
    condition,
    gate_limit,
    square_root,
    unscented_update,
)


def unscented_predict(rule, x, P, transition, Q):
    x, P = rule.moments(transition(rule.points(x, P)))
    return x, P + Q


def linear_update(x, P, innovation, H, R):
    return condition(x, P, innovation, P @ H.T, H @ P @ H.T + R)


def random_covariance(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T + 0.1 * np.eye(size)


@pytest.mark.parametrize(("size", "readings", "kappa"), [(1, 1, 2.0), (4, 2, 0.0), (9, 3, 1.0)])
def test_both_updates_equal_a_kalman_filter_on_a_linear_system(size, readings, kappa):
    rng = np.random.default_rng(size)
    reference = KalmanFilter(size, readings)
    reference.x = np.zeros(size)
    F = reference.F = rng.normal(size=(size, size)) / size**0.5
    H = reference.H = rng.normal(size=(readings, size))
    Q = reference.Q = random_covariance(rng, size)
    R = reference.R = random_covariance(rng, readings)
    rule, x, P = SigmaRule(size, kappa), np.zeros(size), np.eye(size)
    for reading in rng.normal(size=(40, readings)):
        reference.predict()
        reference.update(reading)
        x, P = unscented_predict(rule, x, P, lambda points: points @ F.T, Q)
        linear = linear_update(x, P, reading - H @ x, H, R)
        unscented = unscented_update(rule, x, P, lambda points: points @ H.T, reading, R)
        for found in (linear, unscented):
            np.testing.assert_allclose(found.mean, reference.x, atol=1e-9)
            np.testing.assert_allclose(found.covariance, reference.P, atol=1e-9)
            assert found.distance == pytest.approx(reference.mahalanobis**2)
        x, P = unscented.mean, unscented.covariance


def swing(x):
    return np.stack([x[..., 0] + 0.1 * x[..., 1], x[..., 1] - 0.9 * np.sin(x[..., 0])], axis=-1)


def watch(x):
    return np.stack([np.sin(x[..., 0]), x[..., 0] * x[..., 1]], axis=-1)


def test_the_unscented_filter_equals_filterpy_on_a_pendulum():
    rng = np.random.default_rng(0)
    points = JulierSigmaPoints(2, kappa=1.0)
    reference = UnscentedKalmanFilter(2, 2, 0.1, hx=watch, fx=lambda x, _: swing(x), points=points)
    Q, R = reference.Q, reference.R = 0.01 * random_covariance(rng, 2), 0.05 * np.eye(2)
    rule, x, P, true = SigmaRule(2, 1.0), np.zeros(2), np.eye(2), np.array([0.8, 0.0])
    for _ in range(30):
        true = swing(true)
        reading = watch(true) + rng.normal(0, 0.2, 2)
        reference.predict()
        reference.sigmas_f = points.sigma_points(reference.x, reference.P)  # with Q, as we draw
        reference.update(reading)
        x, P = unscented_predict(rule, x, P, swing, Q)
        x, P, _ = unscented_update(rule, x, P, watch, reading, R)
        np.testing.assert_allclose(x, reference.x, atol=1e-9)
        np.testing.assert_allclose(P, reference.P, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_points_carry_their_moments_in_any_units(seed):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.uniform(-6, 5, 6)
    mean, covariance = (
        rng.normal(size=6) * scale,
        random_covariance(rng, 6) * np.outer(scale, scale),
    )
    rule = SigmaRule(6, rng.uniform(0, 3))
    found_mean, found_covariance = rule.moments(rule.points(mean, covariance))
    np.testing.assert_allclose(found_mean, mean, rtol=1e-9)
    np.testing.assert_allclose(found_covariance, covariance, rtol=1e-9)


@pytest.mark.parametrize(
    "covariance", [[[1e-12, 1e-3], [1e-3, 1e6 - 1e-3]], [[4.0, 0.0], [0.0, 0.0]], [[0.0]]]
)
def test_a_covariance_that_lost_its_rank_keeps_its_values(covariance):
    root = square_root(np.array(covariance))
    np.testing.assert_allclose(root @ root.T, covariance, rtol=1e-6)
    assert not np.triu(root, 1).any()


def test_the_gate_follows_the_chi_square_table():
    assert gate_limit(0.95, 1) == pytest.approx(1.959964**2)
    assert gate_limit(0.99, 2) == pytest.approx(-2 * np.log(0.01))
    assert gate_limit(0.999, 9) == pytest.approx(27.877, abs=1e-3)


def test_adaptive_noise_finds_a_sensors_variance():
    rng = np.random.default_rng(0)
    x, P, R, H, found = np.zeros(1), np.eye(1), 0.01, np.eye(1), []
    for reading in np.cumsum(rng.normal(0, 0.1, 6000)) + rng.normal(0, 0.7, 6000):
        x, P, _ = linear_update(x, P + 0.01, reading - x, H, np.array([[R]]))
        R = adapt_noise(R, reading - x[0], P[0, 0], 0.01)
        found.append(R)
    assert np.mean(found[2000:]) == pytest.approx(0.49, rel=0.1)
