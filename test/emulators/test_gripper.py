import pytest

from softsense_ros.calibration.bench import bench_calibration
from softsense_ros.emulators.gripper import SimulatedFinger, SimulatedGripper, mounted
from softsense_ros.estimator import Estimator
from softsense_ros.evaluation.faults import Fault
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.gripper.state import State
from softsense_ros.models.folder import BUNDLED, read_model

MOUNTS = mounts_of("abc")


@pytest.fixture(scope="module")
def sisters():
    model, fingers = read_model(BUNDLED / "joint"), {}
    for n, (name, mount) in enumerate(MOUNTS.items()):
        body = mounted(mount, make=n, seed=n)
        fingers[name] = SimulatedFinger(
            mount, body, Estimator(model, bench_calibration(model, body))
        )
    return fingers


def run(gripper, controller, seconds):
    for _ in range(round(seconds / gripper.period)):
        moment = gripper.step(dict.fromkeys(MOUNTS, controller.pressures["shared"]))
        controller.update(moment.grasp, gripper.period)
    return moment


def asking_for(force):
    controller = GraspController(ControlSettings(), dict.fromkeys(MOUNTS, "shared"))
    controller.hold(force)
    return controller


def test_the_true_grasp_of_a_centred_ball_is_balanced_and_as_wide_as_the_ball():
    estimator = Estimator.load(BUNDLED / "joint")
    fingers = {name: SimulatedFinger(m, mounted(m), estimator) for name, m in MOUNTS.items()}
    gripper = SimulatedGripper(fingers, Ball(radius=0.035, stiffness=5000, centre=(0, 0, 0.102)))
    truth = [gripper.step(dict.fromkeys(MOUNTS, 25e3)) for _ in range(50)][-1].truth
    assert truth.force[:2] == pytest.approx([0, 0], abs=1e-9)
    assert truth.squeeze > 0.1
    assert truth.aperture == pytest.approx(0.07, abs=0.002)


def test_unseen_fingers_hold_a_ball_through_a_broken_wire_and_notice_its_loss(sisters):
    broken = sisters["b"]._replace(faults=[Fault("disconnected", start=12)])
    gripper, controller = SimulatedGripper(sisters | {"b": broken}, Ball()), asking_for(0.3)
    assert run(gripper, controller, 11).truth.squeeze == pytest.approx(0.3, rel=0.1)

    moment = run(gripper, controller, 5)
    assert [finger.usable for finger in moment.grasp.fingers] == [True, False, True]
    assert moment.truth.squeeze == pytest.approx(0.3, rel=0.15)

    gripper.ball = None
    run(gripper, controller, 3)
    assert controller.state is State.LOST


def test_closing_on_nothing_ends_vented(sisters):
    controller = asking_for(0.3)
    run(SimulatedGripper(sisters), controller, 12)
    assert controller.state is State.EMPTY
