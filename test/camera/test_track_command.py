import re
import resource
import struct

import cv2
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot
from matplotlib.backend_bases import KeyEvent, MouseEvent
from PIL import Image

from softsense_ros.camera.frames import read_frames
from softsense_ros.cli.main import main
from softsense_ros.emulators.footage import Renderer, Scene, write_video

SCENE = Scene(size=(640, 480), skew=np.radians(15), shake=0.01, noise=5, hand_period=2)
TIME = np.arange(90) / 30
BENDS = 1.3 - 1.3 * np.cos(2 * TIME)
PLACE = b"+48.8584+002.2945/"


def track(*args):
    return CliRunner().invoke(main, ["track", *map(str, args)])


def as_text(pixels):
    return ";".join(f"{u:.0f},{v:.0f}" for u, v in pixels)


@pytest.fixture(scope="module")
def film(arc, tmp_path_factory):
    path, camera = tmp_path_factory.mktemp("film") / "finger.mp4", Renderer(SCENE)
    exposures = (np.array([arc(bend + d, 8) for d in (-0.02, 0, 0.02)]) for bend in BENDS)
    write_video(path, map(camera.render, exposures, TIME), 30, SCENE.size)
    return path, camera.pixels(arc(0, 8), 0)


def as_from_a_phone(video):
    """Edit an MP4's index, which comes last: turned by 90°, slower after frame 30, with a place."""
    data = bytearray(video.read_bytes())
    index = data.rindex(b"moov")

    def grow(boxes, at, extra):
        data[at:at] = extra
        for box in boxes:
            start = data.index(box, index) - 4
            struct.pack_into(
                ">I", data, start, struct.unpack_from(">I", data, start)[0] + len(extra)
            )

    matrix = 0, 1 << 16, 0, -(1 << 16), 0, 0, 0, 0, 1 << 30
    struct.pack_into(">9i", data, data.index(b"tkhd", index) + 44, *matrix)
    times = data.index(b"stts", index)
    count, step = struct.unpack_from(">2I", data, times + 12)
    struct.pack_into(">3I", data, times + 8, 2, 30, step)
    parents = b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"
    grow(parents, times + 20, struct.pack(">2I", count - 30, 2 * step))
    data = data[:index] + data[index:].replace(b"edts", b"free")
    place = struct.pack(">I4s2H", 12 + len(PLACE), b"\xa9xyz", len(PLACE), 0) + PLACE
    grow([b"moov"], len(data), struct.pack(">I4s", 8 + len(place), b"udta") + place)
    return data


def test_the_angle_of_a_blurred_noisy_skewed_video_is_within_a_degree(film, arc, tmp_path):
    result = track(
        film[0], "--dots", as_text(film[1]), "--length", 100, "--out", tmp_path / "t.csv"
    )
    assert result.exit_code == 0, result.output
    table = pd.read_csv(tmp_path / "t.csv")
    assert table.time_s.to_numpy() == pytest.approx(TIME, abs=1e-5)
    errors = np.degrees(table.angle_rad - BENDS * 6.5 / 7)  # the last chord's heading
    assert 0.8 < errors.notna().mean() < 1
    assert np.sqrt((errors**2).mean()) < 1
    tips = table[["marker_7_x_m", "marker_7_z_m"]] - np.array([arc(b, 8)[-1] for b in BENDS])
    assert tips.abs().max().max() < 0.002
    assert table.loc[0, ["marker_7_u_px", "marker_7_v_px"]].tolist() == pytest.approx(
        film[1][7], abs=1
    )
    assert "off square, which is corrected" in result.output
    assert cv2.imread(str(tmp_path / "t_overlay.png")).shape == (3 * 420, 4 * 560, 3)


def test_a_lens_that_too_few_dots_cannot_show_is_named_and_its_calibration_cures_it(arc, tmp_path):
    scene = Scene(size=(400, 300), field=0.14, centre=(0.04, 0.048), dot_radius=0.003, barrel=0.6)
    camera, video, bends = Renderer(scene), tmp_path / "v.mp4", BENDS[:30]
    write_video(video, (camera.render(arc(bend, 4), 0) for bend in bends), 30, scene.size)
    (tmp_path / "lens.yaml").write_text(
        "{image_width: 400, image_height: 300, distortion_coefficients: [-0.6, 0, 0, 0], "
        "camera_matrix: [400, 0, 200, 0, 400, 150, 0, 0, 1]}"
    )

    def tracked(*options):
        dots, out = as_text(camera.pixels(arc(0, 4), 0)), tmp_path / "t.csv"
        output = track(video, "--dots", dots, "--out", out, *options).output
        return output, np.degrees(pd.read_csv(out).angle_rad - bends * 2.5 / 3).abs().max()

    output, error = tracked()
    assert 2 < error < float(re.search(r"shift the angle by up to (\d+)°", output)[1])
    output, error = tracked("--lens", tmp_path / "lens.yaml")
    assert "corrected by its calibration" in output
    assert error < 0.7


def test_a_phones_video_is_upright_with_its_own_times_and_its_place_stays_behind(film, tmp_path):
    (video := tmp_path / "phone.mp4").write_bytes(as_from_a_phone(film[0]))
    upright = np.column_stack([479 - film[1][:, 1], film[1][:, 0]])
    out, overlay = tmp_path / "t.csv", tmp_path / "o.mp4"
    result = track(video, "--dots", as_text(upright), "--out", out, "--overlay", overlay)
    assert result.exit_code == 0, result.output
    table = pd.read_csv(out)
    assert table.time_s.to_numpy() == pytest.approx(np.maximum(TIME, 2 * TIME - 1), abs=1e-5)
    assert "angle_7_rad" in table
    assert "marker_1_x_m" not in table  # no length was given
    assert len(list(read_frames(overlay))) == len(TIME)
    assert PLACE in video.read_bytes()
    assert PLACE[:8] not in overlay.read_bytes() + out.read_bytes() + result.output.encode()
    assert overlay.read_bytes().count(b"tkhd") == 1  # one track, of pictures


def test_photos_come_upright_in_the_order_of_their_numbers_without_their_place(arc, tmp_path):
    camera, exif = Renderer(Scene(size=(480, 360), dot_radius=0.003)), Image.Exif()
    exif[0x0112], exif[0x8825] = 6, {1: "N", 2: (48.0, 51.0, 30.0)}  # turned, and a latitude
    (folder := tmp_path / "photos").mkdir()
    for number, bend in ((8, 0), (9, 0.9), (10, 1.8)):
        stored = np.rot90(camera.render(arc(bend, 4), 0)[..., ::-1])
        Image.fromarray(stored).save(folder / f"IMG_{number}.JPG", exif=exif)
    args = folder, "--dots", as_text(camera.pixels(arc(0, 4), 0)), "--out", tmp_path / "t.csv"
    assert track(*args, "--overlay", tmp_path / "o.jpg").exit_code == 0
    angle = pd.read_csv(tmp_path / "t.csv").angle_rad.tolist()
    assert angle == pytest.approx([0, 0.75, 1.5], abs=0.02)
    assert not Image.open(tmp_path / "o.jpg").getexif()
    assert "one of the photos" in track(*args, "--overlay", folder / "IMG_8.JPG").output
    (folder / "IMG_9.JPG").write_bytes((folder / "IMG_9.JPG").read_bytes()[:9000])
    assert "IMG_9.JPG: this photo is cut short" in track(*args).output


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("no dots", "no dot stands out"),
        ("dots vanish", "found only"),
        ("no index", "cut short"),
        ("half the frames", "cut short or damaged after"),
        ("absent", "no such video"),
    ],
)
def test_bad_footage_gets_one_message_and_leaves_nothing(film, tmp_path, capfd, trouble, message):
    video = tmp_path / "bad.avi"
    images = [frame.image for frame in read_frames(film[0])][:50]
    blank = np.full_like(images[0], 120)
    shown = {"no dots": [blank] * 3, "dots vanish": images[:1] + [blank] * 9}
    if trouble == "no index":
        video.write_bytes(film[0].read_bytes()[:100_000])
    elif trouble != "absent":
        write_video(video, shown.get(trouble, images), 30, SCENE.size)
    if trouble == "half the frames":
        video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    capfd.readouterr()
    result = track(video, "--dots", as_text(film[1]), "--out", tmp_path / "t.csv")
    assert result.exit_code == 1
    lines = [line for line in result.output.splitlines() if not line.startswith("Tracking")]
    assert len(lines) == 1
    assert message in lines[0]
    assert capfd.readouterr().err == ""
    assert set(tmp_path.iterdir()) <= {video}


def test_the_overlay_cannot_replace_the_video(film, tmp_path):
    result = track(film[0], "--out", tmp_path / "t.csv", "--overlay", film[0])
    assert "would destroy the input" in result.output


def test_only_earlier_tracks_are_replaced_unasked(film, tmp_path):
    log = "time_s,pressure_kpa,flex_v\n0,1,2\n"
    (out := tmp_path / "run.csv").write_text(log)
    args = film[0], "--dots", as_text(film[1][:2]), "--out", out
    assert "--force" in track(*args).output
    assert out.read_text() == log
    assert track(*args, "--force").exit_code == 0
    assert track(*args).exit_code == 0


def test_the_dots_can_be_clicked(film, tmp_path, monkeypatch):
    pyplot.switch_backend("agg")
    assert "--dots" in track(film[0], "--out", tmp_path / "t.csv").output

    def user(canvas, timeout):
        canvas.draw()
        places = canvas.figure.axes[0].transData.transform([(5, 5), (5, 5), *film[1]])
        for place, button in zip(places, [1, 3] + [1] * 8, strict=True):  # one click is undone
            click = MouseEvent("button_press_event", canvas, *place, button)
            canvas.callbacks.process(click.name, click)
        canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", canvas, "enter"))

    monkeypatch.setattr("softsense_ros.plots.screen.has_display", lambda: True)
    monkeypatch.setattr("matplotlib.backend_bases.FigureCanvasBase.start_event_loop", user)
    result = track(film[0], "--out", tmp_path / "t.csv")
    assert f'--dots "{as_text(film[1])}"' in result.output
    assert "marker_7_u_px" in pd.read_csv(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ([7, 6, 5, 4, 3, 2, 1, 0], "their order is reversed"),
        ([7, 0], "their order is reversed"),
        ([0, 2, 1, 3, 4, 5, 6, 7], "out of order: their line reverses at dot 1"),
        ([0, 1, 2, 3, 4, 5, 7, 6], "out of order: their line reverses at dot 6"),
        ([1, 2, 3, 4, 5, 6, 7, 0], "out of order"),
    ],
)
def test_dots_in_the_wrong_order_are_rejected(film, tmp_path, order, message):
    result = track(film[0], "--dots", as_text(film[1][order]), "--out", tmp_path / "t.csv")
    assert message in result.output
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["o.mp4", "o.png", "o.jpg"])
def test_a_failed_overlay_write_leaves_neither_file(film, tmp_path, name):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    outputs = "--out", tmp_path / "t.csv", "--overlay", tmp_path / name
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))  # the table fits
    try:
        result = track(film[0], "--dots", as_text(film[1][:3]), *outputs)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"{name}: cannot write it: File too large" in result.output
    assert not any(tmp_path.iterdir())


def test_rate_overrides_the_timestamps_of_slow_motion(film, tmp_path):
    track(film[0], "--dots", as_text(film[1]), "--rate", 240, "--out", tmp_path / "t.csv")
    times = pd.read_csv(tmp_path / "t.csv").time_s.to_numpy()
    assert times == pytest.approx(np.arange(90) / 240, abs=1e-5)
