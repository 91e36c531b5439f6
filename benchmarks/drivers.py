"""Times NatNet decoding against PyPI's `natnet`, the tracker, and the driver nodes on emulators.

The peer is not a dependency: `pip install natnet==0.3.0`. With SOFTSENSE_DATA, real captures are
timed too.
"""

import json
import os
import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from natnet import DataFrame, Version
from natnet.packet_buffer import PacketBuffer
from std_msgs.msg import Float64

from softsense_ros.devices.mocap.natnet.frames import FrameDecoder, RigidBody
from softsense_ros.devices.mocap.tracker import TrackedFinger, Tracker
from softsense_ros.emulators.addresses import with_emulated_addresses
from softsense_ros.emulators.natnet_encoding import encode_frame
from softsense_ros.emulators.rig import EmulatedRig
from softsense_ros.geometry import shape
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.deploy.rig_plan import rig_nodes
from softsense_ros.ros.session import session, spin_until

FINGERS = ["finger_a"]
TOP_RATE = 7812
HOLDER = RigidBody(1, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0), 1e-4, True)


def microseconds(*jobs: Callable[[], object]) -> np.ndarray:
    """The median CPU time of each job, over interleaved rounds."""
    rounds = np.empty((15, len(jobs)))
    for lap in rounds:
        for index, job in enumerate(jobs):
            start = time.process_time()
            for _ in range(200):
                job()
            lap[index] = (time.process_time() - start) / 200 * 1e6
    return np.median(rounds, axis=0)


def frames() -> dict[str, tuple[tuple[int, ...], bytes]]:
    found = {}
    for count in (10, 100):
        markers = dict(enumerate(np.ones((count, 3))))
        datagram = encode_frame((4, 1), 1, 0.0, 0.0, [HOLDER], markers)
        found[f"emulated, {count} markers"] = (4, 1), datagram[4:]
    if "SOFTSENSE_DATA" in os.environ:
        folder = Path(os.environ["SOFTSENSE_DATA"]) / "natnet"
        for name, entry in json.loads((folder / "expected.json").read_text()).items():
            if "frame_number" in entry and "-002" not in name:
                version = tuple(map(int, entry["decode_as"].split(".")))
                found[Path(name).name] = version, (folder / name).read_bytes()[4:]
    return found


def peer_decode(payload: bytes, version: Version) -> object:
    return DataFrame.read_from_buffer(PacketBuffer(payload), version)


def time_decoding() -> None:
    for name, (version, payload) in frames().items():
        peer = partial(peer_decode, payload, Version(*version))
        try:
            peer()
        except Exception as error:
            print(f"{name}: natnet fails with {error!r}")
            continue
        ours, theirs = microseconds(partial(FrameDecoder(version).decode, payload), peer)
        print(f"{name}: {ours:.1f} µs, natnet {theirs:.1f} µs, {theirs / ours:.1f} times faster")


def time_tracking() -> None:
    finger = np.insert(shape(np.full(9, 0.2), np.full(9, 0.012)), 1, 0.0, axis=1)
    for count in (3, 90):
        points = np.vstack([finger, np.random.default_rng(0).uniform(-0.1, 0.1, (count, 3))])
        tracker = Tracker(TrackedFinger(body=1, along=(0, 0, 1)), "z")
        (cost,) = microseconds(partial(tracker.update, points, HOLDER, 0.0))
        print(f"tracking a finger among {count} reflections: {cost:.0f} µs")


def time_nodes() -> None:
    isolate()
    rig = with_emulated_addresses(load_config(Path("emulated_rig.yaml")).rig, FINGERS)
    drivers = rig_nodes(rig.model_copy(update={"emulate": False}), FINGERS)
    with (
        EmulatedRig(rig, FINGERS) as emulated,
        Supervisor(drivers, quiet=True) as running,
        session("benchmark") as node,
    ):
        emulated.load_cell.rate = TOP_RATE
        reports = {}
        node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda m: reports.update({m.status[0].name: m}), 100
        )
        supply = emulated.regulators[FINGERS[0]]
        commands = node.create_publisher(Float64, "/finger_a/pressure_command", 1)
        node.create_timer(0.05, lambda: commands.publish(Float64(data=40_000.0)))
        spin_until(node, lambda: supply.supply == 40_000, 60)
        spin_until(node, lambda: False, 3)
        processes = {name: psutil.Process(pid) for name, pid in running.pids.items()}
        for process in processes.values():
            process.cpu_percent()
        spin_until(node, lambda: False, 10)
        for name, process in processes.items():
            values = {value.key: value.value for value in reports[name].status[0].values}
            print(
                f"{name}: {process.cpu_percent():.1f}% of a core at "
                f"{values['rate_hz']} Hz; {values['lost']} lost, {values['received']} received"
            )

        delays = []
        for _ in range(5):
            if not spin_until(node, lambda: running.watch() or supply.supply == 40_000, 60):
                raise SystemExit(f"no pressure: {[m.status[0].message for m in reports.values()]}")
            os.kill(running.pids["/finger_a/regulator"], signal.SIGKILL)
            killed = time.monotonic()
            while supply.supply:
                time.sleep(0.002)
            delays.append(time.monotonic() - killed)
        print(f"SIGKILL at 40 kPa to an open dump valve: {min(delays):.2f} to {max(delays):.2f} s")


def main() -> None:
    time_decoding()
    time_tracking()
    print(f"With the load cell at {TOP_RATE} Hz:")
    time_nodes()


if __name__ == "__main__":
    main()
