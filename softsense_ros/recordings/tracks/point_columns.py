"""Finds the columns of each tracked point in a table."""

import re
from collections import defaultdict
from typing import NamedTuple

from softsense_ros.core.channels import FACTORS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.names import with_unit
from softsense_ros.recordings.request import tell_ignored
from softsense_ros.recordings.table import Table

_SCORES = "likelihood|score|confidence|conf|probability|prob|certainty|visibility|visible|valid"
_QUANTITY = rf"(?P<quantity>[xyuv]|{_SCORES})"
_UNIT = rf"(?:[\W_]+(?P<unit>px|pixels?|%|{'|'.join(FACTORS['m'])})[)\]]?)?"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:(?P<point>.+?)[\W_]+)??{_QUANTITY}{_UNIT}",  # tip_x, or a bare x
        rf"{_QUANTITY}(?:[\W_]+|(?=\d))(?P<point>.+?){_UNIT}",  # x_tip, or x1
    )
]


class PointColumns(NamedTuple):
    """The names of one point's columns."""

    x: str
    y: str
    score: str | None


def parse_point_column(name: str) -> tuple[str, str, str] | None:
    """Return the point, the quantity and the unit that a column's name states, or None."""
    for pattern in _PATTERNS:
        if match := pattern.fullmatch(name.strip()[:200]):
            quantity, unit = match["quantity"].lower(), (match["unit"] or "").lower()
            unit = "px" if unit.startswith("pixel") else unit
            return match["point"] or "", quantity if len(quantity) == 1 else "score", unit
    return None


def find_points(table: Table) -> dict[str, PointColumns]:
    """Return the points that have both coordinates, in the table's order."""
    points: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in table.found:
        if parsed := parse_point_column(name):
            point, quantity, _ = parsed
            if (other := points[point].setdefault(quantity, name)) != name:
                raise SoftSenseError(
                    f"{table.source}: {other!r} and {name!r} both give the {quantity} of "
                    f"{point!r}; remove or rename one"
                )
    row_score = points.get("", {}).get("score")  # one for all points
    complete, incomplete = {}, []
    for point, columns in points.items():
        if axes := next((pair for pair in ("xy", "uv") if columns.keys() >= set(pair)), None):
            x, y = (columns[axis] for axis in axes)
            complete[point] = PointColumns(x, y, columns.get("score", row_score))
        elif columns.keys() & set("xy"):
            incomplete.append(point)
    tell_ignored(table.source, "point", incomplete, "it needs both an x and a y")
    return complete


def check_units(table: Table, points: list[PointColumns]) -> None:
    """Reject coordinates that state different units."""
    names = [name for point in points for name in (point.x, point.y)]
    parsed = (parse_point_column(with_unit(name, table.units.get(name, ""))) for name in names)
    by_unit = {each[2]: name for name, each in zip(names, parsed, strict=True) if each and each[2]}
    if len(by_unit) > 1:
        (first_unit, first), (second_unit, second), *_ = by_unit.items()
        raise SoftSenseError(
            f"{table.source}: {first!r} is in {first_unit} and {second!r} in {second_unit}; "
            "export all coordinates in one unit"
        )
