"""Train the models that ship with the package, on the simulator.

python -m softsense_ros.training.bundled [METHOD...]
"""

from dataclasses import replace
from math import cos, radians, sin
from pathlib import Path

import click
import numpy as np

from softsense_ros.core.units import GRAVITY
from softsense_ros.health.drift import DRIFT
from softsense_ros.health.evidence import INTEGRITY
from softsense_ros.models.folder import BUNDLED, Model, write_model
from softsense_ros.models.manifest import FORMAT_VERSION
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.recordings.recording import Recording
from softsense_ros.simulation.grasps import RATE, grasps
from softsense_ros.simulation.scenarios import record, script, simulate, with_gravity
from softsense_ros.simulation.simulator import FingerSimulator
from softsense_ros.training.dataset import prepare
from softsense_ros.training.options import TrainingOptions
from softsense_ros.training.support import fit_support
from softsense_ros.training.train import train, train_check

POSES, SECONDS = 60, 100
HANGING_SHARE = 0.3
SEED = 1000  # far from the seeds that demos and tests simulate with
WORK_SEED, WORK_POSES = 5000, 20
HOLD_SECONDS = 3.0, 6.0, 6.0, 12.0, 90.0  # of a repeated pick
MODELS = {
    "joint": TrainingOptions(),
    "aukf": TrainingOptions(method="aukf", seeds=1),
    "direct": TrainingOptions(method="direct", seeds=1),
}


def training_data() -> list[Recording]:
    """Mixed motion and grasps in many poses: round the bending plane, and tipped out of it."""
    rng, recordings = np.random.default_rng(SEED), []
    for seed in range(SEED, SEED + POSES):
        turned = rng.random(2) > HANGING_SHARE
        tilt, gripper_tilt = rng.uniform(-180, 180, 2) * turned
        in_plane = 1.0 if rng.random() < 0.5 or not turned[0] else rng.random() ** 0.5
        gravity = in_plane * GRAVITY * np.array([-sin(radians(tilt)), cos(radians(tilt))])
        simulator = FingerSimulator(FingerParameters(gravity=(gravity[0], gravity[1])), seed=seed)
        mixed = record(
            simulator,
            script(seed=seed, gravity_x=gravity[0]),
            SECONDS,
            RATE,
            f"simulation {seed}, mixed",
        )
        grasping = grasps(SECONDS, seed + POSES, gripper_tilt, rng.uniform(0, 360))
        recordings += [
            with_gravity(mixed, simulator),
            replace(grasping, source=f"simulation {seed}, grasps"),
        ]
    return recordings


def simulate_work() -> list[Recording]:
    """Sustained contact, repeated picks and long holds, which the integrity check must accept."""
    rng, recordings = np.random.default_rng(WORK_SEED), []
    for seed in range(WORK_SEED, WORK_SEED + WORK_POSES):
        tilt, gripper_tilt = rng.uniform(-180, 180, 2) * (rng.random(2) > HANGING_SHARE)
        picks = grasps(SECONDS, seed, gripper_tilt, rng.uniform(0, 360), rng.choice(HOLD_SECONDS))
        recordings += [simulate(SECONDS, "contact", seed=seed, tilt_deg=tilt), picks]
    return recordings


def add_work(model: Model, recordings: list[Recording], options: TrainingOptions) -> Model:
    """Return `model` with an integrity check and a support that have seen `simulate_work` too.

    The method does not learn from that work: it would expect contacts, and position worse.
    """
    data = replace(prepare(recordings + simulate_work(), options), manifest=model.manifest)
    network, scaling = train_check(data, options, removes_drift=DRIFT in model.networks)
    model = replace(model, networks={**model.networks, INTEGRITY: network})
    return model.changed(format_version=FORMAT_VERSION, evidence=scaling, support=fit_support(data))


@click.command()
@click.argument("methods", nargs=-1, type=click.Choice(list(MODELS)))
@click.option("--out", type=click.Path(path_type=Path), default=BUNDLED, help="Another folder.")
def main(methods: tuple[str, ...], out: Path) -> None:
    """Train the bundled models, or only those of some methods."""
    recordings = training_data()
    for method in methods or MODELS:
        model = add_work(train(recordings, MODELS[method]), recordings, MODELS[method])
        model = model.changed(trained_on=[f"the simulated finger, in {2 * POSES} poses"])
        write_model(model, out / method)
        click.echo(f"{method}: {model.manifest.validation['overall_nrmse']:.2f} % on held-out time")


if __name__ == "__main__":
    main()
