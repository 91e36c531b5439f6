"""What a command may replace. Every command that writes asks here before it starts work."""

import filecmp
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import check_destination
from softsense_ros.recordings.formats import (
    FilePath,
    beside,
    is_bag,
    read_map,
    read_recording,
    write_recording,
)
from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.text.csv_file import MAX_LINE, check_csv_name
from softsense_ros.recordings.video_map import VideoMap

Kind = Literal["recording", "estimates", "picture", "model"]

_PICTURE_STARTS = (b"\x89PNG", b"GIF8")


def check_output(
    out: Path,
    kind: Kind,
    inputs: Iterable[object] = (),
    map_path: FilePath | None = None,
    *,
    force: bool = False,
) -> None:
    """Refuse an output that would destroy something.

    Nothing may replace the map, a take or video that it names, or any path among `inputs`.
    Estimates, pictures and models replace their like. Any other file needs `force`.
    """
    paths = [Path(path) for path in inputs if isinstance(path, str | PathLike) and path]
    mapping = read_map(map_path)
    names = [name for name in (mapping.motive.file, mapping.video.file) if name]
    takes = [beside(path, name) for path in paths for name in names]
    _refuse_overwrite(out, *paths, *takes, Path(map_path) if map_path else None)
    if kind == "model":
        check_destination(out)
    if kind == "estimates":
        check_csv_name(out)
    if out.is_file() and not force and not _is_replaceable(out, kind):
        raise _exists(out)


def save_recording(recording: Recording, out: Path, *, force: bool = False) -> None:
    """Write a recording. Without `force`, an existing file must be empty or hold it already."""
    if force or not out.is_file() or _is_replaceable(out, "recording"):
        write_recording(recording, out)
    elif not _holds(out, recording):
        raise _exists(out)


def convert_file(
    path: Path,
    out: Path,
    map_path: Path | None = None,
    motive: Path | None = None,
    *,
    video: VideoMap | None = None,
    finger: str | None = None,
    force: bool = False,
) -> int:
    """Convert a recording, merged with a Motive export or a video if given, and count its rows."""
    footage = beside(path, video.file) if video and video.file else None
    check_output(out, "recording", (path, motive, footage), map_path, force=True)
    recording = read_recording(path, map_path, finger=finger, motive=motive, video=video)
    save_recording(recording, out, force=force)
    return len(recording)


def _refuse_overwrite(out: Path, *inputs: Path | None) -> None:
    """Refuse an output that is one of the inputs, or that would replace a part of one."""
    for path in inputs:
        if path is None or not (path.exists() and out.exists()):
            continue
        inside = out.resolve().is_relative_to(path.resolve())
        if out.samefile(path) or inside or path.resolve().is_relative_to(out.resolve()):
            raise SoftSenseError(f"{out}: writing it would destroy the input {path}; rename it")


def _exists(out: Path) -> SoftSenseError:
    return SoftSenseError(
        f"{out}: this file exists, and holds something else; "
        "choose another name, or add --force to replace it"
    )


def _is_replaceable(out: Path, kind: Kind) -> bool:
    with out.open("rb") as file:
        start = file.readline(MAX_LINE)
    if kind == "estimates" and start.startswith(b"time_s,"):
        return {b"health", b"usable"} <= set(start.strip().split(b","))
    return not start or (kind == "picture" and start.startswith(_PICTURE_STARTS))


def _holds(out: Path, recording: Recording) -> bool:
    with TemporaryDirectory() as scratch:
        write_recording(recording, draft := Path(scratch) / out.name)
        if filecmp.cmp(draft, out, shallow=False):
            return True
        return is_bag(out) and _same_messages(draft, out)


def _same_messages(*paths: Path) -> bool:
    """Two bags of the same messages differ in where the clock ended their chunks."""
    from softsense_ros.recordings.bags.reader import Bag

    try:
        with Bag(paths[0]) as first, Bag(paths[1]) as second:
            return all(a == b for a, b in zip(first.messages(), second.messages(), strict=True))
    except (SoftSenseError, ValueError):
        return False
