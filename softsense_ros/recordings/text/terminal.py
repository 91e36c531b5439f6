"""Captures of a serial port: a terminal's time prefix, and a last line that is incomplete."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.text.cells import is_value

_DATE = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]|[A-Za-z]{3} +\d\d? )?"
_STAMP = rf"{_DATE}\d\d?:\d\d:\d\d(?:[.,]\d+(?=[]\s])|\.\d+|:\d{{3}})?(?: [AP]M)?"
_STAMP += r"(?:Z|[-+]\d\d:?\d\d)?"
_MARKED_PREFIX = re.compile(rf"\[ *({_STAMP}|\d+\.\d+)\]:?[ \t]*|({_STAMP})(?: ?-?>|:(?= ))[ \t]*")
_BARE_PREFIX = re.compile(rf"({_STAMP})(\t| (?![-+]\d\d:?\d\d[,;\t]))")
_RECENT_LINE_COUNT = 10

_log = logging.getLogger(__name__)


def find_time_prefix(path: Path, top: Sequence[str]) -> re.Pattern[str] | None:
    """Return the pattern of the time that a terminal put before the lines in `top`, if any."""
    for prefix in (_MARKED_PREFIX, _BARE_PREFIX):
        matches = [prefix.match(line) for line in top]
        rows = [m for m in matches if m and is_value(m.string[m.end() :])]
        if not rows or len(rows) <= sum(is_value(line) for line in top if not prefix.match(line)):
            continue
        if prefix is _MARKED_PREFIX:
            return prefix
        row = rows[0]
        above = [line for line in top[: matches.index(row)] if line.strip()]
        # A time with a name of its own in the header is an ordinary column.
        widths = {len(row.string.split()) - extra for extra in (0, row[1].count(" "))}
        for line in above:
            fits = "\t" in line.rstrip() if row[2] == "\t" else len(line.split()) in widths
            if (fits or re.search(r"\s[,;|]", row.string)) and not prefix.match(line):
                return None
        if not above and re.fullmatch(r"\s*-?\d+,\d+\s*", row.string[row.end() :]):
            raise SoftSenseError(
                f"{path}: the comma in {row.string.strip()[:60]!r} may be a delimiter or a "
                "decimal mark; add a line of names"
            )
        return prefix
    return None


def split_time_prefix(
    lines: Iterable[str], prefix: re.Pattern[str], delimiter: str
) -> Iterator[str]:
    """Make each line's time prefix its first cell. Blank the lines that hold no values."""
    for line in lines:
        match = prefix.match(line)
        stamp, payload = (match[1] or match[2], line[match.end() :]) if match else ("", line)
        is_data = not payload.startswith("#") and any(map(is_value, payload.split(delimiter)))
        yield f'"{stamp}"{delimiter}{payload}' if is_data else "\n"


def drop_incomplete_line(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Drop a last line without a terminator if it lacks cells or digits that the others have."""

    def generate_blocks() -> Iterator[Sequence[str]]:
        recent: Sequence[str] = ()
        for block in batched(lines, 1000):  # which is faster than yielding each line
            *recent, last = [*recent, *block[-_RECENT_LINE_COUNT:]][-_RECENT_LINE_COUNT:]
            if last[-1] != "\n" and _is_incomplete(last, recent, delimiter.strip(" ") or None):
                _log.warning("%s: ignored the incomplete last line %r", path, last[:60])
                block = block[:-1]
            yield block

    return chain.from_iterable(generate_blocks())


def _is_incomplete(line: str, recent: Iterable[str], delimiter: str | None) -> bool:
    *rows, last = (text.split(delimiter) or [""] for text in [*filter(str.strip, recent), line])
    if not (rows and any(map(is_value, last))):
        return False
    if len(last) < min(map(len, rows)):
        return True
    *lengths, last_length = (len(row[-1].strip().rpartition(".")[2]) for row in [*rows, last])
    has_fixed_format = (
        is_value(rows[-1][-1])
        and len(lengths) >= _RECENT_LINE_COUNT // 2
        and len(set(lengths)) == 1
    )
    is_digits = re.fullmatch(r"\s*-?[\d.,]+", last[-1]) is not None
    lost_decimals = "." not in last[-1] and all("." in row[-1] for row in rows)
    return has_fixed_format and is_digits and (last_length < lengths[0] or lost_decimals)
