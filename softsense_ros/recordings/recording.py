"""A robot's named channels over time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from itertools import count, takewhile
from os import PathLike
from typing import Any, Self, overload

import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import (
    ANGLE,
    CONTACT_POSITION,
    CONTACT_PROBABILITY,
    FLEX,
    FORCE,
    MARKER,
    PRESSURE,
    SEGMENT_ANGLE,
    angle_names,
    find_channel,
)
from softsense_ros.core.conveniences import get_conveniences
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import CONTACT_FORCE
from softsense_ros.recordings.table import listing

TIME = "time_s"


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Rows of samples. Each channel is in the unit that its name states; NaN is a missing value.

    `recording["pressure_kpa"]` gives a channel in any unit, and `recording[10:20]` some rows.
    `dict(recording)` has the time and every channel. The properties gather the channels that have
    a finger's standard names, in SI units.
    """

    time: Array
    """Seconds."""
    channels: Mapping[str, Array]
    source: str = "recording"
    """What messages call it."""
    pressure_confirmed: bool = False
    """Whether the user has stated the pressure's kind and unit, so that neither is doubted."""

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        rows = np.size(self.time)
        span = f" over {np.ptp(self.time):.6g} s" if rows else ""
        return f"<Recording of {self.source}: {rows} rows{span}, with {listing(self.channels)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Array) -> Self: ...
    def __getitem__(self, key: str | slice | Array) -> Array | Self:
        if not isinstance(key, str):
            channels = {name: values[key] for name, values in self.channels.items()}
            return replace(self, time=self.time[key], channels=channels)
        if (values := self.get(key)) is None:
            raise SoftSenseError(f"{self.source}: no column {key}; found {listing(self.channels)}")
        return values

    def keys(self) -> list[str]:
        """The names of the time and of every channel."""
        return [TIME, *self.channels]

    def to_pandas(self) -> Any:
        """The time and every channel as a DataFrame. It needs pandas."""
        return import_module("pandas").DataFrame(dict(self))

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a .csv, .mat or .mcap file. Only with `force` may it replace other content."""
        get_conveniences().save_recording(self, path, force=force)

    def get(self, name: str) -> Array | None:
        """A channel in the unit of `name`, or None."""
        if name in self.channels or name == TIME:
            return self.channels.get(name, self.time)
        found = find_channel(name, self.channels)
        return None if found is None else self.channels[found[0]] * found[1]

    def truth(self, name: str) -> Array | None:
        """An output's true values: its channel, or else what the markers or the force imply."""
        if (values := self.get(name)) is not None:
            return values
        if name == CONTACT_PROBABILITY and self.force is not None:
            size = np.linalg.norm(self.force, axis=1)
            return np.where(np.isnan(size), np.nan, size > CONTACT_FORCE)
        if self.angles is None:
            return None
        turns = dict(zip(angle_names(self.angles.shape[1]), self.angles.T, strict=True))
        return Recording(self.time, turns | {ANGLE: self.angles.sum(axis=1)}).get(name)

    def table(self, names: Sequence[str]) -> Array:
        """These channels as (rows, channels)."""
        return np.column_stack([np.empty((len(self), 0)), *(self[name] for name in names)])

    def with_channels(self, channels: Mapping[str, Array]) -> Self:
        """A copy with these channels added, or in place of those of the same name."""
        return replace(self, channels={**self.without(channels).channels, **channels})

    def without(self, names: Iterable[str]) -> Self:
        """A copy that lacks these channels."""
        gone = {found[0] for name in names if (found := find_channel(name, self.channels))}
        return replace(self, channels={k: v for k, v in self.channels.items() if k not in gone})

    def with_finger(self, **changes: Any) -> Self:
        """A copy with some arguments of `finger_channels` changed. None removes a signal."""
        old = {name: getattr(self, name) for name in ("angles", "markers", "force", "force_axes")}
        old |= {"pressure": self.get(PRESSURE), "flex": self.get(FLEX)}
        old |= {"contact_position": self.contact_position}
        if "angles" in changes or changes.get("markers") is not None:
            changes = {"angles": None, "markers": None} | changes  # each would outdate the other
        return self.without(finger_channels(**old)).with_channels(finger_channels(**old | changes))

    @property
    def pressure(self) -> Array:
        """Gauge."""
        return self[PRESSURE]

    @property
    def flex(self) -> Array:
        """The flex sensor's volts."""
        return self[FLEX]

    @cached_property
    def markers(self) -> Array | None:
        """(rows, segments + 1, 2) true x and z."""
        return _read_only(self.marker_points("xz"))

    def marker_points(self, axes: str) -> Array | None:
        """(rows, markers, axes) true positions from base to tip, if the markers have these axes."""
        names = ([MARKER.format(index, axis) for axis in axes] for index in count())
        whole = takewhile(lambda marker: all(name in self for name in marker), names)
        points = [self.table(marker) for marker in whole]
        return np.stack(points, axis=1) if len(points) > 1 else None

    @cached_property
    def angles(self) -> Array | None:
        """(rows, segments) true turns, derived from `markers` where there are any."""
        if self.markers is not None:
            return _read_only(geometry.segment_angles(self.markers))
        names = list(takewhile(self.__contains__, map(SEGMENT_ANGLE.format, count(1))))
        return _read_only(self.table(names or [ANGLE])) if names or ANGLE in self else None

    @property
    def angle(self) -> Array | None:
        """The true resultant angle."""
        return None if self.angles is None else self.angles.sum(axis=1)

    @cached_property
    def force_axes(self) -> tuple[str, ...]:
        """Which of "x", "y" and "z" the columns of `force` are."""
        return tuple(axis for axis in "xyz" if FORCE.format(axis) in self)

    @cached_property
    def force(self) -> Array | None:
        """(rows, axes) true force on the object."""
        names = [FORCE.format(axis) for axis in self.force_axes]
        return _read_only(self.table(names)) if names else None

    @property
    def contact_position(self) -> Array | None:
        """The true contact's z."""
        return self.get(CONTACT_POSITION)


def _read_only(values: Array | None) -> Array | None:
    """A gathered signal is a copy, so writing into it would not reach its channels."""
    if values is not None:
        values.flags.writeable = False
    return values


def finger_channels(
    pressure: Array | None = None,
    flex: Array | None = None,
    angles: Array | None = None,
    markers: Array | None = None,
    force: Array | None = None,
    force_axes: Sequence[str] = (),
    contact_position: Array | None = None,
) -> dict[str, Array]:
    """Signals in SI units under their standard names. `markers` take the place of `angles`."""
    channels = {PRESSURE: pressure, FLEX: flex}
    if force is not None:
        channels |= dict(zip(map(FORCE.format, force_axes), force.T, strict=True))
    channels[CONTACT_POSITION] = contact_position
    if markers is not None:
        axes = "xz" if markers.shape[-1] == 2 else "xyz"
        for index, marker in enumerate(markers.transpose(1, 2, 0)):
            channels |= {MARKER.format(index, a): v for a, v in zip(axes, marker, strict=True)}
    elif angles is not None:
        channels |= dict(zip(angle_names(angles.shape[1]), angles.T, strict=True))
    return {name: values for name, values in channels.items() if values is not None}


def finger_recording(
    time: Array, *signals: Any, source: str = "recording", **named: Any
) -> Recording:
    """A recording of the arguments of `finger_channels`."""
    return Recording(time, finger_channels(*signals, **named), source)
