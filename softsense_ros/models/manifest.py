"""The readable description of a model."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from softsense_ros.core.channels import (
    ANGLE,
    FLEX,
    FORCE,
    GRAVITY_CHANNELS,
    MAX_CHANNELS,
    PRESSURE,
)
from softsense_ros.core.layout import Layout
from softsense_ros.core.settings import Settings
from softsense_ros.models.health_settings import EvidenceScaling, HealthSettings, Support

FORMAT_VERSION = 3
FORMAT_3_FIELDS = "health", "evidence", "support"
MAX_SEGMENTS = 64
MAX_OUTPUTS = 128
MAX_REFINEMENTS = 8

MethodName = Literal["joint", "aukf", "direct", "physics"]
FileName = Annotated[str, Field(pattern=r"^[a-z_]+\.onnx$")]


class Signal(Settings):
    """One signal's scaling and the range seen in training, in the unit of its name."""

    mean: float
    std: PositiveFloat
    low: float
    high: float

    @model_validator(mode="after")
    def _needs_a_range(self) -> Self:
        if self.high <= self.low:
            raise ValueError("high must be above low")
        return self

    @property
    def span(self) -> float:
        """The width of the range."""
        return self.high - self.low


class Channel(Signal):
    """An input or a sensor, as it was when sound."""

    jitter: NonNegativeFloat = 0.0
    """The usual size of its second differences, as a white-noise deviation."""
    roughest: NonNegativeFloat = 0.0
    """The most that the noise meter showed."""
    leap: NonNegativeFloat = 0.0
    """The largest ordinary change from one sample to the next."""
    rest: float
    """Its reading when the robot rests. A change of gain turns about this value."""
    open_wire: float = 0.0
    """Its reading when it is disconnected."""
    quiet_below: float | None = None
    """Below this, a sound channel may stop flickering at once, as a vented chamber does."""
    witness: str | None = None
    """A channel that cannot move far while this one keeps still."""
    loss_doubt: NonNegativeFloat = 0.0
    """The deviation that losing it adds to the outputs, as a share of their ranges."""
    importance: NonNegativeFloat | None = None
    """The held-out error without this sensor, over the error with it."""


class FlatChannel(Settings):
    """A channel that never changed in training, so that nothing could be learned from it."""

    value: float
    is_input: bool


class Output(Signal):
    """A value that the model estimates, with a deviation."""

    parts: tuple[str, ...] = Field(default=(), max_length=MAX_SEGMENTS)
    """The values that it is the sum of, if any: a finger's segments."""
    widening: PositiveFloat = 1.0
    """Scales the method's own variance, to fit the errors on held-out time."""
    leverage: tuple[NonNegativeFloat, ...] = ()
    """For each input and sensor, the squared deviations by which an error of one moves it."""
    drift_widening: PositiveFloat = 1.0
    """Scales the variance that comes from removing a drift."""
    run_to_run: NonNegativeFloat = 0.0
    """A deviation for what changes between runs unseen by the sensors, as a share of the range."""


class Correction(Settings):
    """A channel reads `gain` times what the trained one would, plus `offset`."""

    gain: float = 1.0
    offset: float = 0.0

    @model_validator(mode="after")
    def _needs_a_gain(self) -> Self:
        if self.gain == 0:
            raise ValueError("gain cannot be 0")
        return self


class Calibration(Settings):
    """Maps this robot and its sensors onto the ones that the model was trained on."""

    flex_gain: float = 1.0
    """This sensor reads `flex_gain` times the trained one's volts, plus `flex_offset`."""
    flex_offset: float = 0.0
    pressure_scale: PositiveFloat = 1.0
    """The trained finger needs this many pascals to bend as this one does with one."""
    force_scale: PositiveFloat = 1.0
    """This finger's force over the trained one's, in the same pose."""
    channels: dict[str, Correction] = Field(default_factory=dict)
    """The gain and offset of any other channel, by name."""
    deviations: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """How far each calibrated channel may still be off, in the trained one's units."""

    @model_validator(mode="after")
    def _needs_a_gain(self) -> Self:
        if self.flex_gain == 0:
            raise ValueError("flex_gain cannot be 0")
        return self

    def correction(self, name: str) -> Correction:
        """That of one channel."""
        finger = {
            FLEX: Correction(gain=self.flex_gain, offset=self.flex_offset),
            PRESSURE: Correction(gain=1 / self.pressure_scale),
        }
        return (finger | self.channels).get(name, Correction())


class FreeBending(Settings):
    """How the trained finger answers pressure with no contact."""

    flex: tuple[float, ...]
    """Weights of the terms of `models.free_bending`, giving volts."""
    angle: tuple[float, ...]
    """The same, giving the resultant angle."""
    highest_pressure: PositiveFloat
    flex_error: float = Field(ge=0)
    """The fit's RMS error, in volts."""


class Refinement(Settings):
    """A linear layer on top of the method. `models.refinement` has its equation."""

    lags: tuple[NonNegativeFloat, ...] = Field(min_length=1)
    """Seconds. There is one term for each channel through each of them."""
    raw: bool = False
    """Whether it takes the readings before the method has removed any drift."""
    centres: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """Places that it learned from. It acts in full within `radius` of one, and not at twice it."""
    radius: PositiveFloat
    weights: dict[str, tuple[float, ...]] = Field(min_length=1)
    """For each value that it changes: the weight of that value itself, of 1, and of each term."""
    errors: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """The least deviation of each output that it changes."""
    untaught: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """For some values, the centres near which their truth was not known, so that they stay."""
    only_if_lost: bool = False
    """Whether it acts only while the model's own estimate is not usable."""
    stand_ins: tuple[str, ...] = ()
    """The values that it gives far from its centres too."""

    def fits(self, layout: Layout, channels: int) -> bool:
        """Whether its names and sizes are those of a model."""
        sizes = {len(row) - len(layout.outputs) for row in self.centres}
        sizes |= {len(row) - 2 for row in self.weights.values()}
        return sizes == {channels * len(self.lags)} and set(self.weights) <= set(layout.names)


class Manifest(Settings):
    """Everything about a model but its networks' weights."""

    format_version: int = FORMAT_VERSION
    method: MethodName
    sample_rate: float = Field(gt=0, le=10_000)
    """Hz."""
    inputs: dict[str, Channel] = Field(default_factory=dict)
    """What drives the body. Gravity comes first, if the model has learned from it."""
    sensors: dict[str, Channel] = Field(default_factory=dict)
    flat: dict[str, FlatChannel] = Field(default_factory=dict)
    outputs: dict[str, Output] = Field(min_length=1, max_length=MAX_OUTPUTS)
    extras: tuple[str, ...] = ()
    """Further estimates, which have no deviation: where a contact is, and how likely."""
    blind_widening: PositiveFloat = 1.0
    """Scales the method's own variances while it has no sensor at all."""
    poses: tuple[tuple[float, float], ...] = ()
    """Gravity's x and z in each pose that a finger was trained in; the first is the usual one."""
    segment_lengths: tuple[PositiveFloat, ...] = ()
    """Metres; empty when the model cannot give the shape from angles."""
    free_bending: FreeBending | None = None
    calibration: Calibration = Calibration()
    refinements: tuple[Refinement, ...] = Field(default=(), max_length=MAX_REFINEMENTS)
    health: HealthSettings = HealthSettings()
    evidence: EvidenceScaling | None = None
    support: Support | None = None
    filter: dict[str, Any] = Field(default_factory=dict)
    """The method's own settings, which it validates."""
    validation: dict[str, float] = Field(default_factory=dict)
    """Scores on held-out time."""
    trained_on: tuple[str, ...] = ()
    files: dict[FileName, str] = Field(default_factory=dict)
    """The SHA-256 of each network."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        channels = self.channels
        if not 0 < len(channels) == len(self.inputs) + len(self.sensors) <= MAX_CHANNELS:
            raise ValueError(f"a model needs 1 to {MAX_CHANNELS} different inputs and sensors")
        if len(self.segment_lengths) not in (0, self.segments):
            raise ValueError(f"segment_lengths needs {self.segments} values, or none")
        if any(len(output.leverage) not in (0, len(channels)) for output in self.outputs.values()):
            raise ValueError("leverage needs one value for each input and sensor")
        if any(c.witness and c.witness not in self.measured for c in channels.values()):
            raise ValueError("a witness must be one of the inputs and sensors")
        if self.support and {*map(len, self.support.centres)} != {2 * len(self.measured)}:
            raise ValueError("support needs two values for each measured channel in each centre")
        if self.evidence and not self.evidence.fits(len(channels)):
            raise ValueError("evidence needs two tables with a row for each channel")
        if not all(layer.fits(self.layout, len(channels)) for layer in self.refinements):
            raise ValueError("refinements do not fit the model's channels and outputs")
        return self

    def dump(self) -> dict[str, Any]:
        """Return the stored values. Defaults of format 3 are left out, so they follow releases."""
        added = self.model_dump(mode="json", include={*FORMAT_3_FIELDS}, exclude_defaults=True)
        return self.model_dump(mode="json", exclude={*FORMAT_3_FIELDS}) | added

    def changed(self, **fields: Any) -> Self:
        """A copy with other values of some fields."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | fields
        )

    @property
    def channels(self) -> dict[str, Channel]:
        """The inputs and then the sensors: all that a method is given."""
        return self.inputs | self.sensors

    @property
    def takes_gravity(self) -> bool:
        """Whether the first two inputs are gravity, which is known and needs no watching."""
        return bool(self.poses) and tuple(self.inputs)[:2] == GRAVITY_CHANNELS

    @property
    def measured(self) -> tuple[str, ...]:
        """The `channels` that a sensor reads."""
        return tuple(self.channels)[2 * self.takes_gravity :]

    @property
    def can_cross_check(self) -> bool:
        """Whether each `measured` channel has another to be judged against."""
        return len(self.measured) > 1

    @property
    def layout(self) -> Layout:
        """The order of the names in an estimate."""
        parts = tuple((name, output.parts or (name,)) for name, output in self.outputs.items())
        return Layout.of(parts, self.extras, (*self.measured, *self.flat))

    @property
    def is_finger(self) -> bool:
        """Whether it has just one pressure and one flex sensor, and gives the angle."""
        return self.measured == (PRESSURE, FLEX) and ANGLE in self.outputs

    @property
    def pressure(self) -> Channel:
        """A finger's input."""
        return self.inputs[PRESSURE]

    @property
    def flex(self) -> Channel:
        """A finger's sensor."""
        return self.sensors[FLEX]

    @property
    def angle(self) -> Output:
        """A finger's resultant angle."""
        return self.outputs[ANGLE]

    @property
    def segments(self) -> int:
        """How many angles an estimate has."""
        return len(self.outputs[ANGLE].parts or (ANGLE,)) if ANGLE in self.outputs else 0

    @property
    def force_axes(self) -> tuple[str, ...]:
        """Which of "x", "y" and "z" have a force."""
        return self.layout.force_axes

    @property
    def force(self) -> tuple[Output, ...]:
        """One for each force axis."""
        return tuple(self.outputs[FORCE.format(axis)] for axis in self.force_axes)
