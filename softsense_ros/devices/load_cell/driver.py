"""The ATI Axia80 force and torque sensor, over Ethernet."""

import math
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from time import monotonic
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from softsense_ros.core.arrays import Array
from softsense_ros.core.severity import Severity
from softsense_ros.devices.driver import Driver, Finding
from softsense_ros.devices.errors import LinkError, PacketError
from softsense_ros.devices.load_cell import axia
from softsense_ros.devices.load_cell.decimator import Decimator
from softsense_ros.devices.mounting import Mounting
from softsense_ros.devices.settings import DeviceSettings
from softsense_ros.devices.timing import MAX_REORDER, Counter, DeviceClock
from softsense_ros.devices.udp import Port, drain, open_udp

BATCH_SECONDS = 0.005  # waking for every record would cost more than decoding it
BIAS_SECONDS = 0.05  # for the last records from before a bias to arrive
MAX_PAGE = 256_000  # bytes
USUAL_RATE = 976.0  # Hz; assumed, until it is measured, of a sensor that states none
MEASURING_SECONDS = 3.0
RATE_TOLERANCE = 0.1
MAX_LEAP = 20_000  # records; a longer gap would have been a silence


class LoadCellSettings(Mounting, DeviceSettings):
    """The load cell under the contact bulb."""

    host: str = ""
    """Its IP address or name."""
    port: Port = 49_152
    """Its RDT port."""
    http_port: Port = 80
    """The port of its settings page, which gives the scaling."""
    rate: Annotated[float, Field(ge=10, le=8000)] = 100.0
    """About how many filtered wrenches to give each second."""
    sensor_rate: Annotated[int, Field(ge=10, le=8000)] | None = None
    """The RDT output rate to set on the sensor. By default its settings are left alone."""
    finger: str | None = None
    """The finger that presses on it. By default, the first."""


class Wrench(NamedTuple):
    """The load on the sensor, in its own axes."""

    time: float
    force: Array
    torque: Array


class LoadCellDriver(Driver[Wrench]):
    """Streams records, and gives those without a fault scaled, filtered and thinned."""

    def __init__(self, settings: LoadCellSettings, deliver: Callable[[Wrench], None]) -> None:
        super().__init__(f"{settings.host}:{settings.port}", deliver, settings.emulated)
        self.settings = settings
        self._bias_wanted = threading.Event()
        self._word = 0
        self._fault = (-math.inf, 0)
        self._stated_rate = self._record_rate = USUAL_RATE

    def bias(self) -> None:
        """Have the sensor take its present load as zero. Nothing else ever does."""
        self._bias_wanted.set()

    def connect(self, resources: ExitStack) -> None:
        self._ip = socket.gethostbyname(self.settings.host)
        configuration = self._configure()
        self._scale = configuration.scale
        self._stated_rate = configuration.rate or USUAL_RATE
        self._tune(self._stated_rate)
        self._link = resources.enter_context(open_udp())
        self._link.connect((self._ip, self.settings.port))
        resources.callback(self._stop)
        self._bias_wanted.clear()  # the load may have changed since it was asked for
        self._start()

    def read(self) -> Iterator[Wrench]:
        self.stopping.wait(BATCH_SECONDS)
        if self._bias_wanted.is_set():
            self._bias_wanted.clear()
            self._restart_biased()
        datagrams = []
        for datagram in drain(self._link, self._ip):
            if axia.is_records(datagram):
                datagrams.append(datagram)
            else:
                self.reject("its datagrams are not RDT records: check `port`")
        arrival = monotonic()
        runs = list(self._runs(np.frombuffer(b"".join(datagrams), axia.RECORD)))
        if runs:
            self._clock.observe(self._sensor_time, arrival)
            self._check_rate(arrival)
        for end, missed, records in runs:
            if missed > self._record_rate / self.settings.rate:
                self._decimator.restart()
            for behind, wrench in self._filter(records, arrival):
                time = self._clock.host_time(end - behind / self._record_rate)
                yield Wrench(time, wrench[:3], wrench[3:])

    def explain_silence(self) -> str:
        return "no records come: enable RDT on its web page, and stop any other client of it"

    def findings(self) -> Iterator[Finding]:
        seen, word = self._fault
        if monotonic() - seen < 1.0:
            faults = ", ".join(axia.describe_status(word))
            yield Finding(Severity.ERROR, f"the sensor reports a fault, so none is given: {faults}")
        if unknown := axia.describe_status(self._word):
            yield Finding(Severity.WARN, f"the sensor reports {', '.join(unknown)}")
        asked = self.settings.sensor_rate
        if asked and abs(self._record_rate / asked - 1) > RATE_TOLERANCE:
            yield Finding(Severity.WARN, "it did not take `sensor_rate`: set that on its web page")

    def readings(self) -> dict[str, object]:
        force = self.latest.force if self.latest else np.full(3, np.nan)
        values = {f"force_{axis}_n": round(float(force[i]), 3) for i, axis in enumerate("xyz")}
        return {**values, "status": f"0x{self._word:08X}"}

    def _configure(self) -> axia.Configuration:
        try:
            configuration = axia.decode_configuration(self._get("/netftapi2.xml"))
            if self.settings.sensor_rate not in (None, configuration.rate):
                self._get(f"/comm.cgi?comrdtrate={self.settings.sensor_rate}")
                # It may ignore a request without saying so.
                configuration = axia.decode_configuration(self._get("/netftapi2.xml"))
        except PacketError as error:
            raise LinkError(error) from error
        return configuration

    def _get(self, path: str) -> bytes:
        try:
            with closing(HTTPConnection(self._ip, self.settings.http_port, timeout=2)) as web:
                web.request("GET", path)
                return web.getresponse().read(MAX_PAGE)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise LinkError(
                f"cannot read its settings on port {self.settings.http_port} ({cause}): check its "
                "power, its cable, `host`, and that this computer is on its subnet"
            ) from error

    def _start(self) -> None:
        self._sequence = Counter(32)
        self._clock = DeviceClock()
        self._sensor_time = 0.0
        self._measuring: tuple[float, int] | None = None
        self._decimator.restart()
        self._link.send(axia.Command.STREAM.encode())

    def _stop(self) -> None:
        with suppress(OSError):
            self._link.send(axia.Command.STOP.encode())

    def _restart_biased(self) -> None:
        """A bias may end the stream, and a new stream numbers its records from 1."""
        self._stop()
        self._link.send(axia.Command.BIAS.encode())
        self.stopping.wait(BIAS_SECONDS)
        drain(self._link, self._ip)
        self._start()

    def _runs(self, records: Array) -> Iterator[tuple[float, int, Array]]:
        """Stretches of consecutive records: the last one's time, and how many are lost before."""
        if not len(records):
            return
        for run in np.split(records, np.flatnonzero(np.diff(records["sequence"]) != 1) + 1):
            step = 0
            while len(run) and not (step := self._step(int(run["sequence"][0]))):
                run = run[1:]
            if step:
                self._sequence.step(int(run["sequence"][-1]))
                self.count(step, len(run))
                self._sensor_time += (step - 1 + len(run)) / self._record_rate
                yield self._sensor_time, step - 1, run

    def _step(self, sequence: int) -> int:
        distance = self._sequence.distance(sequence)
        if not -MAX_REORDER <= distance <= MAX_LEAP:
            self.reject("its records are out of sequence: stop any other client of it")
            return 0
        if distance <= 0:
            self.count(0)
        return self._sequence.step(sequence)

    def _filter(self, records: Array, arrival: float) -> Iterator[tuple[int, Array]]:
        self._word = int(np.bitwise_or.reduce(records["status"]))
        if self._word & axia.ERROR_MASK:
            self._fault = (arrival, self._word)
            self._decimator.restart()
        else:
            yield from self._decimator.feed(records["counts"] * self._scale)

    def _check_rate(self, now: float) -> None:
        """Trust the measured rate over a stated one that is far from it."""
        sent = self.tally.received + self.tally.lost
        since, before = self._measuring = self._measuring or (now, sent)
        if now - since > MEASURING_SECONDS:
            measured = (sent - before) / (now - since)
            if abs(measured / self._record_rate - 1) > RATE_TOLERANCE:
                stated = abs(measured / self._stated_rate - 1) <= RATE_TOLERANCE
                self._tune(self._stated_rate if stated else measured)

    def _tune(self, record_rate: float) -> None:
        self._record_rate = record_rate
        self._decimator = Decimator(max(round(record_rate / self.settings.rate), 1))
