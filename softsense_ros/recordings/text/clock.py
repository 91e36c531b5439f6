"""Parsing date-times and times of day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from softsense_ros.core.arrays import Array, held
from softsense_ros.recordings.text.cells import MISSING_CELLS, CellError

_CLOCK = re.compile(r"(\d{1,2}:\d\d):(\d\d)(?:[.,](\d+)|:(\d{3}))?")
_MINUTES = re.compile(r"(\d+):(\d\d[.,]\d+)")
_DAY = 86_400
_ZONE_HOURS = {"UTC": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5}
_ZONE_HOURS |= {"EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

type _Clock = tuple[float, float, str]
"""The start of a minute, the seconds into it, and the name of a zone whose offset is unknown."""


def parse_clock_times(cells: Sequence[str]) -> Array:
    """Return a column of date-times or times of day as seconds from the first."""
    filled = [i for i, cell in enumerate(cells) if cell.strip().lower() not in MISSING_CELLS]
    time = np.full(len(cells), np.nan)
    if not filled:
        return time

    def compute_elapsed(rows: list[int], day_first: bool) -> Array:
        minutes, seconds, zones = zip(*(_parse(i, cells[i], day_first) for i in rows), strict=True)
        if len(set(zones)) > 1:  # the offset of a constant zone cancels, so it need not be known
            row = next(row for row, zone in zip(rows, zones, strict=True) if zone != zones[0])
            raise CellError(row, cells[row], "changes to or from an unknown time zone; use +01:00")
        return np.asarray(np.subtract(minutes, minutes[0]) + np.subtract(seconds, seconds[0]))

    # 01/02 reads two ways, which differ only past midnight; a recording takes the shorter one.
    spans = [abs(compute_elapsed([filled[0], filled[-1]], order)[1]) for order in (True, False)]
    time[filled] = compute_elapsed(filled, day_first=spans[0] < spans[1])
    midnights = np.diff(held(time), prepend=0.0) < 60 - _DAY  # of a clock without a date
    return np.asarray(np.round(time + _DAY * np.cumsum(midnights), 9))


def _parse(index: int, cell: str, day_first: bool) -> _Clock:
    text = cell.strip()
    if match := _MINUTES.fullmatch(text):
        return 60.0 * int(match[1]), float(match[2].replace(",", ".")), ""
    if match := _CLOCK.search(text):
        with suppress(ValueError, OverflowError):
            start, zone = _parse_minute(
                f"{text[: match.end(1)]}:00{text[match.end() :]}", day_first
            )
            return start, float(f"{match[2]}.{match[3] or match[4] or 0}"), zone
    raise CellError(index, cell, "is not a time; give seconds, or a clock time with seconds")


@lru_cache(maxsize=64)
def _parse_minute(text: str, day_first: bool) -> tuple[float, str]:
    from dateutil.parser import parse

    unknown_zones = []

    def get_offset(name: str | None, offset: int | None) -> int:
        if offset is None and name and name not in _ZONE_HOURS:
            unknown_zones.append(name)
        return 3600 * _ZONE_HOURS.get(name or "", 0) if offset is None else offset

    text = re.sub(r"(GMT|UTC)(?=[-+])", "", text.upper())  # dateutil reverses the sign of GMT+1
    moment = parse(text, default=datetime(2000, 1, 1), dayfirst=day_first, tzinfos=get_offset)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), "".join(unknown_zones)
