"""Gives each device of a rig the address at which its emulator will be."""

import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from secrets import token_hex
from tempfile import gettempdir
from typing import Any

from softsense_ros.core.arrays import Array
from softsense_ros.devices.rig import RigSettings
from softsense_ros.emulators.loopback import HOST, free_port
from softsense_ros.gripper.mounts import Mount


def with_emulated_addresses(
    rig: RigSettings, fingers: Sequence[str], mounts: Mapping[str, Mount] | None = None
) -> RigSettings:
    """The same rig on pseudo-terminals and loopback. No real address is left in it.

    Markers and dots become those of the simulated bodies.
    """

    def port() -> dict[str, object]:
        return {"port": str(Path(gettempdir()) / f"softsense-{token_hex(8)}"), "emulated": True}

    changes: dict[str, Any] = {
        "emulate": True,
        "regulators": {
            name: tuple(regulator.model_copy(update=port()) for regulator in regulators)
            for name, regulators in rig.regulators.items()
        },
    }
    if rig.sampler:
        changes["sampler"] = rig.sampler.model_copy(update=port())
    if rig.regulator:
        changes["regulator"] = rig.regulator.model_copy(update=port())
    if rig.load_cell:
        ports = {"port": free_port(), "http_port": free_port(socket.SOCK_STREAM)}
        changes["load_cell"] = rig.load_cell.model_copy(
            update={"host": HOST, "emulated": True, **ports}
        )
    if rig.mocap:
        tracked = {}
        for name, finger in rig.mocap.fingers.items():
            lengths = _vented(rig, fingers, name, mounts)[1]
            simulated = {"markers": len(lengths) + 1, "spacing": lengths[0]}
            spatial = {"bends_in_3d": rig.chambers_of(name) > 1}
            tracked[name] = finger.model_copy(update=simulated | spatial)
        ports = {"command_port": free_port(), "data_port": free_port()}
        changes["mocap"] = rig.mocap.model_copy(
            update={"server": HOST, "multicast": False, "fingers": tracked, "emulated": True}
            | ports
        )
    if rig.camera and (filmed := rig.filmed_finger(fingers)):
        from softsense_ros.emulators.camera import emulated_view  # it needs OpenCV

        shape, lengths = _vented(rig, fingers, filmed, mounts)
        changes["camera"] = emulated_view(rig.camera, shape, sum(lengths))
    return rig.model_copy(update=changes)


def _vented(
    rig: RigSettings, fingers: Sequence[str], name: str, mounts: Mapping[str, Mount] | None
) -> tuple[Array, tuple[float, ...]]:
    """A simulated body's markers at rest, and its segments' lengths."""
    # Every driver imports this module, and none of them needs the simulator.
    from softsense_ros.emulators.bodies import command_for, emulated_body

    body = emulated_body(rig, fingers, name, mounts)[1]
    return body.step(
        command_for([0.0] * rig.chambers_of(name))
    ).markers, body.finger.segment_lengths
