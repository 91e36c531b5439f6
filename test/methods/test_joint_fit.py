"""The joint method's algebra against filterpy, and its training on another kind of recording."""

import numpy as np
import pandas as pd
import pytest
import torch
from filterpy.kalman import KalmanFilter
from scipy.signal import lfilter
from scipy.special import expit
from scipy.stats import norm

from softsense_ros import Estimator
from softsense_ros.evaluation.scores import score
from softsense_ros.health.drift import DRIFT, Block, DriftFilter
from softsense_ros.health.hypotheses import get_prior_ports
from softsense_ros.models.folder import Model
from softsense_ros.models.health_settings import DriftPriors
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.training.dataset import prepare
from softsense_ros.training.export import with_constant
from softsense_ros.training.joint import dynamics, readout
from softsense_ros.training.joint.ensemble import Ensemble
from softsense_ros.training.joint.features import LAGS, Features
from softsense_ros.training.joint.filter import (
    GAIN,
    OFFSET,
    RATE,
    SIZE,
    STATES,
    Gaussian,
    correct,
    correct_either_way,
    predict,
)
from softsense_ros.training.joint.targets import Targets
from softsense_ros.training.joint.through_filter import fit_drift_filter
from softsense_ros.training.loop import seeded
from softsense_ros.training.options import TrainingOptions
from softsense_ros.training.readings import Readings
from softsense_ros.training.train import train

REST = -0.8


def tensor(values):
    return torch.tensor(values, dtype=torch.float32)


def random_filter(seed):
    rng, reference = np.random.default_rng(seed), KalmanFilter(SIZE, 1)
    root = rng.normal(0, 0.3, (SIZE, SIZE))
    reference.x, reference.P = rng.normal(0, 0.5, SIZE), root @ root.T + 0.01 * np.eye(SIZE)
    return rng, reference, Gaussian(tensor(reference.x)[None], tensor(reference.P)[None])


@pytest.mark.parametrize("seed", range(5))
def test_a_prediction_with_linear_dynamics_is_the_kalman_filters(seed):
    rng, reference, belief = random_filter(seed)
    A, own, shared = rng.normal(0, 0.5, (STATES, STATES)), *rng.uniform(0.1, 0.3, (2, STATES))

    def linear(states, _pressure):
        noises = tensor(own).expand_as(states), tensor(shared).expand_as(states)
        return states @ tensor(A).T, *noises, states

    found, _ = predict(belief, linear, torch.zeros(1, 5), tensor([2.0]))
    reference.F[:STATES, :STATES], reference.F[OFFSET, RATE] = A, 2.0
    reference.Q = np.pad(np.diag(own**2) + np.outer(shared, shared), (0, SIZE - STATES))
    reference.predict()
    np.testing.assert_allclose(found.mean[0], reference.x, atol=1e-4)
    np.testing.assert_allclose(found.covariance[0], reference.P, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_correction_is_the_extended_kalman_filters(seed):
    _, reference, belief = random_filter(seed)
    belief.mean[0, 0] = reference.x[0] = abs(reference.x[0])  # clearly bent

    def reading(x):
        return REST + (1 + x[GAIN]) * (x[0] - REST) + x[OFFSET]

    x = reference.x
    H = np.array([[(reading(x + step) - reading(x - step)) / 2 for step in np.eye(SIZE)]])
    reference.update(0.7 - reading(x) + H @ x, R=0.04, H=H)
    found, likelihood = correct(belief, tensor([[0.7]]), tensor(0.04), REST)
    np.testing.assert_allclose(found.mean[0], reference.x, atol=1e-4)
    np.testing.assert_allclose(found.covariance[0], reference.P, atol=1e-4)
    constant = 0.5 * np.log(2 * np.pi)
    assert likelihood.item() - constant == pytest.approx(reference.log_likelihood, abs=1e-4)

    held, _ = correct(belief, tensor([[0.7]]), tensor(0.04), REST, learning=tensor([0.0]))
    np.testing.assert_allclose(held.mean[0], [*reference.x[:STATES], *x[STATES:]], atol=1e-4)
    assert np.linalg.eigvalsh(held.covariance[0]).min() > 0


@pytest.mark.parametrize("reading", [0.0, 1.0, 2.5])
def test_a_possible_jolt_gives_the_moments_that_sampling_finds(reading):
    rng, direction, count = np.random.default_rng(0), np.array([1.2, -0.5, 0.3]), 500_000
    deviations = np.r_[0.3, 0.2, 0.1, 0.1, 0.0, 0.0]
    states = rng.normal(0, deviations, (count, SIZE))
    jolts = (rng.random(count) < 0.151) * rng.normal(0.7, 1, count)  # at log odds of 0
    states[:, :STATES] += np.outer(jolts, direction)
    weights = norm.pdf(reading, states[:, 0] + states[:, OFFSET], 0.2)

    belief = Gaussian(torch.zeros(1, 1, SIZE), tensor(np.diag(deviations**2))[None, None])
    jolt = tensor([[[*direction, 0.0]]])
    found, likelihood = correct_either_way(belief, jolt, tensor([reading]), tensor(0.04), REST)
    np.testing.assert_allclose(found.mean[0, 0], np.average(states, 0, weights), atol=0.01)
    np.testing.assert_allclose(
        found.covariance[0, 0], np.cov(states.T, aweights=weights), atol=0.005
    )
    assert likelihood.exp().item() / np.sqrt(2 * np.pi) == pytest.approx(weights.mean(), rel=0.03)


@pytest.mark.parametrize("seconds", [1.3, 2.0, 2.7])
def test_the_priors_are_probabilities(seconds):
    ports = get_prior_ports(DriftPriors(), seconds, np.array([4.0]))
    initial, transitions = ports["initial_weights"], ports["transitions"].T
    assert transitions.min() >= 0
    np.testing.assert_allclose([initial.sum(), *transitions.sum(axis=1)], 1)


def test_the_pressure_memory_equals_lagging_sample_by_sample():
    pressure = np.random.default_rng(0).normal(size=(6, 20))
    memory, lagged = dynamics.InputMemory(20, 20.0), torch.zeros(len(dynamics.INPUT_LAGS))
    for block in pressure:
        summary, lagged = memory(tensor(block), lagged)
    kept = np.exp(-0.05 / np.array(dynamics.INPUT_LAGS))
    signals = [pressure.ravel(), *(lfilter([1 - k], [1, -k], pressure.ravel()) for k in kept)]
    np.testing.assert_allclose(summary, [signal[-20:].mean() for signal in signals], atol=1e-5)


def test_a_lag_is_the_weighted_mean_of_the_readings_that_were_not_missing():
    rng, features = np.random.default_rng(0), Features(inputs=1, sensors=1, rate=5.0)
    flex, missing = rng.normal(size=50), np.r_[True, rng.random(49) < 0.3]
    readings = np.zeros((50, 1, features.told))
    readings[:, 0, 1], readings[:, 0, 3] = flex * ~missing, missing
    whole, memory = features.throughout(tensor(readings)), torch.zeros(1, 2 * features.lagged)
    slowest = (
        pd.Series(np.where(missing, np.nan, flex)).ewm(alpha=1 - np.exp(-0.2 / LAGS[-1])).mean()
    )
    found = whole[:, 0, features.lagged - 1]
    np.testing.assert_allclose(found, np.where(missing, 0, slowest), atol=1e-3)
    for sample, expected in zip(tensor(readings), whole, strict=True):
        found, memory = features(sample, memory)
        np.testing.assert_allclose(found[:, :-1], expected, atol=1e-4)


def readouts(features, outputs):
    """One of each recipe."""
    return [readout.Readout(features.seconds <= r.lags, outputs, r.memory) for r in readout.RECIPES]


@torch.no_grad()
def test_readouts_side_by_side_give_what_each_gives_alone():
    features = Features(1, 1, 10.0)
    members, inputs = readouts(features, 3), torch.randn(30, 1, features.size)
    alone = torch.stack([member(inputs)[0] for member in members], 1)
    for member in members:
        member.settle()
    together, memory = readout.SideBySide(members), torch.zeros(2, 3, 1, readout.UNITS)
    for sample, expected in zip(with_constant(inputs), alone, strict=True):
        found, *memory = together(sample, *memory)
        outputs = (with_constant(found) @ together.head).view(3, 1, -1)
        np.testing.assert_allclose(outputs, expected, atol=1e-5)


@torch.no_grad()
def test_an_ensemble_gives_the_mean_and_variance_of_its_members_mixture():
    targets, features = Targets(prepare([simulate(100)], TrainingOptions())), Features(1, 1, 10.0)
    members, readings = readouts(features, targets.outputs), tensor([[[0.4, -0.3, 0, 0, 0.1, 0.2]]])
    for member in members:
        member.settle()
    memory = torch.zeros(1, 2 * features.lagged), *torch.zeros(2, 3, 1, readout.UNITS)
    results, *_ = Ensemble(members, targets, features)(readings[0], *memory)

    outputs = torch.cat([member(features.throughout(readings))[0][0] for member in members])
    values, logits, spreads = (part.double().numpy() for part in targets.split(outputs))
    deviations = np.logaddexp(0, spreads) + 0.01
    values, rated = values * targets.stds + targets.means, targets.rated
    headings, others = np.split(values.mean(0), [9])
    variances = values[:, rated].var(0) + np.mean((deviations * targets.stds[rated]) ** 2, 0)
    expected = [*np.diff(headings, prepend=0), *others, expit(logits).mean(), *variances]
    np.testing.assert_allclose(results[0], expected, atol=1e-5)


def test_it_learns_one_angle_without_force_at_another_rate():
    def one_angle(seconds, seed):
        full = simulate(seconds, seed=seed, rate=4.0)
        bare = {"markers": None, "force": None, "force_axes": (), "contact_position": None}
        return full.with_finger(angles=full.angle[:, None], **bare)

    model = train([one_angle(600, 1)], TrainingOptions(steps=60, seeds=1))
    unseen = one_angle(200, 2)
    found = estimate_recording(Estimator(model), unseen)
    assert model.manifest.validation["angle_nrmse"] < 6
    assert score([unseen], [found])["angle_nrmse"] < 6
    assert found.contact_probability is None
    assert found.force.size == 0


def test_a_freshly_trained_filter_removes_a_lone_sensors_drift():
    """The bundled model's filter is a file, so only this shows that its source still works."""
    data, unseen = prepare([simulate(900, seed=1)], TrainingOptions()).whole, simulate(300, seed=2)
    with seeded(0):
        network = fit_drift_filter(Readings.of(data), Targets(data), Block(20, 10.0), 80, 0)
    model, signals = Model(data.manifest, {DRIFT: network}), data.manifest.channels.values()
    for rate in (0.0, -0.002, 0.002):
        drift = DriftFilter(model, Block(20, 10.0))
        shift = rate * data.manifest.flex.span * unseen.time
        readings = np.column_stack([unseen.pressure, unseen.flex + shift])
        misses = []
        readings = (readings - [s.mean for s in signals]) / [s.std for s in signals]
        for start in range(0, len(readings), 20):
            misses += list(drift.biases[0].offset - shift[start : start + 20])
            drift.update(readings[start : start + 20], [0.03], [True], learn=True)
        assert np.sqrt(np.mean(np.square(misses[1000:]))) < 0.05 * data.manifest.flex.span
