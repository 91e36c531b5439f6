"""A serial port that gives whole lines, and names the cure when it fails."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import serial
from pydantic import Field

from softsense_ros.devices.errors import LinkError
from softsense_ros.devices.lines import LineSplitter
from softsense_ros.devices.settings import DeviceSettings

WAIT = 0.02  # s
MAX_BACKLOG = 65_536  # bytes in one read

STABLE_NAME = "use its name in /dev/serial/by-id, or in /dev/serial/by-path if boards share one"

_CURES = {
    errno.ENOENT: (
        f"no such port: plug the board in, and {STABLE_NAME}. If the port vanishes a moment "
        "after that, the braille service has taken it: remove the package brltty"
    ),
    errno.EACCES: "no permission: add your user to the `dialout` group, and log in again",
    errno.EBUSY: "another program has the port: close the serial monitor or the other driver",
}
_CURES[errno.EAGAIN] = _CURES[errno.EBUSY]


class SerialSettings(DeviceSettings):
    """Where a board is."""

    port: str = ""
    """Its port. A name in /dev/serial/by-id stays the same when it is plugged in again."""
    baud: Annotated[int, Field(ge=300, le=4_000_000)] = 115_200
    """The speed that its firmware sets."""


class SerialLink:
    """An open port, locked against a second driver."""

    def __init__(self, settings: SerialSettings) -> None:
        self._splitter = LineSplitter()
        with _naming_the_cure("cannot open it as a serial port: check `port`"):
            self._port = serial.Serial(
                settings.port, settings.baud, timeout=WAIT, write_timeout=0.5, exclusive=True
            )

    def read_lines(self) -> list[bytes]:
        """Wait briefly for a byte, then take all that has arrived."""
        with _naming_the_cure("the board has gone: check its USB cable"):
            data = self._port.read(1)
            while len(data) < MAX_BACKLOG and (waiting := self._port.in_waiting):
                data += self._port.read(waiting)
        return self._splitter.feed(data)

    def write(self, line: bytes) -> None:
        """Send a line. That says nothing about its arrival."""
        with _naming_the_cure("the board takes no commands: check its USB cable"):
            self._port.write(line)

    def close(self) -> None:
        """Release the port."""
        self._port.close()


@contextmanager
def _naming_the_cure(otherwise: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # which SerialException is
        raise LinkError(_CURES.get(error.errno or 0, otherwise)) from error
