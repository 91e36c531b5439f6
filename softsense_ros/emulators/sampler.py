"""An Arduino that runs firmware/sampler, or a lab's own sketch."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from softsense_ros.devices.lines import encode_line
from softsense_ros.devices.sampler.lines import HX711_MIDDLE
from softsense_ros.devices.sampler.settings import OtherChannel, SamplerSettings
from softsense_ros.emulators.device import EmulatedDevice
from softsense_ros.emulators.terminal import Terminal

FULL_SCALE = 8184
CHANNELS = 6
HX711_PERIOD = 0.1  # s
HX711_SETTLING_TIME = 0.4  # s
HX711_NOISE = 5e-4  # N
HX711_OWN_WEIGHT = 0.4  # N that it reads with no load
COUNTS_PER_N = 107_000.0  # of a bar for 1 kg, if the settings give none
START_NOISE = b"\xf0\x00\xfe12,3"


class SamplerEmulator(EmulatedDevice):
    """Restarts when its port is opened, as an Uno does: noise, a fragment, silence, then lines."""

    def __init__(self, settings: SamplerSettings, seed: int = 0) -> None:
        super().__init__(seed)
        self.plain = False
        """Print `value,value` lines."""
        self.boot_seconds = 0.1
        self.stuck_channels: dict[int, float] = {}
        """Volts that replace a channel's, as a broken wire gives."""
        self._settings = settings
        self._terminal = Terminal(Path(settings.port))
        self._terminal.set_plugged(True)
        self._opened_at: float | None = None
        self._sequence = 0
        self.has_hx711 = True
        """False for one whose wires are off."""
        self._loads: dict[str, int] = {}
        self._pushes = deque[tuple[float, Mapping[str, float]]]()
        self._conversion = 0

    def tick(
        self, now: float, readings: Mapping[str, Mapping[str, float]], pushes: Mapping[str, float]
    ) -> None:
        """Send one line of each finger's channels, and of the newtons on its load cell.

        A board has no way to say NaN, so a line with one is left out.
        """
        fresh = self._weigh(now, pushes)
        self._terminal.set_plugged(self.plugged)
        if not self._terminal.is_open:
            self._opened_at = None
        elif self._opened_at is None:
            self._opened_at, self._sequence = now, 0
            self._terminal.write(b"".join(self._spoiled([START_NOISE])))
        elif (uptime := now - self._opened_at - self.boot_seconds) >= 0:
            levels = self._levels(readings)
            if np.isfinite(levels).all():
                self._terminal.write(b"".join(self._spoiled([self._line(uptime, levels, fresh)])))

    def close(self) -> None:
        self._terminal.set_plugged(False)

    def _weigh(self, now: float, pushes: Mapping[str, float]) -> bool:
        """Whether the HX711 has a new reading, which is the mean over its settling time."""
        self._pushes.append((now, pushes))
        while now - self._pushes[0][0] > HX711_SETTLING_TIME:
            self._pushes.popleft()
        if (conversion := int(now / HX711_PERIOD)) == self._conversion:
            return False
        for name, cell in self._settings.load_cells.items():
            newtons = np.mean([push[name] for _, push in self._pushes])
            newtons += self._rng.normal(HX711_OWN_WEIGHT, HX711_NOISE)
            count = round(newtons * (cell.counts_per_n or COUNTS_PER_N))
            self._loads[name] = min(max(count, -HX711_MIDDLE), HX711_MIDDLE - 1)
        self._conversion = conversion
        return self.has_hx711

    def _levels(self, readings: Mapping[str, Mapping[str, float]]) -> list[float]:
        """A channel that the simulated body does not have stays in the middle of the scale."""
        settings, known = self._settings, {}
        for name, finger in settings.fingers.items():
            for channel, sensor in finger.sensors.items():
                known[sensor.channel] = (
                    0.5
                    if isinstance(sensor, OtherChannel)
                    else sensor.level(readings[name][channel], settings)
                )
        known |= {place: v / settings.reference_v for place, v in self.stuck_channels.items()}
        levels = np.zeros(max(CHANNELS, max(known) + 1))
        levels[list(known)] = list(known.values())
        return list(levels.clip(0, 1))

    def _line(self, uptime: float, levels: list[float], fresh: bool) -> bytes:
        cells = self._settings.load_cells
        loads = {cells[name].channel: load for name, load in self._loads.items()}
        hx711 = loads.pop("hx711", None)
        if self.plain or loads:  # a load cell in a column is a lab's own sketch
            counts = dict(enumerate(round(level * self._settings.full_scale) for level in levels))
            counts |= {int(place): load for place, load in loads.items()}
            return (
                ",".join(str(counts.get(i, 0)) for i in range(max(counts) + 1)).encode() + b"\r\n"
            )
        self._sequence += 1
        fields = [self._sequence % 2**16, int(uptime * 1e6) % 2**32, FULL_SCALE]
        fields += (round(level * FULL_SCALE) for level in levels)
        if fresh and hx711 is not None:
            return encode_line("L", *fields, hx711 + HX711_MIDDLE)
        return encode_line("S", *fields)
