"""Times each feature through Python and the command line, beside a baseline.

    python benchmarks/speed.py [GROUP...]

The usual size is six minutes of a finger with its truth, at 10 Hz, unless a row says otherwise.
Each job runs at that size and at ten times it. Times are CPU seconds, and a command's include its
start and its child processes. The groups `training` and `topics` run only if named. Linux only.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

import numpy as np
from files import recorded, run, softsense, write_bag, write_take, write_unpaired_bag
from openpyxl import Workbook, load_workbook
from rosbags.highlevel import AnyReader
from scipy.io import loadmat

import softsense_ros as ss
from softsense_ros.recordings.columns import to_columns
from softsense_ros.recordings.formats import write_recording
from softsense_ros.simulation.scenarios import simulate

USUAL = 360  # s
MODEL = "joint"


class Timing(NamedTuple):
    feature: str
    python: float | None
    command: tuple[float, float | None] | None
    """CPU seconds and peak megabytes."""
    baseline: tuple[str, float]

    @property
    def ratio(self) -> float:
        return (self.python or self.command[0]) / self.baseline[1]


def cpu(job: Callable[..., object], *arguments: object, **options: object) -> float:
    start = process_time()
    job(*arguments, **options)
    return process_time() - start


def saved(recording: ss.Recording, path: Path) -> Path:
    write_recording(recording, path)
    return path


@cache
def steps(seconds: int) -> tuple[str, float]:
    """The baseline of all that estimates."""
    recording, step = recorded(seconds), ss.Estimator.load(MODEL).step
    samples = zip(recording.pressure.tolist(), recording.flex.tolist(), strict=True)
    return "a loop of `step`", cpu(lambda: all(step(*sample) for sample in samples))


def start(seconds: int, folder: Path) -> Iterator[Timing]:
    if seconds == USUAL:
        yield Timing("--help", None, softsense("--help"), ("import click", run("import click")[0]))
        libraries = "importing its libraries", run("import onnxruntime, pydantic.main, yaml")[0]
        code = f"import softsense_ros; softsense_ros.Estimator.load({MODEL!r}).step(0, 1.2)"
        file = saved(recorded(1), folder / "run.csv")
        command = softsense("estimate", file, "--model", MODEL, "--out", folder / "out.csv")
        yield Timing("first estimate", run(code)[0], command, libraries)


def decode_bag(path: Path) -> None:
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)


def formats(seconds: int, folder: Path) -> Iterator[Timing]:
    """The command converts each file that is read to MAT, which is the quickest to write."""
    for module in ("bags.export", "bags.channels", "mat.mat_file"):  # not on the clock
        import_module(f"softsense_ros.recordings.{module}")
    import_module("scipy.signal")

    def convert(path: Path, suffix: str) -> tuple[float, float]:
        return softsense("convert", path, "--out", folder / f"{path.name}{suffix}")

    def reading(name: str, path: Path, baseline: tuple[str, float]) -> Timing:
        return Timing(f"read {name}", cpu(ss.read, path), convert(path, ".mat"), baseline)

    recording = recorded(5 * seconds)
    table = np.column_stack(list(to_columns(recording).values()))
    mat, csv = saved(recording, folder / "run.mat"), folder / "run.csv"
    plain = "numpy.savetxt", cpu(np.savetxt, csv, table, "%.9g", ",")
    yield Timing("write CSV, 30 min", cpu(saved, recording, csv), convert(mat, ".csv"), plain)
    plain = "numpy.genfromtxt", cpu(np.genfromtxt, csv, delimiter=",", names=True)
    yield reading("CSV, 30 min", csv, plain)
    yield reading("MAT, 30 min", mat, ("scipy.io.loadmat", cpu(loadmat, mat)))

    book = Workbook()
    sheet = book.active
    for row in [list(to_columns(recording))[:6], *table[: 5 * seconds, :6].tolist()]:
        sheet.append([None if cell != cell else cell for cell in row])
    book.save(xlsx := folder / "run.xlsx")
    plain = cpu(lambda: list(load_workbook(xlsx, read_only=True).active.values))
    yield reading("a workbook, 3 min of 6 columns", xlsx, ("openpyxl", plain))

    write_take(take := folder / "take.csv", seconds // 6)
    plain = "numpy.genfromtxt", cpu(np.genfromtxt, take, delimiter=",", skip_header=6)
    yield reading("Motive, 1 min at 120 Hz", take, plain)

    short, bag = recording[: 10 * seconds], folder / "run.mcap"
    writing, command = cpu(saved, short, bag), convert(saved(short, mat), ".mcap")
    yield Timing("write a bag", writing, command, ("rosbags decoding it", cpu(decode_bag, bag)))
    for name, write in (
        ("a rig's bag, 1 min with force at 1 kHz", write_bag),
        ("a bag, 1 min of 6 unpaired topics at 50 Hz", write_unpaired_bag),
    ):
        write(bag := folder / f"{write.__name__}.mcap", seconds // 6)
        yield reading(name, bag, ("rosbags decoding it", cpu(decode_bag, bag)))


def estimation(seconds: int, folder: Path) -> Iterator[Timing]:
    for module in ("evaluation.experiment", "calibration.refining"):  # not on the clock
        import_module(f"softsense_ros.{module}")
    mixed, free = recorded(seconds), recorded(seconds, "free")
    file, free_file = saved(mixed, folder / "run.csv"), saved(free, folder / "free.csv")

    def timing(feature: str, python: float | None, *arguments: object) -> Timing:
        return Timing(feature, python, softsense(*arguments, "--model", MODEL), steps(seconds))

    python = cpu(ss.Estimator.load(MODEL).run, mixed)
    yield timing("estimate", python, "estimate", file, "--out", folder / "out.csv")
    python, command = cpu(ss.evaluate, MODEL, mixed, "noise"), ("evaluate", file, "--fault=noise")
    yield timing("evaluate one fault", python, *command)
    yield timing("the same with --report", None, *command, "--report", folder / "report")
    out = "--out", folder / "model"
    yield timing("calibrate", cpu(ss.calibrate, MODEL, free), "calibrate", free_file, *out)
    moved = mixed.with_finger(angles=1.2 * mixed.angles)
    yield timing("refine", cpu(ss.refine, MODEL, moved), "refine", saved(moved, file), *out)


def simulation(seconds: int, folder: Path) -> Iterator[Timing]:
    recorded(1)  # the first one builds the finger's equations
    length = seconds // 6
    command = softsense("simulate", "--seconds", length, "--out", folder / "run.csv")
    yield Timing("simulate 1 min", cpu(simulate, length), command, ("real time", length))


def replay(seconds: int, folder: Path) -> Iterator[Timing]:
    from softsense_ros.ros.deploy.domain import isolate

    isolate()
    command = softsense("replay", saved(recorded(seconds), folder / "run.csv"), "--rate", 1000)
    yield Timing("replay", None, command, ("real time", seconds))


def training(seconds: int, folder: Path) -> Iterator[Timing]:
    file = saved(recorded(seconds), folder / "run.csv")
    arguments = "train", file, "--out", folder / "model", "--steps", 2, "--seeds", 1
    for method in ("joint", "aukf", "direct", "physics"):
        command = softsense(*arguments, "--method", method)
        yield Timing(f"train {method}, 2 steps", None, command, ("real time", seconds))


def topics(seconds: int, folder: Path) -> Iterator[Timing]:
    """Each node's CPU time in ten seconds of three fingers, at 10 Hz and at 100 Hz."""
    from gripper_load import FINGERS, Load, cpu_seconds

    from softsense_ros.core.settings import validate
    from softsense_ros.ros.deploy.config import Config
    from softsense_ros.ros.deploy.domain import isolate
    from softsense_ros.ros.deploy.plan import plan
    from softsense_ros.ros.deploy.processes import Supervisor
    from softsense_ros.ros.session import session

    isolate()
    rate = 10 * seconds // USUAL
    fingers = {finger: {"model": MODEL} for finger in FINGERS}
    gripper = {"controller": {}, "separate_processes": True}  # so that each has its own CPU time
    config = validate(Config, {"fingers": fingers, "gripper": gripper}, "benchmark")
    record = [sys.executable, "-m", "softsense_ros", "record", "--out", folder / "live.mcap"]
    with (
        Supervisor(plan(config), quiet=True) as running,
        session("load") as node,
        subprocess.Popen(record, stdout=subprocess.DEVNULL) as recorder,
    ):
        try:
            load, pids = Load(node), running.pids | {"recorder": recorder.pid}
            if not any(load.run(10, 2)[0] == 1 for _ in range(60)):
                raise SystemExit("the nodes did not start")
            before = {name: cpu_seconds(pid) for name, pid in pids.items()}
            if load.run(rate, 10)[0] < 0.99:
                print(f"Samples were lost at {rate} Hz; run it on an idle machine", file=sys.stderr)
            spent = {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}
        finally:
            recorder.terminate()
    for name, taken in spent.items():
        if not name.startswith(("/finger_b", "/finger_c")):
            yield Timing(f"{name.rpartition('/')[2]} node", None, (taken, None), ("real time", 10))


USUAL_GROUPS = start, formats, estimation, simulation, replay
GROUPS = {group.__name__: group for group in (*USUAL_GROUPS, training, topics)}


def row(usual: Timing, large: Timing | None) -> str:
    def both(value: Callable[[Timing], float | None], digits: int = 2) -> str:
        values = [value(timing) for timing in (usual, large) if timing]
        return " / ".join(f"{float(f'{v:.{digits}g}'):g}" for v in values if v)

    cells = (
        usual.feature,
        both(lambda timing: timing.python),
        both(lambda timing: timing.command and timing.command[0]),
        both(lambda timing: timing.command and timing.command[1]),
        f"{both(lambda timing: timing.ratio)} × {usual.baseline[0]}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    names = parser.parse_args().groups
    if unknown := set(names) - set(GROUPS):
        parser.error(f"no group {unknown.pop()}; use {', '.join(GROUPS)}")
    print("| Usual size / ten times that | Python, s | Command, s | Command, MB | Relative time |")
    print("|---|---|---|---|---|")
    for group in [GROUPS[name] for name in names] or USUAL_GROUPS:
        sizes = []
        for seconds in (USUAL, 10 * USUAL):
            with TemporaryDirectory() as folder:
                sizes.append(list(group(seconds, Path(folder))))
        for usual, large in zip_longest(*sizes):
            print(row(usual, large), flush=True)


if __name__ == "__main__":
    main()
