"""Times converting an hour's bag, and estimating a ten-hour file.

Each command runs in a process of its own, for its CPU time and peak memory. Linux only.
"""

import resource
import struct
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from softsense_ros.core.units import ATMOSPHERE
from softsense_ros.recordings.bags.message_types import (
    FLEX,
    LITTLE_ENDIAN,
    MARKERS,
    PRESSURE,
    STAMP,
    WRENCH,
)
from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.recordings.formats import write_recording
from softsense_ros.recordings.recording import Recording
from softsense_ros.simulation.scenarios import simulate

HOUR = 3600
LAP = 60  # s of the rig's messages, which a long bag repeats


# A child's ru_maxrss starts at its parent's, so it reports its own peak.
_PEAK = """
import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
"""
_COMMAND = "from softsense_ros.cli.main import main; main()"


def run(code: str, *arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of Python code in a process of its own."""
    command = [sys.executable, "-c", _PEAK + code, *map(str, arguments)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise SystemExit(done.stderr)
    peak = int(done.stdout.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return sum(after[:2]) - sum(before[:2]), peak


def softsense(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a command."""
    return run(_COMMAND, *arguments)


@cache
def _lap(scenario: str) -> Recording:
    return simulate(HOUR, scenario, seed=1)


def recorded(seconds: int, scenario: str = "mixed") -> Recording:
    """A simulated finger with its truth, at 10 Hz. After an hour it repeats."""
    lap, rows = _lap(scenario), np.arange(10 * seconds)
    return replace(lap[rows % len(lap)], time=rows / 10)


@cache
def lap_of_messages() -> list[tuple[int, str, str, bytes]]:
    """Sensors at 10 Hz, markers at 120 Hz and force at 1 kHz, as CDR after the stamp."""
    lap = simulate(LAP, "contact", rate=120)
    assert lap.markers is not None
    assert lap.force is not None
    frame = struct.pack("<I4s", 4, b"abc")
    messages = []

    def add(rate: int, topic: str, kind: str, rows: np.ndarray, lead: bytes = b"") -> None:
        for i in range(LAP * rate):
            body = frame + lead + rows[i * 120 // rate].astype("<f8").tobytes()
            messages.append((i * 10**9 // rate, f"/finger_a/{topic}", kind, body))

    zeros = np.zeros((len(lap), 1))
    points = np.insert(lap.markers, 1, 0, axis=2).reshape(len(lap), -1)
    add(10, "flex", FLEX, lap.flex[:, None])
    add(10, "pressure", PRESSURE, np.hstack([lap.pressure[:, None] + ATMOSPHERE, zeros]))
    count = struct.pack("<I4x", lap.markers.shape[1])
    add(120, "markers", MARKERS, np.hstack([points, *[zeros] * 6, zeros + 1]), count)
    add(1000, "load_cell", WRENCH, np.hstack([np.insert(lap.force, 1, 0, axis=1), *[zeros] * 3]))
    return sorted(messages)


def write_bag(path: Path, seconds: int) -> None:
    lap = lap_of_messages()
    with BagWriter(path) as bag:
        for start in range(1000, 1000 + seconds, LAP):
            for offset, topic, kind, body in lap:
                stamp = start * 10**9 + offset
                head = STAMP.pack(LITTLE_ENDIAN, *divmod(stamp, 10**9))
                bag.write(topic, kind, stamp, head + body)


def write_unpaired_bag(path: Path, seconds: int) -> None:
    """Six sensors at 50 Hz, each with stamps of its own that jitter."""
    rng, frame = np.random.default_rng(0), struct.pack("<I4s", 4, b"abc")
    times = 1000 + np.arange(50 * seconds)[:, None] / 50 + rng.uniform(0, 0.008, (50 * seconds, 6))
    with BagWriter(path) as bag:
        for stamp, sensor in sorted((int(1e9 * t), i) for row in times for i, t in enumerate(row)):
            head = STAMP.pack(LITTLE_ENDIAN, *divmod(stamp, 10**9))
            volts = struct.pack("<d", rng.random())
            bag.write(f"/arm/flex_{sensor + 1}", FLEX, stamp, head + frame + volts)


def write_take(path: Path, seconds: int) -> None:
    """Ten markers at 120 Hz, in Motive's column layout."""
    frames = np.arange(120 * seconds)
    markers = np.insert(recorded(seconds).markers, 1, 0.1, axis=2)[frames // 12]
    heads = [("Marker", f"M{i}", str(i), "Position", axis) for i in range(10) for axis in "XYZ"]
    rows = zip((",Type", ",Name", ",ID", ",", "Frame,Time"), *heads, strict=True)
    header = "\n".join(["Format Version,1.23,Length Units,Meters", *map(",".join, rows)])
    table = np.column_stack([frames, frames / 120, markers.reshape(len(frames), -1)])
    np.savetxt(path, table, "%.6f", ",", header=header, comments="")


def main() -> None:
    with TemporaryDirectory() as scratch:
        write_bag(bag := Path(scratch) / "rig.mcap", HOUR)
        cpu, peak = softsense("convert", bag, "--out", bag.with_suffix(".csv"))
        print(f"convert an hour's bag: {cpu:.1f} s, {HOUR / cpu:.0f}x real time, {peak:.0f} MB")
        write_recording(recorded(10 * HOUR), file := bag.with_name("run.csv"))
        cpu, peak = softsense("estimate", file, "--model", "joint", "--out", file.with_stem("out"))
        print(f"estimate ten hours: {cpu:.1f} s, {10 * HOUR / cpu:.0f}x real time, {peak:.0f} MB")


if __name__ == "__main__":
    main()
