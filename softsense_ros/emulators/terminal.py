"""A pseudo-terminal that stands in for a board's USB serial port."""

import os
import select
import tty
from contextlib import ExitStack, suppress
from pathlib import Path


class Terminal:
    """Appears at `path` while it is plugged in, each time as another device behind that name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._master: int | None = None
        self._undo = ExitStack()

    def set_plugged(self, plugged: bool) -> None:
        """Appear or vanish."""
        if plugged and self._master is None:
            self._plug()
        elif not plugged:
            self._master = None
            self._undo.close()

    @property
    def is_open(self) -> bool:
        """Whether a host has the port open."""
        if self._master is None:
            return False
        poller = select.poll()
        poller.register(self._master, select.POLLHUP)
        return not poller.poll(0)

    def read(self) -> bytes:
        """What the host has sent."""
        with suppress(OSError):  # nothing has come, or nobody is there
            if self._master is not None:
                return os.read(self._master, 4096)
        return b""

    def write(self, data: bytes) -> None:
        """Send, or lose the bytes as a UART does when nobody reads."""
        with suppress(OSError):
            if self._master is not None and self.is_open:
                os.write(self._master, data)

    def _plug(self) -> None:
        master, slave = os.openpty()
        self._undo.callback(os.close, master)
        tty.setraw(slave)
        os.set_blocking(master, False)
        handle = os.open(os.ttyname(slave), os.O_PATH)
        self._undo.callback(os.close, handle)
        os.close(slave)
        if self._path.is_symlink() and not self._path.exists():
            self._path.unlink()
        # Through /proc, a link that a crash leaves behind cannot lead to somebody's next terminal.
        self._path.symlink_to(f"/proc/{os.getpid()}/fd/{handle}")
        self._undo.callback(self._path.unlink, missing_ok=True)
        self._master = master
