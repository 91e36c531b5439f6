"""From a map's signals and a file's own columns to named channels, in tables and bags alike."""

import logging
from collections.abc import Collection, Mapping

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import ANGLE, MARKER, SEGMENT_ANGLE, angle_names, parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.manifest import MAX_SEGMENTS
from softsense_ros.recordings.mapping import SIGNALS, Channel, RecordingMap, target_of
from softsense_ros.recordings.names import is_shape, is_truth, standard_kind, stored_name
from softsense_ros.recordings.recording import Recording, finger_channels
from softsense_ros.recordings.request import Request, key_of, tell_ignored

_log = logging.getLogger(__name__)


def wanted_signals(mapping: RecordingMap, request: Request) -> dict[str, Channel]:
    """The map's entries that are worth reading, time apart."""
    signals = mapping.signals.items()
    return {s: entry for s, entry in signals if s != "time" and request.wants(target_of(s))}


def is_superseded(column: str, mapping: RecordingMap) -> bool:
    """Whether the map takes this column's channel from elsewhere."""
    shape_is_mapped = mapping.angles is not None or mapping.marker_x is not None
    if shape_is_mapped and is_shape(column):
        return True
    return any(key_of(column) == key_of(target_of(signal)) for signal in mapping.signals)


def picked(readings: Array, signal: str, index: int | None, place: str) -> Array:
    """(rows, n) readings: those at `index`, or all if the signal may be a numbered series."""
    readings = readings.reshape(len(readings), -1)
    width = readings.shape[1]
    if index is not None and index < width:
        return readings[:, index : index + 1]
    single = signal in SIGNALS and not signal.startswith(("angles", "marker"))
    if index is not None or (single and width > 1):
        raise SoftSenseError(
            f"{place} holds {width} values a row; "
            f"give {signal} an index from 0 to {width - 1} in the map"
        )
    return readings


def signal_names(signal: str, width: int, mapping: RecordingMap, source: str) -> list[str]:
    """The channels that a map's entry fills with `width` values a row."""
    if signal == "angles":
        return angle_names(width)
    if signal not in ("marker_x", "marker_y", "marker_z"):
        return series_names(target_of(signal), width)
    count = mapping.marker_count or max(width, 2)
    if width != count and (mapping.marker_count is None or width != count - 1):
        raise SoftSenseError(f"{source}: {signal} holds {width} markers; give it for {count}")
    return [MARKER.format(index, signal[-1]) for index in range(count - width, count)]


def series_names(name: str, width: int) -> list[str]:
    """A name for each of several values in a row: `flex_v` gives `flex_1_v`, `flex_2_v`."""
    numbers = range(1, width + 1)
    return [parse_name(name).with_word(str(n)) for n in numbers] if width > 1 else [name]


def own_channels(name: str, readings: Array) -> dict[str, Array]:
    """A column that no map names, under its own name or the standard spelling of it."""
    stored, factor = stored_name(name)
    readings = readings.reshape(len(readings), -1)
    values = readings * factor
    return dict(zip(series_names(stored, values.shape[1]), values.T, strict=True))


def finished_truth(
    channels: Mapping[str, Array],
    mapping: RecordingMap,
    request: Request,
    source: str,
    is_finger: bool,
) -> dict[str, Array]:
    """The channels with markers relative to the base, and without a truth that has no value."""
    channels = _without_empty_truth(channels, request, source)
    rows = len(next(iter(channels.values()), ()))
    for axis, numbers in _marker_numbers(channels).items():
        if mapping.marker_count and numbers == [*range(1, mapping.marker_count)]:
            channels[MARKER.format(0, axis)] = np.zeros(rows)
    if is_finger:
        channels = _numbered_from_the_base(channels, source)
    bases = {
        name.split("_")[2]: values * parse_name(name).to_si
        for name, values in channels.items()
        if standard_kind(name) == "marker" and name.startswith("marker_0_")
    }
    markers = [name for name in channels if standard_kind(name) == "marker"]
    for name in sorted(markers, key=lambda name: (int(name.split("_")[1]), name)):
        values, base = channels.pop(name), bases.get(name.split("_")[2])
        channels[name] = values if base is None else values - base / parse_name(name).to_si
    return with_derived_angles(channels, request)


def with_derived_angles(channels: Mapping[str, Array], request: Request) -> dict[str, Array]:
    """The channels, and any angle that the caller names and only the rest of the shape gives."""
    shape = Recording(np.zeros(len(next(iter(channels.values()), ()))), channels)
    if request.everything or not request.draws_on(ANGLE) or shape.angles is None:
        return dict(channels)
    angles = finger_channels(angles=shape.angles) | {ANGLE: shape.angles.sum(axis=1)}
    lacking = (name for name in angles if request.names(name) and name not in shape)
    return {**channels, **{name: angles[name].copy() for name in lacking}}


def _without_empty_truth(
    channels: Mapping[str, Array], request: Request, source: str
) -> dict[str, Array]:
    def signal(name: str) -> str:
        return "".join(letter for letter in parse_name(name).stem if not letter.isdigit())

    truths = [name for name in channels if is_truth(name)]
    kept = {signal(n) for n in truths if request.requires(n) or not np.isnan(channels[n]).all()}
    empty = [name for name in truths if signal(name) not in kept]
    tell_ignored(source, "channel", empty, "no row has a value")
    return {name: values for name, values in channels.items() if name not in empty}


def _marker_numbers(names: Collection[str]) -> dict[str, list[int]]:
    words = [name.split("_") for name in names if standard_kind(name) == "marker"]
    return {axis: sorted(int(w[1]) for w in words if w[2] == axis) for axis in "xyz"}


def _numbered_from_the_base(channels: dict[str, Array], source: str) -> dict[str, Array]:
    """Check that a finger's shape is whole. Markers then count from 0, and angles from 1."""
    markers = _marker_numbers(channels)
    if len(markers["x"]) != len(markers["z"]) or len(markers["x"]) == 1:
        raise SoftSenseError(
            f"{source}: {len(markers['x'])} markers have an x and {len(markers['z'])} a z; "
            f"give both for {max(2, *map(len, markers.values()))}"
        )
    words = {name: name.split("_") for name in channels if is_truth(name)}
    angles = sorted(int(w[1]) for w in words.values() if w[0] == "angle" and w[1].isdigit())
    renamed = {}
    for template, numbers, first in (
        (MARKER.format("{}", "x"), markers["x"], 0),
        (MARKER.format("{}", "z"), markers["z"], 0),
        (SEGMENT_ANGLE, angles, 1),
    ):
        start = min([1, *numbers])
        if lacking := sorted(set(range(start, max(numbers, default=0))) - set(numbers)):
            raise SoftSenseError(
                f"{source}: no column {template.format(lacking[0])}; "
                "number them from base to tip without a break"
            )
        if len(numbers) + first > MAX_SEGMENTS + 1:
            raise SoftSenseError(f"{source}: a finger has at most {MAX_SEGMENTS} segments")
        for name, (kind, number, *rest) in words.items():
            if numbers and start != first and template.startswith(kind) and number.isdigit():
                renamed[name] = "_".join([kind, str(int(number) + first - start), *rest])
    if renamed:
        _log.warning("%s: renumbered, so that %s is %s", source, *next(iter(renamed.items())))
    return {renamed.get(name, name): values for name, values in channels.items()}
