"""Decodes a video as a player shows it, with its own timestamps. A damaged one is rejected."""

import struct
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import av.logging
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from softsense_ros.camera.frame import MAX_PIXELS, Frame, check_image_size
from softsense_ros.camera.timing import RATE_HINT
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

MAX_MISSING_DURATION = 0.5  # s; an AVI file may end in empty frames


def read_video(path: Path, rate: float | None) -> Generator[Frame]:
    """Yield every frame. `rate`, in frames per second, times a stream without timestamps."""
    packet_count = _count_packets(path)
    with _open_video(path) as (container, stream):
        if _has_timestamps(container):
            rate = None
        elif not rate:
            # A rate in the codec's header may be a time base or an encoder's default.
            nominal = (
                f" (its header says {float(stream.codec_rate):g})" if stream.codec_rate else ""
            )
            raise SoftSenseError(
                f"{path}: this raw {stream.cctx.name} stream has no timestamps, so its frame rate "
                f"is unknown{nominal}; {RATE_HINT}"
            )
        reformatter, clock = VideoReformatter(), _FrameClock(path, float(stream.time_base))
        aspect_ratio = float(stream.sample_aspect_ratio or stream.cctx.sample_aspect_ratio or 1)
        crop = struct.unpack("<4I", stream.cctx.coded_side_data.get("frame_cropping", bytes(16)))
        matrix, time, frame_count = np.eye(2), 0.0, 0
        try:
            for frame in _decode_frames(container, stream, "AUTO"):
                if frame.is_corrupt or frame.decode_error_flags:
                    raise _create_damage_error(path, time)
                if frame_count == 0:
                    matrix = _get_display_matrix(path, frame)
                time = frame_count / rate if rate else clock.get_time(frame)
                frame_count += 1
                frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = crop
                frame.apply_cropping(unaligned=True)
                width = max(round(frame.width * aspect_ratio), 1)
                check_image_size(path, width, frame.height)
                image = reformatter.reformat(frame, width, format="bgr24", threads=1).to_ndarray()
                yield Frame(time, _orient_image(image, matrix), min(frame_count / packet_count, 1))
            if frame_count < packet_count:
                # Threads hide an error in the last frames, but fields and open GOPs count so too.
                with _open_video(path) as reopened:
                    deque(_decode_frames(*reopened, "NONE"), maxlen=0)
        except av.FFmpegError as error:
            raise _create_damage_error(path, time) from error
        if frame_count == 0:
            raise _create_damage_error(path, time)


def _decode_frames(
    container: InputContainer, stream: av.VideoStream, thread_type: str
) -> Iterator[av.VideoFrame]:
    # Without `explode`, a decoder conceals an error with pixels from other frames.
    stream.cctx.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
    stream.cctx.thread_type = thread_type
    return container.decode(stream)


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # An absolute path cannot be parsed as a URL. Generated timestamps are wrong for B-frames.
        container = av.open(str(path.resolve()), "r", container_options={"fflags": "-genpts"})
    except OSError as error:
        raise SoftSenseError(f"{path}: cannot read it: {error.strerror}") from error
    except av.FFmpegError as error:
        raise SoftSenseError(
            f"{path}: no frame can be read, so it is cut short or is not a video; "
            "copy it from the camera again, or save it as MP4 with H.264"
        ) from error
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.cctx is None:
            raise SoftSenseError(
                f"{path}: this {container.format.long_name} file has no decodable video stream"
            )
        check_image_size(path, stream.cctx.width, stream.cctx.height)
        yield container, stream


def _count_packets(path: Path) -> int:
    """Return the number of displayed packets, or reject a container that has lost some."""
    with _capture_errors() as errors, _open_video(path) as (container, stream):
        indexed_count, packet_count, discard_count = len(stream.index_entries), 0, 0
        duration = 0.0
        try:
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    raise _create_damage_error(path, duration)
                if packet.size:
                    packet_count += 1
                    discard_count += packet.is_discard  # a trimmed video starts at a key frame
                    ticks = (packet.dts or 0) + (packet.duration or 0) - (stream.start_time or 0)
                    duration = max(duration, ticks * float(stream.time_base))
        except av.FFmpegError as error:
            raise _create_damage_error(path, duration) from error
        if not stream.frames:
            # Matroska and FLV state no frame count. Their demuxers log an error and resynchronise.
            if any(name == container.format.name for _, name, _ in errors):
                raise _create_damage_error(path, None)
        elif packet_count < indexed_count:
            raise _create_damage_error(path, None)
        # Truncating an AVI file removes its index, but its header still states the length.
        missing_duration = stream.frames * float(stream.time_base) - duration
        if container.format.name == "avi" and missing_duration > MAX_MISSING_DURATION:
            raise _create_damage_error(path, duration)
        return max(packet_count - discard_count, 1)


@contextmanager
def _capture_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Yield FFmpeg's error log. It stays off otherwise, as decoder threads can deadlock on it."""
    level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip_repeated)


def _create_damage_error(path: Path, time: float | None) -> SoftSenseError:
    location = ", and lacks frames" if time is None else f" after {time:.1f} s"
    return SoftSenseError(
        f"{path}: the video is cut short or damaged{location}; copy it from the camera again, "
        "or export its intact part with a video editor"
    )


def _has_timestamps(container: InputContainer) -> bool:
    """FFmpeg invents 25 frames per second for elementary streams and concatenated images."""
    name, flags = container.format.name, container.format.flags
    is_image_sequence = name.endswith("_pipe") or name in ("image2", "mpjpeg")
    return not (is_image_sequence or flags & av.format.Flags.no_timestamps.value)


class _FrameClock:
    """Converts the frames' timestamps to strictly increasing seconds from the first."""

    def __init__(self, path: Path, time_base: float) -> None:
        self._path, self._time_base = path, time_base
        self._first: float | None = None
        self._previous, self._duration = -np.inf, 0

    def get_time(self, frame: av.VideoFrame) -> float:
        ticks: float | None = frame.best_effort_timestamp
        if ticks is None:  # AVI and MPEG streams leave some to follow from the frames' durations
            ticks = 0 if self._first is None else self._previous + self._duration
        elif ticks == self._previous:  # two frames were rounded to one tick
            ticks += 0.5
        if self._first is None:
            self._first = ticks
        if ticks <= self._previous:
            time = (self._previous - self._first) * self._time_base
            raise SoftSenseError(
                f"{self._path}: its timestamps stop increasing after {time:.1f} s; "
                "if it joins several clips, track each of them separately"
            )
        self._previous, self._duration = ticks, frame.duration
        return round((ticks - self._first) * self._time_base, 6)


def _get_display_matrix(path: Path, frame: av.VideoFrame) -> Array:
    """Return the (2, 2) signs that map a stored row vector (u, v) to a displayed one."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return np.eye(2)
    matrix = np.sign(np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)[:2, :2])
    if np.count_nonzero(matrix) > 2:
        raise SoftSenseError(
            f"{path}: its display matrix rotates it by {frame.rotation}°, which is no multiple "
            "of 90°; export it again with a video editor"
        )
    return np.asarray(matrix)


def _orient_image(image: Array, matrix: Array) -> Array:
    if matrix[0, 1]:
        image = cv2.transpose(image)
    for flip_code, sign in zip((1, 0), matrix.sum(axis=0), strict=True):
        if sign < 0:
            image = cv2.flip(image, flip_code)
    return image
