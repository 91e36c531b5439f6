import cv2
import numpy as np
import pytest
import yaml

from softsense_ros import geometry
from softsense_ros.camera.settings import ViewSettings
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import load_settings, validate
from softsense_ros.emulators.footage import Renderer, Scene
from softsense_ros.ros.deploy.parameters import from_parameters, to_parameters

BENDS = np.linspace(0, 3, 200)
WEBCAM = {
    "image_width": 1280,
    "image_height": 720,
    "camera_matrix": [1100.0, 0, 652, 0, 1100, 351, 0, 0, 1],
    "distortion_coefficients": [-0.45, 0.2, 1e-05, 0.001, 0],
}
RATIONAL = [0.3, -0.1, 0, 0.001, 0.01, 0.7, -0.05, 0]


def seen_from(points, skew=0.0, direction=0.0):
    camera = Renderer(Scene(size=(128, 72), skew=np.radians(skew), skew_direction=direction))
    return 10 * camera.pixels(points, 0) @ (1, 1j)


def degrees_off(found, true):
    return np.degrees(abs((geometry.segment_angles(found) - geometry.segment_angles(true)).sum(1)))


@pytest.mark.parametrize("turn", [1, 1j, -1, np.exp(2j)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_finger_frame_is_found_however_the_camera_is_held(arc, turn, mirrored):
    true = np.array([arc(bend) for bend in BENDS[20:]])  # never quite straight
    pixels = seen_from(true) * turn
    pixels = pixels.conj() if mirrored else pixels
    plane = ViewSettings(length_mm=100).plane(pixels)
    assert plane.markers(pixels) == pytest.approx(true, abs=1e-6)
    assert plane.slant is None


@pytest.mark.parametrize("direction", [0, 0.8, 1.6, 2.4])
def test_a_slant_is_found_from_the_links_that_keep_their_length(arc, direction):
    true = np.array([arc(bend, 8) for bend in BENDS])
    pixels = seen_from(true, 30, direction)
    pixels += np.random.default_rng(0).normal(0, 0.1, (*pixels.shape, 2)) @ (1, 1j)
    plane = ViewSettings().plane(pixels)
    assert np.sqrt(np.mean(degrees_off(plane.markers(pixels), true) ** 2)) < 0.5
    assert np.degrees(plane.slant) == pytest.approx(30, abs=6)


@pytest.mark.parametrize("dots", [2, 3, 5, 10])
@pytest.mark.parametrize("stretch", [-0.08, 0.08])
def test_a_finger_that_stretches_as_it_bends_is_not_taken_for_a_slant(arc, dots, stretch):
    true = np.array([arc(bend, dots, 0.1 * (1 + stretch * bend)) for bend in BENDS])
    assert ViewSettings().plane(seen_from(true)).slant is None


def test_a_rectangle_gives_the_slant_and_the_scale_for_two_dots(arc):
    true = np.array([arc(bend, 2) for bend in BENDS])
    corners = seen_from(np.array([[0, 0], [0.12, 0], [0.12, 0.08], [0, 0.08]]), 40, 1)
    view = ViewSettings(corners=[(c.real, c.imag) for c in corners], rectangle_mm=(120, 80))
    pixels = seen_from(true, 40, 1)
    assert view.plane(pixels).markers(pixels) == pytest.approx(true, abs=1e-6)


def through(lens, points, field=0.15):
    """The pixels of a finger that fills a 720p picture, by OpenCV's model of the lens."""
    matrix, terms = (
        np.reshape(lens["camera_matrix"], (3, 3)),
        np.r_[lens["distortion_coefficients"]],
    )
    rays = (points - (0.04, 0.045)).reshape(-1, 1, 2) * 720 / field / matrix[0, 0]
    if lens.get("distortion_model") == "equidistant":
        pixels = cv2.fisheye.distortPoints(rays, matrix, terms)
    else:
        rest = np.zeros(3)
        pixels = cv2.projectPoints(np.insert(rays, 2, 1, axis=2), rest, rest, matrix, terms)[0]
    return pixels.reshape(points.shape) @ (1, 1j)


@pytest.mark.parametrize("with_rectangle", [False, True])
def test_barrel_distortion_is_found_from_the_motion(arc, with_rectangle):
    true = np.array([arc(bend, 8) for bend in 0.6 * BENDS])
    pixels = through(WEBCAM, true)
    pixels += np.random.default_rng(0).normal(0, 0.1, (*pixels.shape, 2)) @ (1, 1j)
    corners = through(WEBCAM, np.array([[0, 0], [0.12, 0], [0.12, 0.08], [0, 0.08]]))
    card = {"corners": [(c.real, c.imag) for c in corners], "rectangle_mm": (120, 80)}
    view = ViewSettings(**(card if with_rectangle else {}))
    assert degrees_off(view.plane(pixels).markers(pixels), true).mean() > 2
    assert degrees_off(view.plane(pixels, (1280, 720)).markers(pixels), true).mean() < 1


def ros_file(path, lens):
    values = {"camera_name": "usb_cam", "distortion_model": "plumb_bob"} | lens
    for name, rows in ("camera_matrix", 3), ("distortion_coefficients", 1):
        values[name] = {"rows": rows, "cols": len(lens[name]) // rows, "data": lens[name]}
    path.write_text(yaml.safe_dump(values))


def opencv_file(path, lens):
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in lens.items():
        file.write(name, np.array([value], float) if isinstance(value, list) else value)
    file.release()


def old_opencv_file(path, lens):
    opencv_file(path, lens)
    path.write_text("%YAML:1.0\n" + path.read_text().partition("\n")[2])


def write_one_dimensional_arrays(path, lens):
    """OpenCV 5 tags these as `opencv-nd-matrix`."""
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in lens.items():
        file.write(name, np.array(value, float) if isinstance(value, list) else value)
    file.release()


def test_an_error_in_a_calibration_file_names_the_file_and_the_key(tmp_path):
    ros_file(tmp_path / "lens.yaml", WEBCAM)
    with (tmp_path / "lens.yaml").open("a") as file:
        file.write("Distortion_Model: fov\n")
    with pytest.raises(ValueError, match=r"lens.yaml: distortion_model: Input should be"):
        ViewSettings(lens=tmp_path / "lens.yaml")


def test_a_transposed_camera_matrix_is_rejected():
    transposed = np.reshape(WEBCAM["camera_matrix"], (3, 3)).T.ravel().tolist()
    with pytest.raises(ValueError, match="is it transposed"):
        ViewSettings(lens=WEBCAM | {"camera_matrix": transposed})


@pytest.mark.parametrize(
    "write", [ros_file, opencv_file, old_opencv_file, write_one_dimensional_arrays]
)
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"distortion_model": "equidistant", "distortion_coefficients": [0.05, -0.01, 0.0, 0.0]},
        {"distortion_model": "rational_polynomial", "distortion_coefficients": RATIONAL},
    ],
)
def test_a_calibration_file_corrects_three_dots_in_smaller_pictures(arc, tmp_path, write, changes):
    write(tmp_path / "lens.yaml", WEBCAM | changes)
    true = np.array([arc(bend, 3) for bend in 0.6 * BENDS])
    pixels = (through(WEBCAM | changes, true) - (0.5 + 0.5j)) / 2
    (tmp_path / "map.yaml").write_text("{length_mm: 100, lens: lens.yaml}")
    view = load_settings(ViewSettings, tmp_path / "map.yaml")  # the lens's file lies beside it
    view = ViewSettings(**from_parameters(to_parameters(view)))  # as a node gets it
    plane = view.plane(pixels, (640, 360))
    assert plane.markers(pixels) == pytest.approx(true, abs=1e-5)
    assert np.isnan(plane.markers(np.array([pixels[0, 0], np.nan]))[1]).all()
    with pytest.raises(SoftSenseError, match="1280 by 720 pixels, but these have 640 by 480"):
        view.lens.check_size((640, 480))


def test_a_calibration_that_cannot_be_inverted_at_the_dots_is_refused():
    view = ViewSettings(lens=WEBCAM | {"distortion_coefficients": [-0.9, 0, 0, 0]})
    with pytest.raises(SoftSenseError, match="does not hold where the dots are"):
        view.plane(np.array([[640 + 360j, 1270 + 700j]]))


def test_a_given_direction_is_the_angles_zero():
    pixels = np.array([[0, 100j], [0, 100 + 100j]])
    markers = ViewSettings(along="50,0;49,1").plane(pixels).markers(pixels)
    assert np.degrees(geometry.segment_angles(markers)).ravel() == pytest.approx([45, 90])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"dots": "1,2"}, "2 to 65 dots"),
        ({"dots": ";"}, "U,V;U,V"),
        ({"dots": "1;2"}, "U,V;U,V"),
        ({"dots": "1,2;nan,3"}, "finite"),
        ({"length_mm": 0.1}, "length_mm"),
        ({"corners": "0,0;9,0;9,9;0,9"}, "its size"),
        ({"corners": "0,0;9,9;9,0;0,9", "rectangle_mm": (9, 9)}, "in turn"),
        ({"lens": "absent.yaml"}, "absent.yaml: cannot read"),
        ({"lens": __file__}, "give the YAML file of a camera calibration"),
        ({"lens": WEBCAM | {"distortion_coefficients": [0.1]}}, "4 or 5 or"),
        ({"lens": WEBCAM | {"camera_matrix": [0] * 9}}, "focal lengths"),
    ],
)
def test_impossible_settings_are_refused(values, message):
    with pytest.raises(SoftSenseError, match=message):
        validate(ViewSettings, values, "options")
