"""The Arduino that samples each finger's sensors."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from time import monotonic
from typing import NamedTuple

from softsense_ros.core.channels import parse_name
from softsense_ros.core.severity import Severity
from softsense_ros.devices.driver import Driver, Finding
from softsense_ros.devices.errors import LinkError, PacketError
from softsense_ros.devices.sampler.hx711 import Hx711Filter, LoadReading
from softsense_ros.devices.sampler.lines import SamplerDecoder, SamplerLine
from softsense_ros.devices.sampler.settings import (
    RAIL,
    FlexChannel,
    OtherChannel,
    PressureChannel,
    SamplerSettings,
)
from softsense_ros.devices.serial_link import SerialLink
from softsense_ros.devices.timing import BoardClock, Counter

LOAD_SILENCE = 1.0  # s; an HX711 gives at least ten readings in that time
SPIKE_WARNING_DURATION = 5.0  # s


class SamplerSample(NamedTuple):
    """All fingers at one time."""

    time: float
    fingers: dict[str, dict[str, float]]
    """Each one's channels by name. Pressures are in pascals gauge, and flex is in volts."""
    loads: dict[str, list[LoadReading]]
    """The newly validated readings of each finger's load cell, which have their own times."""


class SamplerDriver(Driver[SamplerSample]):
    """Turns the board's lines into calibrated, stamped readings."""

    startup_seconds = 5.0  # opening the port restarts an Uno, which takes up to 3 s

    def __init__(self, settings: SamplerSettings, deliver: Callable[[SamplerSample], None]) -> None:
        super().__init__(settings.port, deliver, settings.emulated)
        self.settings = settings
        self._sensors = {name: finger.sensors for name, finger in settings.fingers.items()}
        self._cells = settings.load_cells
        sensors = [sensor for named in self._sensors.values() for sensor in named.values()]
        self._used = {s.channel for s in sensors if not isinstance(s, OtherChannel) or s.adc}
        places = (device.channel for device in (*sensors, *self._cells.values()))
        self._width = 1 + max(place for place in places if isinstance(place, int))
        self._load_filters: dict[str, Hx711Filter] = {}

    def connect(self, resources: ExitStack) -> None:
        self._link = resources.enter_context(closing(SerialLink(self.settings)))
        self._decoder = SamplerDecoder(self.settings.full_scale, self._used)
        # A serial line keeps its order, so a step back is a restart.
        self._sequence = Counter(16, max_reorder=0)
        self._clock = BoardClock(1e-6)
        self._last_arrival = monotonic()
        self._load_filters = {}

    def read(self) -> Iterator[SamplerSample]:
        lines = list(self._decode(self._link.read_lines()))
        if lines:
            for time, line in zip(self._times(lines, monotonic()), lines, strict=True):
                yield SamplerSample(time, self._convert(line.levels), self._read_loads(line, time))

    def explain_silence(self) -> str:
        return "the port is open, but silent: upload firmware/sampler, and check `baud`"

    def findings(self) -> Iterator[Finding]:
        if not (latest := self.latest):
            return
        for name, readings in latest.fingers.items():
            for channel, sensor in self._sensors[name].items():
                value = readings[channel]
                if isinstance(sensor, FlexChannel):
                    if not RAIL < sensor.level(value, self.settings) < 1 - RAIL:
                        yield _broken(name, channel, "open or shorted", " and `channel`")
                elif math.isnan(value):
                    zero = " and `zero_v`" if isinstance(sensor, PressureChannel) else ""
                    yield _broken(name, channel, "off its scale", f", its range{zero}")
        for name, cell in self._load_filters.copy().items():
            subject = f"{name}'s load cell"
            if latest.time - cell.arrival_time > LOAD_SILENCE:
                hint = "check that the HX711's DT is on pin 2 and SCK on pin 3, and the sketch"
                yield Finding(Severity.ERROR, f"{subject} is silent: {hint}")
            elif math.isnan(cell.count):
                hint = "unload it, and check its four wires"
                yield Finding(Severity.ERROR, f"{subject} is off its scale: {hint}")
            elif cell.is_stuck:
                hint = "check the HX711's supply, and its DT and SCK wires"
                yield Finding(Severity.ERROR, f"{subject} is stuck at one count: {hint}")
            elif self._cells[name].counts_per_n is None:
                hint = "calibrate it with `softsense doctor CONFIG --weigh GRAMS`"
                yield Finding(Severity.WARN, f"{subject} has no `counts_per_n`: {hint}")
            elif latest.time - cell.spike_time < SPIKE_WARNING_DURATION:
                hint = "shorten the HX711's wires, and disable interrupts while it is read"
                yield Finding(Severity.WARN, f"{subject} has spikes, which are dropped: {hint}")

    def readings(self) -> dict[str, object]:
        values: dict[str, object] = {}
        for name, readings in self.latest.fingers.items() if self.latest else ():
            for channel, sensor in self._sensors[name].items():
                value, stem = readings[channel], f"{name}.{parse_name(channel).stem}"
                if isinstance(sensor, PressureChannel):
                    values[f"{stem}_kpa"] = round(value / 1e3, 1)
                    continue
                values[f"{name}.{channel}"] = round(value, 3)
                if isinstance(sensor, FlexChannel):
                    ohms = sensor.resistance(sensor.level(value, self.settings))
                    values[f"{stem}_kohm"] = round(ohms / 1e3, 1)
        for name, cell in self._load_filters.copy().items():
            values[f"{name}.load_cell"] = round(cell.count, 3)
            values[f"{name}.load_cell_spikes"] = cell.spike_count
        return values

    def _decode(self, texts: list[bytes]) -> Iterator[SamplerLine]:
        for text in texts:
            try:
                line = self._decoder.decode(text)
            except PacketError as error:
                self.reject(error)
                continue
            if line is None:
                continue
            if len(line.levels) < self._width:
                raise LinkError(
                    f"its lines have {len(line.levels)} values, but channel {self._width - 1} is "
                    "configured: channels count from 0"
                )
            if self.count(1 if line.sequence is None else self._sequence.step(line.sequence)):
                yield line

    def _times(self, lines: list[SamplerLine], arrival: float) -> list[float]:
        previous, self._last_arrival = self._last_arrival, arrival
        ticks = [line.microseconds for line in lines if line.microseconds is not None]
        if len(ticks) < len(lines):  # no clock: spread them over the time since the last ones
            spacing = (arrival - previous) / len(lines)
            return [previous + spacing * (index + 1) for index in range(len(lines))]
        return self._clock.host_times(ticks, arrival)

    def _convert(self, levels: list[float]) -> dict[str, dict[str, float]]:
        return {
            name: {c: s.convert(levels[s.channel], self.settings) for c, s in sensors.items()}
            for name, sensors in self._sensors.items()
        }

    def _read_loads(self, line: SamplerLine, time: float) -> dict[str, list[LoadReading]]:
        loads = {}
        for name, cell in self._cells.items():
            if name not in self._load_filters:  # its timeout counts from the first line
                self._load_filters[name] = Hx711Filter(cell, time)
            count: float | None = line.hx711
            if isinstance(cell.channel, int):
                count = line.levels[cell.channel] * self.settings.full_scale
            if count is not None and (readings := self._load_filters[name].update(time, count)):
                loads[name] = readings
        return loads


def _broken(finger: str, channel: str, fault: str, further_checks: str) -> Finding:
    sensor = f"{finger}'s {parse_name(channel).stem} sensor"
    return Finding(Severity.ERROR, f"{sensor} is {fault}: check its wires{further_checks}")
