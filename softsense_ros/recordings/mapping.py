"""The YAML map that says what a file's own columns, variables or topics mean."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import (
    ANGLE,
    CONTACT_POSITION,
    FLEX,
    FORCE,
    MARKER,
    PRESSURE,
    parse_name,
)
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings
from softsense_ros.core.units import ATMOSPHERE
from softsense_ros.models.manifest import MAX_SEGMENTS
from softsense_ros.recordings.names import is_time, stored_name, unit_word, units_of
from softsense_ros.recordings.recording import TIME
from softsense_ros.recordings.video_map import VideoMap

SIGNALS = {
    "time": TIME,
    "pressure": PRESSURE,
    "flex": FLEX,
    **{f"force_{axis}": FORCE.format(axis) for axis in "xyz"},
    "contact_position": CONTACT_POSITION,
    "angles": ANGLE,
    **{f"marker_{axis}": MARKER.format(0, axis) for axis in "xyz"},
}
"""The signals that a map has a key for, and the channel of each. Some fill a numbered series."""

Device = Literal["markers", "load_cell"]
Vector = tuple[float, float, float]
Names = Annotated[tuple[str, ...], Field(min_length=1)]


class Channel(Settings):
    """Where one signal is. Its value is (reading * scale + offset) in `unit`."""

    name: str | Names | None = None
    """The column, variable or topic; or a list of columns, from base to tip."""
    index: NonNegativeInt | None = None
    """Which column of a matrix or number of a message, from 0; alone, which column of the file."""
    joint: str | Names | None = None
    """Which joints of a JointState message."""
    field: Literal["position", "velocity", "effort"] = "position"
    """Which of those joints' values."""
    unit: str | None = None
    """If left out, the unit that the file states, or else the channel's own."""
    scale: float = 1.0
    """-1 turns the sign."""
    offset: float = 0.0
    absolute: bool | None = None
    """Whether a pressure includes the atmosphere. Stating it also vouches for the unit."""
    zero_percentile: float | None = Field(default=None, ge=0, le=100)
    """Take this percentile of the values as zero."""
    optional: bool = False
    """Whether a file may lack it."""

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_name(cls, values: Any) -> Any:
        return {"name": values} if isinstance(values, str | list) else values

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if self.name is None and self.index is None:
            raise ValueError("give its `name`, or the `index` of its column")
        if self.joint is not None and self.index is not None:
            raise ValueError("give `joint` or `index`, but not both")
        if self.scale == 0:
            raise ValueError("a scale of 0 would erase the readings")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """`name`, always as several."""
        return (self.name,) if isinstance(self.name, str) else self.name or ()

    @property
    def joints(self) -> tuple[str, ...]:
        """`joint`, always as several."""
        return (self.joint,) if isinstance(self.joint, str) else self.joint or ()

    def as_fluid_pressure(self, target: str) -> Self:
        """This entry for a FluidPressure topic, which is absolute unless the entry denies it."""
        undecided = self.absolute is None and parse_name(target).si_unit == "pa"
        return self.model_copy(update={"absolute": True}) if undecided else self

    def converted(self, readings: Array, target: str, stated: str = "", place: str = "") -> Array:
        """Readings as gauge values in the unit of the `target` channel, or NaN if not finite.

        `stated` is the unit that the file gives them at `place`.
        """
        parsed, units = parse_name(target), units_of(target)
        unit = self._unit(target, stated, place)
        factor = units[unit] / parsed.to_si if unit else 1.0
        with np.errstate(over="ignore", invalid="ignore"):
            values: Array = (readings * self.scale + self.offset) * factor
        values[~np.isfinite(values)] = np.nan
        if self.zero_percentile is not None and not np.isnan(values).all():
            values -= np.nanpercentile(values, self.zero_percentile)
        return values - ATMOSPHERE / parsed.to_si if self.absolute else values

    def _unit(self, target: str, stated: str, place: str) -> str:
        """The unit of the scaled readings; empty for the target's own."""
        units, given = units_of(target), unit_word(self.unit or "")
        rescaled = "scale" in self.model_fields_set and self.scale != -1
        if rescaled or not stated or not units:
            return given
        if stated in units:
            if given and units[given] != units[stated]:
                raise SoftSenseError(
                    f"{place} is in {stated}, but the map says {self.unit}; remove `unit` from "
                    "the map, or add `scale: 1` if the file is wrong"
                )
            return stated
        # A sensor may be read in counts or ohms, but not in another multiple of the volt.
        if given or (parse_name(target).si_unit == "v" and not stated.endswith("v")):
            return given
        raise SoftSenseError(
            f"{place} is in {stated!r}, which is no unit of {target}; in the map, give it a "
            f"`unit` out of {', '.join(units)}, with the `scale` that converts to it"
        )


def target_of(signal: str) -> str:
    """The channel that an entry of a map fills."""
    return SIGNALS.get(signal) or stored_name(signal)[0]


class MotiveMap(Settings):
    """How a Motive export gives the finger's shape."""

    file: str | None = None
    """The export, relative to the recording; {stem} stands for the recording's own name."""
    markers: tuple[str, ...] = ()
    """Names from base to tip. If left out, the markers that are seen are chained by distance."""
    body: str | None = None
    """The rigid body on the finger's holder, in whose axes the next two are given."""
    along: Vector | None = None
    """The direction of the straight finger. If left out, both are found from the motion."""
    toward: Vector | None = None
    """The direction in which it bends."""

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        given = [direction for direction in (self.along, self.toward) if direction]
        if len(given) == 1 or (given and not np.cross(given[0], given[1]).any()):
            raise ValueError("give `along` and `toward` as two different directions, or neither")
        if len(self.markers) == 1 or len(self.markers) > MAX_SEGMENTS + 1:
            raise ValueError(f"a finger has 2 to {MAX_SEGMENTS + 1} markers")
        return self


class RecordingMap(Settings):
    """A signal that is left out is looked for under its standard name."""

    rate: PositiveFloat | None = None
    """Rows per second, for a file without time."""
    time: Channel | None = None
    pressure: Channel | None = None
    flex: Channel | None = None
    angles: Channel | None = None
    """The resultant angle, or one column for each segment."""
    marker_x: Channel | None = None
    marker_y: Channel | None = None
    marker_z: Channel | None = None
    marker_count: int | None = Field(default=None, ge=2, le=MAX_SEGMENTS + 1)
    """With the base. A file with one fewer leaves out the base, at the origin."""
    force_x: Channel | None = None
    force_y: Channel | None = None
    force_z: Channel | None = None
    contact_position: Channel | None = None
    channels: dict[str, Channel] = Field(default_factory=dict)
    """Any other channels, each under the name that it is to have."""
    namespace: str | None = None
    """Which finger of a bag."""
    markers_topic: str | None = None
    load_cell_topic: str | None = None
    load_cell_orientation: tuple[float, float, float, float] | None = None
    """The cell's axes in the motion-capture frame, as a quaternion x, y, z, w."""
    delays: dict[Device, float] = Field(default_factory=dict)
    """Seconds by which a device's stamps are late; estimated if left out."""
    motive: MotiveMap = MotiveMap()
    video: VideoMap = VideoMap()

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        if own_keys := [name for name in self.channels if name in SIGNALS or is_time(name)]:
            raise ValueError(f"channels: {own_keys[0]} belongs at the top of the map")
        filled: dict[tuple[str, str], str] = {}
        for signal, channel in self.signals.items():
            target = target_of(signal)
            units = units_of(target)
            if (other := filled.setdefault(parse_name(target).key, signal)) != signal:
                raise ValueError(f"{other} and {signal} are one channel; keep one")
            if channel.unit is not None and not units:
                raise ValueError(f"{signal}: to convert from a `unit`, end this name in a unit")
            if channel.unit is not None and unit_word(channel.unit) not in units:
                known = ", ".join(units)
                raise ValueError(f"{signal}: unknown unit {channel.unit!r}; use one of {known}")
            if channel.absolute is not None and parse_name(target).si_unit != "pa":
                raise ValueError(f"{signal}: only a pressure is absolute or not")
        if (self.marker_x is None) != (self.marker_z is None):
            raise ValueError("give both marker_x and marker_z")
        if self.load_cell_orientation is not None and not any(self.load_cell_orientation):
            raise ValueError("load_cell_orientation: a quaternion cannot be all zeros")
        return self

    @property
    def signals(self) -> dict[str, Channel]:
        """Every entry that says where a signal is, by its key."""
        own = {name: channel for name in SIGNALS if (channel := getattr(self, name)) is not None}
        return own | self.channels
