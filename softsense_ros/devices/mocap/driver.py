"""OptiTrack motion capture, as a NatNet client of Motive."""

import math
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address
from time import monotonic
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field

from softsense_ros.core.arrays import Array
from softsense_ros.core.severity import Severity
from softsense_ros.devices.driver import Driver, Finding
from softsense_ros.devices.errors import LinkError, PacketError
from softsense_ros.devices.mocap.natnet.frames import MODELS_CHANGED, Frame, FrameDecoder, RigidBody
from softsense_ros.devices.mocap.natnet.messages import (
    CONNECT,
    OLDEST,
    Message,
    ServerInfo,
    decode_server_info,
    split_message,
)
from softsense_ros.devices.mocap.natnet.models import Kind, decode_models
from softsense_ros.devices.mocap.tracker import FingerMarkers, TrackedFinger, Tracker, Up
from softsense_ros.devices.settings import DeviceSettings
from softsense_ros.devices.shorthand import MAY_BE_EMPTY
from softsense_ros.devices.timing import Counter, DeviceClock
from softsense_ros.devices.udp import Port, drain, open_udp

WAIT = 0.05  # s
REQUEST_SECONDS = 0.5  # between keep-alives, and between repeats of an unanswered request
PATIENCE = 0.5  # s for which markers may be missing before that is a finding
MAX_LATENCY = 0.25  # s; more between exposure and transmission means a recorded take


def _multicast_address(text: str) -> str:
    if not IPv4Address(text).is_multicast:
        raise ValueError("not a multicast address; copy it from Motive's streaming pane")
    return text


class MocapSettings(DeviceSettings):
    """Motive's stream. From NatNet 3.0 the server itself gives the last three."""

    server: str = ""
    """The IP address or name of the computer that runs Motive."""
    fingers: Annotated[dict[str, Annotated[TrackedFinger, MAY_BE_EMPTY]], Field(min_length=1)]
    """The fingers that carry markers."""
    up: Up = "y"
    """The up axis in Motive's streaming pane. The stream does not say."""
    command_port: Port = 1510
    """Motive's command port."""
    multicast: bool = True
    """False for Motive's unicast transmission type."""
    group: Annotated[str, AfterValidator(_multicast_address)] = "239.255.42.99"
    """The multicast group."""
    data_port: Port = 1511
    """Motive's data port."""


class MocapSample(NamedTuple):
    """The fingers that one frame shows."""

    time: float
    fingers: dict[str, FingerMarkers]


class MocapDriver(Driver[MocapSample]):
    """Stamps frames with their exposure, and tracks each finger through them."""

    def __init__(self, settings: MocapSettings, deliver: Callable[[MocapSample], None]) -> None:
        super().__init__(f"{settings.server}:{settings.command_port}", deliver, settings.emulated)
        self.settings = settings
        self._trackers = {name: Tracker(f, settings.up) for name, f in settings.fingers.items()}
        self._found_at = dict.fromkeys(settings.fingers, -math.inf)
        self._complete_at = dict(self._found_at)
        self._server: ServerInfo | None = None

    def connect(self, resources: ExitStack) -> None:
        self._ip = socket.gethostbyname(self.settings.server)
        self._resources = resources
        # Not connected: unicast frames come to this socket from another port.
        self._commands = resources.enter_context(open_udp())
        resources.callback(self._disconnect)
        self._links = [self._commands]
        self._server = None
        self._requested_at = -math.inf
        self._body_ids: dict[str, int] | None = None
        self._has_labelled = False
        self._numbers = Counter(32, max_reorder=10)
        self._clock = DeviceClock()

    def read(self) -> Iterator[MocapSample]:
        self._request()
        frames = []
        for link in select.select(self._links, [], [], WAIT)[0]:
            for datagram in drain(link, self._ip):
                try:
                    frame = self._receive(datagram)
                except PacketError as error:
                    self.reject(error)
                    continue
                if frame and self.count(self._numbers.step(frame.number)):
                    frames.append(frame)
        if frames:
            newest = self._times(frames[-1])[0]
            self._clock.observe(newest, monotonic())
        for frame in frames:
            sent, latency = self._times(frame)
            if sent <= newest:  # or it is from before a take looped
                time = self._clock.host_time(sent) - latency
                if fingers := self._track(frame, time):
                    yield MocapSample(time, fingers)

    def explain_silence(self) -> str:
        if self._server is None:
            return "no server answers: enable streaming in Motive; check `server` and the firewall"
        return (
            "connected, but no frames come: check that Motive is live, that its local interface "
            "is on this computer's subnet, the firewall, and `multicast`, `group` and `data_port`"
        )

    def findings(self) -> Iterator[Finding]:
        now = monotonic()
        for name, tracker in self._trackers.items():
            if tracker.problem and now - self._found_at[name] > PATIENCE:
                yield Finding(Severity.ERROR, f"{name}: {tracker.problem}")
            elif now - self._complete_at[name] > PATIENCE:
                cure = "clear the cameras' view, and check `markers` and `spacing`"
                yield Finding(Severity.WARN, f"{name}: some markers are unseen: {cure}")

    def readings(self) -> dict[str, object]:
        values: dict[str, object] = {}
        if server := self._server:
            values["natnet"] = f"{server.version[0]}.{server.version[1]}"
        for name, tracker in self._trackers.items():
            values[f"{name}.markers"] = f"{tracker.seen}/{self.settings.fingers[name].markers}"
            values[f"{name}.jumps"] = tracker.jumps
            if (nearest := tracker.nearest) is not None:
                values[f"{name}.nearest_to_origin"] = str(nearest.round(4).tolist())
        return values

    def _request(self) -> None:
        if monotonic() - self._requested_at < REQUEST_SECONDS:
            return
        self._requested_at = monotonic()
        if self._server is None:
            self._send(CONNECT)
            return
        if len(self._links) == 1:
            self._send(Message.KEEP_ALIVE.encode())
        names = [f.body for f in self.settings.fingers.values() if isinstance(f.body, str)]
        if any(name not in (self._body_ids or ()) for name in names):
            self._send(Message.REQUEST_MODELS.encode())

    def _send(self, datagram: bytes) -> None:
        self._commands.sendto(datagram, (self._ip, self.settings.command_port))

    def _disconnect(self) -> None:
        if self._server:
            with suppress(OSError):
                self._send(Message.DISCONNECT.encode())

    def _receive(self, datagram: bytes) -> Frame | None:
        message, payload = split_message(datagram)
        if self._server is None:  # a frame cannot be read before the version is known
            if message == Message.SERVER_INFO:
                self._meet(decode_server_info(payload))
        elif message == Message.MODELS:
            models = decode_models(payload, self._server.version)
            self._body_ids = {m.name: m.id or 0 for m in models if m.kind == Kind.RIGID_BODY}
        elif message == Message.FRAME:
            frame = self._decoder.decode(payload)
            if not math.isfinite(frame.timestamp):
                raise PacketError("its frames have no time")
            if frame.flags & MODELS_CHANGED:
                self._body_ids, self._requested_at = None, -math.inf
            return frame
        return None

    def _meet(self, server: ServerInfo) -> None:
        if server.version < OLDEST:
            major, minor = server.version
            raise LinkError(f"it speaks NatNet {major}.{minor}: use Motive 1.5 or later")
        self._server = server
        self._decoder = FrameDecoder(server.version)
        self._requested_at = -math.inf
        settings = self.settings
        if settings.multicast if server.multicast is None else server.multicast:
            group, port = server.group or settings.group, server.data_port or settings.data_port
            self._links.append(self._join(group, port))

    def _join(self, group: str, port: int) -> socket.socket:
        with open_udp() as probe:  # the routing table knows which interface faces Motive
            probe.connect((self._ip, self.settings.command_port))
            interface = probe.getsockname()[0]
        link = self._resources.enter_context(open_udp())
        link.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        link.bind((group, port))
        membership = socket.inet_aton(group) + socket.inet_aton(interface)
        link.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        return link

    def _times(self, frame: Frame) -> tuple[float, float]:
        """When it was sent, on Motive's clock, and how long after its exposure."""
        ticks = self._server and self._server.ticks_per_second
        if not (ticks and frame.transmit_ticks and frame.exposure_ticks):
            return frame.timestamp, 0.0
        latency = (frame.transmit_ticks - frame.exposure_ticks) / ticks
        return frame.transmit_ticks / ticks, latency if 0 <= latency < MAX_LATENCY else 0.0

    def _track(self, frame: Frame, time: float) -> dict[str, FingerMarkers]:
        points = self._points(frame)
        fingers = {}
        for name, tracker in self._trackers.items():
            if markers := tracker.update(points, self._body(frame, name), time):
                fingers[name] = markers
                self._found_at[name] = monotonic()
                if tracker.seen == len(markers.positions):
                    self._complete_at[name] = monotonic()
        return fingers

    def _points(self, frame: Frame) -> Array:
        points = frame.measured_markers()
        # Marker sets hide occlusions behind filled-in positions, so they are the last resort.
        self._has_labelled |= len(frame.labelled_markers) > 0
        if not self._has_labelled:
            points = np.concatenate([points, *frame.marker_sets.values()])
        points = points[np.isfinite(points).all(axis=1)]
        usable: Array = points[points.any(axis=1)]  # exactly zero stands for unseen
        return usable

    def _body(self, frame: Frame, finger: str) -> RigidBody | None:
        wanted = self.settings.fingers[finger].body
        number = (self._body_ids or {}).get(wanted) if isinstance(wanted, str) else wanted
        return next((body for body in frame.rigid_bodies if body.id == number), None)
