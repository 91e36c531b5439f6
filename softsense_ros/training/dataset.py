"""Recordings made ready for any trainer: checked, resampled, split and described."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array, finite, held
from softsense_ros.core.channels import ANGLE, CONTACT_POSITION, GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.core.units import GRAVITY
from softsense_ros.health.pose import SAME_POSE
from softsense_ros.models.manifest import Channel, Manifest
from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.request import tell_ignored
from softsense_ros.recordings.resampled import sample_rate
from softsense_ros.training.channels import describe_channels, scaling
from softsense_ros.training.checks import check_enough, check_finger, check_recording, varies
from softsense_ros.training.free_bending import fit_free_bending
from softsense_ros.training.options import TrainingOptions
from softsense_ros.training.roles import RoleNames, choose_roles
from softsense_ros.training.split import hold_out, in_contact, unbroken

FASTEST_DEFAULT_RATE = 50.0  # Hz; beyond it a training window would see too little motion
HANGING = 0.0, GRAVITY


@dataclass(frozen=True)
class Dataset:
    """Unbroken pieces at the manifest's rate. Inputs are finite; sensors and truth may be NaN."""

    train: tuple[Recording, ...]
    validation: tuple[Recording, ...]
    manifest: Manifest
    """All but the method's own settings, the intervals, the scores and the files."""

    @property
    def whole(self) -> "Dataset":
        """The same data with nothing held out."""
        pieces = sorted(self.train + self.validation, key=lambda p: (p.source, p.time[0]))
        return replace(self, train=tuple(pieces), validation=())

    @property
    def summary(self) -> str:
        """What will be learned, and from how much."""
        manifest = self.manifest
        train, validation = (
            sum(map(len, pieces)) / manifest.sample_rate for pieces in (self.train, self.validation)
        )
        lines = [
            f"Learning {_listed(manifest.outputs)} from {_listed(manifest.channels)}, at "
            f"{manifest.sample_rate:g} Hz: {train:.0f} s to train on, {validation:.0f} s held out"
        ]
        if manifest.flat:
            lines.append(f"Nothing is learned from {_listed(manifest.flat)}, which never changed")
        return ". ".join(lines)

    def readings(self, piece: Recording) -> Array:
        """(rows, channels) of the manifest's channels, standardised."""
        signals = self.manifest.channels
        table = piece.table(list(signals)) - [signal.mean for signal in signals.values()]
        return np.asarray(table / [signal.std for signal in signals.values()])


def prepare(recordings: Sequence[Recording], options: TrainingOptions) -> Dataset:
    """Check that a model can be learned from `recordings`, and cut them up for it."""
    if not recordings:
        raise SoftSenseError("there is no recording to train on; give at least one")
    roles = choose_roles(recordings, options)
    for recording in recordings:
        check_recording(recording, roles)
    source = ", ".join(recording.source for recording in recordings[:4])
    rate = options.rate or _default_rate(recordings)
    roles, flat = _without_constants(recordings, roles, source)
    for recording in recordings:
        tell_ignored(
            recording.source,
            "column",
            _unused(recording, [*roles.inputs, *roles.sensors, *flat], roles),
        )
    files = [
        unbroken(_learnable(recording, roles, flat), rate, roles.inputs, roles.sensors)
        for recording in recordings
    ]
    train, validation = hold_out(files, next(iter(roles.outputs)))
    check_enough(train, validation, roles, rate, source)
    pieces = train + validation
    values = {
        "method": options.method,
        "sample_rate": rate,
        "flat": flat,
        "trained_on": [Path(recording.source).name for recording in recordings],
    }
    manifest = validate(Manifest, values | _describe(pieces, roles, rate), source)
    if manifest.is_finger and roles.standard:
        check_finger(train, source)
        manifest = manifest.changed(free_bending=fit_free_bending(pieces, manifest))
    return Dataset(tuple(train), tuple(validation), manifest)


def joined(pieces: Sequence[Recording], signal: Callable[[Recording], Array | None]) -> Array:
    """One signal over all the pieces that have it, end to end."""
    found = [values for piece in pieces if (values := signal(piece)) is not None]
    return np.concatenate(found) if found else np.empty(0)


def truth_table(piece: Recording, names: Sequence[str]) -> Array:
    """(rows, names) true values, with NaN for what the piece lacks."""
    columns = (piece.truth(name) for name in names)
    return np.column_stack([np.full(len(piece), np.nan) if c is None else c for c in columns])


def _listed(names: Collection[str]) -> str:
    if len(names) <= 6:
        return ", ".join(names)
    return f"{', '.join(list(names)[:5])} and {len(names) - 5} more"


def _default_rate(recordings: Sequence[Recording]) -> float:
    slowest = min(map(sample_rate, recordings))
    return slowest / ceil(slowest / FASTEST_DEFAULT_RATE - 0.01)


def _without_constants(
    recordings: Sequence[Recording], roles: RoleNames, source: str
) -> tuple[RoleNames, dict[str, dict[str, object]]]:
    """The roles that something can be learned of, and the measured channels that are flat."""
    names = [*roles.inputs, *roles.sensors, *roles.outputs]
    columns = {name: np.concatenate([truth_table(r, [name]) for r in recordings]) for name in names}
    for name in roles.sensors:
        if not np.isfinite(columns[name]).any():
            raise SoftSenseError(f"{source}: {name} is empty; check its sensor, or leave it out")
    constant = [name for name in names if not varies(columns[name])]
    inputs, sensors = ([n for n in role if n not in constant] for role in roles[:2])
    outputs = {name: parts for name, parts in roles.outputs.items() if name not in constant}
    # Free bending says nothing about force, so such a finger's model simply gives none.
    needed = [*roles.inputs, *roles.sensors] if len(names) - len(roles.outputs) <= 2 else []
    needed = [*needed, next(iter(roles.outputs))] if roles.standard else list(roles.outputs)
    if lost := [name for name in constant if name in needed or not (inputs or sensors)]:
        raise SoftSenseError(
            f"{source}: {lost[0]} is constant; check its sensor, and record the robot moving over "
            "its whole range"
        )
    flat: dict[str, dict[str, object]] = {
        name: {"value": float(finite(columns[name])[0]), "is_input": name in roles.inputs}
        for name in constant
        if name not in roles.outputs
    }
    extras = roles.extras if any(name.startswith("force") for name in outputs) else []
    if not any(np.isfinite(_contact_position(recording)).any() for recording in recordings):
        extras = [name for name in extras if name != CONTACT_POSITION]
    return RoleNames(inputs, sensors, outputs, extras, roles.standard), flat


def _unused(recording: Recording, measured: list[str], roles: RoleNames) -> list[str]:
    rest = recording.without([*measured, *roles.outputs, *roles.extras])
    if roles.standard:
        rest = rest.without(GRAVITY_CHANNELS).with_finger(angles=None, markers=None)
    return [name for name in rest.channels if not (roles.standard and name.startswith("marker_0"))]


def _contact_position(recording: Recording) -> Array:
    return np.where(in_contact(recording), truth_table(recording, [CONTACT_POSITION])[:, 0], np.nan)


def _learnable(recording: Recording, roles: RoleNames, flat: Iterable[str]) -> Recording:
    """The recording with only the channels that the model takes, and the truth that it learns."""
    names = [*roles.inputs, *roles.sensors, *flat, *roles.outputs]
    channels = dict(zip(names, truth_table(recording, names).T, strict=True))
    if CONTACT_POSITION in roles.extras:
        channels[CONTACT_POSITION] = _contact_position(recording)
    if roles.standard:
        for name, usual in zip(GRAVITY_CHANNELS, HANGING, strict=True):
            values = held(truth_table(recording, [name])[:, 0])
            channels[name] = np.nan_to_num(values, nan=(*finite(values)[:1], usual)[0])
    learnable = replace(recording, channels=channels)
    if any(roles.outputs.values()):
        return learnable.with_finger(angles=recording.angles, markers=recording.markers)
    single = recording.markers is not None and recording.markers.shape[1] == 2 and roles.standard
    return learnable.with_finger(markers=recording.markers) if single else learnable


def _describe(pieces: Sequence[Recording], roles: RoleNames, rate: float) -> dict[str, object]:
    names, outputs = [*roles.inputs, *roles.sensors], list(roles.outputs)
    truth = joined(pieces, lambda piece: truth_table(piece, outputs))
    # A row of NaN after each piece, so that the step to the next is not taken for a motion.
    tables = (np.column_stack([p.table(names), truth_table(p, outputs[:1])]) for p in pieces)
    table = np.vstack([np.pad(t, ((0, 1), (0, 0)), constant_values=np.nan) for t in tables])
    readings, inputs = table[:, :-1], len(roles.inputs)
    # A resting finger has no bend, but another output, such as a height, need not be 0 at rest.
    driven = readings[:, :inputs] / np.nanstd(readings[:, :inputs], axis=0)
    effort = driven.sum(axis=1) if inputs and ANGLE not in outputs else np.abs(table[:, -1])
    signals = describe_channels(names, inputs, readings, effort, rate)
    channels = dict(zip(names, signals, strict=True))
    poses = _poses(joined(pieces, lambda p: p.table(GRAVITY_CHANNELS))) if roles.standard else []
    gravity = Channel(mean=0, std=GRAVITY, low=-GRAVITY, high=GRAVITY, rest=0)
    known = dict.fromkeys(GRAVITY_CHANNELS if len(poses) > 1 else (), gravity)
    markers = joined(pieces, lambda piece: piece.markers) if ANGLE in outputs else truth[:0]
    lengths = np.nanmedian(geometry.segment_lengths(markers), axis=0) if len(markers) else markers
    return {
        "inputs": known | {name: channels[name] for name in roles.inputs},
        "sensors": {name: channels[name] for name in roles.sensors},
        "outputs": {
            name: scaling(column) | {"parts": roles.outputs[name]}
            for name, column in zip(outputs, truth.T, strict=True)
        },
        "extras": roles.extras,
        "poses": poses,
        "segment_lengths": list(map(float, lengths)),
    }


def _poses(gravity: Array) -> list[tuple[float, float]]:
    """A few values of gravity that cover all those seen. The one nearest to hanging is first."""
    left, poses = gravity[np.argsort(np.linalg.norm(gravity - HANGING, axis=1))], []
    while len(left):
        poses.append((round(float(left[0, 0]), 5), round(float(left[0, 1]), 5)))
        left = left[np.linalg.norm(left - left[0], axis=1) > 0.7 * SAME_POSE]
    return poses
