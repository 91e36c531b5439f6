"""Named arrays, as a file holds them before their meaning is known."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from softsense_ros.core.arrays import Array

MAX_VALUES = 200_000_000
"""The most numbers taken from one file: ten hours of ten markers at 240 Hz."""

UNNAMED = "(no name) "
"""With its position, what stands for an empty cell in a header."""


class ColumnSelection(NamedTuple):
    """What a reader is to look for."""

    known: Callable[[str], bool]
    """Whether a name has a meaning, so that the line it stands in may be the header."""
    needed: Callable[[str], bool]
    """Whether to read the column of that name."""
    positions: Collection[int]
    """Columns to read whatever their names."""
    everything: bool
    """Whether to read the other columns too."""


ALL_COLUMNS = ColumnSelection(lambda name: False, lambda name: False, (), everything=True)


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, each (rows,) or (rows, n)."""

    source: str
    columns: Mapping[str, Array]
    found: tuple[str, ...]
    """Every name in the file, wanted or not."""
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """Why some columns give no numbers."""
    units: Mapping[str, str] = field(default_factory=dict)
    """From a row of units under the names."""
    lines: Array | None = None
    """Each row's line, in a text file."""
    has_header: bool = True
    ordered: bool = True
    """Whether a column can be chosen by its position."""
    clock_columns: Collection[str] = ()
    """The columns that held date-times or durations, and now hold seconds whatever their names."""

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}: {where}"


def listing(names: Iterable[str], most: int = 40) -> str:
    """Names from a file, short and printable enough for a message."""
    shown = [repr(name[:60]) for name in names if name]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more or "nothing"
