"""Columns that a program already holds, in a mapping or a pandas DataFrame, as a table."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.names import is_time, likely_time_unit
from softsense_ros.recordings.recording import TIME
from softsense_ros.recordings.table import Table
from softsense_ros.recordings.text.cells import CellError
from softsense_ros.recordings.text.clock import parse_clock_times


def table_of(data: Any, source: str = "") -> Table:
    """The columns of anything with `items()`. A DataFrame's index is a column if it is a time."""
    if not hasattr(data, "items"):
        raise SoftSenseError(
            f"cannot read a recording from a {type(data).__name__}; "
            "give a file's path, a dict of columns or a DataFrame"
        )
    source = source or ("the DataFrame" if hasattr(data, "columns") else "the columns")
    items = [(str(name), values) for name, values in data.items()]
    if not any(is_time(name) for name, _ in items):
        items = _with_time(items, data.index if hasattr(data, "columns") else None)
    columns, unreadable, clock_columns = {}, {}, set()
    counts = Counter(name for name, _ in items)
    for name, values in items:
        if counts[name] > 1:
            unreadable[name] = f"two columns are named {name!r}; remove or rename one"
        elif (converted := convert_column(name, values)) is None:
            unreadable[name] = f"{name!r} is not a column of numbers"
        elif not converted[0].size:
            raise SoftSenseError(f"{source}: {name!r} has no rows; give a recording")
        else:
            columns[name], is_clock = converted
            clock_columns |= {name} if is_clock else set()
    names = tuple(name for name, _ in items)
    return Table(source, columns, names, unreadable, clock_columns=clock_columns)


def _with_time(items: list[tuple[str, Any]], index: Any) -> list[tuple[str, Any]]:
    """The columns, with an index that may be the time, or with the only dates under that name."""
    if index is not None and (index.name is not None or _kind(index) in "mMf"):
        timed = _kind(index) in "mM" or index.name is None
        return [(TIME if timed else str(index.name), index), *items]
    dated = [name for name, values in items if _kind(values) in "mM"]
    if len(dated) != 1 or any(likely_time_unit(name) for name, _ in items):
        return items
    return [(TIME if name in dated else name, values) for name, values in items]


def _kind(values: Any) -> str:
    return getattr(getattr(values, "dtype", None), "kind", "O")


def convert_column(name: str, values: Any) -> tuple[Array, bool] | None:
    """Return floats, and whether they are seconds from date-times or durations; or else None."""
    kind = _kind(values)
    try:
        if kind in "mM":
            moments = np.asarray(values, dtype=f"{kind}8[ns]")
            elapsed = moments - moments[~np.isnat(moments)][:1] if kind == "M" else moments
            return np.asarray(elapsed / np.timedelta64(1, "s")), True
        if kind == "c":
            return None
        if hasattr(values, "to_numpy"):  # only pandas can turn its own NA into NaN
            values = values.to_numpy(dtype=float, na_value=np.nan)
        numbers: Array = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    except (TypeError, ValueError):
        if is_time(name) or likely_time_unit(name) is not None:
            with suppress(CellError, TypeError):  # date-times that are still text
                return parse_clock_times(list(map(str, values))), True
        return None
    return (numbers, False) if numbers.ndim in (1, 2) else None
