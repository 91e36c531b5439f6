"""From a table's columns to a recording, and back."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import FLEX, plain
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.recordings import signals
from softsense_ros.recordings.error_codes import mask_error_codes
from softsense_ros.recordings.mapping import Channel, RecordingMap, target_of
from softsense_ros.recordings.names import (
    is_time,
    likely_time_unit,
    standard_name,
    stated_unit,
    unit_word,
    units_of,
    with_unit,
)
from softsense_ros.recordings.recording import TIME, Recording
from softsense_ros.recordings.request import Request, file_name, key_of, tell_ignored
from softsense_ros.recordings.rows import is_sparse, joined_rows
from softsense_ros.recordings.split_stamps import find_fractions, get_fraction_unit
from softsense_ros.recordings.table import UNNAMED, ColumnSelection, Table, listing
from softsense_ros.recordings.times import MIN_RATE, paced_time, rising_time
from softsense_ros.streams.resampling import RESTART_GAP

_log = logging.getLogger(__name__)


def wanted_columns(mapping: RecordingMap, request: Request) -> ColumnSelection:
    """Picks the columns that `to_recording` would use."""
    entries = [*signals.wanted_signals(mapping, request).values(), *filter(None, [mapping.time])]
    mapped = {plain(name) for entry in entries for name in entry.names}
    positions = {entry.index for entry in entries if not entry.names and entry.index is not None}

    def is_used(name: str) -> bool:
        if plain(name) in mapped or is_time(name) or request.draws_on(name):
            return True
        is_standard = request.everything and standard_name(name) is not None
        return is_standard or likely_time_unit(name) is not None

    def needed(name: str) -> bool:
        return is_used(name) or bool(get_fraction_unit(name))

    def known(name: str) -> bool:
        return is_used(name) or standard_name(name) is not None

    return ColumnSelection(known, needed, positions, request.everything)


def to_recording(table: Table, mapping: RecordingMap, request: Request) -> Recording:
    """Convert a table's columns, by the map or by their own names."""
    columns = _Columns(table)
    time = columns.time(mapping)
    named: dict[str, Array] = {}
    for signal, entry in signals.wanted_signals(mapping, request).items():
        if (values := columns.mapped(signal, entry)) is not None:
            names = signals.signal_names(signal, values.shape[1], mapping, table.source)
            named |= dict(zip(names, values.T, strict=True))
    own = columns.unmapped(mapping, request)
    expected = {n: v for n, v in own.items() if standard_name(n) or request.draws_on(n)}
    rows = _row_count(table, ({} if time is None else {TIME: time}) | named | expected, own)
    whole = named | {name: values for name, values in own.items() if len(values) == rows}
    finger = mapping.flex is not None or key_of(FLEX) in map(key_of, columns.full_names.values())
    channels = signals.finished_truth(whole, mapping, request, table.source, finger)

    no_time = time is None and not mapping.rate
    if lacking := [TIME] * no_time + request.lacking(channels):
        raise columns.refusal(f"no column {' or '.join(lacking[:6])}", lacking)
    if not channels and request.everything:
        raise columns.refusal("no column of numbers as long as the time", [])
    selected = request.select(channels, table.source)
    columns.tell_ignored((own.keys() - whole.keys()) | (channels.keys() - selected.keys()))
    time = np.arange(rows) / (mapping.rate or 1) if time is None else rising_time(time, table)
    slow = not finger and columns.time_has_unit
    return _timed(
        Recording(time, selected, table.source), SECOND / RESTART_GAP if slow else MIN_RATE
    )


class TimeColumn(NamedTuple):
    """A table's time, before it is checked."""

    seconds: Array
    column: str
    has_unit: bool
    """False if the file states none, so that seconds are assumed."""


def read_time(table: Table) -> TimeColumn | None:
    """Return the column that has a name of time, or None."""
    columns = _Columns(table)
    if (seconds := columns.time(RecordingMap())) is None:
        return None
    has_unit = columns.time_has_unit or columns.time_column in table.clock_columns
    return TimeColumn(seconds, columns.time_column, has_unit)


def get_vector(table: Table, name: str, row_count: int | None = None) -> Array:
    """Return a column that holds one number in each of `row_count` rows."""
    values = _get_values(table, name)
    if values.size != len(values) or row_count not in (None, len(values)):
        raise SoftSenseError(
            f"{table.source}: {name!r} has the shape {values.shape}; give it one number in each row"
        )
    return values.ravel()


def _get_values(table: Table, name: str) -> Array:
    if name in table.unreadable:
        raise SoftSenseError(f"{table.source}: {table.unreadable[name]}")
    return mask_error_codes(table.columns[name], f"{table.source}: {name!r}")


def _timed(recording: Recording, min_rate: float) -> Recording:
    source = recording.source
    sparse = is_sparse(recording)
    if sparse:
        _log.warning("%s: each row holds only some channels, so rows were joined by time", source)
        recording = joined_rows(recording)
    sensors = [recording.flex] if FLEX in recording else recording.channels.values()
    time = paced_time(recording.time, sensors, source, min_rate)
    if not sparse and (doubled := np.count_nonzero(np.diff(time) == 0)):
        _log.warning("%s: %d rows repeat the time before them, and count once", source, doubled)
    return Recording(time, recording.channels, source)


def _row_count(table: Table, needed: Mapping[str, Array], others: Mapping[str, Array]) -> int:
    lengths = {len(values): name for name, values in reversed(list(needed.items()))}
    if len(lengths) > 1:
        each = ", ".join(f"{name} {length}" for length, name in lengths.items())
        raise SoftSenseError(f"{table.source}: the signals need one length, but have {each}")
    counts = Counter(map(len, (needed or others).values()))
    return max(counts, key=lambda rows: (rows > 1, counts[rows]), default=0)


class _Columns:
    """Takes a table's columns, and remembers which were taken."""

    def __init__(self, table: Table) -> None:
        self.full_names = {name: with_unit(name, table.units.get(name, "")) for name in table.found}
        """With the units from a row of units."""
        self.time_has_unit, self.time_column = True, ""
        self._table = table
        self._mapped: set[str] = set()
        self._gave: dict[str, list[str]] = {}

    def time(self, mapping: RecordingMap) -> Array | None:
        """Seconds, if a column holds them and the map gives no rate in their place."""
        entry, fractions = mapping.time, find_fractions(self._table)
        if entry is None and not mapping.rate:
            names = self.full_names.keys() - {name for name, _ in fractions.values()}
            candidates = [name for name in self.full_names if name in names]
            times = [name for name in candidates if is_time(name)]
            with_units = [name for name in times if self._stated_unit(name, TIME) in units_of(TIME)]
            self.time_has_unit = bool(with_units)
            times = with_units or times
            if len(times) > 1:
                raise self._doubled(times, "time")
            entry = Channel(name=times[0]) if times else self._likely_time(candidates)
        values = None if entry is None else self.mapped("time", entry)
        if entry is None or values is None:
            return None
        (column,) = self._mapped  # the time is taken first
        self.time_column = column
        if column not in fractions or entry.scale != 1 or unit_word(entry.unit or "s") != "s":
            return values[:, 0]
        name, fraction = fractions[column]
        _log.warning("%s: added %r to the whole seconds in %r", self._table.source, name, column)
        self._mapped.add(name)
        return np.asarray(values[:, 0] + fraction.ravel())

    def _likely_time(self, candidates: list[str]) -> Channel | None:
        """The only column with another usual name of time, or of several the one with a unit."""
        units = {name: likely_time_unit(self.full_names[name]) for name in candidates}
        likely = [name for name in units if units[name] is not None]
        likely = [name for name in likely if name in self._table.columns] or likely
        likely = [name for name in likely if units[name]] or likely
        if len(likely) != 1:
            return None
        (name,) = likely
        if name in self._table.clock_columns:
            units[name] = "s"
        self.time_has_unit = bool(units[name])
        _log.warning("%s: took %r as the time, in %s", self._table.source, name, units[name] or "s")
        return Channel(name=name, unit=units[name] or None)

    def mapped(self, signal: str, entry: Channel) -> Array | None:
        """The (rows, n) values of a map's entry; None if it is optional and not there."""
        table, target = self._table, target_of(signal)
        names = [self._find(name) for name in entry.names] or [self._at(entry.index or 0)]
        if None in names:
            lacking = entry.names[names.index(None)] if entry.names else f"column {entry.index}"
            if entry.optional:
                _log.warning("%s: has no %r, so it gives no %s", table.source, lacking, signal)
                return None
            raise SoftSenseError(
                f"{table.source}: no {lacking!r}, which the map gives for {signal}; "
                f"found {listing(table.found)}"
            )
        if len(set(names)) < len(names):
            raise SoftSenseError(f"{table.source}: the map gives one column twice for {signal}")
        found = list(filter(None, names))
        self._mapped.update(found)
        parts = [_get_values(self._table, name) for name in found]
        units = {self._unit(name, target) for name in found}
        if len(set(map(len, parts))) > 1 or len(units & units_of(target).keys()) > 1:
            raise SoftSenseError(
                f"{table.source}: the columns of {signal} need one length and unit"
            )
        place, index = f"{table.source}: {found[0]!r}", entry.index if entry.names else None
        readings = signals.picked(np.column_stack(parts), signal, index, place)
        unit = max(units, key=lambda unit: (unit in units_of(target), unit))
        return entry.converted(readings, target, unit, place)

    def unmapped(self, mapping: RecordingMap, request: Request) -> dict[str, Array]:
        """The wanted channels that go by the names of their columns."""
        channels: dict[str, Array] = {}
        standard: dict[tuple[str, str], str] = {}
        for name, full in self.full_names.items():
            if name in self._mapped or is_time(name) or not request.wants(full):
                continue
            if signals.is_superseded(full, mapping) or name.startswith(UNNAMED):
                continue
            is_standard = standard_name(full) is not None
            needed = request.names(full) or (is_standard and request.everything)
            if name not in self._table.columns and not needed:
                continue
            self._unit(name, full)
            gave = signals.own_channels(full, _get_values(self._table, name))
            for channel in gave:
                other = standard.setdefault(key_of(channel), name)
                if other != name and (is_standard or channel in channels):
                    raise self._doubled([other, name], channel)
            self._gave[name] = list(gave)
            channels |= gave
        return channels

    def refusal(self, problem: str, lacking: list[str]) -> SoftSenseError:
        """Says what the file holds in place of what is lacking, and the cure."""
        table = self._table
        if not table.has_header:
            return SoftSenseError(
                f"{table.source}: {problem}, since the file has no header; add a line of names, or "
                "give the columns' positions in a --map, as in `{rate: 10, flex: {index: 0}}`"
            )
        cure = "Rename the columns, with the unit at the end, or name yours with --map"
        if TIME in lacking:
            cure += ", as in `{time: COLUMN}`, or `{rate: 10}` for rows that have no time"
        why = "".join(f"{reason}. " for reason in list(table.unreadable.values())[:3])
        return SoftSenseError(
            f"{table.source}: {problem}; found {listing(self.full_names.values())}. {why}{cure}"
        )

    def tell_ignored(self, dropped: set[str]) -> None:
        """Say which columns gave no channel, or only `dropped` ones."""
        table = self._table
        left = [
            name
            for name in self.full_names
            if name not in self._mapped
            and not self._is_blank(name)
            and dropped.issuperset(self._gave.get(name, ()))
        ]
        explained = [name for name in left if name in table.unreadable][:3]
        for name in explained:
            tell_ignored(table.source, "column", [name], table.unreadable[name])
        tell_ignored(table.source, "column", [name for name in left if name not in explained])

    def _find(self, wanted: str) -> str | None:
        if wanted in self.full_names:
            return wanted
        alike = [n for n, full in self.full_names.items() if plain(wanted) in map(plain, (n, full))]
        if len(alike) > 1:
            raise self._doubled(alike, wanted)
        return alike[0] if alike else None

    def _at(self, position: int) -> str | None:
        table = self._table
        if not table.ordered:
            raise SoftSenseError(f"{table.source}: its variables have no order; give each a `name`")
        return table.found[position] if position < len(table.found) else None

    def _unit(self, name: str, target: str) -> str:
        """The unit of the column's values."""
        return "s" if name in self._table.clock_columns else self._stated_unit(name, target)

    def _stated_unit(self, name: str, target: str) -> str:
        """The unit that the column's name or the row of units states."""
        in_name, in_row = stated_unit(name, target), unit_word(self._table.units.get(name, ""))
        units = units_of(target)
        if in_name in units and in_row in units and units[in_name] != units[in_row]:
            raise SoftSenseError(
                f"{self._table.source}: the row of units says {in_row} under {name!r}; "
                "correct one of the two"
            )
        return in_name if in_name in units else in_row or in_name

    def _is_blank(self, name: str) -> bool:
        """Whether a column has neither a name nor values, as after a trailing separator."""
        values = self._table.columns.get(name)
        unnamed = name.startswith(UNNAMED) and name not in self._table.unreadable
        return unnamed and (values is None or bool(np.isnan(values).all()))

    def _doubled(self, names: list[str], signal: str) -> SoftSenseError:
        return SoftSenseError(
            f"{self._table.source}: two columns are named for {signal}: {listing(names)}; "
            "remove one, or choose one with --map"
        )


def to_columns(recording: Recording) -> dict[str, Array]:
    """A recording's columns as a file holds them."""
    return {name: recording[name] for name in (TIME, *map(file_name, recording.channels))}
