"""Reading and writing columns of numbers as delimited text."""

import codecs
import csv
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import Any, Self

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged_file
from softsense_ros.recordings.names import is_time, likely_time_unit, with_unit
from softsense_ros.recordings.request import tell_ignored
from softsense_ros.recordings.table import MAX_VALUES, UNNAMED, ColumnSelection, Table
from softsense_ros.recordings.text import labview, terminal
from softsense_ros.recordings.text.cells import CellError, find_decimal_marks, parse_numbers
from softsense_ros.recordings.text.clock import parse_clock_times
from softsense_ros.recordings.text.header import TOP_LINE_COUNT, Header, escaped, find_header
from softsense_ros.recordings.text.workbook import is_workbook, other_sheets, sheet_lines

MAX_LINE = 1_000_000
_BATCH_CELLS = 100_000
_FIRST_ROWS = 1000  # which show the decimal mark and the columns of text
_BLOCK_SIZE = 65_536
# Among all code pages, the one "µ" in a table of numbers would pass for Chinese.
_BYTE_ENCODINGS = ["utf_8", "cp1252", "latin_1"]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]

type _Batch = tuple[Array, dict[int, Any]]
"""The line numbers of some rows, and their columns by index."""


def text_lines(path: Path) -> Iterator[str]:
    """Return a file's decoded lines. One over `MAX_LINE` characters is an error."""
    return sheet_lines(path) if is_workbook(path) else chain.from_iterable(_read_blocks(path))


def _read_blocks(path: Path) -> Iterator[list[str]]:
    line_count = 0
    with path.open(encoding=_detect_encoding(path), errors="replace") as file:
        while lines := StringIO(file.read(_BLOCK_SIZE) + file.readline(MAX_LINE + 1)).readlines():
            line_count += len(lines)
            if len(lines[-1]) > MAX_LINE:
                yield lines[:-1]
                raise SoftSenseError(
                    f"{path}: line {line_count} is over {MAX_LINE} characters; is this a CSV file?"
                )
            yield lines


def _detect_encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as binary:
        sample = binary.read(_BLOCK_SIZE) + binary.readline(MAX_LINE)
    is_wide = b"\0" in sample  # as the digits of UTF-16 are
    matches = from_bytes(
        sample + bytes(-len(sample) % 4 * is_wide),  # completes the line terminator
        cp_isolation=_WIDE_ENCODINGS if is_wide else _BYTE_ENCODINGS,
        threshold=inf,  # a table is not prose
        preemptive_behaviour=False,
    )
    # Valid UTF-8 is no accident, and Latin-1 only has to take the bytes that Windows-1252 lacks.
    match = min(
        matches, key=lambda m: (m.encoding != "utf_8", m.encoding == "latin_1"), default=None
    )
    if match is None or (is_wide and not _is_text(str(match))):
        raise SoftSenseError(f"{path}: binary data, or text in an unknown encoding; use UTF-8 CSV")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def _is_text(sample: str) -> bool:
    return "\0" not in sample[:-1] and 2 * len(sample.encode("ascii", "ignore")) > len(sample)


class Rows:
    """The number and the cells of each line after the first `skip` that is not blank or a note."""

    def __init__(
        self,
        path: Path,
        delimiter: str,
        skip: int = 0,
        is_note: Callable[[list[str]], bool] = lambda cells: False,
        lines: Iterable[str] | None = None,
    ) -> None:
        self.path, self.delimiter, self._is_note = path, delimiter, is_note
        self._lines, self._line_count = islice(lines or text_lines(path), skip, None), skip
        self._unread: deque[str] = deque()
        self._reader = csv.reader(
            iter(self._read_line, ""), delimiter=delimiter, skipinitialspace=True
        )

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[int, list[str]]:
        while True:
            number = self._line_count + 1
            try:
                cells = next(self._reader)
                # A cell may run over several lines, but those must not look like rows.
                if self._line_count > number and "".join(cells).count(self.delimiter) > 2:
                    raise csv.Error("a quotation mark never closes")
            except csv.Error as error:
                raise SoftSenseError(f"{self.path}: line {number}: {error}; correct it") from None
            if any(map(str.strip, cells)) and not self._is_note(cells):
                return number, cells

    def parse_batch(
        self, size: int, width: int, types: Mapping[int, str], mark: str
    ) -> _Batch | None:
        """Parse `size` lines into columns of Arrow's `types`, or return None if irregular."""
        lines = list(islice(self._lines, size))
        self._unread.extend(lines)
        text = "".join(lines).encode()
        float_indices = [i for i in types if types[i] == "float64"]
        if not (text and float_indices) or b"#" in text or self.delimiter == " ":
            return None
        from pyarrow import csv as arrow_csv  # pandas takes six times as long to import

        names, column_types = list(map(str, range(width))), {str(i): types[i] for i in types}
        try:
            table = arrow_csv.read_csv(
                BytesIO(text),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text)),
                arrow_csv.ParseOptions(delimiter=self.delimiter),
                arrow_csv.ConvertOptions(
                    include_columns=list(column_types),
                    column_types=column_types,
                    decimal_point=mark,
                ),
            )
            (floats,) = table.select(map(str, float_indices)).combine_chunks().to_batches()
        except ValueError:
            return None
        values = floats.to_tensor(null_to_nan=True).to_numpy()  # a column's own imports pandas
        if len(values) != len(lines) or np.isnan(values).all(axis=1).any():
            return None
        self._unread.clear()
        self._line_count += len(lines)
        columns = {i: table[str(i)].to_pylist() for i in types if types[i] == "string"}
        columns |= zip(float_indices, map(np.array, values.T), strict=True)
        return np.arange(self._line_count - len(lines), self._line_count) + 1, columns

    def split_batch(self, size: int, width: int, indices: Iterable[int]) -> _Batch | None:
        """Split `size` rows of any form into the columns of strings at `indices`."""
        rows = list(islice(self, size))
        for number, cells in (row for row in rows if len(row[1]) != width):
            if "".join(cells[width:]).strip():
                raise SoftSenseError(
                    f"{self.path}: line {number}: {len(cells)} cells under {width} names; "
                    "with decimal commas, separate the cells with semicolons"
                )
            cells += [""] * (width - len(cells))
        columns = {i: [cells[i] for _, cells in rows] for i in indices}
        return (np.array([number for number, _ in rows]), columns) if rows else None

    def _read_line(self) -> str:
        line = self._unread.popleft() if self._unread else next(self._lines, "")
        self._line_count += bool(line)
        return line


def read_csv(path: Path, selection: ColumnSelection) -> Table:
    """Read the columns in `selection`, under the line that names most of them."""
    header, lines = _read_header(path, selection)
    names, units = header.names, header.units
    tell_ignored(str(path), "sheet", other_sheets(path) if is_workbook(path) else [])
    lines = terminal.drop_incomplete_line(path, lines, header.delimiter)
    rows = Rows(path, header.delimiter, header.line, header.is_note, lines)
    named = {
        i: name
        for i, name in enumerate(names)
        if i in selection.positions
        or selection.needed(name)
        or selection.needed(with_unit(name, units.get(name, "")))
    }
    clocks = header.clock_indices & named.keys()
    unused_clocks = {i for i in header.clock_indices - clocks if names[i].startswith(UNNAMED)}
    everything = {i: name for i, name in enumerate(names) if i not in unused_clocks}
    picked = everything if selection.everything else named
    columns, problems, numbers = read_columns(rows, len(names), picked, clocks)
    unreadable = {names[i]: problem for i, problem in problems.items()}
    for name, count in Counter(names).items():
        if count > 1:
            unreadable[name] = f"two columns are named {name!r}; remove or rename one"
    readable = {names[i]: values for i, values in columns.items() if names[i] not in unreadable}
    table = Table(str(path), readable, tuple(names), unreadable, units, numbers, header.written)
    return replace(table, clock_columns={names[i] for i in clocks})


def _read_header(path: Path, selection: ColumnSelection) -> tuple[Header, Iterator[str]]:
    """Return the header, and all the lines in the form of a plain table."""
    lines = text_lines(path)
    top = list(islice(lines, TOP_LINE_COUNT))
    if delimiter := labview.find_labview_delimiter(top):
        lines = labview.convert_labview_lines(path, chain(top, lines), delimiter)
        top = list(islice(lines, TOP_LINE_COUNT))
    if (prefix := terminal.find_time_prefix(path, top)) is None:
        return find_header(path, top, selection.known), chain(top, lines)
    payloads = [line[m.end() :] if (m := prefix.match(line)) else line for line in top]
    header = find_header(path, payloads, selection.known)
    # The device's own clock is better than the time of reception.
    has_time = any(is_time(name) or likely_time_unit(name) is not None for name in header.names)
    is_clock = any(":" in (m[1] or m[2]) for line in top if (m := prefix.match(line)))
    header = header.prepend_column(f"{UNNAMED}prefix" if has_time else "timestamp", is_clock)
    return header, terminal.split_time_prefix(chain(top, lines), prefix, header.delimiter)


def read_columns(
    rows: Rows, width: int, picked: Mapping[int, str], clocks: Collection[int] = ()
) -> tuple[dict[int, Array], dict[int, str], Array]:
    """Return the picked columns that hold numbers, the others' errors, and each row's line number.

    Rows are `width` cells wide. The columns in `clocks` hold date-times or times of day.
    """
    parts: dict[int, list[Array]] = {i: [] for i in picked if i not in clocks}
    clock_cells: dict[int, list[str]] = {i: [] for i in clocks}
    problems: dict[int, str] = {}
    line_numbers: list[Array] = []
    batch_size, value_count = max(1, _BATCH_CELLS // width), 0

    def record_problem(index: int, numbers: Array, error: CellError) -> None:
        problems[index] = f"line {numbers[error.index]}, column {picked[index][:60]!r}: {error}"
        parts.pop(index, None)

    batch = rows.split_batch(min(batch_size, _FIRST_ROWS), width, picked)
    if batch is None:
        raise SoftSenseError(f"{rows.path}: there are no rows under the header; give a recording")
    marks = find_decimal_marks(chain(*(batch[1][i] for i in parts)), rows.delimiter)
    while batch is not None:
        numbers, columns = batch
        line_numbers.append(numbers)
        if (value_count := value_count + len(numbers) * len(columns)) > MAX_VALUES:
            raise SoftSenseError(f"{rows.path}: holds over {MAX_VALUES} numbers; split it")
        for index, column in columns.items():
            try:
                if index in clocks:
                    clock_cells[index] += column
                else:
                    is_text = isinstance(column, list)
                    parts[index].append(parse_numbers(column, marks) if is_text else column)
            except CellError as error:
                record_problem(index, numbers, error)
        types = dict.fromkeys(parts, "float64") | dict.fromkeys(clocks, "string")
        batch = rows.parse_batch(batch_size, width, types, "," if marks == {","} else ".")
        batch = batch or rows.split_batch(batch_size, width, types)
    all_numbers = np.concatenate(line_numbers)
    for index, cells in clock_cells.items():
        try:
            parts[index] = [parse_clock_times(cells)]
        except CellError as error:
            record_problem(index, all_numbers, error)
    return {i: np.concatenate(parts.pop(i)) for i in sorted(parts)}, problems, all_numbers


def check_csv_name(path: Path, endings: str = ".csv") -> None:
    """Refuse a name that promises another format, or a stream."""
    if path.suffix.lower() not in (".csv", ".txt", ".dat", "") or path.is_dir() or str(path) == "-":
        raise SoftSenseError(f"{path}: cannot write this there; give a {endings} file")


def write_csv(columns: Mapping[str, Array], path: Path) -> None:
    """Write named columns, the first of which is time. NaN becomes an empty cell."""
    check_csv_name(path)
    time, *others = columns.values()
    formats = [{"f": "%.9g", "b": "%d"}.get(column.dtype.kind, "%s") for column in others]
    line = ",".join(["%r", *formats]) + "\n"
    step = max(1, _BATCH_CELLS // len(columns))
    with staged_file(path) as binary:
        file = codecs.getwriter("utf-8")(binary)
        csv.writer(file, lineterminator="\n").writerow(
            escaped(" ".join(n.split())) for n in columns
        )
        for start in range(0, len(time), step):
            part = [column[start : start + step].tolist() for column in (time, *others)]
            file.write("".join([line % row for row in zip(*part, strict=True)]).replace("nan", ""))
