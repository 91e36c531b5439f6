"""Which sensor is on which of the sampler's channels, and how its readings are converted."""

import math
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_validator,
    model_validator,
)

from softsense_ros.core.channels import FLEX, PRESSURE
from softsense_ros.core.layout import is_numbered
from softsense_ros.core.numbering import numbered
from softsense_ros.core.settings import Settings
from softsense_ros.devices.mounting import Mounting
from softsense_ros.devices.serial_link import SerialSettings
from softsense_ros.devices.shorthand import OneOrSeveral

RAIL = 0.005  # share of the full scale; nearer to either end, a circuit is open or shorted
# A saturated converter or a failed bus read gives an end of its signed or unsigned range.
INTEGER_LIMITS = frozenset(
    limit
    for bits in (16, 24, 32)
    for limit in (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, 2**bits - 1)
)

Place = Annotated[int, Field(ge=0, lt=64)]
ChannelName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=100)]


class FlexChannel(Settings):
    """A flex sensor in a voltage divider across the ADC's reference."""

    channel: Place
    """Its place in the line, from 0; with our sketch, 0 is pin A0."""
    resistor_ohm: PositiveFloat = 33_000.0
    """The divider's fixed resistor."""
    wiring: Literal["sensor_to_ground", "sensor_to_supply"] = "sensor_to_ground"
    """Which leg the sensor is. With the sensor to ground, bending raises the voltage."""

    def resistance(self, level: float) -> float:
        """The sensor's ohms at a share of the reference."""
        share = level if self.wiring == "sensor_to_ground" else 1 - level
        return self.resistor_ohm * share / (1 - share) if share < 1 else math.inf

    def convert(self, level: float, board: "SamplerSettings") -> float:
        """Volts, from a share of the full scale."""
        return level * board.reference_v

    def level(self, volts: float, board: "SamplerSettings") -> float:
        """The reverse of `convert`."""
        return volts / board.reference_v


class PressureChannel(Settings):
    """A chamber's pressure sensor. It guards the finger, so its calibration has no default."""

    channel: Place
    """Its place in the line, from 0."""
    zero_v: NonNegativeFloat
    """Its output with the finger vented."""
    kpa_per_v: PositiveFloat
    """Its slope."""

    def convert(self, level: float, board: "SamplerSettings") -> float:
        """Pascals gauge, or NaN from a sensor that is saturated or has lost a wire."""
        volts = level * board.reference_v
        if volts < self.zero_v / 4 or level >= 1 - RAIL:
            return math.nan
        return (volts - self.zero_v) * self.kpa_per_v * 1e3

    def level(self, gauge: float, board: "SamplerSettings") -> float:
        """The reverse of `convert`."""
        return (self.zero_v + gauge / 1e3 / self.kpa_per_v) / board.reference_v


class OtherChannel(Settings):
    """Any other sensor or input. Its value is its volts × `scale` + `offset`."""

    channel: Place
    """Its place in the line, from 0."""
    scale: float = 1.0
    """In the unit that ends its name, for each volt."""
    offset: float = 0.0
    """Its value at 0 V."""
    adc: bool = True
    """False for a number that a sketch prints in a unit of its own, which replaces the volts."""
    valid_range: tuple[float, float] | None = None
    """The minimum and maximum of its value. Any other is a sensor's error code, and gives NaN."""

    def convert(self, level: float, board: "SamplerSettings") -> float:
        """Return the value for a fraction of the full scale, or NaN for an error code."""
        reading = level * (board.reference_v if self.adc else board.full_scale)
        value = reading * self.scale + self.offset
        if self.valid_range:
            is_valid = self.valid_range[0] <= round(value, 9) <= self.valid_range[1]
        else:
            is_valid = math.isfinite(value) and round(reading, 3) not in INTEGER_LIMITS
        return value if is_valid else math.nan

    @field_validator("valid_range")
    @classmethod
    def _check_range(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] >= limits[1]:
            raise ValueError("give the minimum first, and then a larger maximum")
        return limits


class BarLoadCell(Mounting):
    """A load cell with one axis, its x, on an HX711 amplifier."""

    channel: Literal["hx711"] | Place = "hx711"
    """`hx711` with our sketch, or its place in a plain line."""
    counts_per_n: float | None = None
    """What one newton adds to its number; `softsense doctor --weigh` measures it."""
    delay_s: Annotated[float, Field(ge=0, le=5)] | None = None
    """How long its number lags the load. By default, two of the HX711's conversion periods."""

    @field_validator("counts_per_n")
    @classmethod
    def _refuse_zero(cls, counts: float | None) -> float | None:
        if counts == 0:
            raise ValueError("cannot be 0; measure it with `softsense doctor --weigh`")
        return counts


Sensor = FlexChannel | PressureChannel | OtherChannel


class FingerChannels(Settings):
    """One body's sensors. Fingers on one air line may name the same pressure channel."""

    flex: OneOrSeveral[FlexChannel] = ()
    """One flex sensor, or a list that gives `flex_1`, `flex_2` and so on."""
    pressure: OneOrSeveral[PressureChannel] = ()
    """One pressure sensor, or a list with one for each chamber."""
    others: dict[ChannelName, OtherChannel] = Field(default_factory=dict)
    """Any other channels, by the names that they are to have."""
    load_cell: BarLoadCell | None = None
    """The bar that it presses on while data is collected."""

    @property
    def pressures(self) -> dict[str, PressureChannel]:
        """By channel name."""
        return dict(zip(numbered(PRESSURE, len(self.pressure)), self.pressure, strict=True))

    @property
    def flexes(self) -> dict[str, FlexChannel]:
        """By channel name."""
        return dict(zip(numbered(FLEX, len(self.flex)), self.flex, strict=True))

    @property
    def sensors(self) -> dict[str, Sensor]:
        """All but the load cell, by channel name."""
        return {**self.pressures, **self.flexes, **self.others}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.sensors:
            raise ValueError("give it a `flex`, a `pressure` or `others`")
        for name in self.others:
            if is_numbered(name, PRESSURE) or is_numbered(name, FLEX):
                raise ValueError(f"list {name} under `pressure` or `flex`, or give it another name")
        return self


class SamplerSettings(SerialSettings):
    """The sampler board."""

    fingers: Annotated[dict[str, FingerChannels], Field(min_length=1)]
    """The channels, by finger."""
    reference_v: PositiveFloat = 5.0
    """The voltage of the ADC's full scale."""
    full_scale: PositiveFloat = 1023.0
    """The number that a plain line gives at `reference_v`. Our sketch states its own."""
    publish_hz: Literal[0] | Annotated[float, Field(ge=10, le=10_000)] | None = None
    """How many means of its samples to publish each second, or 0 for every sample.

    If left out, a rig that only estimates takes twice its models' rate, and any other takes 0.
    """

    @property
    def load_cells(self) -> dict[str, BarLoadCell]:
        """By finger."""
        return {name: f.load_cell for name, f in self.fingers.items() if f.load_cell}

    @model_validator(mode="after")
    def _refuse_shared_channels(self) -> Self:
        fingers = self.fingers.values()
        places: list[int | str] = [cell.channel for cell in self.load_cells.values()]
        places += [sensor.channel for finger in fingers for sensor in finger.flex]
        places += [sensor.channel for finger in fingers for sensor in finger.others.values()]
        places += {sensor.channel for finger in fingers for sensor in finger.pressure}
        chambers: list[list[int | str]] = [[s.channel for s in f.pressure] for f in fingers]
        for used in (places, *chambers):
            if twice := [place for place, count in Counter(used).items() if count > 1]:
                raise ValueError(f"channel {twice[0]} is used twice")
        return self
