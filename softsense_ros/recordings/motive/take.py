"""Reading Motive's CSV exports, in the column layout and in the legacy row layout."""

import re
from array import array
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import plain
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.names import identifier
from softsense_ros.recordings.table import MAX_VALUES
from softsense_ros.recordings.text.csv_file import Rows, read_columns, text_lines

_METRES = {"meters": 1.0, "centimeters": 1e-2, "millimeters": 1e-3}
_START = re.compile(r'"?(format\s?version|comment|righthanded|lefthanded)"? ?([,;\t]|$)', re.I)
_AXES_ROW = re.compile(r"Frame([,;\t])Time\s\(Seconds\)\1X\1Y\1Z")
_KINDS = {"marker", "rigidbody"}
_GROUPS = {
    ("marker", "position"): "marker",
    ("rigidbody", "position"): "body",
    ("rigidbody", "rotation"): "rotation",
}
_BODY_CELLS, _MARKER_CELLS = 11, 5


@dataclass(frozen=True)
class Take:
    """What the cameras measured, in metres and in Motive's axes. Unseen is NaN."""

    time: Array
    markers: dict[str, Array]
    """(frames, 3) by name."""
    positions: dict[str, Array]
    """(frames, 3) by rigid body."""
    orientations: dict[str, Array]
    """(frames, 4) quaternions x, y, z, w by rigid body."""
    source: str

    def columns(self) -> dict[str, Array]:
        """A plain table, under names that are safe in a spreadsheet and in MATLAB."""
        columns = {"time_s": self.time}
        for group, endings in (
            (self.markers, ("x_m", "y_m", "z_m")),
            (self.positions, ("x_m", "y_m", "z_m")),
            (self.orientations, ("qx", "qy", "qz", "qw")),
        ):
            for name, values in group.items():
                stem = identifier(name).lower()[:50]
                while f"{stem}_{endings[0]}" in columns:
                    stem += "_"
                columns |= {f"{stem}_{ending}": values[:, i] for i, ending in enumerate(endings)}
        return columns


def _opening(path: Path) -> tuple[bool, str] | None:
    """Whether an export has the column layout, and its delimiter."""
    top = [line.strip() for line in islice(text_lines(path), 100)]
    for line in top:
        if (found := _START.match(line)) and plain(found[1]) == "formatversion":
            return True, found[2] or ","
    starts = [found for line in top if (found := _START.match(line))]
    if any(plain(found[1]) != "comment" for found in starts):
        return False, next((found[2] for found in starts if found[2]), ",")
    # An export that lost its first line has no units, and must not pass for a plain table.
    return next(((True, found[1]) for line in top if (found := _AXES_ROW.match(line))), None)


def is_motive(path: Path) -> bool:
    """Whether a text file is one of Motive's exports."""
    return _opening(path) is not None


def read_take(path: Path) -> Take:
    """Read an export of either layout."""
    opening = _opening(path)
    if opening is None:
        raise SoftSenseError(
            f"{path}: not a Motive export; export the take as CSV, with its header"
        )
    in_columns, delimiter = opening
    lines = Rows(path, delimiter)
    take = _read_columns(path, lines) if in_columns else _read_rows(path, lines)
    rising = np.isfinite(take.time) & (take.time > np.r_[-np.inf, take.time[:-1]])
    if not rising.all():
        raise SoftSenseError(
            f"{path}: row {rising.argmin() + 1} of its frames has no time, or one out of order; "
            "export the take again"
        )
    for positions in (*take.markers.values(), *take.positions.values()):
        positions[~(np.isfinite(positions).all(axis=1) & positions.any(axis=1))] = np.nan
    return take


def _read_columns(path: Path, lines: Rows) -> Take:
    header: list[list[str]] = []
    for _, cells in islice(lines, 100):
        if header or plain(cells[0]) == "formatversion":
            header.append([cell.strip() for cell in cells])
        if header and plain(cells[0]) == "frame":
            break
    else:
        raise SoftSenseError(f"{path}: its header is not whole; export the take with its header")
    facts = dict(zip(map(plain, header[0][::2]), header[0][1::2], strict=False))
    unit = _METRES.get(plain(facts.get("lengthunits", "")))
    if unit is None:
        raise SoftSenseError(f"{path}: Length Units must be one of {', '.join(_METRES)}")

    groups: dict[tuple[str, str], dict[str, int]] = {}
    rows = list(dropwhile(lambda row: _KINDS.isdisjoint(map(plain, row)), header[1:]))
    if len(rows) < 4:
        raise SoftSenseError(
            f"{path}: its header names no marker or rigid body; export the take with its markers"
        )
    described = zip(rows[0], rows[1], rows[-2], rows[-1], strict=False)
    for column, (kind, name, quantity, axis) in enumerate(described):
        key = plain(kind), plain(quantity)
        if group := _GROUPS.get(key):
            while plain(axis) in groups.setdefault((group, name), {}):
                name += "'"  # Motive lets two markers share a name
            groups[group, name][plain(axis)] = column
    for (kind, name), axes in groups.items():
        if kind == "marker" and set(axes) != set("xyz"):
            raise SoftSenseError(f"{path}: marker {name!r} lacks X, Y or Z; export the take again")
    timed = len(header[-1]) > 1 and plain(header[-1][1]).startswith("time")
    picked = {0: "Frame", 1: "Time"} if timed else {0: "Frame"}
    picked |= {column: name for (_, name), axes in groups.items() for column in axes.values()}
    columns, problems, _ = read_columns(lines, max(map(len, rows)), picked)
    if problems:
        raise SoftSenseError(f"{path}: {problems[min(problems)]}")

    def gather(kind: str, order: str) -> dict[str, Array]:
        return {
            name: np.column_stack([columns.pop(axes[axis]) for axis in order])
            for (found, name), axes in groups.items()
            if found == kind and set(axes) == set(order)
        }

    markers, bodies = (
        {name: unit * positions for name, positions in gather(kind, "xyz").items()}
        for kind in ("marker", "body")
    )
    time = _frame_times(columns[0], columns[1] if timed else None, facts.get("exportframerate", ""))
    if time is None:
        raise SoftSenseError(
            f"{path}: has neither a Time column nor an Export Frame Rate; export the take again"
        )
    return Take(time, markers, bodies, gather("rotation", "xyzw"), str(path))


def _frame_times(frames: Array, time: Array | None, rate: str) -> Array | None:
    """Time may be rounded to a millisecond, so frame numbers serve where they agree with it."""
    try:
        even = frames * (1 / float(rate.replace(",", ".")))
    except (ValueError, ZeroDivisionError):
        return time
    if time is None:
        return even
    even += time[0] - even[0]
    return even if np.allclose(even, time, rtol=0, atol=2e-3) else time


def _read_rows(path: Path, lines: Rows) -> Take:
    time = array("d")
    markers: dict[str, array[float]] = {}
    bodies: dict[str, array[float]] = {}
    mirrored = False
    for number, cells in lines:
        mirrored |= plain(cells[0]) == "lefthanded"
        if plain(cells[0]) != "frame":
            continue
        try:
            frame, at = len(time), 4 + _BODY_CELLS * int(cells[3])
            time.append(_floats(cells[2:3])[0])
            for start in range(4, min(at, len(cells)), _BODY_CELLS):
                pose = _floats(cells[start + 1 : start + 8], 7)
                bodies.setdefault(cells[start], array("d")).extend([frame, *pose])
            for start in range(at + 1, at + 1 + _MARKER_CELLS * int(cells[at]), _MARKER_CELLS):
                position = _floats(cells[start : start + 3], 3)
                markers.setdefault(cells[start + 4], array("d")).extend([frame, *position])
        except (IndexError, ValueError):
            raise SoftSenseError(
                f"{path}: line {number}: this frame is cut short or garbled; remove the line"
            ) from None
        if len(time) * 4 * (len(markers) + len(bodies)) > MAX_VALUES:
            raise SoftSenseError(f"{path}: holds over {MAX_VALUES} numbers; export a shorter part")
    if not time:
        raise SoftSenseError(f"{path}: there are no frames; export the take again")
    # Turning z round makes a left-handed export right-handed.
    z = -1 if mirrored else 1
    poses = {name: _dense(rows, len(time), 7) for name, rows in bodies.items()}
    return Take(
        np.array(time),
        {name: _dense(rows, len(time), 3) * (1, 1, z) for name, rows in markers.items()},
        {name: pose[:, :3] * (1, 1, z) for name, pose in poses.items()},
        {name: pose[:, 3:] * (z, z, 1, 1) for name, pose in poses.items()},
        str(path),
    )


def _floats(cells: list[str], count: int = 1) -> list[float]:
    if len(cells) != count:
        raise IndexError
    return [float(cell.replace(",", ".")) for cell in cells]


def _dense(rows: "array[float]", frames: int, width: int) -> Array:
    sparse = np.array(rows).reshape(-1, width + 1)
    dense = np.full((frames, width), np.nan)
    dense[sparse[:, 0].astype(int)] = sparse[:, 1:]
    return dense
