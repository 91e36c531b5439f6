"""Where each of a model's names lies in the lists of an estimate."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, count, pairwise, takewhile

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import (
    ANGLE,
    FLEX,
    FORCE,
    MARKER,
    PRESSURE,
    find_channel,
    parse_name,
    plain,
    select_unique,
)
from softsense_ros.core.errors import SoftSenseError


@dataclass(frozen=True)
class Layout:
    """The names of a model's outputs and measured channels."""

    parts: tuple[tuple[str, tuple[str, ...]], ...]
    """Each output with the values that sum to it: a finger's segments, or just itself."""
    extras: tuple[str, ...]
    """Further values, which have no deviation."""
    channels: tuple[str, ...]

    @staticmethod
    @lru_cache(maxsize=64)
    def of(
        parts: tuple[tuple[str, tuple[str, ...]], ...],
        extras: tuple[str, ...],
        channels: tuple[str, ...],
    ) -> "Layout":
        """One shared layout for equal names, so that its look-ups are worked out once."""
        return Layout(parts, extras, channels)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The names that have a deviation."""
        return tuple(name for name, _ in self.parts)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Those of an estimate's values."""
        return (*(part for _, parts in self.parts for part in parts), *self.extras)

    @cached_property
    def rows(self) -> dict[str, slice]:
        """The values that sum to each name."""
        edges = pairwise(accumulate((len(parts) for _, parts in self.parts), initial=0))
        totals = {name: slice(*edge) for name, edge in zip(self.outputs, edges, strict=True)}
        return totals | {name: slice(row, row + 1) for row, name in enumerate(self.names)}

    @cached_property
    def members(self) -> Array:
        """(outputs, parts): 1 where a part belongs to an output."""
        sizes = [len(parts) for _, parts in self.parts]
        return np.repeat(np.eye(len(sizes)), sizes, axis=1)

    @cached_property
    def angle_rows(self) -> slice:
        """Those of a finger's segments."""
        return self.rows.get(ANGLE, slice(0))

    @cached_property
    def force_axes(self) -> tuple[str, ...]:
        """Which of "x", "y" and "z" have a force."""
        return tuple(axis for axis in "xyz" if FORCE.format(axis) in self.outputs)

    @cached_property
    def force_rows(self) -> list[int]:
        """One for each of `force_axes`."""
        return [self.rows[FORCE.format(axis)].start for axis in self.force_axes]

    @cached_property
    def marker_rows(self) -> list[list[int]]:
        """The x, y and z of each marker beyond the base, for a body that bends in space."""
        markers = ([MARKER.format(index, axis) for axis in "xyz"] for index in count(1))
        whole = takewhile(set(self.outputs).issuperset, markers)
        return [[self.rows[name].start for name in marker] for marker in whole]

    @cached_property
    def numbered(self) -> dict[str, list[int]]:
        """The channels that are a pressure, and those that are a flex sensor."""
        return {
            kind: [i for i, name in enumerate(self.channels) if is_numbered(name, kind)]
            for kind in (PRESSURE, FLEX)
        }

    def rows_of(self, name: str) -> tuple[slice, float]:
        """The values that sum to `name`, and the factor to its unit."""
        found, factor = (name, 1.0) if name in self.rows else resolve(name, self.rows, "output")
        return self.rows[found], factor

    def output_index(self, name: str) -> tuple[int, float]:
        """An output's place among the variances, and the factor to the unit of `name`."""
        found, factor = resolve(name, self.outputs, "output with a deviation")
        return self.outputs.index(found), factor

    def channel_index(self, name: str) -> int:
        """A channel's place among the reports."""
        return self.channels.index(resolve(name, self.channels, "channel")[0])


def is_numbered(name: str, kind: str) -> bool:
    """Whether `name` is `kind`, with or without a number: `pressure_2_kpa` is a `pressure_pa`."""
    (stem, unit), (wanted, wanted_unit) = parse_name(name).key, parse_name(kind).key
    return unit == wanted_unit and bool(re.fullmatch(rf"{wanted}\d*", stem))


@lru_cache(maxsize=4096)
def lookup(wanted: str, names: tuple[str, ...]) -> tuple[str, float] | None:
    """As `find_channel`, but a name without its unit means SI units."""
    if found := find_channel(wanted, names):
        return found
    name = select_unique(wanted, [n for n in names if parse_name(n).key[0] == plain(wanted)])
    return None if name is None else (name, parse_name(name).to_si)


def resolve(wanted: str, names: Iterable[str], kind: str) -> tuple[str, float]:
    """As `lookup`, but a name that is not there is an error."""
    names = tuple(names)
    if found := lookup(wanted, names):
        return found
    raise SoftSenseError(f"the model has no {kind} named {wanted!r}; it has {', '.join(names)}")
