"""A model's run over new recordings, with the readings as its refinements would see them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array, finite, held
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Estimate
from softsense_ros.estimator import Estimator
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.checks import varies
from softsense_ros.training.split import unbroken

FEWEST_SECONDS = 30.0


class Trace(NamedTuple):
    """One unbroken piece of a recording, and what the model made of it."""

    piece: Recording
    estimates: Estimates
    views: Array
    """(rows, 2, channels), as `Estimator.get_views` gives them."""
    believable: Array


def pieces_of(recordings: Sequence[Recording], manifest: Manifest) -> list[Recording]:
    """The unbroken stretches at the model's rate. Refuses a dead channel, or too little data."""
    if not recordings:
        raise SoftSenseError("there is no recording; give at least one")
    source, rate = named(recordings), manifest.sample_rate
    for name in manifest.measured:
        if not varies(np.concatenate([recording[name] for recording in recordings])):
            raise SoftSenseError(
                f"{source}: {name} is constant or empty; check its sensor, and move the robot"
            )
    inputs = [name for name in manifest.measured if name in manifest.inputs]
    sensors = list(manifest.sensors)
    pieces = [piece for each in recordings for piece in unbroken(each, rate, inputs, sensors)]
    if (seconds := sum(map(len, pieces)) / rate) < FEWEST_SECONDS:
        raise SoftSenseError(f"{source}: too little data: {seconds:.0f} s; record a minute or two")
    return pieces


def named(recordings: Sequence[Recording]) -> str:
    """What messages call them."""
    return ", ".join(list(dict.fromkeys(recording.source for recording in recordings))[:4])


def gravity_of(piece: Recording, manifest: Manifest) -> Array:
    """(rows, 2) gravity in a finger's frame. Without its columns, that of the usual pose."""
    if all(name in piece and len(finite(piece[name])) for name in GRAVITY_CHANNELS):
        gravity = held(piece.table(GRAVITY_CHANNELS))
        return np.asarray(held(gravity[::-1])[::-1])
    return np.tile(manifest.poses[0], (len(piece), 1))


def estimated(model: Model, pieces: Sequence[Recording]) -> list[Estimates]:
    """The model's estimates for each piece, from a fresh start."""
    estimator = Estimator(model)
    return [estimator.run(replace(piece, pressure_confirmed=True)) for piece in pieces]


def traced(model: Model, pieces: Sequence[Recording]) -> list[Trace]:
    """As `estimated`, with what a refinement needs of each step."""
    estimator = Estimator(model)
    return [_trace(estimator, piece) for piece in pieces]


def _trace(estimator: Estimator, piece: Recording) -> Trace:
    manifest = estimator.manifest
    gravity = gravity_of(piece, manifest).tolist() if manifest.poses else None
    seen, believable = np.empty((len(piece), 2, len(manifest.channels))), np.empty(len(piece), bool)

    def steps() -> Iterator[Estimate]:
        estimator.reset()
        for row, readings in enumerate(piece.table(estimator.channels).tolist()):
            if gravity:
                estimator.set_gravity(*gravity[row])
            estimate = estimator.advance(readings)
            seen[row], believable[row] = estimator.get_views()
            yield estimate

    return Trace(piece, Estimates.collect(piece.time, steps(), manifest), seen, believable)
