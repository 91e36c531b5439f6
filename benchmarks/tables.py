"""Make the tables of errors in the README and in docs/figures.md, from the public recordings.

    python benchmarks/tables.py FOLDER [--models MODELS] [--only TABLE...]

docs/benchmarks.md says what FOLDER holds, and what each table measures. A model is kept in
MODELS/CASE/METHOD_SEED, and is trained only if it is not there yet. The tables are in Markdown.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from math import log10
from pathlib import Path
from statistics import fmean

import numpy as np
from linear_fit import linear_error
from public import FINGER_DAYS, Case, finger_case, finger_file, robot_case, robot_roles

import softsense_ros as ss
from softsense_ros.core.channels import get_score_key
from softsense_ros.evaluation.faults import Fault, inject, parse_fault
from softsense_ros.evaluation.scores import score
from softsense_ros.models.folder import read_model

TRAININGS = {"joint": 1, "aukf": 3, "direct": 1}
"""The published filter's error varies much with the seed, so its best training counts."""
ONSET, COUNTED_FROM = 60, 70  # s
JOB_COUNT, JOB_ROWS = 8, range(80, 300)
QUICK = {"steps": 2, "seeds": 1}
QUICK_ROWS = 1000

HEADLINES = (
    "Error on the day of training, over a sound, a noisy and a drifting sensor",
    "The same for the published filter, at its best of three trainings",
    "Estimates that mislead on that day, with healthy sensors",
    "Error when one job is repeated for five minutes",
    "Estimates that are usable in that repeated work",
    "Error on another day, with no calibration",
    "Estimates that are called usable on that other day",
    "Of those, the estimates that mislead",
    "Estimates that mislead under nine faults, such as a loose sensor: mean",
    "The same under the worst fault",
)

Trouble = Callable[[ss.Recording, ss.Model], ss.Recording]


def failing(text: str) -> Trouble:
    return lambda recording, model: inject(recording, [parse_fault(text)], model.manifest)


def crossed_wires(recording: ss.Recording, _model: ss.Model) -> ss.Recording:
    """The flex readings come from a third of the recording away, as another finger's would."""
    flex = recording.flex
    foreign = np.roll(flex, len(flex) // 3)
    return recording.with_channels({"flex_v": np.where(elapsed(recording) < ONSET, flex, foreign)})


def high_pressure(recording: ss.Recording, model: ss.Model) -> ss.Recording:
    size = 6000 / model.manifest.pressure.span
    return inject(recording, [Fault("pressure_step", size, ONSET)], model.manifest)


FINGER_TROUBLES: dict[str, Trouble] = {
    "None": failing("clean"),
    "The flex sensor reads half": failing(f"gain:0.5@{ONSET}"),
    "It reads 25 % too little": failing(f"gain:0.75@{ONSET}"),
    "It falls off": failing(f"loose@{ONSET}"),
    "It is another finger's": crossed_wires,
    "It starts 30 % of its range too high": failing("step:0.3@0"),
    "The pressure reads half": failing(f"pressure_gain:0.5@{ONSET}"),
    "It reads 20 % too little": failing(f"pressure_gain:0.8@{ONSET}"),
    "Its tube comes off": failing(f"pressure_loose@{ONSET}"),
    "It reads 6 kPa too much": high_pressure,
}


def robot_faults(recording: ss.Recording, model: ss.Model) -> dict[str, list[Fault]]:
    """Noise of 5 % of the range on every sensor, or a drift of 60 % or a freeze on every third."""
    sensors, seconds = model.manifest.sensors, elapsed(recording)[-1]
    third = list(sensors)[::3]
    deviations = {name: np.nanstd(recording[name]) for name in sensors}
    return {
        "As recorded": [],
        "Noise": [
            Fault("noise", 20 * log10(deviation / (0.05 * sensors[name].span)), channel=name)
            for name, deviation in deviations.items()
            if deviation > 0
        ],
        "Drift": [
            Fault("drift", (-1) ** number * 0.6 / seconds, channel=name)
            for number, name in enumerate(third)
        ],
        "Frozen": [Fault("stuck", start=seconds / 4, channel=name) for name in third],
    }


def repeat_job(recording: ss.Recording, rng: np.random.Generator) -> ss.Recording:
    """Return a random clip of 8 to 30 s in a loop, with another speed and noise in each cycle.

    The clip ends where it is nearest to its first state. The result lasts five minutes at most.
    """
    states = np.column_stack([recording.pressure, recording.flex, recording.angle])
    states = (states - states.mean(axis=0)) / states.std(axis=0)
    start = rng.integers(len(recording) - JOB_ROWS.stop)
    stop = start + min(JOB_ROWS, key=lambda n: np.sum((states[start + n] - states[start]) ** 2))
    cycles = [
        np.arange(start, stop, rng.uniform(0.9, 1.1)) for _ in range(len(recording) // 70 + 1)
    ]
    rows = np.concatenate(cycles)[: min(len(recording), 3000)].astype(int)
    job = replace(recording[rows], time=recording.time[: len(rows)])
    return job.with_finger(flex=job.flex + rng.normal(0, 0.003, len(rows)))


def elapsed(recording: ss.Recording) -> np.ndarray:
    return recording.time - recording.time[0]


def scores(model: ss.Model, tests: Sequence[ss.Recording], skip: float = 0) -> dict[str, float]:
    """Over the rows from `skip` seconds into each recording."""
    runs = [(test, ss.Estimator(model).run(test), elapsed(test) >= skip) for test in tests]
    return score([test[rows] for test, _, rows in runs], [found[rows] for _, found, rows in runs])


def mean_error(found: Iterable[dict[str, float]]) -> float:
    return fmean(each["overall_nrmse"] for each in found)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:.1f}" for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


class Tables:
    """Each public method prints one table."""

    def __init__(self, folder: Path, models: Path, quick: bool) -> None:
        self._folder, self._models = folder, models
        self._effort, self._rows = (QUICK, QUICK_ROWS) if quick else ({}, None)
        self._day = cache(partial(finger_case, folder, rows=self._rows))
        self._on_same_day = cache(self._on_same_day)
        self._on_other_day = cache(self._on_other_day)
        self._under_troubles = cache(self._under_troubles)

    def same_day(self) -> None:
        def rows():
            for day, method in product(FINGER_DAYS, TRAININGS):
                found = self._on_same_day(day, method)
                cells = [f"{s['angle_nrmse']:.1f}, {s['force_x_nrmse']:.1f}" for s in found]
                least = min(s[f"{key}_coverage"] for s in found for key in ("angle", "force_x"))
                yield f"`{day}`", f"`{method}`", *cells, mean_error(found), least

        columns = "Recording", "Method", "Sound sensor", "Noise", "Drift", "Mean", "Least coverage"
        print_table("The same day: error of the angle and of the force, %", columns, rows())

    def another_day(self) -> None:
        columns = "Trained on", "Error", "A linear fit's", "Usable", "Misleading", "Of the usable"
        keys = "overall_nrmse", "linear", "usable", "misleading", "misleading_of_usable"
        rows = (
            (f"`{day}`", *(self._on_other_day(day).get(key, "-") for key in keys))
            for day in FINGER_DAYS
        )
        print_table("The other day, with no calibration, %", columns, rows)

    def repeated_work(self) -> None:
        keys = "overall_nrmse", "usable", "misleading"
        rows = (
            (f"`{day}`", fault, *map(self._on_repeated_work(day, fault).get, keys))
            for day, fault in product(FINGER_DAYS, ("clean", "drift"))
        )
        print_table(
            "Repeated work, %", ("Recording", "Sensor", "Error", "Usable", "Misleading"), rows
        )

    def troubles(self) -> None:
        columns = [name for day in FINGER_DAYS for name in (f"`{day}`: misleading", "usable")]
        shares = np.hstack([self._under_troubles(day) for day in FINGER_DAYS])
        rows = [(name, *row) for name, row in zip(FINGER_TROUBLES, shares, strict=True)]
        rows.append(("Mean of the troubles", *shares[1:].mean(axis=0)))
        print_table("Under troubles: share of the rows, %", ("Trouble", *columns), rows)

    def readme(self) -> None:
        def column(day: str) -> list[float]:
            other, misleading = self._on_other_day(day), self._under_troubles(day)[:, 0]
            errors = [mean_error(self._on_same_day(day, method)) for method in ("joint", "aukf")]
            repeated = self._on_repeated_work(day, "clean")
            return [
                *errors,
                misleading[0],
                *(each[key] for each in (repeated, other) for key in ("overall_nrmse", "usable")),
                other.get("misleading_of_usable", 0.0),
                misleading[1:].mean(),
                misleading.max(),
            ]

        columns = "A real finger, in %", "Fast random pressure", "Slow sweeps"
        rows = zip(HEADLINES, *map(column, FINGER_DAYS), strict=True)
        print_table("The README's table", columns, rows)

    def robots(self) -> None:
        def rows():
            for path in sorted(self._folder.glob("robots/*.npz")):
                case = robot_case(path, self._rows)
                model = self._model(path.stem, "joint", case, **robot_roles(case.training[0]))
                plans = [robot_faults(test, model) for test in case.tests]
                results = []
                for name in plans[0]:
                    tests = [
                        inject(test, plan[name], model.manifest)
                        for test, plan in zip(case.tests, plans, strict=True)
                    ]
                    found, outputs = scores(model, tests), model.manifest.outputs
                    keys = [get_score_key(output, outputs) for output in outputs]
                    each = [(found[f"{key}_nrmse"], found[f"{key}_coverage"]) for key in keys]
                    linear = linear_error(model, case.training, tests)
                    results.append(
                        (*np.mean(each, axis=0), linear, found["usable"], found["misleading"])
                    )
                cells = [f"{error:.1f} ({coverage:.0f})" for error, coverage, *_ in results]
                error, _, *others = np.mean(results, axis=0)
                yield f"`{path.stem}`", *cells, error, *others

        means = "Mean", "A linear fit's", "Usable", "Misleading"
        columns = "Robot", "As recorded", "Noise", "Drift", "Freeze", *means
        print_table("Other labs' robots: error (coverage), %", columns, rows())

    def _on_same_day(self, day: str, method: str) -> list[dict[str, float]]:
        models = (self._finger_model(day, method, seed) for seed in range(TRAININGS[method]))
        tests, faults = self._day(day).tests, ["clean", "noise", "drift"]
        found = ([each.scores for each in ss.evaluate(model, tests, faults)] for model in models)
        return min(found, key=mean_error)

    def _on_repeated_work(self, day: str, fault: str) -> dict[str, float]:
        rng, tests = np.random.default_rng(0), self._day(day).tests
        jobs = [repeat_job(test, rng) for test in tests for _ in range(JOB_COUNT // len(tests))]
        return ss.evaluate(self._finger_model(day), jobs, fault)[0].scores

    def _on_other_day(self, day: str) -> dict[str, float]:
        (other,) = FINGER_DAYS.keys() - {day}
        model, tests = self._finger_model(day), self._day(other).tests
        linear = linear_error(model, self._day(day).training, tests)
        return scores(model, tests) | {"linear": linear}

    def _under_troubles(self, day: str) -> np.ndarray:
        """For each trouble, the misleading and the usable share."""
        model, tests = self._finger_model(day), self._day(day).tests
        found = [
            scores(model, [trouble(test, model) for test in tests], COUNTED_FROM)
            for trouble in FINGER_TROUBLES.values()
        ]
        return np.array([(each["misleading"], each["usable"]) for each in found])

    def _finger_model(self, day: str, method: str = "joint", seed: int = 0) -> ss.Model:
        return self._model(day, method, self._day(day), seed)

    def _model(
        self, name: str, method: str, case: Case, seed: int = 0, **roles: list[str]
    ) -> ss.Model:
        folder = self._models / name / f"{method}_{seed}"
        if not folder.exists():
            print(f"Training {folder}", file=sys.stderr)
            folder.parent.mkdir(parents=True, exist_ok=True)
            ss.train(case.training, method=method, seed=seed, **roles, **self._effort).save(folder)
        return read_model(folder)


def main() -> None:
    names = "same_day", "repeated_work", "another_day", "troubles", "readme", "robots"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="of the public recordings")
    parser.add_argument("--models", type=Path, default=Path("trained_models"))
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--quick", action="store_true", help="only to see that it runs")
    options = parser.parse_args()
    for name in options.only:
        days = [finger_file(options.folder, day).name for day in FINGER_DAYS]
        for pattern in ["robots/*.npz"] if name == "robots" else days:
            if not any(options.folder.glob(pattern)):
                parser.error(f"{options.folder} has no {pattern}; add it, or choose with --only")
    # Barely trained models are kept apart, so that a full run never reuses them.
    models = options.models / "quick" if options.quick else options.models
    tables = Tables(options.folder, models, options.quick)
    for name in options.only:
        getattr(tables, name)()


if __name__ == "__main__":
    main()
