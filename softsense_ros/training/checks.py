"""The reasons why recordings cannot train a model."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from softsense_ros.core.arrays import Array, finite
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.roles import RoleNames

FEWEST_SAMPLES = 500
FEWEST_SECONDS = 50.0
FEWEST_TRUTHS = 100
WEAKEST_CORRELATION = 0.3  # of flex with the angle; a sound sensor gives over 0.9


def varies(values: Array) -> bool:
    """Whether the finite values differ by more than rounding."""
    seen = finite(values)
    return len(seen) > 1 and bool(np.ptp(seen) > 1e-9 * np.abs(seen).max())


def check_recording(recording: Recording, roles: RoleNames) -> None:
    """Refuse a file without truth, without an input, or whose only sensor is dead."""
    source = recording.source
    if len(recording) < 2:
        raise SoftSenseError(f"{source}: too little data: one row; record for longer")
    for name in roles.inputs:
        if not np.isfinite(recording[name]).any():
            raise SoftSenseError(f"{source}: {name} is empty; check its sensor")
    if roles.sensors and not any(varies(recording[name]) for name in roles.sensors):
        raise SoftSenseError(
            f"{source}: {roles.sensors[0]} is constant or empty; check the sensor's wiring"
        )
    truths = (
        recording.truth(name) for name in list(roles.outputs)[: 1 if roles.standard else None]
    )
    if not any(truth is not None and np.isfinite(truth).any() for truth in truths):
        raise SoftSenseError(
            f"{source}: no true {'shape' if roles.standard else 'values'} to learn from: "
            f"{next(iter(roles.outputs))} is empty"
        )


def check_enough(
    train: Sequence[Recording],
    validation: Sequence[Recording],
    roles: RoleNames,
    rate: float,
    source: str,
) -> None:
    """Refuse too few samples, or too few true values of an output."""
    pieces = (*train, *validation)
    found, needed = sum(map(len, pieces)), max(FEWEST_SAMPLES, ceil(FEWEST_SECONDS * rate))
    if found < needed:
        raise SoftSenseError(
            f"{source}: too little data: {found} complete samples at {rate:g} Hz, and training "
            f"needs {needed}; record for longer, ideally 20 minutes"
        )
    for name in roles.outputs:
        if (known := _truths(pieces, name)) < FEWEST_TRUTHS:
            raise SoftSenseError(
                f"{source}: too little data: {known} true values of {name}, and training needs "
                f"{FEWEST_TRUTHS}; record for longer, ideally 20 minutes"
            )
    if not validation:
        raise SoftSenseError(
            f"{source}: too little data in any one stretch to hold some out; record for longer"
        )
    for name in roles.outputs:
        for part, use in ((train, "learn from"), (validation, "measure its error on")):
            if _truths(part, name) < 2:
                raise SoftSenseError(
                    f"{source}: the true {name} is known only in a small part of the time, which "
                    f"leaves nothing to {use}; record it throughout, or leave it out"
                )


def _truths(pieces: Sequence[Recording], name: str) -> int:
    return sum(len(finite(t)) for piece in pieces if (t := piece.truth(name)) is not None)


def check_finger(train: Sequence[Recording], source: str) -> None:
    """Refuse a flex sensor that has nothing to do with the angle."""
    pairs = np.hstack([np.stack([piece.flex, np.asarray(piece.angle)]) for piece in train])
    if abs(np.corrcoef(pairs[:, np.isfinite(pairs).all(axis=0)])[0, 1]) < WEAKEST_CORRELATION:
        raise SoftSenseError(
            f"{source}: flex does not follow the true angle; check the sensor's wiring, that the "
            "signals share one clock, and that all files come from one sensor"
        )
