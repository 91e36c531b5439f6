from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from filterpy.kalman import ExtendedKalmanFilter, JulierSigmaPoints, KalmanFilter
from scipy.linalg import block_diag, expm
from scipy.optimize import least_squares, minimize

from softsense_ros import SoftSenseError
from softsense_ros.physics.bounds import Bounds
from softsense_ros.physics.horizon import MovingHorizon
from softsense_ros.physics.kalman import LinearisedFilter, UnscentedFilter
from softsense_ros.physics.mechanics import Mechanics
from softsense_ros.physics.plant import Plant, Sensor, runge_kutta

each_estimator = pytest.mark.parametrize("kind", [LinearisedFilter, UnscentedFilter, MovingHorizon])
F = np.array([[1, 0.1, 0], [-0.2, 0.9, 0.1], [0, 0, 0.95]])
B = np.array([[0], [0.1], [0.05]])
Q = np.diag([0, 1e-3, 1e-2])
H = {"pair": np.array([[1.0, 0, 0], [0, 1, 1]]), "last": np.array([[0.0, 0, 1]])}
R = {"pair": np.array([[0.02, 0.01], [0.01, 0.03]]), "last": np.array([[0.05]])}


def linear(symbols=ca.SX):
    x, u = symbols.sym("x", 3), symbols.sym("u")
    plant = Plant(
        state=x,
        command=u,
        next_state=ca.DM(F) @ x + ca.DM(B) @ u,
        dt=0.1,
        process_noise=Q,
        initial_covariance=1.0,
    )
    return plant, [Sensor(name, ca.DM(H[name]) @ x, R[name]) for name in H]


def level(size=1, **changes):
    """A state that hardly moves."""
    x, u = ca.SX.sym("x", size), ca.SX.sym("u")
    plant = Plant(
        state=x, command=u, next_state=x + u, dt=0.1, process_noise=1e-8, initial_covariance=1.0
    )
    return replace(plant, **changes)


@each_estimator
@pytest.mark.parametrize("symbols", [ca.SX, ca.MX])
def test_equals_filterpy_on_a_linear_plant(kind, symbols):
    estimator, rng = kind(*linear(symbols), gate=None), np.random.default_rng(0)
    reference = KalmanFilter(3, 1)
    reference.F, reference.B, reference.Q = F, B, Q
    for step in range(40):
        command = rng.normal(size=1)
        readings = {
            n: rng.normal(size=len(H[n])) for n, k in (("pair", 2), ("last", 3)) if step % k
        }
        reference.x = reference.x.ravel()
        reference.predict(command)
        for name, reading in readings.items():
            reference.dim_z = len(reading)
            reference.update(reading, R[name], H[name])
        found = estimator.step(command, readings)
        assert found.mean == pytest.approx(reference.x.ravel(), abs=1e-9)
        assert found.covariance == pytest.approx(reference.P, abs=1e-9)
        assert found.outcomes == {n: "used" if n in readings else "missing" for n in H}


@each_estimator
def test_bias_states_equal_filterpy_on_the_widened_plant(kind):
    plant, (pair, _) = linear()
    estimator = kind(plant, [replace(pair, bias=0.5, drift=0.1)], gate=None)
    reference = KalmanFilter(5, 2)
    reference.F, reference.Q = block_diag(F, np.eye(2)), block_diag(Q, 0.01 * np.eye(2))
    reference.P, reference.H = np.diag([1, 1, 1, 0.5, 0.5]), np.c_[H["pair"], np.eye(2)]
    for reading in np.random.default_rng(0).normal(size=(20, 2)):
        reference.predict()
        reference.update(reading, R["pair"])
        found = estimator.step(0, {"pair": reading})
    assert np.r_[found.mean, found.biases["pair"]] == pytest.approx(reference.x.ravel())
    assert found.covariance == pytest.approx(reference.P[:3, :3])


def test_linearised_equals_filterpy_on_a_nonlinear_sensor():
    plant, _ = linear()
    estimator = LinearisedFilter(plant, [Sensor("sine", ca.sin(plant.state[0]), 0.01)], gate=None)
    reference = ExtendedKalmanFilter(3, 1)
    reference.F, reference.Q = F, Q
    for reading in np.sin(np.arange(20) / 5):
        reference.predict()
        reference.update(
            reading, lambda x: np.cos(x[0, 0]) * np.eye(1, 3), lambda x: np.sin(x[:1]), 0.01
        )
        found = estimator.step(0, {"sine": reading})
    assert found.mean == pytest.approx(reference.x.ravel())
    assert found.covariance == pytest.approx(reference.P)


def test_unscented_finds_the_mean_of_a_square():
    plant = level(initial_state=1.0, initial_covariance=0.25)
    plant = replace(plant, next_state=plant.state**2)
    found = UnscentedFilter(plant, [Sensor("x", plant.state, 1)]).step(0, {})
    assert found.mean == pytest.approx([1.25])


@pytest.mark.parametrize("symbols", [ca.SX, ca.MX])
def test_unscented_mean_equals_filterpy_on_a_coupled_nonlinear_plant(symbols):
    def swirl(x):
        return x[1] * x[2], ca.sin(x[0]) + x[2] ** 3, x[0] * x[1] + x[2]

    x, start, P = symbols.sym("x", 3), np.array([0.3, -0.5, 0.8]), 0.1 * (np.eye(3) + 0.5)
    plant = level(3, state=x, command=symbols.sym("u"), next_state=ca.vertcat(*swirl(x)))
    plant = replace(plant, initial_state=start, initial_covariance=P)
    found = UnscentedFilter(plant, [Sensor("x", x[0], 1, bias=1)]).step(0, {})
    rule = JulierSigmaPoints(3, kappa=0)
    assert found.mean == pytest.approx(rule.Wm @ [swirl(x) for x in rule.sigma_points(start, P)])


def test_horizon_finds_the_bounded_optimum_of_a_nonlinear_problem():
    plant = level(initial_state=1.0, process_noise=0.04, upper=1.5)
    plant = replace(plant, next_state=plant.state + 0.2 * ca.sin(plant.state))
    estimator = MovingHorizon(plant, [Sensor("cube", plant.state**3, 0.25)], gate=None)
    readings = np.array([2.0, 6.0, 3.0, 1.0])
    found = [estimator.step(0, {"cube": reading}) for reading in readings][-1]
    spread = np.sqrt((1 + 0.2 * np.cos(1)) ** 2 + 0.04)

    def residuals(x):
        prior = (x[0] - 1 - 0.2 * np.sin(1)) / spread
        return np.r_[prior, (np.diff(x) - 0.2 * np.sin(x[:-1])) / 0.2, (x**3 - readings) / 0.5]

    best = least_squares(residuals, np.ones(4), bounds=(-np.inf, 1.5))
    assert best.active_mask.any()
    assert found.mean[0] == pytest.approx(best.x[-1], abs=0.01)


@each_estimator
def test_estimate_of_a_constant_pole_is_unbiased(kind):
    """A horizon whose prior is linearised at smoothed states converges to 0.77, not to 0.5."""
    true_pole, state, rng = 0.5, ca.SX.sym("state", 2), np.random.default_rng(0)
    plant = Plant(
        state=state,
        command=ca.SX.sym("command", 0),
        next_state=ca.vertcat(state[1] * state[0], state[1]),
        dt=0.1,
        process_noise=np.array([1.0, 0.0]),
        initial_state=np.array([0.0, true_pole]),
        initial_covariance=np.array([1.0, 0.04]),
    )
    estimator, signal = kind(plant, [Sensor("signal", state[0], 1.0)], gate=None), 0.0
    for _ in range(1000):
        signal = true_pole * signal + rng.normal()
        estimate = estimator.step([], {"signal": signal + rng.normal()})
    assert estimate.std[1] < 0.05
    assert estimate.mean[1] == pytest.approx(true_pole, abs=3 * estimate.std[1])


@pytest.mark.parametrize("seed", range(30))
def test_projection_equals_a_general_solver(seed):
    rng = np.random.default_rng(seed)
    root, mean = rng.normal(size=(5, 5)) + 2 * np.eye(5), 3 * rng.normal(size=5)
    weight = np.linalg.inv(root @ root.T)
    best = minimize(
        lambda x: (x - mean) @ weight @ (x - mean),
        np.zeros(5),
        jac=lambda x: 2 * weight @ (x - mean),
        bounds=[(-1, 1)] * 5,
        tol=1e-14,
    )
    found = Bounds(-np.ones(5), np.ones(5)).project(mean, root @ root.T)
    assert found == pytest.approx(best.x, abs=1e-5)


@each_estimator
def test_estimate_stays_within_bounds(kind):
    plant = level(lower=0.0)
    estimator = kind(plant, [Sensor("x", plant.state, 1)])
    assert [estimator.step(0, {"x": -1}).mean[0] for _ in range(8)] == pytest.approx([0] * 8)


@each_estimator
@pytest.mark.parametrize(("size", "limit"), [(1, 9.55), (2, 12.43), (18, 40.14)])
def test_gate_has_a_limit_for_each_size(kind, size, limit):
    plant = level(size)
    estimator = kind(plant, [Sensor("x", plant.state, 3.0)])
    for share, outcome in ((0.99, "used"), (1.01, "rejected")):
        estimator.reset()
        reading = np.full(size, np.sqrt(4 * share * limit / size))
        assert estimator.step(0, {"x": reading}).outcomes["x"] == outcome


@each_estimator
def test_locked_out_sensor_is_let_back_in(kind):
    plant = level()
    estimator = kind(plant, [Sensor("x", plant.state, 1e-4)])
    for _ in range(20):
        estimator.step(0, {"x": 0})
    found = [estimator.step(0, {"x": 2}) for _ in range(12)]
    assert [step.outcomes["x"] for step in found] == ["rejected"] * 5 + ["used"] * 7
    assert [step.mean[0] for step in found] == pytest.approx([0] * 5 + [2] * 7, abs=0.01)


@each_estimator
def test_outliers_around_a_dropout_end_no_lockout(kind):
    plant = level()
    estimator = kind(plant, [Sensor("x", plant.state, 1e-4)])
    found = [estimator.step(0, {"x": x}) for x in [0] * 9 + [2] + [None] * 30 + [2]][-1]
    assert found.outcomes["x"] == "rejected"


@each_estimator
@pytest.mark.parametrize("gate", [0.998, None])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300])
def test_non_finite_input_counts_as_absent(kind, gate, bad):
    spoiled, clean = kind(*linear(), gate=gate), kind(*linear(), gate=gate)
    for estimator in (spoiled, clean):
        estimator.step(0.5, {"last": 0.2})
    found = spoiled.step(bad, {"pair": [bad, bad], "last": 0.3})
    assert (found.command_valid, found.outcomes) == (False, {"pair": "invalid", "last": "used"})
    clean.step(0.5, {"last": 0.3})
    for _ in range(6):
        found, expected = (each.step(0.1, {"pair": [0.1, 0.2]}) for each in (spoiled, clean))
    assert found.mean == pytest.approx(expected.mean)
    assert found.covariance == pytest.approx(expected.covariance)


@each_estimator
def test_valid_part_of_a_reading_is_used(kind):
    plant = level(3)
    estimator = kind(plant, [Sensor("x", plant.state, 1, upper=5)])
    found = estimator.step(0, {"x": [np.nan, 1, 5]})
    assert found.mean == pytest.approx([0, 0.5, 0])
    assert estimator.step(0, {"x": [5, 6, 7]}).outcomes["x"] == "invalid"


@each_estimator
def test_plant_that_blows_up_starts_again(kind):
    plant = level()
    plant = replace(plant, next_state=plant.state + ca.sqrt(plant.command))
    estimator = kind(plant, [Sensor("x", plant.state, 1e-4)])
    found = [estimator.step(command, {"x": 0.5}) for command in (0, 0, -1, 0, 0, 0, 0, 0)]
    assert [step.command_valid for step in found] == [True, True, False] + [True] * 5
    assert [step.mean[0] for step in found] == pytest.approx([0.5] * 8, abs=1e-3)


@each_estimator
def test_bias_follows_a_drifting_sensor(kind):
    plant = level()
    sensors = [Sensor("true", plant.state, 1e-2), Sensor("off", plant.state, 1e-4, 1.0, 1e-3)]
    estimator = kind(plant, sensors)
    for offset in np.linspace(0.5, 0.7, 100):
        found = estimator.step(0, {"true": 1, "off": 1 + offset})
    assert found.mean == pytest.approx([1], abs=0.01)
    assert found.biases == {"off": pytest.approx([0.7], abs=0.01)}


def test_noise_scale_equals_a_noisier_sensor():
    plant = level()
    found = LinearisedFilter(plant, [Sensor("x", plant.state, 1)]).step(0, {"x": 1}, {"x": 3})
    assert found.mean == pytest.approx([0.25])


def test_integrators_on_a_linear_spring():
    q, v = ca.SX.sym("q"), ca.SX.sym("v")
    state, A = ca.vertcat(q, v), np.array([[0, 1], [-4, -0.5]])
    explicit = ca.evalf(ca.jacobian(runge_kutta(state, ca.DM(A) @ state, 0.05), state))
    assert explicit.full() == pytest.approx(expm(0.05 * A), abs=1e-6)
    spring = Mechanics(q, v, ca.SX(2), -8 * q - v)
    for transition in (spring.transition(0.05), ca.jacobian(spring.step(0.05), state)):
        assert ca.evalf(transition).full() == pytest.approx(np.linalg.inv(np.eye(2) - 0.05 * A))


@pytest.mark.parametrize(
    ("command", "readings", "message"),
    [
        ([0, 0], {}, "a command has 1 values, not 2"),
        (0, {"pair": [1]}, "pair reads 2 values, not 1"),
        (0, {"last": "high"}, "last: give a number"),
        ([[0], 1], {}, "command: give a number"),
        (0, {"par": [1, 1]}, "no sensor is called 'par'; use pair, last"),
    ],
)
def test_bad_step_names_its_cause_and_changes_nothing(command, readings, message):
    estimator = LinearisedFilter(*linear())
    with pytest.raises(SoftSenseError, match=message):
        estimator.step(command, readings)
    assert estimator.step(1, {}).std == pytest.approx(LinearisedFilter(*linear()).step(1, {}).std)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": [1, 2]}, "x.noise: give one number or 3"),
        ({"noise": -1}, "x.noise: a covariance must be"),
        ({"noise": 0}, "noise must be above 0"),
        ({"lower": 1, "upper": 0}, "lower limit must be below"),
        ({"reads": ca.SX.sym("stray")}, "x: uses stray"),
        ({"reads": [0, 1]}, "x: give a CasADi expression"),
    ],
)
def test_bad_sensor_names_its_cause(changes, message):
    plant = level(3)
    with pytest.raises(SoftSenseError, match=message):
        LinearisedFilter(plant, [replace(Sensor("x", plant.state, 1), **changes)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"state": [0.0]}, "state: give CasADi symbols"),
        ({"command": None}, "command: give CasADi symbols"),
        ({"command": ca.MX.sym("u")}, "command: give CasADi symbols"),
        ({"dt": 0}, "dt: give the time of one step"),
        ({"next_state": ca.SX.zeros(2)}, r"next_state: give the shape \(3, 1\)"),
        ({"transition": ca.SX.eye(2)}, r"transition: give the shape \(3, 3\)"),
        ({"process_noise": ca.SX.sym("stray", 3)}, "process_noise: uses stray"),
        ({"process_noise": ca.SX(1)}, r"process_noise: give the shape \(3, 1\)"),
    ],
)
def test_bad_plant_names_its_cause(changes, message):
    plant = level(3)
    with pytest.raises(SoftSenseError, match=message):
        LinearisedFilter(replace(plant, **changes), [Sensor("x", plant.state, 1)])


@each_estimator
def test_plant_needs_no_command(kind):
    plant = level()
    plant = replace(plant, command=ca.SX.sym("u", 0), next_state=plant.state)
    found = kind(plant, [Sensor("x", plant.state, 1)]).step([], {"x": 1})
    assert found.mean == pytest.approx([0.5])


def test_matrix_reading_is_matched_value_by_value():
    plant = level(6)
    rows = ca.vertcat(plant.state[:3].T, plant.state[3:].T)
    estimator = LinearisedFilter(plant, [Sensor("markers", rows, 1e-9)], gate=None)
    found = estimator.step(0, {"markers": [[1, 2, 3], [4, 5, 6]]})
    assert found.mean == pytest.approx([1, 2, 3, 4, 5, 6])


def test_gate_is_a_probability_not_a_limit():
    with pytest.raises(SoftSenseError, match="probability"):
        LinearisedFilter(*linear(), gate=40)


def test_the_manual_s_pendulum_finds_its_encoder_s_offset():
    manual = (Path(__file__).parents[2] / "docs" / "physics.md").read_text(encoding="utf-8")
    names = {}
    exec(manual.split("```python")[1].split("```")[0], names)
    result = names["result"]
    assert (*result.mean, *result.biases["encoder"]) == pytest.approx((0.5, 0, 0.1), abs=0.005)
