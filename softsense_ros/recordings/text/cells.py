"""Parsing numbers as people, spreadsheets and instruments write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import inf, nan

import numpy as np

from softsense_ros.core.arrays import Array

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING_CELLS = {"", "-", "--", "---", "na", "nan", "n/a", "null", "none", *SPREADSHEET_ERRORS}
# An overflow is parsed as infinity, so that it is reported as a numeric overload code is.
_OVERFLOW = re.compile(r"[-+]?(ovf|ovfl|ovl|ovld|o\.?l|(over|under)(flow|load|range)?|1\.#inf0*)")
_INVALID = re.compile(r"[-+]?(err|error|1\.#(ind|qnan)0*|nan\(ind\))")
_BOOLEANS = {"false": 0.0, "true": 1.0}
_GROUPED = {mark: rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+" for mark in ",."}
_GROUP_SEPARATOR = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))|(?<!\d)\s|\s(?!\d)")
_NUMBER_START = re.compile(r"[-+−]?[.,]?\d(?!/[a-z])")  # but not a unit such as 1/s
_ACCOUNTING = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")  # two ways to write a negative


class CellError(ValueError):
    """A cell that cannot be parsed, with its index in the column."""

    def __init__(self, index: int, cell: str, problem: str) -> None:
        super().__init__(f"{cell.strip()[:40]!r} {problem}")
        self.index = index


def is_value(cell: str) -> bool:
    """Whether a cell starts as a number or a time does, or says that its value is missing."""
    text = cell.strip().lower()
    return bool(_NUMBER_START.match(text)) or (text in MISSING_CELLS and bool(text.strip("-")))


def find_decimal_marks(cells: Iterable[str], delimiter: str) -> set[str]:
    """Return which of "." and "," the cells use in a way that cannot separate thousands."""
    text, marks = "\n".join(cells), set()
    for mark, other in (",.", ".,"):
        decimal = rf"^ *(?!{_GROUPED[mark]} *$)[-+]?[\d{other}]*\{mark}\d+([eE][-+]?\d+)? *$"
        if mark in text and re.search(decimal, text, re.MULTILINE):
            marks.add(mark)
    if not marks and delimiter == ";" and ("," in text or "." in text):
        return {","}  # as in the spreadsheets that write semicolons, where 1.500 may be 1500
    if marks == {"."} and delimiter == ";" and not re.search(r",\d{3}\.", text):
        return set()  # between semicolons, a point elsewhere does not make 1,500 a thousand
    return marks


def parse_numbers(cells: Sequence[str], marks: set[str]) -> Array:
    """Parse a column of a file whose decimal marks are `marks`. A missing value is NaN."""
    if marks != {","}:
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in cells], dtype=float)
    return np.array([_parse_number(index, cell, marks) for index, cell in enumerate(cells)])


def _parse_number(index: int, cell: str, marks: set[str]) -> float:
    text = _GROUP_SEPARATOR.sub("", cell.replace("−", "-").strip().lstrip("'").lower())
    text = _ACCOUNTING.sub(r"-\1\2", text)
    if "," in text and "." in text:
        text = re.sub(rf"\{min(',.', key=text.rfind)}(?=\d{{3}}\D|\d\d,)", "", text)
    elif "," not in marks and re.fullmatch(_GROUPED[","], text):
        if not marks:
            raise CellError(index, cell, "may hold a decimal comma or thousands; use a point")
        text = text.replace(",", "")
    elif marks == {","} and re.fullmatch(_GROUPED["."], text):
        remedy = "drop thousands separators, or put commas between the cells"
        raise CellError(index, cell, f"may hold a decimal point or thousands; {remedy}")
    with suppress(ValueError):
        return float(text.replace(",", "."))
    if text in MISSING_CELLS or _INVALID.fullmatch(text):
        return nan
    if text in _BOOLEANS or _OVERFLOW.fullmatch(text):
        return _BOOLEANS.get(text, inf)
    raise CellError(index, cell, "is not a number; correct it or empty the cell")
