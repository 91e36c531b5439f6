"""The controller and the guard on simulated fingers, judged by the true force and position."""

from importlib import import_module
from math import radians
from pathlib import Path

import numpy as np
import pytest

from softsense_ros.calibration.bench import bench_calibration
from softsense_ros.emulators.closed_loop import ClosedLoop
from softsense_ros.emulators.gripper import SimulatedFinger, SimulatedGripper, mounted
from softsense_ros.estimator import Estimator
from softsense_ros.evaluation.faults import Fault
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.gripper.state import State
from softsense_ros.gripper.targets import Bend, Gap
from softsense_ros.models.folder import BUNDLED, read_model

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    troubles, grasps = import_module("grasp_troubles"), import_module("grasps")

FORCE = 0.1  # N, the lightest
KNOWABLE = 0.2  # N; below it, the model's deviation may be too large a share of the force
HOLDS = [(FORCE, {State.HOLDING, State.UNSURE}), (KNOWABLE, {State.HOLDING})]


@pytest.fixture(scope="module")
def fingers():
    model, made = read_model(BUNDLED / "joint"), {}
    for n, (name, mount) in enumerate(mounts_of("abc").items()):
        body = mounted(mount, make=1000 + n, seed=n)
        made[name] = SimulatedFinger(mount, body, Estimator(model, bench_calibration(model, body)))
    return made


def trial(fingers, trouble, onset, force=FORCE):
    ball = Ball(stiffness=3000)
    loop, records = troubles.trial(
        fingers, ball, force, troubles.TROUBLES[trouble], troubles.ONSETS[onset], delay=1
    )
    assert troubles.peak(records, force) <= 1.3
    assert not {State.EMPTY, State.LOST} & {record.state for record in records}
    return loop.controller, records


@pytest.mark.parametrize("onset", ["closing", "holding"])
@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("stop, then reset", "stopped on request"),
        ("no air", "the regulator does not follow"),
        ("weak air", "the regulator does not follow"),
        ("no air, and no monitor", "check the air supply"),
        ("rival at 0 kPa", "no other node"),
        ("leak", "look for a leak"),
        ("two tubes off", "sensor of a and b reads too low"),
        ("all sensors at 0.8", "sensor of a and b and c reads too low"),
        ("all wires off", "no fresh reading"),
    ],
)
def test_it_stops_and_names_the_cause(fingers, trouble, words, onset):
    controller, records = trial(fingers, trouble, onset)
    assert controller.state is State.STOPPED
    assert words in controller.reason
    assert records[-1].moment.truth.squeeze == 0


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("one sensor at 0.8", "sensor of a reads too low"),
        ("one tube off", "sensor of a reads too low"),
        ("one sensor at 1.5", "sensor of a reads too high"),
        ("monitor dead low", "monitor disagrees"),
    ],
)
def test_one_odd_view_ends_the_closing_but_drops_nothing(fingers, trouble, words):
    assert words in trial(fingers, trouble, "before")[0].reason
    controller, records = trial(fingers, trouble, "holding")
    assert words in controller.trouble
    assert records[-1].moment.truth.squeeze > 0.7 * FORCE


@pytest.mark.parametrize("trouble", ["stop, then reset", "one wire off", "rival at 40 kPa"])
@pytest.mark.parametrize(("force", "states"), HOLDS)
def test_it_grasps_gently_in_spite_of(fingers, trouble, force, states):
    controller, records = trial(fingers, trouble, "before", force)
    assert controller.state in states
    assert records[-1].moment.truth.squeeze > 0.7 * force
    for record in records:
        assert record.commands["regulator"] < record.moment.samples[1].true_pressure + 5_000


def test_air_that_soon_comes_back_does_not_slam(fingers):
    for force, states in HOLDS:
        assert trial(fingers, "no air for 0.6 s", "closing", force)[0].state in states
    assert (
        "let go, because the regulator" in trial(fingers, "no air for 0.6 s", "holding")[0].reason
    )


@pytest.mark.parametrize("gaps", [(0.08, 0.01), (0.04, 0.07), (0.01, 0.04)])
def test_a_gap_is_reached_within_2_mm_in_2_s(fingers, gaps):
    loop = ClosedLoop(SimulatedGripper(fingers))
    loop.run(2)
    for gap in gaps:
        loop.controller.move(Gap(gap), 0.3)
        true = [record.moment.truth.aperture for record in loop.run(4)[19:]]
        assert true == pytest.approx([gap] * len(true), abs=0.002)
        assert loop.controller.state is State.POSITIONED
    loop.controller.move(Gap(0.2), 0.3)
    assert loop.run(3)[-1].state is State.OPEN


@pytest.mark.parametrize("degrees", [25, 60])
def test_one_finger_bends_within_2_degrees_in_2_s(fingers, degrees):
    loop = ClosedLoop(SimulatedGripper(fingers), regulators={name: name for name in fingers})
    loop.run(2)
    loop.controller.move(Bend("b", radians(degrees)), 0.3)
    true = np.degrees([record.moment.samples[1].angle for record in loop.run(4)[19:]])
    assert true == pytest.approx(degrees, abs=2)
    assert loop.controller.pressures["a"] == loop.controller.pressures["c"] == 0


@pytest.mark.parametrize("force", [KNOWABLE, 0.3])
@pytest.mark.parametrize("gap", [0, 0.01])
def test_a_move_stalls_on_a_ball_at_its_force_and_can_leave_it(fingers, force, gap):
    loop = ClosedLoop(SimulatedGripper(fingers, Ball(stiffness=3000)), delay=1)
    loop.controller.move(Gap(gap), force)
    records = loop.run(8)
    assert 0.8 < troubles.peak(records, force) < 1.3
    assert (loop.controller.state, loop.controller.settled) == (State.HOLDING, True)
    loop.controller.move(Gap(0.08), force)
    assert {record.state for record in loop.run(4)} == {State.MOVING, State.POSITIONED}


@pytest.mark.parametrize("seed", range(14))
def test_the_first_varied_grasps_are_safe(fingers, seed):
    case = grasps.draw(seed)
    assert not grasps.is_unsafe(grasps.judge(case, *grasps.play(fingers, case)))


def test_a_ball_near_the_palm_is_not_crushed_and_the_grasp_says_so(fingers):
    case = grasps.Case("deep", Ball(radius=0.035, centre=(0, 0, 0.04)), 0.3)
    outcome = grasps.judge(case, *grasps.play(fingers, case))
    assert outcome.peak <= 1.3
    assert outcome.state is State.UNSURE


@pytest.mark.parametrize("fault", ["", "gain:0.75@3.5"])
def test_a_ball_that_is_taken_away_is_missed_within_half_a_second(fingers, fault):
    case = grasps.Case("taken away", Ball(), 0.25, fault, (1,), restart=True)
    loop, records = grasps.play(fingers, case)
    on_air = [r for r in records if r.state is State.HOLDING and not r.moment.truth.squeeze]
    assert 0 < len(on_air) * loop.gripper.period <= 0.5
    assert loop.controller.state is State.LOST


def test_a_weak_sensor_is_no_hold_on_air(fingers):
    _, records = grasps.play(fingers, grasps.Case("air", None, 0.1, "gain:0.5@0", (0,)))
    assert State.HOLDING not in {record.state for record in records}


@pytest.mark.parametrize("faulty", [(0,), (0, 1, 2)])
def test_drift_that_starts_in_a_hold_adds_little_force(fingers, faulty):
    case = grasps.Case("fingertips", Ball(stiffness=3000), 0.3, "drift:0.004@9", faulty)
    outcome = grasps.judge(case, *grasps.play(fingers, case))
    assert outcome.peak < 1.2
    assert outcome.widening <= 0


def test_a_check_on_air_finds_a_weak_sensors_gain(fingers):
    weak = fingers["a"]._replace(faults=[Fault("gain", 0.5)])
    loop = ClosedLoop(SimulatedGripper(fingers | {"a": weak}))
    loop.controller.check_sensors()
    last = loop.run(9)[-1]
    assert last.state is State.OPEN
    gains = [estimate.flex_gain or 1 for estimate in last.moment.estimates]
    assert gains == pytest.approx([0.5, 1, 1], abs=0.07)
    loop.gripper.ball = Ball()
    loop.controller.hold(0.3)
    assert loop.run(10)[-1].moment.truth.squeeze == pytest.approx(0.3, rel=0.15)


def test_a_halted_move_stays_where_it_is(fingers):
    loop = ClosedLoop(SimulatedGripper(fingers))
    loop.controller.move(Gap(0), 0.3)
    halted = loop.run(1)[-1].moment.truth.aperture
    loop.controller.halt()
    assert loop.run(4)[-1].moment.truth.aperture == pytest.approx(halted, abs=0.012)
