"""Sensor faults, injected one reading at a time or into a whole recording."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial
from math import exp, inf, isfinite, nan, sqrt
from typing import NamedTuple, Protocol, Self

import numpy as np

from softsense_ros.core.arrays import Array, finite
from softsense_ros.core.channels import FLEX, PRESSURE, parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Health
from softsense_ros.core.layout import is_numbered, resolve
from softsense_ros.core.units import ATMOSPHERE
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.recording import Recording


class _Kind(NamedTuple):
    size: float | None
    health: Health | None


_KINDS = {
    "noise": _Kind(10.0, Health.NOISY),  # dB of signal over noise
    "drift": _Kind(-0.002, Health.DRIFTING),  # ranges a second
    "stuck": _Kind(None, Health.STUCK),
    "disconnected": _Kind(None, Health.DISCONNECTED),
    "missing": _Kind(None, Health.MISSING),
    "out_of_range": _Kind(2.0, Health.OUT_OF_RANGE),  # ranges
    "step": _Kind(0.2, None),  # ranges
    "spikes": _Kind(0.5, None),  # ranges
    "wander": _Kind(0.15, None),  # deviation, in ranges
    "gain": _Kind(0.7, None),  # factor
    "loose": _Kind(None, Health.UNFAMILIAR),
    "reversed": _Kind(None, None),
}
FAULT_NAMES = ("clean", *_KINDS, *(f"pressure_{kind}" for kind in _KINDS))
PAPER_SNR_DB = (20.0, 10.0, 1.0)
SPIKE_SHARE = 0.02
LOOSE_NOISE = 0.004  # of the range
WANDER_SECONDS = 60.0
_BRACKETS = re.compile(r" ?[(\[].*")
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_SYNTAX = re.compile(
    rf"(?P<name>[a-z_-]+)(?::(?P<size>[-+]?{_NUMBER}))?"
    rf"(?:@(?P<start>{_NUMBER})(?:-(?P<end>{_NUMBER}))?)?"
)


@dataclass(frozen=True)
class Fault:
    """One of FAULT_NAMES. Times are seconds from the first reading; None takes the default."""

    name: str
    size: float | None = None
    start: float | None = None
    end: float | None = None
    channel: str | None = None
    """A name or a glob. Without one, it strikes the pressure or else the first sensor."""

    def __post_init__(self) -> None:
        if self.name not in FAULT_NAMES:
            close = get_close_matches(self.name, FAULT_NAMES, n=1)
            cure = f"did you mean {close[0]!r}?" if close else f"use {', '.join(FAULT_NAMES)}"
            raise SoftSenseError(f"unknown fault {self.name!r}; {cure}")
        if self.size is not None and (self.name == "clean" or _KINDS[self.kind].size is None):
            raise SoftSenseError(f"fault {self}: {self.name} has no size; leave it out")
        if self.size is not None and not abs(self.size) <= 1000:
            raise SoftSenseError(f"fault {self}: give a size from -1000 to 1000")
        if self.end is not None and self.end <= (self.start or 0):
            raise SoftSenseError(f"fault {self}: it must end after it starts")

    def __str__(self) -> str:
        parts = zip(":@-", (self.size, self.start, self.end), strict=True)
        numbers = "".join(f"{mark}{value:g}" for mark, value in parts if value is not None)
        return (f"{self.channel}/" if self.channel else "") + self.name + numbers

    @property
    def kind(self) -> str:
        """The name without its sensor."""
        return self.name.removeprefix("pressure_")

    def strikes(self, channels: Sequence[str], sensors: Sequence[str] = ()) -> list[str]:
        """Which of `channels` fail. `sensors` are those among them that are no inputs."""
        if self.name == "clean":
            return []
        if self.channel is None and self.kind == self.name and FLEX not in channels:
            return list(sensors or channels)[:1]
        wanted = self.channel or ("flex" if self.kind == self.name else "pressure")
        # Brackets may be a part of the name, as in "P1 [psi]", which may also be left out.
        patterns = wanted.lower().replace("[", "[[]"), wanted.lower()
        found = [
            name
            for name in channels
            if any(fnmatchcase(name.lower(), pattern) for pattern in patterns)
            or _BRACKETS.sub("", name).lower() == wanted.lower()
        ]
        return found or [resolve(wanted, channels, "channel")[0]]

    @property
    def health(self) -> Health | None:
        """The word for it, or None where any word but `ok` is right."""
        return Health.OK if self.name == "clean" else _KINDS[self.kind].health

    def window(self, duration: float | None) -> tuple[float, float]:
        """When it starts and ends, in a run of this length."""
        from_the_start = duration is None or self.kind in ("noise", "drift")
        default = 0.0 if from_the_start else (duration or 0) / 3
        return default if self.start is None else self.start, inf if self.end is None else self.end


def parse_fault(text: str) -> Fault:
    """Read [CHANNEL/]NAME[:SIZE][@START[-END]], such as "flex_2/drift:-0.01@20-60"."""
    channel, _, fault = text.strip().rpartition("/")
    found = _SYNTAX.fullmatch(fault.lower())
    if not found:
        raise SoftSenseError(
            f"fault {text!r}: write [CHANNEL/]NAME[:SIZE][@START[-END]], as in stuck@20-30"
        )
    size, start, end = (None if n is None else float(n) for n in found.group(2, 3, 4))
    return Fault(found["name"].replace("-", "_"), size, start, end, channel or None)


def check_starts(faults: Sequence[Fault], duration: float, source: str) -> None:
    """Refuse a fault that would start after the end."""
    for fault in faults:
        if fault.window(duration)[0] > duration:
            raise SoftSenseError(
                f"{source}: lasts {duration:g} s, before {fault} starts; start it sooner"
            )


class Extent(Protocol):
    """How large a signal is. A manifest's `Signal` is one."""

    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def std(self) -> float: ...


class Scale(NamedTuple):
    """A signal's range and deviation, which set the size of its faults."""

    low: float
    high: float
    std: float

    @classmethod
    def of(cls, values: Array) -> Self:
        """Measure the finite values."""
        seen = finite(values)
        if not len(seen):
            return cls(0.0, 0.0, 0.0)
        return cls(float(seen.min()), float(seen.max()), float(seen.std()))


class _Failing:
    """One fault of one sensor, with its memory."""

    def __init__(
        self,
        fault: Fault,
        name: str,
        scale: Extent,
        duration: float | None,
        rng: np.random.Generator,
    ) -> None:
        unit = parse_name(name)
        # An open wire reads 0 V, or 0 Pa absolute.
        self._open_wire = -ATMOSPHERE / unit.to_si if is_numbered(name, PRESSURE) else 0.0
        self._fault, self._kind, self._scale, self._rng = fault, fault.kind, scale, rng
        self._start, self._end = fault.window(duration)
        self._size = (_KINDS[fault.kind].size or 0.0) if fault.size is None else fault.size
        self._length = None if duration is None else min(self._end, duration) - self._start
        self._held = nan
        self._wander, self._wander_time = 0.0, self._start

    def __call__(self, seconds: float, value: float) -> float:
        if not self._start <= seconds < self._end:
            self._held = nan
            return value
        low, span = self._scale.low, self._scale.high - self._scale.low
        match self._kind:
            case "noise":
                deviation = self._scale.std * 10 ** (-self._snr_db(seconds) / 20)
                return value + deviation * self._rng.standard_normal()
            case "drift":
                return value + self._size * span * (seconds - self._start)
            case "stuck":
                self._held = self._held if isfinite(self._held) else value
                return self._held
            case "disconnected":
                return self._open_wire
            case "step" | "out_of_range":
                return value + self._size * span
            case "spikes":
                draw = self._rng.uniform(-1, 1)
                return value + self._size * span * float(np.sign(draw)) * (abs(draw) < SPIKE_SHARE)
            case "wander":
                return value + self._size * span * self._wander_to(seconds)
            case "gain":
                return low + self._size * (value - low)
            case "loose":
                return low + span * (0.02 + LOOSE_NOISE * self._rng.standard_normal())
            case "reversed":
                return 2 * low + span - value
        return nan

    def _snr_db(self, seconds: float) -> float:
        if self._fault.size is not None or not self._length:
            return self._size
        return PAPER_SNR_DB[min(2, int(3 * (seconds - self._start) / self._length))]

    def _wander_to(self, seconds: float) -> float:
        """An Ornstein-Uhlenbeck process of unit deviation, which starts at zero."""
        kept = exp(-max(0.0, seconds - self._wander_time) / WANDER_SECONDS)
        self._wander = kept * self._wander + sqrt(1 - kept**2) * self._rng.standard_normal()
        self._wander_time = seconds
        return self._wander


class Injector:
    """Applies faults to readings as they come. Seconds count from the first reading."""

    def __init__(
        self,
        faults: Sequence[Fault],
        scales: Mapping[str, Extent],
        duration: float | None = None,
        seed: int = 0,
        sensors: Sequence[str] = (),
    ) -> None:
        """`scales` has each channel that may fail, and `sensors` says which are no inputs."""
        self.failing: dict[str, list[_Failing]] = {}
        for index, fault in enumerate(faults):
            for number, name in enumerate(fault.strikes(list(scales), sensors)):
                rng = np.random.default_rng([seed, index, number][: 3 if number else 2])
                failing = _Failing(fault, name, scales[name], duration, rng)
                self.failing.setdefault(name, []).append(failing)

    def read(self, name: str, seconds: float, value: float) -> float:
        """What a channel reads, where a sound one reads `value`."""
        for failing in self.failing.get(name, ()):
            value = failing(seconds, value)
        return value


def inject(
    recording: Recording, faults: Sequence[Fault], manifest: Manifest | None = None, seed: int = 0
) -> Recording:
    """A recording with faults. Ranges are the model's if one is given, as in the paper."""
    if manifest is None:
        finger = [name for name in (PRESSURE, FLEX) if name in recording]
        names = [*finger, *recording.without(finger).channels]
        scales, sensors = {name: Scale.of(recording[name]) for name in names}, []
    else:
        scales = {name: _trained_scale(name, manifest, recording) for name in manifest.measured}
        sensors = list(manifest.sensors)
    seconds = (recording.time - recording.time[0]).tolist()
    injector = Injector(faults, scales, seconds[-1], seed, sensors)
    readings = {
        name: map(partial(injector.read, name), seconds, recording[name].tolist())
        for name in injector.failing
    }
    return recording.with_channels({n: np.fromiter(each, float) for n, each in readings.items()})


def _trained_scale(name: str, manifest: Manifest, recording: Recording) -> Scale:
    """The trained range as the calibrated sensor reads it, with the recording's deviation."""
    signal, correction = manifest.channels[name], manifest.calibration.correction(name)
    ends = np.array([signal.low, signal.high]) * correction.gain + correction.offset
    return Scale.of(ends)._replace(std=Scale.of(recording[name]).std)
