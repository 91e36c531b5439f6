import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from softsense_ros import SoftSenseError, geometry
from softsense_ros.methods.physics.body import contact_at
from softsense_ros.physics.compiled import Compiled
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters
from softsense_ros.physics.mechanics import point_masses, solve
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.simulation.simulator import FingerSimulator, Obstacle, obstacle_at, sister

BEAM = FingerParameters(
    rest_angles=(0.0,) * 9,
    displacements=(1e-6,) * 9,
    ballooning=0,
    creep_stiffness=0,
    gravity=(0, 0),
)


def hold(simulator, pressure, seconds, obstacle=None, dt=0.1):
    return [simulator.step(pressure, dt, obstacle) for _ in range(round(seconds / dt))]


def test_solve_equals_numpy():
    rng = np.random.default_rng(0)
    matrix, right = rng.normal(size=(6, 6)) + 6 * np.eye(6), rng.normal(size=(6, 2))
    found = ca.evalf(solve(ca.SX(ca.DM(matrix)), ca.SX(ca.DM(right)))).full()
    assert found == pytest.approx(np.linalg.solve(matrix, right))


def test_point_masses_swing_as_the_textbook_double_pendulum():
    q, v = ca.SX.sym("q", 2), ca.SX.sym("v", 2)
    elbow = ca.vertcat(ca.sin(q[0]), -ca.cos(q[0]))
    hand = elbow + ca.vertcat(ca.sin(q[1]), -ca.cos(q[1]))
    pendulum = point_masses(q, v, [elbow, hand], [1, 1], (0, -9.81), 0)
    step = Compiled([ca.vertcat(q, v)], [pendulum.step(1e-4)])

    def textbook(_, x):
        c, s = np.cos(x[0] - x[1]), np.sin(x[0] - x[1])
        forces = [-s * x[3] ** 2 - 2 * 9.81 * np.sin(x[0]), s * x[2] ** 2 - 9.81 * np.sin(x[1])]
        return [*x[2:], *np.linalg.solve([[2, c], [c, 1]], forces)]

    state = start = np.array([1.0, -0.5, 0, 0])
    for _ in range(5000):
        state = step(state)[0].copy()
    assert state == pytest.approx(
        solve_ivp(textbook, (0, 0.5), start, rtol=1e-9).y[:, -1], abs=0.01
    )


def test_free_bend_is_that_of_a_beam_under_a_moment():
    sample = hold(FingerSimulator(BEAM), 20e3, 5)[-1]
    assert sample.angle == pytest.approx(1e-6 * 20e3 * 0.108 / BEAM.stiffness, rel=1e-6)
    assert np.isnan(sample.contact_position)
    assert not sample.force.any()


def test_blocked_force_is_that_of_a_propped_cantilever():
    sample = hold(FingerSimulator(BEAM), 2e3, 5, Obstacle(0.002, 0.102, 0.002, 1e7))[-1]
    arms = 0.102 - 0.012 * np.arange(9)  # the joints' moments leave the contact where it is
    assert sample.force[0] == pytest.approx(2e-3 * arms.sum() / (arms**2).sum(), rel=0.01)
    assert sample.contact_position == pytest.approx(0.102, abs=2e-4)


def test_weight_bends_a_level_finger_by_its_joint_moments():
    level = BEAM.model_copy(update={"gravity": (0.1, 0.0)})
    moments = 0.1 * BEAM.mass / 0.108 * (0.012 * np.arange(9, 0, -1)) ** 2 / 2
    angles = FingerSimulator(level).step(0).angles
    assert angles == pytest.approx(moments * 0.012 / BEAM.stiffness, rel=1e-3)


def test_chamber_lags_the_command():
    sample = FingerSimulator().step(10e3, FingerParameters().supply_lag)
    assert sample.true_pressure == pytest.approx(10e3 * (1 - np.exp(-1)))


def test_finger_is_more_bent_on_the_way_down():
    simulator = FingerSimulator()
    up = hold(simulator, 20e3, 2)[-1].angle
    hold(simulator, 40e3, 5)
    assert hold(simulator, 20e3, 2)[-1].angle > 1.1 * up


@pytest.mark.parametrize("stiffness", [100, 1e8])
def test_contact_settles_alike_at_any_step(stiffness):
    obstacle = obstacle_at(0.09, 0.5, 0.03, stiffness)
    fine, coarse = (hold(FingerSimulator(), 35e3, 6, obstacle, dt)[-1] for dt in (0.002, 0.5))
    assert fine.force[0] > 0.2
    assert coarse.force == pytest.approx(fine.force, abs=0.003)


def test_estimators_contact_has_the_torques_of_virtual_work():
    lengths, angles = np.full(5, 0.02), np.array([0.1, 0.4, -0.2, 0.5, 0.3])
    contact = contact_at(tuple(lengths), ca.SX(ca.DM(angles)), 0.07)

    def point(q):
        return geometry.shape(q, lengths)[3:5].mean(axis=0)

    J = np.array([point(angles + move) - point(angles - move) for move in 1e-6 * np.eye(5)]) / 2e-6
    found, normal, arms = (ca.evalf(item).full().ravel() for item in contact)
    assert found == pytest.approx(point(angles))
    assert arms == pytest.approx(J @ normal, abs=1e-8)


def test_flex_is_noisy_quantised_and_drifts_as_set():
    sensor = SensorParameters(flex_drift=-0.001, flex_wander=0, flex_noise=0.02)
    samples = hold(FingerSimulator(sensor=sensor), 0, 200)
    time, flex = np.array([(sample.time, sample.flex) for sample in samples]).T
    assert np.polyfit(time, flex, 1)[0] == pytest.approx(-0.001, rel=0.03)
    assert (flex + 0.001 * time).std() == pytest.approx(0.02, rel=0.05)
    assert flex * 1023 / 5 == pytest.approx(np.round(flex * 1023 / 5))


def test_seeds_repeat_and_sisters_differ():
    simulator = FingerSimulator(*sister(3), seed=3)
    first = [sample.flex for sample in hold(simulator, 30e3, 2)]
    simulator.reset()
    assert [sample.flex for sample in hold(simulator, 30e3, 2)] == first
    assert sister(3) == sister(3) != sister(4)
    assert sister(3, spread=0) == (FingerParameters(), SensorParameters())


@pytest.mark.parametrize("bad", [(np.nan, 0.1), (0, 0), (0, 0.1, Obstacle(0, 0, 0.01, 0))])
def test_bad_step_is_refused_and_changes_nothing(bad):
    simulator = FingerSimulator()
    with pytest.raises(SoftSenseError, match="cannot simulate"):
        simulator.step(*bad)
    assert simulator.step(1e4).flex == FingerSimulator().step(1e4).flex


@pytest.mark.parametrize("bad", [{"rate": 1e6}, {"tilt_deg": np.nan}])
def test_bad_simulation_is_refused(bad):
    with pytest.raises(SoftSenseError, match="cannot simulate"):
        simulate(2, **bad)


def test_mixed_covers_the_ranges_of_a_real_finger():
    recording = simulate(1500)
    assert 38e3 < recording.pressure.max() < 41e3
    assert 2.2 < recording.angle.max() < 2.9
    assert 1.1 < recording.flex.min() < recording.flex.max() < 2.2
    assert 0.4 < recording.force[:, 0].max() < 0.7
    assert 0.2 < (np.hypot(*recording.force.T) > 0.05).mean() < 0.6
    assert np.histogram(recording.contact_position, 5, (0.02, 0.11))[0].min() > 100
