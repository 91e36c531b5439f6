"""A bag's topics, each with its own rate and clock, as the channels of one recording."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from softsense_ros.core.channels import FLEX, parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings import signals
from softsense_ros.recordings.bags.choice import Choice, choose_topics, topic_listing
from softsense_ros.recordings.bags.clocks import share_one_clock
from softsense_ros.recordings.bags.devices import Devices
from softsense_ros.recordings.bags.message_types import JOINT_STATE, PRESSURE
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.bags.series import Topic, read_topics, static_orientation
from softsense_ros.recordings.error_codes import mask_error_codes
from softsense_ros.recordings.mapping import Channel, RecordingMap, target_of
from softsense_ros.recordings.names import standard_kind, stated_unit
from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.request import Request, key_of, tell_ignored
from softsense_ros.recordings.rows import Series, on_shared_rows
from softsense_ros.recordings.table import listing

_HOUSEKEEPING = "/diagnostics", "/parameter_events", "/rosout"  # nobody looks for readings there


def read_bag(
    path: Path, mapping: RecordingMap | None = None, request: Request | None = None
) -> tuple[Recording, dict[str, float]]:
    """One robot's recording, and by how many seconds "markers" and "load_cell" trailed it."""
    mapping, request, source = mapping or RecordingMap(), request or Request(), str(path)
    with Bag(path) as bag:
        if not bag.topics:
            raise SoftSenseError(f"{path}: this bag is empty or cut short; record or copy it again")
        choice = choose_topics(bag, mapping, request)
        topics = read_topics(bag, choice.topics)
        share_one_clock(topics.values())
        markers, cell = (_device(topics, choice, name) for name in ("markers", "load_cell"))
        mounting = cell and static_orientation(bag, cell.frame)

    channels, origins = _channels(topics, choice, mapping, request, source)
    if not channels:
        raise _lacking(bag, request.lacking(()) or ["any channel"])
    devices = Devices(on_shared_rows(channels, source), mapping, request)
    if markers and not (mapping.marker_x or mapping.angles):
        devices.add_markers(markers)
    if cell and not any(signal.startswith("force_") for signal in choice.signals):
        devices.add_force(cell, mounting)
    recording = devices.recording
    found = signals.finished_truth(recording.channels, mapping, request, source, FLEX in recording)
    if lacking := request.lacking(found):
        raise _lacking(bag, lacking)
    used = {
        *_HOUSEKEEPING,
        *origins.values(),
        *choice.devices.values(),
        *["/tf_static"] * bool(mounting),
    }
    tell_ignored(source, "topic", [topic for topic in bag.topics if topic not in used])
    return replace(recording, channels=request.select(found, source)), devices.delays


def _lacking(bag: Bag, names: list[str]) -> SoftSenseError:
    return SoftSenseError(
        f"{bag.path}: no topic gives {' or '.join(names[:6])}; "
        f"found {topic_listing(bag)}. Name yours with --map"
    )


def _device(topics: Mapping[str, Topic], choice: Choice, device: str) -> Series | None:
    if device not in choice.devices:
        return None
    topic = topics[choice.devices[device]]
    return _whole(topic) if _has_messages(topic, needed=False) else None


def _has_messages(topic: Topic, needed: bool) -> bool:
    if not topic.parts and needed:
        raise SoftSenseError(f"{topic.place}: this topic is empty; record while it publishes")
    if not topic.parts:
        source, _, name = topic.place.rpartition(": ")
        tell_ignored(source, "topic", [name], "it is empty")
    return bool(topic.parts)


def _whole(topic: Topic) -> Series:
    if topic.problem:
        raise SoftSenseError(f"{topic.place}: {topic.problem}")
    return topic.parts[()]


def _channels(
    topics: Mapping[str, Topic],
    choice: Choice,
    mapping: RecordingMap,
    request: Request,
    source: str,
) -> tuple[dict[str, Series], dict[str, str]]:
    """Each channel's series, and its topic."""
    channels, origins = {}, {}
    for signal, entry in choice.signals.items():
        topic = topics[entry.names[0]]
        needed = signal in mapping.signals or request.requires(target_of(signal))
        if not _has_messages(topic, needed and not entry.optional):
            continue
        columns = list(_mapped(topic, signal, entry))
        names = signals.signal_names(signal, len(columns), mapping, source)
        for name, series in zip(names, columns, strict=True):
            unmeasured = signal not in mapping.signals and standard_kind(name) == "force"
            if not (unmeasured and np.isnan(series.values).all()):
                channels[name] = series
            origins[name] = entry.names[0]
    keys = set(map(key_of, channels))
    for topic_name, stem in choice.own.items():
        for name, series in _own(topics[topic_name], stem):
            wanted = request.wants(name) or choice.devices
            if not wanted or signals.is_superseded(name, mapping):
                continue
            if name in channels or key_of(name) in keys:
                raise SoftSenseError(
                    f"{source}: {topic_name} gives {name}, and so does another topic; "
                    "choose one with --map"
                )
            channels[name], origins[name] = series, topic_name
    return channels, origins


def _mapped(topic: Topic, signal: str, entry: Channel) -> Iterator[Series]:
    """Each of the values that a map's entry takes from a topic."""
    target = target_of(signal)
    if topic.type == JOINT_STATE:
        parts = [topic.joint(joint, entry.field) for joint in _joints(topic, signal, entry)]
    elif entry.joints:
        raise SoftSenseError(f"{topic.place}: has no joints; give {signal} an `index` in the map")
    else:
        series = _whole(topic)
        parts = [
            series._replace(values=signals.picked(series.values, signal, entry.index, topic.place))
        ]
    if topic.type == PRESSURE:
        entry = entry.as_fluid_pressure(target)
    for part in parts:
        values = entry.converted(
            mask_error_codes(part.values, topic.place),
            target,
            stated_unit(entry.names[0], target),
            topic.place,
        )
        yield from (part._replace(values=column) for column in values.T)


def _joints(topic: Topic, signal: str, entry: Channel) -> list[str]:
    """The joints that an entry means. An index counts in the first message."""
    joints = list(entry.joints) or topic.joints
    if lacking := [joint for joint in joints if joint not in topic.joints]:
        raise SoftSenseError(
            f"{topic.place}: no joint {lacking[0]!r}; found {listing(topic.joints)}"
        )
    if not entry.joints and len(set(map(frozenset, topic.parts))) > 1:
        raise SoftSenseError(
            f"{topic.place}: its messages name different joints; in the map, give {signal} a "
            f"`joint` out of {listing(joints)}"
        )
    places = signals.picked(np.arange(len(joints))[None], signal, entry.index, topic.place)
    return [joints[place] for place in places[0]]


def _own(topic: Topic, stem: str) -> Iterator[tuple[str, Series]]:
    """The channels of a topic that no map names: its joints, or its numbers under its own name."""
    if topic.problem or not topic.parts:
        return
    if topic.type == JOINT_STATE:
        named = {f"{stem}/{j}" if stem else j: topic.joint(j, "position") for j in topic.joints}
    elif topic.type == PRESSURE:
        name = stem if parse_name(stem).si_unit == "pa" else f"{stem}_pa"
        named = {name: next(_mapped(topic, name, Channel(name=stem)))}
    else:
        named = {stem: _whole(topic)}
    for name, series in named.items():
        readings = mask_error_codes(series.values, topic.place)
        for channel, values in signals.own_channels(name, readings).items():
            yield channel, series._replace(values=values)
