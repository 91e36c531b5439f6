"""How each output and channel is named in a figure, and which of many are worth a panel."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from softsense_ros.core.channels import parse_name, unit_symbol
from softsense_ros.evaluation.tables import label
from softsense_ros.recordings.names import standard_kind

_SHOWN_AS = {"m": ("mm", 1e3), "pa": ("kPa", 1e-3), "deg": ("rad", parse_name("a_deg").to_si)}


class Quantity(NamedTuple):
    """Angles are in radians in every figure, as in the files and the tables."""

    name: str
    title: str
    unit: str
    factor: float
    """From the unit of `name` to `unit`."""

    @classmethod
    def of(cls, name: str, title: str = "") -> Self:
        """An output or a channel."""
        unit, factor = _SHOWN_AS.get(parse_name(name).unit, (unit_symbol(name), 1.0))
        return cls(name, plain_text(title or label(name)), unit, factor)

    @property
    def heading(self) -> str:
        """For an axis."""
        return with_unit(self.title, self.unit)


def with_unit(title: str, unit: str) -> str:
    """An axis's label."""
    return f"{title} ({unit})" if unit else title


def plain_text(text: str, longest: int = 32) -> str:
    """A user's name for something, short enough for a figure, and never read as TeX."""
    return (text if len(text) <= longest else f"…{text[1 - longest :]}").replace("$", r"\$")


def chief_outputs(names: Sequence[str], most: int) -> list[Quantity]:
    """At most this many of a model's outputs. The last marker stands for all, as the tip."""
    markers = {name: name.split("_") for name in names if standard_kind(name) == "marker"}
    last = max((int(words[1]) for words in markers.values()), default=0)
    tip = [
        Quantity.of(n, f"tip {words[2]}") for n, words in markers.items() if int(words[1]) == last
    ]
    return [*tip, *(Quantity.of(name) for name in names if name not in markers)][:most]


def by_unit(quantities: Sequence[Quantity]) -> list[list[Quantity]]:
    """Groups that can share an axis. A quantity without a unit stays alone."""
    groups: dict[tuple[str, str], list[Quantity]] = {}
    for quantity in quantities:
        groups.setdefault((quantity.unit, "" if quantity.unit else quantity.name), []).append(
            quantity
        )
    return list(groups.values())


def group_heading(group: Sequence[Quantity]) -> str:
    """For an axis that several share: "force (N)" for the force's x and z."""
    kinds = dict.fromkeys(quantity.title.split()[0] for quantity in group)
    first, *others = kinds
    several = f"{first} to {others[-1]}" if len(others) > 1 else ", ".join(kinds)
    title = group[0].title if len(group) == 1 else several
    return with_unit(title, group[0].unit)
