"""Which of the recordings' channels drive the robot, which sense it, and which are estimated."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from softsense_ros.core.channels import (
    ANGLE,
    CONTACT_POSITION,
    CONTACT_PROBABILITY,
    FLEX,
    FORCE,
    MARKER,
    MAX_CHANNELS,
    PRESSURE,
    angle_names,
    find_channel,
    parse_name,
)
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.layout import is_numbered
from softsense_ros.models.manifest import MAX_OUTPUTS
from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.table import listing
from softsense_ros.training.options import TrainingOptions


class RoleNames(NamedTuple):
    """The channels of a model to be."""

    inputs: list[str]
    sensors: list[str]
    outputs: dict[str, tuple[str, ...]]
    """Each with the parts that sum to it, if any."""
    extras: list[str]
    standard: bool
    """Whether the standard names chose them, so that they are in the finger frame."""


def choose_roles(recordings: Sequence[Recording], options: TrainingOptions) -> RoleNames:
    """The channels that the options name, or else those with a finger's standard names."""
    named = options.inputs or options.sensors or options.outputs
    roles = _named(recordings[0], options) if named else _standard(recordings, options)
    names = [*roles.inputs, *roles.sensors, *roles.outputs]
    keys = [parse_name(name).key for name in names]
    if twice := [name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1]:
        raise SoftSenseError(f"{twice[0]} has two roles; make it an input, a sensor or an output")
    if len(roles.inputs) + len(roles.sensors) > MAX_CHANNELS or len(roles.outputs) > MAX_OUTPUTS:
        raise SoftSenseError(
            f"a model has at most {MAX_CHANNELS} inputs and sensors, and {MAX_OUTPUTS} outputs; "
            "name fewer columns"
        )
    for recording in recordings:
        if lacking := [name for name in names if recording.truth(name) is None]:
            raise SoftSenseError(
                f"{recording.source}: no column {lacking[0]}, which {recordings[0].source} has; "
                "give every file the same columns (a force of 0 for free bending)"
            )
    return roles


def _named(recording: Recording, options: TrainingOptions) -> RoleNames:
    inputs, sensors, outputs = (
        _matching(recording, role, getattr(options, role))
        for role in ("inputs", "sensors", "outputs")
    )
    if not outputs or not (inputs or sensors):
        raise SoftSenseError(
            "name what to estimate with --outputs, and what to estimate it from with --inputs, "
            f"--sensors or both; {recording.source} has {listing(recording.channels)}"
        )
    return RoleNames(_usual(inputs), _usual(sensors), dict.fromkeys(outputs, ()), [], False)


def _usual(names: list[str]) -> list[str]:
    """A finger's two channels in SI units, whatever the file's were."""
    return [(find_channel(name, (PRESSURE, FLEX)) or [name])[0] for name in names]


def _matching(recording: Recording, role: str, patterns: Sequence[str]) -> list[str]:
    names: list[str] = []
    for pattern in filter(None, map(str.strip, patterns)):
        found = [name for name in recording.channels if name == pattern] or [
            name for name in recording.channels if _matches(name, pattern)
        ]
        if not found and recording.truth(pattern) is None:
            raise SoftSenseError(
                f"{recording.source}: no column matches {pattern!r} of --{role}; "
                f"found {listing(recording.channels)}"
            )
        names += found or [pattern]
    return list(dict.fromkeys(names))


def _matches(name: str, pattern: str) -> bool:
    """Brackets may hold a choice of characters, or be those of a unit, as in `P? [psi]`."""
    globs = pattern, pattern.replace("[", "[[]")
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)


def _standard(recordings: Sequence[Recording], options: TrainingOptions) -> RoleNames:
    first = recordings[0]
    inputs, sensors = (
        [f"{parsed.stem}_{parsed.si_unit}" for parsed in map(parse_name, _numbered(first, kind))]
        for kind in (PRESSURE, FLEX)
    )
    if not (inputs and sensors):
        raise SoftSenseError(
            f"{first.source}: no column {'flex_v' if inputs else 'pressure_kpa'}; found "
            f"{listing(first.channels)}. Name your own with --inputs, --sensors and --outputs"
        )
    outputs = _shape(first, options)
    for recording in recordings[1:]:
        if (other := _shape(recording, options)) != outputs:
            raise SoftSenseError(
                f"{recording.source}: has {_described(other)}, but {first.source} has "
                f"{_described(outputs)}; leave one out, or train with --state resultant"
            )
    axes = [axis for axis in "xyz" if any(axis in each.force_axes for each in recordings)]
    outputs |= dict.fromkeys(map(FORCE.format, axes), ())
    extras = [CONTACT_POSITION, CONTACT_PROBABILITY] if axes else []
    return RoleNames(inputs, sensors, outputs, extras, True)


def _numbered(recording: Recording, kind: str) -> list[str]:
    return [name for name in recording.channels if is_numbered(name, kind)]


def _shape(recording: Recording, options: TrainingOptions) -> dict[str, tuple[str, ...]]:
    if (points := recording.marker_points("xyz")) is not None:
        markers = range(1, points.shape[1])
        return {MARKER.format(index, axis): () for index in markers for axis in "xyz"}
    if recording.angles is None:
        raise SoftSenseError(
            f"{recording.source}: no true shape to learn from; add marker_0_x_m, marker_0_z_m, "
            "… or angle_rad, name your own with --outputs, or fit an existing model with "
            "`softsense calibrate`"
        )
    segments = recording.angles.shape[1] if options.state == "segments" else 1
    return {ANGLE: tuple(angle_names(segments)) if segments > 1 else ()}


def _described(shape: dict[str, tuple[str, ...]]) -> str:
    return (
        f"{len(shape[ANGLE]) or 1} angles" if ANGLE in shape else f"{len(shape) // 3 + 1} markers"
    )
