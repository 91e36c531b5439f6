"""What `collect` tells the person at the bench."""

from collections.abc import Sequence
from math import isnan

from softsense_ros.cli.collection.protocol import Stage
from softsense_ros.cli.collection.setup import Setup
from softsense_ros.core.channels import parse_name

NEAR_ENOUGH = 0.06  # of the cap

_WHERE = {"tip": "near its tip", "middle": "half-way along", "base": "a third of the way along"}


def instruction(setup: Setup, stage: Stage, before: Stage | None) -> str:
    """What must be done before a stage, while the finger is vented. Empty if nothing must."""
    steps = []
    if not stage.place and (before is None or before.place):
        steps.append("Move everything clear of the finger and of the load cell.")
    if stage.tilt_deg is not None and (before is None or before.tilt_deg != stage.tilt_deg):
        steps.append(_turn(stage.tilt_deg, with_camera=setup.rig.camera is not None))
    if stage.place and before and stage.place != before.place:
        steps.append(
            f"Put the load cell where the finger meets it {_WHERE[stage.place]} as it bends, but "
            "not while it is vented. As the stage goes on, slowly change the distance between the "
            "two without turning the cell, so that they touch at many bends."
        )
    if steps and setup.by_hand:
        steps.insert(0, "Let the air out.")
    if before is None and setup.by_hand:
        steps.append(
            "When the stages begin, work the syringe so that the pressure roughly follows the aim "
            f"that is shown. Stay under {min(setup.caps.values()) / 1e3:g} kPa."
        )
    return " ".join(steps)


def _turn(tilt_deg: float, with_camera: bool) -> str:
    tilt = (tilt_deg + 180) % 360 - 180
    side = "toward" if tilt > 0 else "away from"
    pose = {
        0: "hangs straight down",
        90: "lies level and bends upward",
        -90: "lies level and bends downward",
        -180: "points straight up",
    }.get(round(tilt), f"is {abs(tilt):g}° from hanging down, swung {side} the side it bends to")
    carrier = "the board that carries the finger and the camera" if with_camera else "the holder"
    return f"Turn {carrier} so that the straight finger {pose}."


def aim(setup: Setup, pressures: Sequence[float], targets: Sequence[float]) -> str:
    """Which way to move each syringe."""
    parts = []
    for cap, pressure, target in zip(setup.caps.values(), pressures, targets, strict=True):
        short = (target - pressure) / cap
        move = "push" if short > NEAR_ENOUGH else "ease" if short < -NEAR_ENOUGH else "hold"
        parts.append(f"{move}: {pressure / 1e3:z2.0f} kPa, aim {target / 1e3:2.0f}")
    return " | ".join(parts)


def alarm(setup: Setup, pressures: Sequence[float]) -> str:
    """Why the person must let go at once. Empty if all is well."""
    for (channel, cap), pressure in zip(setup.caps.items(), pressures, strict=True):
        name = parse_name(channel).stem
        if isnan(pressure):
            return f"LET THE AIR OUT: {name} cannot be read"
        if pressure >= cap:
            return f"LET THE AIR OUT: {name} has reached the cap of {cap / 1e3:g} kPa"
    return ""
