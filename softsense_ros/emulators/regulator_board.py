"""The logic of firmware/regulator, for machines with no C compiler. A test keeps the two alike."""

from contextlib import suppress
from typing import Protocol

from softsense_ros.devices.errors import PacketError
from softsense_ros.devices.lines import MAX_LINE, decode_line, encode_line

TIMEOUT_MS = 400
SLEW_PA_PER_MS = 200
REPORT_MS = 20
WRAP = 2**32

SIGNAL_SPANS = ((4_000, 20_000), (0, 20_000), (0, 5_000_000), (0, 10_000_000))
"""Microamperes or microvolts at 0 and at `FULL_SCALE`, by input variant."""
FULL_SCALE = 500_000  # Pa


class Board(Protocol):
    """A regulator's board, seen from its pins."""

    @property
    def sealed(self) -> bool:
        """Whether the dump valve is powered."""

    @property
    def signal(self) -> int:
        """Microamperes or microvolts on the regulator's input."""

    def run(self, received: bytes, now_ms: int, monitor_mv: int) -> bytes:
        """Take what the host sent, and give what the board sends."""


class PythonBoard:
    """Follows regulator.c step by step."""

    def __init__(self, variant: int, cap_pa: int = 40_000, now_ms: int = 0) -> None:
        self.sealed = False
        self._variant, self._cap = variant, cap_pa
        self._target = self._output = self._sequence = self._heard = 0
        self._updated = self._reported = now_ms
        self._pending = b""

    @property
    def signal(self) -> int:
        """Microamperes or microvolts on the regulator's input."""
        low, high = SIGNAL_SPANS[self._variant]
        return low + self._output * (high - low) // FULL_SCALE

    def run(self, received: bytes, now_ms: int, monitor_mv: int) -> bytes:
        """Take what the host sent, and give what the board sends."""
        *lines, pending = (self._pending + received).replace(b"\r", b"\n").split(b"\n")
        self._pending = pending[-MAX_LINE:]
        for line in lines:
            with suppress(PacketError):
                self._obey(*decode_line(line), now_ms)
        elapsed, self._updated = min((now_ms - self._updated) % WRAP, REPORT_MS), now_ms
        if (now_ms - self._heard) % WRAP >= TIMEOUT_MS:
            self._vent()
        self._output = min(self._target, self._output + elapsed * SLEW_PA_PER_MS)
        if (now_ms - self._reported) % WRAP < REPORT_MS:
            return b""
        self._reported = now_ms
        sequence, self._sequence = self._sequence, (self._sequence + 1) % 2**16
        state = (int(self.sealed), self._output, monitor_mv, self._cap, self._variant)
        return encode_line("R", sequence, now_ms, *state)

    def _obey(self, kind: str, fields: list[int], now_ms: int) -> None:
        if kind == "V" and not fields:
            self._vent()
        elif kind == "P" and len(fields) == 2 and max(fields) < WRAP:
            heard, pressure = fields
            if (now_ms - heard) % WRAP < TIMEOUT_MS:
                self.sealed, self._heard, self._target = True, heard, min(pressure, self._cap)

    def _vent(self) -> None:
        self.sealed, self._target, self._output = False, 0, 0
