"""The SMC ITV1030 regulator, behind a board that runs firmware/regulator."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from time import monotonic
from typing import Literal, NamedTuple, get_args

from pydantic import field_validator

from softsense_ros.core.severity import Severity
from softsense_ros.devices.driver import Driver, Finding
from softsense_ros.devices.errors import LinkError, PacketError
from softsense_ros.devices.lines import decode_line, encode_line
from softsense_ros.devices.regulator.guard import Guard, Limits
from softsense_ros.devices.serial_link import SerialLink, SerialSettings
from softsense_ros.devices.timing import BoardClock, Counter

Input = Literal["4-20mA", "0-20mA", "0-5V", "0-10V"]
INPUTS: tuple[Input, ...] = get_args(Input)  # by the first digit after "ITV1030-"

MONITOR_ZERO_MV = 1000
MONITOR_PA_PER_MV = 125.0
MONITOR_DEAD_MV = 750  # its zero, less its error
MONITOR_ERROR = 30_000.0  # Pa; 6 % of the full scale
VENT = encode_line("V")


class RegulatorSettings(Limits, SerialSettings):
    """A regulator and its board."""

    input: Input
    """The first digit after `ITV1030-`: 0 is 4-20mA, 1 is 0-20mA, 2 is 0-5V and 3 is 0-10V."""
    monitor: bool = True
    """Whether its analogue monitor is wired. Variants with a switch output have none."""

    @field_validator("input", mode="before")
    @classmethod
    def _refuse_an_empty_input(cls, variant: object) -> object:
        if variant is None:
            raise ValueError(f"fill it in from the regulator's label: {', '.join(INPUTS)}")
        return variant


class Report(NamedTuple):
    """The fields of the board's line."""

    sequence: int
    milliseconds: int
    sealed: int
    output_pa: int
    monitor_mv: int
    cap_pa: int
    input: int


def decode_report(line: bytes) -> Report:
    """The board's state."""
    kind, fields = decode_line(line)
    if kind != "R" or len(fields) != len(Report._fields) or fields[-1] >= len(INPUTS):
        raise PacketError("this board is no regulator: are the two boards' ports swapped?")
    return Report(*fields)


class RegulatorSample(NamedTuple):
    """Pascals gauge."""

    time: float
    monitor: float
    """At the regulator's outlet; NaN without a monitor."""
    setpoint: float
    """What the board puts out."""
    sealed: bool
    """Whether the dump valve is shut."""


class RegulatorDriver(Driver[RegulatorSample]):
    """Answers the board's reports with what the guard allows. Any thread may use `guard`."""

    startup_seconds = 3.0

    def __init__(
        self,
        settings: RegulatorSettings,
        fingers: Sequence[str],
        deliver: Callable[[RegulatorSample], None],
        gather: Callable[[Guard], None] = lambda _guard: None,
    ) -> None:
        """`gather` is called before each answer, to bring the guard up to date."""
        super().__init__(settings.port, deliver, settings.emulated)
        self._gather = gather
        self.settings = settings
        self._guard = Guard(settings, fingers)
        self._lock = threading.Lock()
        self._report: Report | None = None

    @contextmanager
    def guard(self) -> Iterator[Guard]:
        """The way to command, observe, stop and reset."""
        with self._lock:
            yield self._guard

    def connect(self, resources: ExitStack) -> None:
        self._link = resources.enter_context(closing(SerialLink(self.settings)))
        resources.callback(self._vent)
        self._sequence = Counter(16, max_reorder=0)
        self._clock = BoardClock(1e-3)
        self._report = None
        self._holding = False

    def read(self) -> Iterator[RegulatorSample]:
        newest = None
        for line in self._link.read_lines():
            try:
                report = decode_report(line)
            except PacketError as error:
                self.reject(error)
                continue
            if self.count(self._sequence.step(report.sequence)):
                newest = report
        if newest:
            self._answer(newest)
            (time,) = self._clock.host_times([newest.milliseconds], monotonic())
            yield RegulatorSample(time, self._monitor(newest), newest.output_pa, newest.sealed > 0)

    def explain_silence(self) -> str:
        return "the port is open, but silent: program firmware/regulator, and check `baud`"

    def findings(self) -> Iterator[Finding]:
        if report := self._report:
            if fault := self._fault(report):
                yield Finding(Severity.ERROR, f"vented: {fault}")
            if report.cap_pa < self.settings.cap:
                cure = "lower that, or raise REGULATOR_CAP_PA if the finger can take it"
                yield Finding(Severity.WARN, f"the firmware's cap is below `cap_kpa`: {cure}")
        with self.guard() as guard:
            findings = list(guard.findings(monotonic()))
        yield from findings

    def refusal(self) -> str:
        """Why a command would not raise the pressure now; empty if it would."""
        if not (self.connected and (report := self._report)):
            return self.status().message
        with self.guard() as guard:
            refusals = [finding.message for finding in guard.refusals(monotonic())]
        return self._fault(report) or next(iter(refusals), "")

    def readings(self) -> dict[str, object]:
        if not (report := self._report):
            return {}
        return {
            "dump_valve": "shut" if report.sealed else "open",
            "setpoint_kpa": round(report.output_pa / 1e3, 1),
            "monitor_kpa": round(self._monitor(report) / 1e3, 1),
            "cap_kpa": min(self.settings.cap, report.cap_pa) / 1e3,
        }

    def _answer(self, report: Report) -> None:
        with self.guard() as guard:
            self._gather(guard)
            if self._report is None or self._fault(report):
                guard.withdraw()  # nothing from before this connection, or during a fault, counts
            elif self._holding and not report.sealed:
                guard.withdraw("the board restarted, or heard nothing in time")
            if self._monitor(report) > self.settings.cap + MONITOR_ERROR:
                guard.trip("over-pressure at the regulator: check its `input` variant and span")
            setpoint = guard.step(monotonic())
        self._report = report
        self._holding = setpoint is not None and report.sealed > 0
        self._link.write(
            VENT if setpoint is None else encode_line("P", report.milliseconds, int(setpoint))
        )

    def _fault(self, report: Report) -> str | None:
        if (built_for := INPUTS[report.input]) != self.settings.input:
            return (
                f"the firmware drives a {built_for} input, but `input` is {self.settings.input}: "
                "make both match the regulator's label"
            )
        if self.settings.monitor and report.monitor_mv < MONITOR_DEAD_MV:
            return "the regulator's monitor is dead: check its 24 V supply, black wire and buffer"
        return None

    def _monitor(self, report: Report) -> float:
        if not self.settings.monitor or report.monitor_mv < MONITOR_DEAD_MV:
            return math.nan
        return (report.monitor_mv - MONITOR_ZERO_MV) * MONITOR_PA_PER_MV

    def _vent(self) -> None:
        with suppress(LinkError):  # out of reach, the board vents by itself
            self._link.write(VENT)
