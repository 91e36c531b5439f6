from math import nan

import numpy as np
import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.grasp import Gripper
from softsense_ros.gripper.mounts import Finger, Mount
from softsense_ros.gripper.state import State
from softsense_ros.gripper.targets import Bend, Gap

NAMES = "abc"
SHARED, SEPARATE = dict.fromkeys(NAMES, "one"), dict(zip(NAMES, NAMES, strict=True))
GRIPPER = Gripper([Finger(n, Mount(azimuth_deg=120 * i, tilt_deg=0)) for i, n in enumerate(NAMES)])
SLOPE = 2e-5  # N/Pa beyond the pressure of first touch


@pytest.fixture
def run(estimate):
    def steps(
        controller, regulators, touches, count=200, failed="", deviation=0.01, bends=(0, 0, 0)
    ):
        for _ in range(count):
            estimates = [
                estimate(
                    (SLOPE * max(controller.pressures[regulators[name]] - touch, 0), 0),
                    deviation**2 * np.eye(2),
                    angles=(bend, 0),
                    usable=name not in failed,
                )
                for name, touch, bend in zip(NAMES, touches, bends, strict=True)
            ]
            measured = {name: controller.pressures[regulators[name]] for name in NAMES}
            controller.update(GRIPPER.combine(estimates, measured), 0.1)

    return steps


def holding(regulators, force=0.2):
    controller = GraspController(ControlSettings(closing_rate=6000), regulators)
    controller.hold(force)
    return controller


def test_one_regulator_holds_the_mean_force(run):
    run(controller := holding(SHARED), SHARED, (8e3, 10e3, 12e3))
    assert controller.state is State.HOLDING
    assert controller.pressures == pytest.approx({"one": 10e3 + 0.2 / SLOPE})
    controller.hold(0.15)
    run(controller, SHARED, (8e3, 10e3, 12e3))
    assert controller.pressures == pytest.approx({"one": 10e3 + 0.15 / SLOPE})
    controller.release()
    assert (controller.state, controller.pressures) == (State.OPEN, {"one": 0})


def test_a_regulator_each_holds_each_force_and_never_feeds_a_failed_finger(run):
    run(controller := holding(SEPARATE), SEPARATE, (5e3, 20e3, 12e3), failed="c")
    assert controller.pressures == pytest.approx({"a": 15e3, "b": 30e3, "c": 0})


def test_closing_on_nothing_vents(run):
    run(controller := holding(SHARED), SHARED, [1e9] * 3)
    assert (controller.state, controller.pressures) == (State.EMPTY, {"one": 0})


def test_a_lost_object_is_not_chased_and_then_vents(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    held = dict(controller.pressures)
    run(controller, SHARED, [1e9] * 3, count=5)
    assert (controller.state, controller.pressures) == (State.UNSURE, held)
    run(controller, SHARED, [1e9] * 3, count=10)
    assert (controller.state, controller.pressures) == (State.LOST, {"one": 0})


def test_an_uncertain_grasp_stops_at_its_upper_bound_and_goes_on_once_it_is_known(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3, deviation=0.15)
    squeeze = 1.3 * 0.2 - 0.15 / np.sqrt(3)
    assert controller.pressures == pytest.approx({"one": 10e3 + squeeze / SLOPE})
    assert (controller.state, controller.settled) == (State.UNSURE, False)
    assert "too uncertain" in controller.reason
    run(controller, SHARED, [10e3] * 3)
    assert (controller.state, controller.settled, controller.reason) == (State.HOLDING, True, "")


def test_doubt_that_comes_in_a_hold_drops_nothing(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    run(controller, SHARED, [10e3] * 3, deviation=0.5)
    assert (controller.state, controller.pressures) == (State.UNSURE, pytest.approx({"one": 20e3}))
    run(controller, SHARED, [10e3] * 3)
    run(controller, SHARED, [10e3] * 3, failed="ab")
    assert (controller.state, controller.pressures) == (State.UNSURE, pytest.approx({"one": 20e3}))


@pytest.mark.parametrize("steps", [0, 5])
def test_a_grasp_that_is_blind_while_closing_says_so_and_goes_on_when_it_sees(run, steps):
    run(controller := holding(SHARED), SHARED, [10e3] * 3, count=steps)
    run(controller, SHARED, [10e3] * 3, failed="ab")
    assert controller.state is State.UNSURE
    assert "no usable estimate" in controller.reason
    run(controller, SHARED, [10e3] * 3)
    assert controller.settled


def test_a_depth_that_shows_late_eases_the_grasp_which_then_goes_no_further(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3, count=28)
    reached = controller.pressures["one"]
    assert 13e3 < reached < 18e3
    run(controller, SHARED, [10e3] * 3, deviation=0.6)
    assert controller.pressures["one"] == pytest.approx(reached - 0.3 * 0.2 * 33e3)
    run(controller, SHARED, [10e3] * 3)
    assert (controller.state, controller.pressures["one"]) == (State.UNSURE, reached)
    assert "too uncertain" in controller.reason


def test_fingers_that_spring_forward_end_a_hold_at_once_whatever_they_feel(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    held = controller.pressures
    run(controller, SHARED, [10e3] * 3, bends=(0.5, 0, 0))
    assert controller.settled  # one sensor's jump
    run(controller, SHARED, [11e3] * 3, count=1, bends=(0.5, 0.15, 0.15))
    assert (controller.state, controller.pressures) == (State.UNSURE, pytest.approx(held))
    assert "sprung forward" in controller.reason
    run(controller, SHARED, [10e3] * 3, bends=(0.5, 0, 0))
    assert controller.settled


def test_a_slow_creep_is_no_slip(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    for bend in np.linspace(0, 0.5, 100):
        run(controller, SHARED, [10e3] * 3, count=1, bends=[bend] * 3)
        assert controller.settled


def test_fingertips_that_meet_after_a_slip_hold_nothing(estimate):
    mounts = [Mount(azimuth_deg=120 * n, tilt_deg=0) for n in range(3)]
    gripper = Gripper(
        [Finger(n, m, segment_lengths=(0.05, 0.05)) for n, m in zip(NAMES, mounts, strict=True)]
    )
    controller = holding(SHARED)
    for bend, state in (0.1, State.HOLDING), (0.4, State.LOST):
        for _ in range(20):
            readings = dict.fromkeys(NAMES, controller.pressures["one"])
            pressing = estimate((0.2, 0), angles=(bend, 0))
            controller.update(gripper.combine([pressing] * 3, readings), 0.1)
        assert controller.state is state


def test_a_finger_that_loses_a_lifted_object_ends_the_hold_within_half_a_second(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    run(controller, SHARED, [10e3, 10e3, 1e9], count=5)
    assert controller.state is State.UNSURE


def test_a_force_that_seems_to_fade_is_not_chased_even_if_the_order_is_repeated(run):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    for touch in np.linspace(10e3, 16e3, 10):
        controller.hold(0.2)
        run(controller, SHARED, [touch] * 3, count=30)
    assert SLOPE * (controller.pressures["one"] - 10e3) < 1.1 * 0.2
    assert controller.state is State.UNSURE
    assert "may be drifting" in controller.reason


@pytest.mark.parametrize(
    ("touches", "words"), [((0, 1e9, 1e9), "only a feels"), ((0, 0, 1e9), "c feels no object")]
)
def test_forces_that_nothing_opposes_are_no_hold(run, touches, words):
    controller = holding(SHARED)
    for _ in range(200):
        run(controller, SHARED, touches, count=1)
        assert controller.state is not State.HOLDING
    assert words in controller.reason


def test_the_sensors_are_checked_only_on_air(run):
    with pytest.raises(SoftSenseError, match="release the grasp first"):
        (controller := holding(SHARED)).check_sensors()
    for touch, end in (1e9, State.OPEN), (0, State.STOPPED):
        controller.release()
        controller.check_sensors()
        run(controller, SHARED, [touch] * 3)
        assert (controller.state, controller.pressures) == (end, {"one": 0})


def test_a_flicker_of_contact_while_closing_is_no_lost_object(run):
    run(controller := holding(SHARED), SHARED, [-3e3] * 3, count=2)
    run(controller, SHARED, [20e3] * 3)
    assert controller.state is State.HOLDING
    assert controller.pressures == pytest.approx({"one": 20e3 + 0.2 / SLOPE})


@pytest.mark.parametrize("force", [0, -1, nan, 1.5])
def test_a_bad_request_is_refused(force):
    with pytest.raises(SoftSenseError, match="cannot hold"):
        holding(SHARED, force)


@pytest.mark.parametrize("seed", range(5))
def test_pressure_rises_only_on_fresh_usable_estimates_and_within_limits(estimate, seed):
    rng, controller, rises = np.random.default_rng(seed), holding(SHARED, 0.9), 0
    for _ in range(500):
        usable, age, dt = (
            rng.random(3) < 0.7,
            rng.choice([0, 0, 0.5, -5]),
            rng.choice([0.1, 60, -1]),
        )
        before = controller.pressures["one"]
        estimates = [estimate((rng.uniform(0, 0.3), 0), usable=u) for u in usable]
        grasp = GRIPPER.combine(estimates, dict.fromkeys(NAMES, before))
        controller.update(grasp, dt, age)
        rise = controller.pressures["one"] - before
        rises += rise > 0
        assert rise <= (1500.001 if usable.sum() >= 2 and age == 0 and dt > 0 else 0)
        assert 0 <= controller.pressures["one"] <= 40e3
    assert rises > 10


def test_without_a_measured_pressure_nothing_is_inflated(estimate):
    controller = holding(SHARED)
    for _ in range(50):
        controller.update(GRIPPER.combine([estimate()] * 3, dict.fromkeys(NAMES, nan)), 0.1)
    assert controller.pressures == {"one": 0}
    assert "is not known" in controller.trouble


def test_a_refusal_is_named_also_while_the_pressure_begins_to_fall(run, estimate):
    run(controller := holding(SHARED), SHARED, [10e3] * 3)
    controller.note_regulator("one", None, "stopped", 0.1)
    controller.update(GRIPPER.combine([estimate()] * 3, dict.fromkeys(NAMES, 0.0)), 0.1)
    assert controller.trouble == "stopped"


def test_a_regulator_that_fails_takes_only_its_own_finger_out(run):
    run(controller := holding(SEPARATE), SEPARATE, [10e3] * 3)
    for name, state in ("c", State.HOLDING), ("b", State.STOPPED):
        for _ in range(11):
            controller.note_regulator(name, None, "unplugged", 0.1)
            run(controller, SEPARATE, [10e3] * 3, count=1)
        assert controller.state is state
        assert controller.pressures["c"] == 0
        assert controller.pressures["a"] == pytest.approx(20e3 if name == "c" else 0)
    assert controller.reason == "unplugged"


@pytest.mark.parametrize(("lag", "dead_band"), [(0.05, 0), (1.0, 0), (0.15, 4_900)])
def test_a_slow_tube_a_dead_band_and_a_monitor_off_zero_are_no_faults(estimate, lag, dead_band):
    controller, chamber = holding(SHARED, 0.1), 0.0
    for step in range(300):
        if step in (100, 200):
            controller.release()
            controller.hold(0.3)  # while the chambers are still full
        outlet = controller.pressures["one"] * (controller.pressures["one"] > dead_band)
        chamber += (outlet - chamber) * (1 - np.exp(-0.1 / lag))
        controller.note_regulator("one", outlet + 20e3, "", 0.1)
        estimates = [estimate((SLOPE * max(chamber - 10e3, 0), 0))] * 3
        controller.update(GRIPPER.combine(estimates, dict.fromkeys(NAMES, chamber)), 0.1)
    assert (controller.state, controller.settled) == (State.HOLDING, True)


@pytest.mark.parametrize("target", [Gap(nan), Bend("a", np.inf), Bend("thumb", 0.5)])
def test_a_bad_position_is_refused(target):
    controller = GraspController(ControlSettings(), SHARED)
    with pytest.raises(SoftSenseError, match=r"finite|choose from a, b, c"):
        controller.move(target, 0.3)
    assert controller.state is State.OPEN


def test_readiness_requires_a_recent_estimate(run):
    controller = GraspController(ControlSettings(patience=1), SHARED)
    with pytest.raises(SoftSenseError, match="no estimate arrives"):
        controller.readiness.check_closed_loop()
    run(controller, SHARED, [1e9] * 3, count=1)
    controller.readiness.advance_time(0.9)
    controller.readiness.check_closed_loop()
    controller.readiness.advance_time(0.2)
    with pytest.raises(SoftSenseError, match="no estimate arrives"):
        controller.readiness.check_open_loop()


def test_readiness_names_unusable_fingers_but_permits_a_sensor_check(run):
    run(controller := GraspController(ControlSettings(), SHARED), SHARED, [1e9] * 3, 1, "a")
    controller.readiness.check_closed_loop(Bend("b", 0.5))
    with pytest.raises(SoftSenseError, match="a is too uncertain"):
        controller.readiness.check_closed_loop(Bend("a", 0.5))
    run(controller, SHARED, [1e9] * 3, 1, "ab")
    with pytest.raises(SoftSenseError, match="a is too uncertain, b is too uncertain"):
        controller.readiness.check_closed_loop()
    controller.readiness.check_open_loop()


def test_readiness_requires_air_for_most_of_the_moving_fingers(run):
    run(controller := GraspController(ControlSettings(), SEPARATE), SEPARATE, [1e9] * 3, 1)
    controller.note_regulator("a", None, "unplugged", 0.1)
    controller.readiness.check_closed_loop()
    with pytest.raises(SoftSenseError, match="cannot move: unplugged"):
        controller.readiness.check_closed_loop(Bend("a", 0.5))
    controller.note_regulator("b", None, "unplugged", 0.1)
    with pytest.raises(SoftSenseError, match="cannot move: unplugged"):
        controller.readiness.check_closed_loop()
