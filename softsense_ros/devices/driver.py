"""What all drivers share: a reader thread, reconnection, and an account of rate, loss and age."""

import math
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from time import monotonic
from typing import NamedTuple, Protocol, Self

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.devices.errors import LinkError

FIRST_RETRY = 0.05  # s; doubles with each failure
LAST_RETRY = 1.0
MAX_AGE = 0.5  # s; an older sample is dropped, so that delay never builds up
RATE_WINDOW = 2.0  # s
TOLERATED_LOSS = 0.02  # share of a window's messages
MAX_CHANGES = 100  # of condition, kept until somebody takes them
EMULATOR_HINT = "check that the emulator runs and has not unplugged it, and this computer's load"


class Finding(NamedTuple):
    """A condition and its cure. The text holds no changing number, so it is logged once."""

    severity: Severity
    message: str


class Status(NamedTuple):
    """A driver's worst finding, and its measurements."""

    severity: Severity
    message: str
    values: Mapping[str, object]


class Timed(Protocol):
    """A sample."""

    @property
    def time(self) -> float:
        """When it was measured, on `time.monotonic`."""


@dataclass
class Tally:
    """Messages since the driver started."""

    received: int = 0
    lost: int = 0
    """Skipped by the device's counter."""
    reordered: int = 0
    bad: int = 0
    stale: int = 0
    """Too old to deliver."""
    connections: int = 0

    @property
    def failed(self) -> int:
        """All that gave no sample."""
        return self.lost + self.bad + self.stale


class Driver[SampleT: Timed](ABC):
    """Reads a device in a thread while it is entered, and hands each sample to `deliver`.

    There is no queue but the kernel's bounded one, which each `read` drains.
    """

    startup_seconds = 2.0
    """How long the device may stay silent after it is opened."""
    silence_seconds = 1.0
    """How long it may stay silent once it has spoken."""

    def __init__(
        self, address: str, deliver: Callable[[SampleT], None], is_emulated: bool = False
    ) -> None:
        self.address = address
        self._is_emulated = is_emulated
        self.tally = Tally()
        self.latest: SampleT | None = None
        self.stopping = threading.Event()
        self._deliver = deliver
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._outage: Finding | None = Finding(Severity.WARN, "waiting for the device")
        self._complaint = ""
        self._heard = -math.inf
        self._history: deque[tuple[float, int, int]] = deque()
        self._rate = 0.0
        self._loss = 0.0
        self._changes: deque[Finding] = deque(maxlen=MAX_CHANGES)
        self._noted: Finding | None = None

    @abstractmethod
    def connect(self, resources: ExitStack) -> None:
        """Open the link, forget the previous one, and leave the closing to `resources`."""

    @abstractmethod
    def read(self) -> Iterator[SampleT]:
        """Wait briefly, and decode all that has arrived. Call `count` or `reject` for each."""

    @abstractmethod
    def explain_silence(self) -> str:
        """The likely cure for an open link that gives nothing."""

    @abstractmethod
    def findings(self) -> Iterator[Finding]:
        """What is wrong with a device that does stream."""

    @abstractmethod
    def readings(self) -> dict[str, object]:
        """The device's present values, for people."""

    @property
    def connected(self) -> bool:
        """Whether the device streams."""
        return self._outage is None

    def count(self, step: int = 1, messages: int = 1) -> bool:
        """Account for sound messages after a step of their counter. False if they are late."""
        if step == 0:
            self.tally.reordered += messages
            return False
        self.tally.received += messages
        self.tally.lost += step - 1
        self._heard = monotonic()
        return True

    def reject(self, reason: object) -> None:
        """Account for an unusable message."""
        self.tally.bad += 1
        self._complaint = str(reason)

    def status(self) -> Status:
        """The condition now."""
        outage, latest = self._outage, self.latest
        values: dict[str, object] = {
            "address": self.address,
            "rate_hz": 0.0 if outage else round(self._rate, 1),
            "age_s": round(monotonic() - latest.time, 3) if latest else math.nan,
            **asdict(self.tally),
        }
        return Status(*self._condition(), values if outage else values | self.readings())

    def take_changes(self) -> list[Finding]:
        """Each condition that the reader has passed through since the last call, however short."""
        return [self._changes.popleft() for _ in range(len(self._changes))]

    def _condition(self) -> Finding:
        if outage := self._outage:
            return Finding(outage.severity, f"{self.address}: {outage.message}")
        findings = list(self.findings())
        if self._loss > TOLERATED_LOSS:
            link = "`emulation`" if self._is_emulated else "the cable, the network"
            hint = f"check {link} and this computer's load"
            findings.append(Finding(Severity.WARN, f"messages are lost, late or garbled: {hint}"))
        return max(findings, key=lambda f: f.severity, default=Finding(Severity.OK, "streaming"))

    def _note_condition(self) -> None:
        if (condition := self._condition()) != self._noted:
            self._noted = condition
            self._changes.append(condition)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._thread.join()

    def _run(self) -> None:
        retry = FIRST_RETRY
        while not self.stopping.is_set():
            try:
                with ExitStack() as resources:
                    self.connect(resources)
                    self._stream()
            except Exception as error:  # a reader that died would leave a healthy-looking node
                retry = min(2 * retry, LAST_RETRY) if self._outage else FIRST_RETRY
                self._outage = Finding(Severity.ERROR, _explain(error, self._is_emulated))
                self._note_condition()
                self.stopping.wait(retry)

    def _stream(self) -> None:
        opened = monotonic()
        self._complaint = ""
        self._history.clear()
        while not self.stopping.is_set():
            polled = monotonic()  # before reading, so that a stall of ours is not the device's
            for sample in self.read():
                self._offer(sample)
            if self._heard > opened:
                self._note_progress()
                self._note_condition()
                deadline = self._heard + self.silence_seconds
            else:
                deadline = opened + self.startup_seconds
            if polled > deadline:
                unreadable = self._complaint and self._heard < opened
                raise LinkError(self._complaint if unreadable else self.explain_silence())

    def _offer(self, sample: SampleT) -> None:
        if monotonic() - sample.time > MAX_AGE:
            self.tally.stale += 1
        else:
            self.latest = sample
            self._deliver(sample)

    def _note_progress(self) -> None:
        now, history, tally = monotonic(), self._history, self.tally
        if not history:
            tally.connections += 1
        history.append((now, tally.received, tally.failed))
        while len(history) > 2 and now - history[1][0] > RATE_WINDOW:
            history.popleft()
        since, received, failed = history[0]
        received, failed = tally.received - received, tally.failed - failed
        self._rate = received / (now - since) if received else 0.0
        self._loss = failed / max(received + failed, 1 / TOLERATED_LOSS)
        self._outage = None


def _explain(error: Exception, is_emulated: bool) -> str:
    if is_emulated and isinstance(error, LinkError | OSError):
        cause = str(getattr(error, "strerror", None) or error).partition(": ")[0]
        return f"{cause}: it is emulated, so {EMULATOR_HINT}"
    if isinstance(error, LinkError | SoftSenseError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or error}: check the address, the cable and the power"
    return f"the reader failed, and starts again: {error!r}"
