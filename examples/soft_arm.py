"""Fuse encoders, markers and IMUs on the tendon arm, and plot the errors.

python examples/soft_arm.py [FOLDER]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from softsense_ros.physics.arm import arm_plant
from softsense_ros.physics.arm_scenario import RATE, arm_sensors, follow, record_trial
from softsense_ros.physics.kalman import LinearisedFilter

BOTH = ("encoders", "markers")


def slack_as_noise(**options):
    """Takes the encoders' slack for noise, so it leans on the other sensors."""
    plant = arm_plant(noise=(1e-12, 1e-5))
    return LinearisedFilter(plant, arm_sensors(plant, slack=False), **options)


def slack_as_states():
    """Estimates each encoder's slack."""
    plant = arm_plant()
    return LinearisedFilter(plant, arm_sensors(plant))


def plot(path, title, trial, runs, shaded=None):
    """Draw each run's error in q over time, and print its size after the first second."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    print(f"{title}. RMS error of the coordinates after the first second:")
    for label, estimates in runs.items():
        misses = np.array([estimate.mean[:9] for estimate in estimates]) - trial.states[:, :9]
        millimetres = 1e3 * np.sqrt(np.mean(misses**2, axis=1))
        axes.semilogy(trial.time, millimetres, label=label)
        print(f"  {label:28} {np.sqrt(np.mean(millimetres[RATE:] ** 2)):.3f} mm")
    if shaded:
        axes.axvspan(shaded.start / RATE, shaded.stop / RATE, color="0.85")
    axes.set(
        title=title, xlabel="Time (s)", ylabel="RMS error of the coordinates (mm)", ylim=(1e-3, 2)
    )
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=110)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    trial, white, slack = record_trial(seed=2), slack_as_noise(), slack_as_states()

    sets = [("encoders",), ("encoders", "imus"), BOTH, (*BOTH, "imus")]
    runs = {", ".join(sensors): follow(white, trial, sensors) for sensors in sets}
    runs["encoders, with slack states"] = follow(slack, trial, ["encoders"])
    plot(folder / "fusion.png", "Fusing more sensors", trial, runs)

    jump = range(700, 706)
    jumped = replace(trial, markers={k: m + 0.1 * (k in jump) for k, m in trial.markers.items()})
    filters = {"no gate": slack_as_noise(gate=None), "gate": white, "gate and slack states": slack}
    runs = {label: follow(estimator, jumped, BOTH) for label, estimator in filters.items()}
    plot(folder / "outlier.png", "The markers jump by 0.1 m for two frames", trial, runs, jump)

    gap = range(600, 700)
    hidden = replace(trial, markers={k: m for k, m in trial.markers.items() if k not in gap})
    filters = {"slack as noise": white, "slack states": slack}
    runs = {label: follow(estimator, hidden, BOTH) for label, estimator in filters.items()}
    plot(folder / "dropout.png", "The markers are hidden for 0.3 s", trial, runs, gap)
    print(f"The plots are in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "soft_arm_plots"))
