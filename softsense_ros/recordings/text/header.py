"""The line that names a text file's columns: finding it among titles, and writing it safely."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from softsense_ros.core.channels import parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.table import UNNAMED
from softsense_ros.recordings.text.cells import SPREADSHEET_ERRORS, is_value

MAX_TITLE_LINES = 200
_NEARBY = 6  # lines under a header, within which its rows begin
TOP_LINE_COUNT = MAX_TITLE_LINES + _NEARBY
_DELIMITERS = ",;\t|"
_LABELLED = re.compile(r"[a-zA-Z]\d? ?[:=] ?-?[\d.]+$")
_FORMULA_STARTS = ("=", "+", "-", "@")

_Top = Sequence[tuple[int, str]]
"""The first lines that hold anything, with their numbers."""


class Header(NamedTuple):
    """What stands above a file's rows."""

    line: int
    """The last line above the rows."""
    delimiter: str
    names: list[str]
    written: bool = True
    """Whether the names are the file's own."""
    unit_cells: list[str] | None = None
    """A row of units under the names."""
    clock_indices: frozenset[int] = frozenset()
    """The columns whose first cells look like times of day."""

    def prepend_column(self, name: str, is_clock: bool) -> "Header":
        """Return this header with one more column on the left."""
        return self._replace(
            names=[name, *self.names],
            unit_cells=self.unit_cells and ["", *self.unit_cells],
            clock_indices=frozenset([0] * is_clock + [i + 1 for i in self.clock_indices]),
        )

    @property
    def units(self) -> dict[str, str]:
        """The units that the row of units states."""
        stated = (cell.strip(" ()[]-") for cell in self.unit_cells or ())
        return {name: unit for name, unit in zip(self.names, stated, strict=False) if unit}

    def is_note(self, cells: list[str]) -> bool:
        """Whether a row is a comment, or the header again, as in files joined end to end."""
        if cells[0].startswith("#") and cells[0].lower() not in SPREADSHEET_ERRORS:
            return True
        if len(cells) > 1 and [cells[1].strip()] == self.names[1:2] and not is_value(cells[0]):
            return True
        return self.unit_cells is not None and list(map(str.strip, cells)) == self.unit_cells


def find_header(path: Path, lines: Iterable[str], known: Callable[[str], bool]) -> Header:
    """The line with the most `known` names, or else the one above the first row of numbers."""
    top = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not top:
        raise SoftSenseError(f"{path}: the file is empty; give a recording")
    named, by_shape = _by_names(top, known), _by_shape(top)
    # A title such as "Start time, 10:30" has a known name too, but no rows of its own width.
    overruled = by_shape.written and _has_rows(by_shape, top)
    header = named if named and (_has_rows(named, top) or not overruled) else by_shape
    names = [_unescaped(name) or f"{UNNAMED}{i}" for i, name in enumerate(header.names)]
    names = _qualify_repeated_names(names, header, top)
    header = header._replace(names=names)
    rows = list(islice(_rows_under(header, top), 4))
    if rows and not any(map(is_value, rows[0][1])):
        header = header._replace(line=rows[0][0], unit_cells=rows.pop(0)[1])
    elif any(name.lower().startswith("field") for name in names):  # from `rostopic echo -p`
        units = ["ns" if name.lower() == "%time" else "" for name in names]
        header = header._replace(unit_cells=units if any(units) else None)
    _check_cells(path, names, rows)
    clock_indices = (i for _, cells in rows for i, cell in enumerate(cells) if ":" in cell)
    return header._replace(clock_indices=frozenset(i for i in clock_indices if i < len(names)))


def _check_cells(path: Path, names: list[str], rows: Sequence[tuple[int, list[str]]]) -> None:
    """Reject the layouts of serial logs whose cells are not single values."""
    for number, cells in rows[:1]:
        for name, cell in zip(names, cells, strict=False):
            is_list = re.search(r",\S", name) or ("," in name and is_value(names[0]))
            if is_list and not parse_name(name).unit and re.fullmatch(r"-?\d+,\d+", cell):
                raise SoftSenseError(
                    f"{path}: line {number}: the comma in {cell[:40]!r} under {name[:60]!r} may be "
                    "a second delimiter or a decimal mark; use one delimiter, or rename the column"
                )
    if rows and all(
        _LABELLED.search(cells[-1]) and _LABELLED.search(names[-1]) for _, cells in rows
    ):
        raise SoftSenseError(
            f"{path}: its cells are label:value pairs, as for the Arduino Serial Plotter; "
            "print the labels once as a header, and then only the values"
        )


def _qualify_repeated_names(names: list[str], header: Header, top: _Top) -> list[str]:
    """Prefix repeated names with their groups in the lines above, if that makes all unique.

    A group's name stands over its first column at least, as "tip" does over "x" and "y".
    """
    counts, qualified = Counter(names), names
    for line in reversed([line for number, line in top if number < header.line][-2:]):
        if len(set(qualified)) == len(names):
            break
        cells = (_split(line, header.delimiter) + [""] * len(names))[: len(names)]
        groups: Iterator[str] = accumulate(cells, lambda previous, cell: cell or previous)
        qualified = [
            f"{group} {name}".strip() if counts[original] > 1 else name
            for group, name, original in zip(groups, qualified, names, strict=True)
        ]
    return qualified if len(set(qualified)) == len(names) else names


def _by_names(top: _Top, known: Callable[[str], bool]) -> Header | None:
    best, best_rank = None, (False, 0, 0)
    for number, line in top:
        for delimiter in [d for d in _DELIMITERS if d in line] or ", ":
            header = Header(number, delimiter, _cells(line, delimiter))
            words = [cell for cell in header.names if any(map(str.isalpha, cell[:3]))]
            if count := sum(map(known, words)):
                rank = _has_rows(header, top), count, len(words) if delimiter != " " else 0
                if rank > best_rank:
                    best, best_rank = header, rank
        if best and best_rank >= (True, 2, 0) and number > best.line + _NEARBY:
            break
    return best


def _by_shape(top: _Top) -> Header:
    """With no known name to go by, the header is as wide as the first row of numbers below it."""
    for index, (number, line) in enumerate(top):
        delimiter = next((d for d in ";\t|, " if d in line.strip()), ",")
        cells = _cells(line, delimiter)
        following = [len(_cells(text, delimiter)) for _, text in top[1:3]]
        is_fragment = index == 0 and len(cells) < min(following, default=0)  # of a serial capture
        if _is_numbers(cells) and not is_fragment:
            above = [Header(n, delimiter, _cells(text, delimiter)) for n, text in top[:index]]
            alike = (header for header in above[-2:] if len(header.names) == len(cells))
            names = [f"column_{position}" for position in range(len(cells))]
            return next(alike, Header(number - 1, delimiter, names, written=False))
    number, line = top[0]
    delimiter = max(_DELIMITERS, key=line.count)
    return Header(number, delimiter, _cells(line, delimiter))


def _is_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_value, cells)) > len(cells)


def _has_rows(header: Header, top: _Top) -> bool:
    """Whether numbers follow a line closely, and fit under its names."""
    for _, cells in islice(_rows_under(header, top), _NEARBY):
        if _is_numbers(list(filter(None, cells))):
            split = len(cells) > 1 or len(header.names) == 1
            return split and not any(cells[len(header.names) :])
    return False


def _rows_under(header: Header, top: _Top) -> Iterator[tuple[int, list[str]]]:
    for number, line in top:
        if number > header.line:
            cells = _split(line, header.delimiter)
            if any(cells) and not header.is_note(cells):
                yield number, cells


def _cells(line: str, delimiter: str) -> list[str]:
    """Those of a header, which NumPy writes as a comment."""
    return _split(line.removeprefix("#"), delimiter)


def _split(line: str, delimiter: str) -> list[str]:
    text = line[: csv.field_size_limit()].strip("\r\n")
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [""])
    return [cell.strip() for cell in cells or [""]]


def escaped(name: str) -> str:
    """A name that a spreadsheet shows as text, and never runs as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name


def _unescaped(name: str) -> str:
    return name[1:] if name[:1] == "'" and name[1:].startswith(_FORMULA_STARTS) else name
