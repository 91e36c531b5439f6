"""Reading and writing a recording, in the format that its path implies."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any, Protocol

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import ANGLE, SEGMENT_ANGLE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import load_settings, validate
from softsense_ros.recordings.alignment import merge_shape
from softsense_ros.recordings.checks import check_plausible
from softsense_ros.recordings.columns import to_columns, to_recording, wanted_columns
from softsense_ros.recordings.mapping import SIGNALS, RecordingMap
from softsense_ros.recordings.memory import table_of
from softsense_ros.recordings.motive.finger import take_shape
from softsense_ros.recordings.motive.take import is_motive, read_take
from softsense_ros.recordings.recording import TIME, Recording
from softsense_ros.recordings.request import Request, tell_ignored
from softsense_ros.recordings.signals import with_derived_angles
from softsense_ros.recordings.table import listing
from softsense_ros.recordings.table_files import TEXT, detect_format, read_table
from softsense_ros.recordings.text.csv_file import check_csv_name, write_csv
from softsense_ros.recordings.tracks.shape import read_shape
from softsense_ros.recordings.video_map import VideoMap

# The readers of MAT files and bags are imported on use: each takes longer than reading a CSV file.

BAG_SUFFIXES = (".mcap", ".db3", ".bag")
_SHAPE_CHANNELS = (SIGNALS["marker_x"], ANGLE, SEGMENT_ANGLE.format(1))


class Columns(Protocol):
    """A dict of columns, or a pandas DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]:
        """Each column's name and values."""


FilePath = str | PathLike[str]
Source = FilePath | Columns | Recording
Map = FilePath | Mapping[str, Any]
"""A map's YAML file, or a dict of the same keys."""


def is_bag(path: Path) -> bool:
    """Whether a path names a bag."""
    return path.is_dir() or path.suffix.lower() in BAG_SUFFIXES


def _is_mat(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def read_recording(
    source: Source,
    map_path: Map | None = None,
    *,
    time: str | None = None,
    rate: float | None = None,
    channels: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    finger: str | None = None,
    motive: FilePath | None = None,
    video: FilePath | VideoMap | None = None,
) -> Recording:
    """As `softsense_ros.read`. `video` may also be settings in place of the map's."""
    request = Request([channels] if isinstance(channels, str) else channels, optional)
    if isinstance(source, Recording):
        return _narrowed(source, request)
    mapping = read_map(map_path)
    options = {"time": time, "rate": rate, "namespace": finger}
    given = validate(RecordingMap, {k: v for k, v in options.items() if v is not None}, "read")
    mapping = mapping.model_copy(update={k: getattr(given, k) for k in given.model_fields_set})
    path = Path(expanduser(source)) if isinstance(source, str | PathLike) else None
    if finger is not None and not (path and is_bag(path)):
        tell_ignored(str(path or "the columns"), "finger", [finger], "only a bag holds several")
    if isinstance(video, VideoMap):
        mapping, video = mapping.model_copy(update={"video": video}), None
    take, footage = (
        Path(own) if own else beside(path, mapped) if mapped else None
        for own, mapped in ((motive, mapping.motive.file), (video, mapping.video.file))
    )
    if take and footage:
        raise SoftSenseError(f"{take} and {footage} would both give the finger's shape; keep one")
    merged = bool(take or footage) and any(map(request.wants, _SHAPE_CHANNELS))
    log_request = Request() if merged else request  # the shape is matched to the log's sensors
    try:
        if path is None:
            recording = to_recording(table_of(source), mapping, log_request)
        else:
            recording = _read_file(path, mapping, log_request, merged)
        if merged and (other := take or footage):
            shape = (
                take_shape(read_take(take), mapping.motive)
                if take
                else read_shape(other, mapping.video)
            )
            recording = merge_shape(recording, shape, mapping.delays.get("markers"))
            recording = _narrowed(recording, request, tell=True)
    except OSError as error:
        raise SoftSenseError(
            f"{error.filename or path}: cannot read it: {error.strerror or error}"
        ) from error
    if mapping.pressure is not None and mapping.pressure.absolute is not None:
        recording = replace(recording, pressure_confirmed=True)
    check_plausible(recording)
    return recording


def _narrowed(recording: Recording, request: Request, tell: bool = False) -> Recording:
    if request.everything:
        return recording
    recording = replace(recording, channels=with_derived_angles(recording.channels, request))
    if lacking := request.lacking(recording.channels):
        raise SoftSenseError(
            f"{recording.source}: no column {' or '.join(lacking[:6])}; "
            f"found {listing(recording.channels)}. Give a recording that has it"
        )
    chosen = request.select(recording.channels, recording.source)
    if tell:
        tell_ignored(
            recording.source, "channel", [n for n in recording.channels if n not in chosen]
        )
    return replace(recording, channels=chosen)


def read_map(source: Map | None) -> RecordingMap:
    """The map in a YAML file or a dict, or an empty one."""
    if isinstance(source, Mapping):
        return validate(RecordingMap, dict(source), "the map")
    return load_settings(RecordingMap, Path(expanduser(source))) if source else RecordingMap()


def beside(recording: Path | None, name: str) -> Path:
    """The file that a map names for a recording. Columns in memory count as the working folder."""
    if recording is None:
        return Path(name)
    return recording.parent / name.replace("{stem}", recording.stem)


def _read_file(path: Path, mapping: RecordingMap, request: Request, merged: bool) -> Recording:
    if is_bag(path):
        from softsense_ros.recordings.bags.channels import read_bag

        return read_bag(path, mapping, request)[0]
    if detect_format(path) != TEXT or not is_motive(path):
        return to_recording(read_table(path, wanted_columns(mapping, request)), mapping, request)
    columns = read_take(path).columns()
    if merged or request.lacking(columns):
        raise SoftSenseError(
            f"{path}: this is a Motive export, which has no sensors; "
            "merge it with their log: softsense convert LOG --motive EXPORT --out FILE"
        )
    return _narrowed(Recording(columns.pop(TIME), columns, str(path)), request, tell=True)


def write_recording(recording: Recording, path: Path) -> None:
    """Write a .mcap bag, a .mat file or else CSV, whole or not at all."""
    if path.suffix.lower() == ".mcap":
        from softsense_ros.recordings.bags.export import write_bag

        write_bag(recording, path)
    else:
        _write_columns(to_columns(recording), path)


def _write_columns(columns: Mapping[str, Array], path: Path) -> None:
    if _is_mat(path):
        from softsense_ros.recordings.binary.mat_file import write_mat

        write_mat(columns, path)
    else:
        check_csv_name(path, ".csv, .mat or .mcap")
        write_csv(columns, path)
