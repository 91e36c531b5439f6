"""An estimator's memory of its sensors, kept in a file between runs."""

import os
from pathlib import Path

from platformdirs import user_state_path

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged
from softsense_ros.core.settings import Settings, load_settings
from softsense_ros.health.memory import SensorMemory

_UNKNOWN_AGE = 86_400.0  # s; for a memory from the future, after the clock was set back
_CLOCK_STEP = 60.0  # s by which a clock may be corrected


def user_state_folder() -> Path:
    """Return SoftSense's state directory, which on Linux is under `XDG_STATE_HOME`."""
    return user_state_path("softsense", appauthor=False)


class _Stored(Settings):
    time: float
    """Seconds of the wall clock at the last sample."""
    memory: SensorMemory


class MemoryFile:
    """Never raises: a file that cannot be read or written must not stop the estimates."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""
        """Why the last reading or writing failed."""
        self._stored: _Stored | None = None
        self._loaded = False

    def load(self, now: float) -> tuple[SensorMemory, float] | None:
        """The memory, and its age in seconds at the wall clock's `now`."""
        if not self._loaded and os.path.isfile(self.path):
            try:
                self._stored = load_settings(_Stored, self.path)
            except SoftSenseError as error:
                self.problem = f"what was learned of the sensors is lost: {error}"
        self._loaded = True
        if self._stored is None:
            return None
        age = now - self._stored.time
        return self._stored.memory, max(age, 0.0) if age > -_CLOCK_STEP else _UNKNOWN_AGE

    def save(self, memory: SensorMemory, now: float) -> None:
        """Replace the file whole. Sound sensors need none."""
        if not memory.channels:
            self.clear()
            return
        self._stored, self._loaded = _Stored(time=now, memory=memory), True
        try:
            with staged(self.path) as draft:
                draft.write_text(self._stored.model_dump_json(indent=1), encoding="utf-8")
            self.problem = ""
        except (SoftSenseError, OSError) as error:
            self.problem = f"a restart would forget the sensors' faults: {error}"

    def clear(self) -> None:
        """Forget the memory."""
        self._stored, self._loaded, self.problem = None, True, ""
        try:
            if os.path.isfile(self.path):
                self.path.unlink()
        except OSError as error:
            self.problem = (
                f"a restart would recall old faults: remove {self.path} ({error.strerror})"
            )
