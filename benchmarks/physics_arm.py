"""Errors and time per step on the tendon arm, beside virtualmodelcontrol on the same readings.

pip install --no-deps --target PEER virtualmodelcontrol==1.2.2
PYTHONPATH=PEER python benchmarks/physics_arm.py
"""

import time
from dataclasses import replace

import numpy as np
import virtualmodelcontrol as vmc
from virtualmodelcontrol.estimation import KalmanFilter, Measurement
from virtualmodelcontrol.optimization import MovingHorizon as PeerHorizon
from virtualmodelcontrol.robots import helyx

from softsense_ros.physics import arm
from softsense_ros.physics.arm_scenario import (
    BENDS,
    RATE,
    ArmFrontEnd,
    arm_sensors,
    follow,
    record_trial,
)
from softsense_ros.physics.horizon import MovingHorizon
from softsense_ros.physics.kalman import LinearisedFilter, UnscentedFilter

SEEDS = range(6)
BOTH = ("encoders", "markers")
NOISE = (1e-12, 1e-5)
WHITE, EXACT = arm.arm_plant(noise=NOISE), arm.arm_plant()
VARIANCES = {sensor.name: sensor.noise for sensor in arm_sensors(WHITE, slack=False)}


def peer(kind, **options):
    robot = helyx.arm(lengths=arm.LENGTHS, masses=arm.MASSES, gravity=arm.GRAVITY)
    helyx.add_dynamics(robot, arm.STIFFNESS, arm.DAMPING)
    system = vmc.VirtualMechanismSystem(robot, vmc.Mechanism("controller"))
    start = {"P" if kind is PeerHorizon else "P0": 1e-4 * np.eye(18)}
    return kind(system, 1 / RATE, Q=np.diag(np.repeat(NOISE, 9)), **start, **options)


def measurements(readings):
    """The peer takes a velocity filter's first rate as zero."""
    return [
        Measurement(
            *np.split(np.nan_to_num(values), 2),
            *np.split(VARIANCES[name], 2),
            observed=BENDS if name == "imus" else None,
            name=name,
        )
        for name, values in readings.items()
    ]


def peer_follow(estimator, trial, sensors):
    front_end, path = ArmFrontEnd(trial, sensors), []
    estimator.reset()
    for step, torques in enumerate(trial.torques):
        estimator.predict(torques)
        estimator.update(measurements(front_end.readings(step)))
        path.append((estimator.q.copy(), np.sqrt(estimator.P.diagonal()[:9])))
        if "markers" in estimator.rejected:
            front_end.restart_markers(estimator.q)
    return np.array(path)


def our_follow(estimator, trial, sensors):
    return np.array([(e.mean[:9], e.std[:9]) for e in follow(estimator, trial, sensors)])


def rms(values):
    return 1e3 * np.sqrt(np.mean(np.square(values)))


def without(steps):
    return lambda markers: {k: m for k, m in markers.items() if k not in steps}


def jumping(markers):
    return {k: m + 0.1 * (700 <= k <= 705) for k, m in markers.items()}


def accuracy(trials):
    followers = [
        (peer_follow, peer(KalmanFilter)),
        (our_follow, LinearisedFilter(WHITE, arm_sensors(WHITE, slack=False))),
        (our_follow, LinearisedFilter(EXACT, arm_sensors(EXACT))),
    ]
    settled = slice(RATE, None)
    cases = [
        ("encoders", ["encoders"], dict, settled),
        ("encoders, IMUs", ["encoders", "imus"], dict, settled),
        ("encoders, markers", BOTH, dict, settled),
        ("all three", [*BOTH, "imus"], dict, settled),
        ("outlier, worst", BOTH, jumping, slice(693, 891)),
        ("dropout", BOTH, without(range(600, 700)), settled),
        ("markers lost for good", BOTH, without(range(660, 9999)), slice(660, None)),
    ]
    print("Error of q in mm (stated deviation) | peer | ours, its settings | ours, slack states")
    for name, sensors, change, rows in cases:
        cells = []
        for run, estimator in followers:
            paths = np.array(
                [run(estimator, replace(t, markers=change(t.markers)), sensors) for t in trials]
            )
            misses = (paths[:, :, 0] - trials[0].states[:, :9])[:, rows]
            error = rms(np.abs(misses).max(axis=(1, 2)) if change is jumping else misses)
            cells.append(f"{error:.4f} ({rms(paths[:, rows, 1]):.4f})")
        print(name, *cells, sep=" | ", flush=True)


def peer_step(estimator):
    def step(torques, _readings, converted):
        if isinstance(estimator, PeerHorizon):
            estimator.step(torques, converted)
        else:
            estimator.predict(torques)
            estimator.update(converted)

    return step


def our_step(estimator):
    return lambda torques, readings, _converted: estimator.step(torques, readings)


def speed(trial):
    front_end = ArmFrontEnd(trial, [*BOTH, "imus"])
    readings = [front_end.readings(step) for step in range(400)]
    inputs = [(trial.torques[k], now, measurements(now)) for k, now in enumerate(readings)]
    print("Median ms per step (99th percentile) | peer | ours | ours, slack states | speed-up")
    for name, theirs, kind in [
        ("linearised", peer(KalmanFilter), LinearisedFilter),
        ("unscented", peer(KalmanFilter, unscented=True), UnscentedFilter),
        ("unscented, one substep", peer(KalmanFilter, unscented=True, substeps=1), UnscentedFilter),
        ("horizon", peer(PeerHorizon, window=3), MovingHorizon),
    ]:
        ours = [kind(WHITE, arm_sensors(WHITE, slack=False)), kind(EXACT, arm_sensors(EXACT))]
        steps, times = [peer_step(theirs), *map(our_step, ours)], [[], [], []]
        for block in range(0, len(inputs), 20):
            for step, taken in zip(steps, times, strict=True):
                for values in inputs[block : block + 20]:
                    start = time.process_time()
                    step(*values)
                    taken.append(1e3 * (time.process_time() - start))
        medians, tails = np.percentile(np.array(times)[:, 20:], [50, 99], axis=1)
        cells = [f"{median:.2f} ({tail:.2f})" for median, tail in zip(medians, tails, strict=True)]
        print(name, *cells, f"{medians[0] / medians[1]:.1f}x", sep=" | ", flush=True)


def main():
    trials = [record_trial(seed) for seed in SEEDS]
    speed(trials[0])
    accuracy(trials)


if __name__ == "__main__":
    main()
