"""The time of each row of a table of tracks. Neither its unit nor its spacing is guessed."""

import re
from collections.abc import Collection

import numpy as np

from softsense_ros.camera.timing import rescale_times
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import plain
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.columns import get_vector, read_time
from softsense_ros.recordings.table import Table

MAX_UNITLESS_INTERVAL = 0.99  # a time without a unit that steps by more is not in seconds
# DeepLabCut's frame numbers stand under "coords".
_FRAME_NAME = re.compile(r"frames?(?:idx|index|id|no|nr|num|number)?|fnum|coords")
_RATE_HINT = "in a --map, give the video's frames per second, as in `video: {rate: 30}`"


def is_frame_column(name: str) -> bool:
    """Return whether a column holds the video's frame numbers."""
    return _FRAME_NAME.fullmatch(plain(name)) is not None


def read_frame_times(
    table: Table, rate: float | None, point_columns: Collection[str]
) -> tuple[Array, str | None]:
    """Return strictly increasing seconds, and the column that gave them, if one did."""
    frame_column = next(filter(is_frame_column, table.found), None)
    if rate and frame_column:
        return _check_increasing(get_vector(table, frame_column), table) / rate, frame_column
    if time := read_time(table):
        seconds = _check_increasing(time.seconds, table)
        if rate:
            return rescale_times(seconds, rate), time.column
        interval = np.median(np.diff(seconds)) if len(seconds) > 1 else 0
        if not time.has_unit and interval > MAX_UNITLESS_INTERVAL:
            raise SoftSenseError(
                f"{table.source}: {time.column!r} states no unit, and its rows are {interval:.3g} "
                f"apart; end its name in the unit, such as time_ms, or {_RATE_HINT}"
            )
        return seconds, time.column
    if not rate:
        raise SoftSenseError(f"{table.source}: these tracks have no time column; {_RATE_HINT}")
    for name in table.columns.keys() - set(point_columns):
        _check_no_skipped_rows(table, name)
    return np.arange(len(get_vector(table, next(iter(point_columns))))) / rate, None


def _check_increasing(values: Array, table: Table) -> Array:
    if not (is_increasing := np.isfinite(values) & (values > np.r_[-np.inf, values[:-1]])).all():
        raise SoftSenseError(
            f"{table.place(int(is_increasing.argmin()))} has no time, or one out of order; "
            "export one row for each frame"
        )
    return values


def _check_no_skipped_rows(table: Table, name: str) -> None:
    """An increasing column under any name shows whether the rows are consecutive frames."""
    steps = np.diff(table.columns[name].ravel())
    if len(steps) and (steps > 0).all() and steps.max() > 1.5 * np.median(steps):
        raise SoftSenseError(
            f"{table.place(int(steps.argmax()) + 1)}: {name!r} jumps, so frames may be missing and "
            "`rate` cannot time the rows; name that column `frame` or `time_s`, or remove it"
        )
