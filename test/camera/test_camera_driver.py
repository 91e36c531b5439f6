"""The live camera on rendered pictures. No real camera is opened."""

from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from softsense_ros.camera.capture import decode_compressed_image, decode_image
from softsense_ros.cli.collection.coverage import bend_of
from softsense_ros.cli.main import main
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.core.share import share_folder
from softsense_ros.devices.camera.driver import CameraDriver
from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.devices.camera.settings import CameraSettings
from softsense_ros.devices.driver import Driver
from softsense_ros.emulators.camera import SCENE
from softsense_ros.emulators.footage import Renderer
from softsense_ros.emulators.sampler import COUNTS_PER_N


class Film:
    """A driver on a simulated clock, which gets pictures that `turn` has turned or mirrored."""

    def __init__(self, monkeypatch, straight, turn=np.asarray, scene=SCENE, **settings):
        self.now, self._turn, self.renderer, self._feed = 9.0, turn, Renderer(scene), PictureFeed()
        monkeypatch.setattr("softsense_ros.devices.camera.driver.monotonic", lambda: self.now)
        numbers = np.zeros(scene.size[::-1])
        u, v = self.renderer.pixels(straight, 0).round().astype(int).T
        numbers[v, u] = np.arange(len(u)) + 1
        dots = [np.argwhere(turn(numbers) == n + 1)[0, ::-1].tolist() for n in range(len(u))]
        usual = {"dots": dots, "length_mm": 100, "bends_to": "right"}
        self.driver = CameraDriver(CameraSettings(**usual | settings), print, self._feed)

    def see(self, markers, seconds=0.05, late=0.0):
        self.now += seconds
        image = np.ascontiguousarray(self._turn(self.renderer.render(markers, self.now)))
        self._feed.put(self.now - late, lambda: image)
        return next((sample.positions for sample in self.driver.read()), None)

    @property
    def findings(self):
        return " ".join(finding.message for finding in self.driver.findings())


@pytest.mark.parametrize(
    ("side", "turn"),
    [("right", np.asarray), ("left", np.fliplr), ("up", np.rot90), ("right", np.flipud)],
)
def test_it_gives_the_shape_in_the_finger_frame_however_it_is_held(monkeypatch, arc, side, turn):
    film = Film(monkeypatch, arc(0), turn, bends_to=side)
    for bend in np.linspace(0, 2.4, 13):
        assert film.see(arc(bend)) == pytest.approx(np.insert(arc(bend), 1, 0, axis=1), abs=6e-4)
    assert not film.findings


def test_the_first_bend_shows_it_the_distortion_of_its_lens(monkeypatch, arc):
    scene = replace(SCENE, size=(640, 480), field=0.14, centre=(0.04, 0.048), barrel=0.6)
    film = Film(monkeypatch, arc(0, 8), scene=scene)

    def degrees_off(bend):
        return abs(np.degrees(bend_of(film.see(arc(bend, 8))[:, ::2]) - bend * 6.5 / 7))

    errors = [degrees_off(bend) for bend in 1.8 * np.sin(np.linspace(0, np.pi, 60))]
    assert min(errors[15:30]) > 3
    assert max(errors[-9:] + [degrees_off(bend) for bend in np.linspace(0, 1.8, 9)]) < 1


def test_too_few_dots_to_show_the_lens_are_a_finding(monkeypatch, arc):
    film = Film(monkeypatch, arc(0, 4))
    film.see(arc(0, 4))
    assert "draw 5 or more, or give `lens`" in film.findings


def test_it_waits_for_the_vented_finger_and_says_so(monkeypatch, arc):
    film = Film(monkeypatch, arc(0))
    assert film.see(arc(1.0)) is None
    assert "vent the finger" in film.findings
    assert film.see(arc(0), seconds=1) is not None


def test_a_holder_that_has_moved_gives_no_shape_until_it_is_back(monkeypatch, arc):
    film = Film(monkeypatch, arc(0))
    seen = [film.see(arc(0) + np.array([shift, 0])) is not None for shift in np.arange(9) / 800]
    assert seen == [True] * 4 + [False] * 5
    assert "base has moved" in film.findings
    assert film.see(arc(0), seconds=1) is not None


def test_lost_dots_and_late_pictures_give_nothing(monkeypatch, arc):
    film = Film(monkeypatch, arc(0))
    film.see(arc(0))
    assert film.see(arc(0), late=2) is None
    assert film.see(arc(0) + 1, seconds=1) is None
    assert "dots are lost" in film.findings


def test_a_local_camera_is_stamped_by_the_kernel_and_released(monkeypatch, arc):
    film, log = Film(monkeypatch, arc(0), device="/dev/null"), []
    capture = SimpleNamespace(
        isOpened=lambda: True,
        set=lambda *setting: log.append(setting),
        read=lambda: (True, film.renderer.render(arc(0), 0)),
        get={cv2.CAP_PROP_POS_MSEC: 10_960.0}.get,
        release=lambda: log.append("released"),
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    monkeypatch.setattr("softsense_ros.camera.capture.monotonic", lambda: film.now)
    with ExitStack() as resources:
        film.driver.connect(resources)
        film.now = 11.0
        assert [sample.time for sample in film.driver.read()] == [10.96]
    assert {(cv2.CAP_PROP_FRAME_WIDTH, 1280), "released"} <= set(log)


@pytest.mark.parametrize(
    ("encoding", "red"),
    [
        ("bgr8", [0, 0, 255] * 2),
        ("rgb8", [255, 0, 0] * 2),
        ("bgra8", [0, 0, 255, 255] * 2),
        ("rgba8", [255, 0, 0, 255] * 2),
        ("yuv422", [90, 81, 240, 81]),  # BT.601
        ("yuv422_yuy2", [81, 90, 81, 240]),
    ],
)
def test_red_is_red_in_each_encoding_with_padded_rows(encoding, red):
    row = bytes([*red, 7, 7])
    image = decode_image(memoryview(row * 3), encoding, 2, 3, len(row))
    assert image == pytest.approx(np.full((3, 2, 3), [0, 0, 255]), abs=2)
    with pytest.raises(SoftSenseError, match="size that they state"):
        decode_image(memoryview(row * 2), encoding, 2, 3, len(row))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"length_mm": None}, "give `length_mm`"),
        ({"bends_to": "down"}, "its dots run that way"),
        ({"device": "a", "topic": "b"}, "not both"),
    ],
)
def test_settings_that_give_no_finger_frame_are_refused(changes, words):
    usual = {"dots": "50,10;52,60", "length_mm": 100, "bends_to": "left"}
    with pytest.raises(SoftSenseError, match=words):
        validate(CameraSettings, usual | changes, "rig.yaml")


def test_doctor_names_an_absent_camera(tmp_path):
    camera = f"{{device: {tmp_path}/absent, length_mm: 100, bends_to: left}}"
    (tmp_path / "rig.yaml").write_text(f"rig: {{camera: {camera}}}")
    result = CliRunner().invoke(main, ["doctor", str(tmp_path / "rig.yaml"), "--seconds", "0.5"])
    assert result.exit_code == 1
    assert "/dev/v4l/by-id" in result.output


def test_doctor_weighs_and_shows_the_view_on_the_emulated_cheap_rig(tmp_path, monkeypatch):
    monkeypatch.setattr(Driver, "silence_seconds", 60)  # a stalled emulator is no outage
    monkeypatch.setattr("softsense_ros.devices.sampler.weighing.READINGS", 5)
    text = (share_folder("config") / "webcam_rig.yaml").read_text()
    (tmp_path / "rig.yaml").write_text(text.replace("# emulate", "emulate"))
    arguments = f"doctor {tmp_path}/rig.yaml --weigh 200 --picture {tmp_path}/view.png"
    output = CliRunner().invoke(main, arguments.split(), catch_exceptions=False).output
    assert float(output.split("counts_per_n:")[1]) == pytest.approx(COUNTS_PER_N, rel=2e-3)
    assert cv2.imread(str(tmp_path / "view.png")).shape[1::-1] == SCENE.size


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
def test_a_compressed_image_is_decoded_as_bgr_unless_truncated(suffix):
    image = np.full((48, 64, 3), (200, 100, 20), np.uint8)
    data = cv2.imencode(suffix, image)[1].tobytes()
    decoded = decode_compressed_image(memoryview(data), "rgb8; compressed bgr8")
    assert decoded.astype(int) == pytest.approx(image.astype(int), abs=2)
    with pytest.raises(SoftSenseError, match="format 'h264' cannot be decoded"):
        decode_compressed_image(memoryview(data[:60]), "h264")
