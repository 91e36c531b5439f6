"""The grasp controller in closed loop on varied balls, with each method's estimates.

Every trial has three sister fingers of its own, calibrated on the simulated bench. The gripper
flexes twice in the air, then holds the requested force on one regulator.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from softsense_ros.calibration.bench import bench_calibration
from softsense_ros.emulators.gripper import SimulatedFinger, SimulatedGripper, mounted
from softsense_ros.estimator import Estimator
from softsense_ros.evaluation.faults import Fault
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.gripper.state import State
from softsense_ros.models.folder import BUNDLED, Model, read_model

MOUNTS = mounts_of(["finger_a", "finger_b", "finger_c"])
WARM_UP, HOLD, SETTLED = 20.0, 30.0, 5.0  # s; the force is judged over the hold's last part
SENSORS = {
    "sound": (),
    "one drifting at -0.2 %/s": (Fault("drift", -0.002),),
    "one drifting at -1 %/s": (Fault("drift", -0.01),),
}


def sisters(model: Model, seed: int, tilt_deg: float = 0.0) -> dict[str, SimulatedFinger]:
    """Three calibrated fingers that no other seed gives."""
    fingers = {}
    for n, (name, mount) in enumerate(MOUNTS.items()):
        body = mounted(mount, make=1000 + 3 * seed + n, seed=3 * seed + n, tilt_deg=tilt_deg)
        estimator = Estimator(model, bench_calibration(model, body))
        fingers[name] = SimulatedFinger(mount, body, estimator)
    return fingers


def warm_up(gripper: SimulatedGripper) -> SimulatedGripper:
    """Flex twice in the air, and rest."""
    for time in np.arange(0, WARM_UP, gripper.period):
        gripper.step(dict.fromkeys(MOUNTS, 30e3 * np.sin(np.pi * min(time / 8, 2)) ** 2))
    return gripper


def trial(fingers: dict[str, SimulatedFinger], seed: int, faults: Sequence[Fault]) -> float:
    """The true squeeze's worst relative error once settled; 1 if the ball is not held."""
    rng = np.random.default_rng(seed)
    ball, request = Ball.random(rng), rng.uniform(0.2, 0.35)
    gripper = SimulatedGripper(fingers | {"finger_a": fingers["finger_a"]._replace(faults=faults)})
    warm_up(gripper).ball = ball
    controller = GraspController(ControlSettings(), dict.fromkeys(MOUNTS, "regulator"))
    controller.hold(request)
    squeezes = []
    for _ in range(round(HOLD / gripper.period)):
        moment = gripper.step(dict.fromkeys(MOUNTS, controller.pressures["regulator"]))
        controller.update(moment.grasp, gripper.period)
        squeezes.append(moment.truth.squeeze)
    if controller.state is not State.HOLDING:
        return 1.0
    return float(np.abs(np.array(squeezes[-round(SETTLED / gripper.period) :]) / request - 1).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="default: the bundled ones")
    parser.add_argument("--objects", type=int, default=20)
    options = parser.parse_args()
    print("| Estimates | Sensors | Within 10 % | Median error % | Worst % |\n|---|---|---|---|---|")
    for folder in options.models or [BUNDLED / name for name in ("joint", "direct")]:
        model = read_model(folder)
        grippers = [sisters(model, seed) for seed in range(options.objects)]
        for sensors, faults in SENSORS.items():
            errors = 100 * np.array([trial(g, seed, faults) for seed, g in enumerate(grippers)])
            print(
                f"| {folder.name} | {sensors} | {(errors <= 10).sum()} of {len(errors)} "
                f"| {np.median(errors):.1f} | {errors.max():.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
