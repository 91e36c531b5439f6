"""Videos and photos are read as a player shows them, with their own times, or are rejected."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from softsense_ros.camera.frames import read_frames
from softsense_ros.camera.timing import report_gap, rescale_times
from softsense_ros.core.errors import SoftSenseError

RATE, FRAME_COUNT = 40, 60
CONTAINERS = [
    ("a.mp4", "libx264"),
    ("a.mov", "mpeg4"),
    ("a.mkv", "libx264"),
    ("a.mkv", "mjpeg"),
    ("a.webm", "libvpx"),
    ("a.avi", "mjpeg"),
    ("a.avi", "libx264"),
    ("a.ts", "libx264"),
]


def encode_video(path, codec="libx264", images=None, ticks=None, configure=None, audio_ticks=0):
    """Write `images`, or noise, at `ticks` of 1 / RATE s."""
    if images is None:
        images = np.random.default_rng(0).integers(0, 255, (FRAME_COUNT, 48, 64, 3), np.uint8)
    with av.open(path, "w") as container:
        video = container.add_stream(codec, RATE)
        video.cctx.height, video.cctx.width = images[0].shape[:2]
        video.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec in ("mjpeg", "mpeg4"):
            video.cctx.qmax = 10
        if configure:
            configure(video)
        if audio_ticks:
            audio = container.add_stream("aac", 8000, layout="mono")
            samples = np.zeros((1, 8000 * audio_ticks // RATE), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(audio.encode(silence) + audio.encode())
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = index if ticks is None else ticks[index]
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def read_times(path, rate=None):
    return [frame.time for frame in read_frames(path, rate)]


def draw_dot():
    """Return a 64 by 48 image with a white square around the pixel (10, 6)."""
    image = np.zeros((48, 64, 3), np.uint8)
    image[4:9, 8:13] = 255
    return image


def locate_dot(path):
    """Return the first frame's width and height, and the u and v of its bright pixels."""
    image = next(read_frames(path)).image
    return (*image.shape[1::-1], *np.argwhere(image[..., 1] > 128).mean(axis=0)[::-1])


@pytest.mark.parametrize(("name", "codec"), CONTAINERS)
def test_each_container_gives_every_frame_with_its_time(tmp_path, name, codec):
    times = read_times(encode_video(tmp_path / name, codec))
    assert times == pytest.approx(np.arange(FRAME_COUNT) / RATE)


@pytest.mark.parametrize(("name", "codec"), [CONTAINERS[i] for i in (0, 2, 5, 7)])
def test_dropped_frames_leave_a_reported_gap(tmp_path, caplog, name, codec):
    ticks = np.r_[0:20, 35:75]
    times = read_times(encode_video(tmp_path / name, codec, ticks=ticks.tolist()))
    assert times == pytest.approx(ticks / RATE)
    report_gap(tmp_path / name, np.array(times))
    assert "no frames for 0.40 s after 0.5 s" in caplog.text


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_longer_audio_track_is_no_damage(tmp_path, name):
    assert len(read_times(encode_video(tmp_path / name, audio_ticks=200))) == FRAME_COUNT


def test_a_trimmed_video_starts_at_its_edit(tmp_path):
    path = encode_video(tmp_path / "a.mp4", ticks=range(-25, 35))
    assert read_times(path) == pytest.approx(np.arange(35) / RATE)


@pytest.mark.parametrize("position", [0.3, 0.6, 0.8])
@pytest.mark.parametrize(("name", "codec"), CONTAINERS[:-1])
def test_a_video_with_a_zeroed_block_is_rejected(tmp_path, capfd, name, codec, position):
    data = bytearray(encode_video(path := tmp_path / name, codec).read_bytes())
    start, length = int(position * len(data)), len(data) // 10
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    with pytest.raises(SoftSenseError, match="cut short"):
        read_times(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("name", "codec"), CONTAINERS)
def test_a_truncated_video_is_rejected(tmp_path, name, codec):
    data = encode_video(path := tmp_path / name, codec).read_bytes()
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(SoftSenseError, match="cut short"):
        read_times(path)


def test_concatenated_clips_are_rejected(tmp_path):
    path = encode_video(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(SoftSenseError, match=r"stop increasing|damaged"):
        read_times(path)


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.mjpeg", "mjpeg")])
def test_a_raw_stream_needs_a_rate(tmp_path, name, codec):
    path = encode_video(tmp_path / name, codec).rename(tmp_path / "capture.bin")
    with pytest.raises(SoftSenseError, match=r"has no timestamps.*--rate"):
        read_times(path)
    assert read_times(path, 90) == pytest.approx(np.arange(FRAME_COUNT) / 90)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [  # ISO 14496-12 displays the pixel (u, v) at (au + cv, bu + dv), for the matrix a, b, c, d
        ((1, 0, 0, 1), (64, 48, 10, 6)),
        ((-1, 0, 0, 1), (64, 48, 53, 6)),
        ((1, 0, 0, -1), (64, 48, 10, 41)),
        ((-1, 0, 0, -1), (64, 48, 53, 41)),
        ((0, 1, 1, 0), (48, 64, 6, 10)),
        ((0, 1, -1, 0), (48, 64, 41, 10)),
        ((0, -1, 1, 0), (48, 64, 6, 53)),
        ((0, -1, -1, 0), (48, 64, 41, 53)),
    ],
)
def test_the_display_matrix_is_applied(tmp_path, matrix, expected):
    data = bytearray(encode_video(path := tmp_path / "a.mp4", images=[draw_dot()]).read_bytes())
    a, b, c, d = (element << 16 for element in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert locate_dot(path) == pytest.approx(expected)


def test_an_oblique_display_matrix_is_rejected(tmp_path):
    path = encode_video(tmp_path / "a.mp4", configure=lambda s: s.set_display_rotation(30))
    with pytest.raises(SoftSenseError, match="no multiple of 90°"):
        read_times(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("ratio", [Fraction(2), Fraction(3, 4)])
def test_pixels_are_made_square(tmp_path, name, ratio):
    def set_ratio(stream):
        stream.cctx.sample_aspect_ratio = ratio

    path = encode_video(tmp_path / name, images=[draw_dot()] * 9, configure=set_ratio)
    assert locate_dot(path) == pytest.approx((64 * ratio, 48, 10.5 * ratio - 0.5, 6), abs=0.5)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize("bit_depth", [10, 12, 16])
def test_deep_photos_keep_their_contrast_and_relative_brightness(
    tmp_path, bit_depth, channel_count, suffix
):
    image = np.random.default_rng(0).integers(0, 256, (8, 8, channel_count), np.uint16)
    for index in range(2):
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), (image << bit_depth - 8) >> index)
    first, second = (frame.image for frame in read_frames(tmp_path))
    assert np.abs(first - image.astype(int)).max() <= 1
    assert np.abs(second - image / 2).max() <= 1


def test_a_floating_point_tiff_stack_gives_each_page(tmp_path):
    pages = [Image.fromarray(np.full((8, 8), level, np.float32)) for level in (0.8, 0.4, 0.2)]
    pages[0].save(path := tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    frames = list(read_frames(path, 10))
    assert [frame.image.mean() for frame in frames] == [204, 102, 51]
    assert [frame.time for frame in frames] == [0, 0.1, 0.2]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_the_exif_orientation_of_a_photo_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be rotated clockwise by 90°
    Image.fromarray(draw_dot()).save(tmp_path / f"0{suffix}", exif=exif)
    assert locate_dot(tmp_path) == pytest.approx((48, 64, 41, 10))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".pgm"])
def test_a_truncated_photo_gets_one_message(tmp_path, capfd, suffix):
    image = np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)
    Image.fromarray(image).save(path := tmp_path / f"0{suffix}")
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(SoftSenseError, match="cut short or damaged"):
        read_times(tmp_path)
    assert capfd.readouterr().err == ""


def test_a_missing_photo_is_rejected_when_rate_times_the_rest(tmp_path):
    for number in (8, 9, 10, 13):
        cv2.imwrite(str(tmp_path / f"frame_{number}.png"), draw_dot())
    with pytest.raises(SoftSenseError, match=r"frame_10.png: the next photo is frame_13"):
        read_times(tmp_path, 30)
    assert read_times(tmp_path) == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(5))
def test_rescaling_keeps_skipped_frames_despite_rounded_timestamps(seed):
    indices = np.flatnonzero(np.random.default_rng(seed).random(3000) > 0.01)
    milliseconds = np.rint(indices * 1000 / 30)
    expected = (indices - indices[0]) / 120
    assert rescale_times(milliseconds, 120) == pytest.approx(expected, abs=0.5 / 120)
