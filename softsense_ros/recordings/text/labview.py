"""Converting a LabVIEW measurement file (.lvm) to the lines of a plain table."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.text.cells import is_value

_SIGNATURE = re.compile(r'"?LabVIEW Measurement"? *([,;\t]|$)', re.IGNORECASE)
_TIME = "x_value"


def find_labview_delimiter(top: Iterable[str]) -> str | None:
    """Return the delimiter if the lines in `top` start a LabVIEW file."""
    return next((match[1] or "\t" for match in map(_SIGNATURE.match, top) if match), None)


def convert_labview_lines(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Yield a row of names, a row of units and the data rows, each under its own line number."""
    fields: dict[str, list[str]] = {}
    header: list[str] = []
    names: list[str] = []
    channels: list[int] = []
    row_index = 0
    for number, line in islice(enumerate(lines, 1), 1, None):
        cells = [cell.strip('" \n') for cell in line.split(delimiter)]
        if cells[0].lower() == _TIME:
            names, row_index = [cell.lower() for cell in cells], 0
            channels = [i for i, name in enumerate(names) if name not in (_TIME, "comment", "")]
            units = ["", *fields.get("y_unit_label", ()), *[""] * len(names)]
            time_unit = next(filter(None, fields.get("x_unit_label", ())), "s")
            segment = [
                "\t".join([first, *(row[i] for i in channels)]) + "\n"
                for first, row in (("X_Value", cells), (time_unit, units))
            ]
            dimensions = {cell.lower() for cell in fields.get("x_dimension", ())}
            if dimensions - {"time", ""} or segment != (header or segment):
                raise SoftSenseError(
                    f"{path}: line {number}: every segment of a LabVIEW file must have the same "
                    "channels, with Time as their X_Dimension; save such signals by themselves"
                )
            yield from ["\n"] if header else segment  # the extra row makes up for line 1
            header = segment
        elif names and (is_value(cells[0]) or (not cells[0] and any(cells))):
            cells = [cell.replace(",", ".") for cell in cells] + [""] * len(names)
            times = {cells[i] for i, name in enumerate(names) if name == _TIME} - {""}
            times = times or _compute_times(fields, row_index)
            if len(times) != 1:
                raise SoftSenseError(
                    f"{path}: line {number}: the channels of this LabVIEW file have no common "
                    "X_Value, or X0 and Delta_X; save them with one time column"
                )
            row_index += 1
            row = "\t".join([times.pop(), *(cells[i] for i in channels)])
            yield row + "\n" * line.endswith("\n")
        else:
            fields[cells[0].lower()] = cells[1:]
            yield "\n"
    if not header:
        raise SoftSenseError(f"{path}: this LabVIEW file has no X_Value row; save it with one")


def _compute_times(fields: dict[str, list[str]], row_index: int) -> set[str]:
    """Return each channel's time in a file that was saved without X columns."""
    pairs = zip(fields.get("x0", ()), fields.get("delta_x", ()), strict=False)
    try:
        axes = [[float(cell.replace(",", ".")) for cell in pair] for pair in pairs if any(pair)]
    except ValueError:
        return set()
    return {repr(start + row_index * interval) for start, interval in axes}
