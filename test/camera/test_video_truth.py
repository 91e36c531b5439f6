import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from softsense_ros.cli.main import main
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.emulators.footage import Renderer, Scene, write_video
from softsense_ros.recordings.alignment import merge_shape
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.recordings.recording import finger_recording
from softsense_ros.simulation.scenarios import simulate

SCENE = Scene(size=(320, 240), field=0.16, dot_radius=0.0035, texture=0)
RATE, EARLY = 15, 1.73  # the video starts this long before the log
FRAMES = np.arange(300) / RATE
NAMES = ["base", "near", "far", "tip"]


def bend(time, seed=0):
    random = np.random.default_rng(seed)
    waves = np.sin(np.outer(time, random.uniform(0.5, 4, 30)) + random.uniform(0, 7, 30))
    return (0.9 + 0.15 * waves.sum(axis=1)).clip(0, 2.5)


def log_of(time, seed=0):
    return finger_recording(time, 3e4 * bend(time, seed), 1 + 0.4 * bend(time, seed))


def softsense(*args):
    return CliRunner().invoke(main, [*map(str, args)])


@pytest.fixture(scope="module")
def run(arc, tmp_path_factory):
    """A folder with a log and its video, and the dots' true pixels."""
    folder, camera = tmp_path_factory.mktemp("run"), Renderer(SCENE)
    shapes = np.array([arc(value, 4) for value in bend(FRAMES - EARLY)])
    write_video(folder / "run.mp4", map(camera.render, shapes, FRAMES), RATE, SCENE.size)
    write_recording(log_of(np.arange(170) / 10), folder / "run.csv")
    write_recording(log_of(np.arange(170) / 10, seed=1), folder / "other.csv")
    pixels = camera.pixels(shapes, 0)
    return folder, pixels, ";".join(f"{u:.0f},{v:.0f}" for u, v in pixels[0])


def assert_true_angle(recording, seen=0.99):
    errors = np.degrees(recording.angle - bend(recording.time) * 2.5 / 3)  # the last chord's
    assert np.isfinite(errors).mean() > seen
    assert np.sqrt(np.nanmean(errors**2)) < 1


def test_convert_merges_a_video_with_its_log_and_refuses_another_log(run, tmp_path):
    folder, _, dots = run
    video = "--video", folder / "run.mp4", "--dots", dots, "--length", 100
    result = softsense("convert", folder / "run.csv", *video, "--out", tmp_path / "whole.csv")
    assert result.exit_code == 0, result.output
    whole = read_recording(tmp_path / "whole.csv")
    assert_true_angle(whole)
    assert np.linalg.norm(np.diff(whole.markers, axis=1), axis=2) == pytest.approx(
        0.1 / 3, abs=1e-3
    )

    result = softsense("convert", folder / "other.csv", *video, "--out", tmp_path / "wrong.csv")
    assert result.output.count("\n") == 1
    assert "matches the sensors" in result.output
    assert not (tmp_path / "wrong.csv").exists()


@pytest.mark.parametrize("scale", [(), ("--length", 100)])
def test_tracks_serve_in_place_of_their_video_and_are_never_replaced(run, tmp_path, scale):
    folder, _, dots = run
    tracks = tmp_path / "run_track.csv"
    softsense("track", folder / "run.mp4", "--dots", dots, *scale, "--out", tracks)
    whole = read_recording(folder / "run.csv", video=tracks)
    assert_true_angle(whole)
    assert whole.angles.shape[1] == 3
    assert (whole.markers is not None) == bool(scale)
    args = "convert", folder / "run.csv", "--video", tmp_path / "{stem}_track.csv"
    assert softsense(*args, "--out", tmp_path / "whole.csv").exit_code == 0
    assert "would destroy" in softsense(*args, "--out", tracks, "--force").output


def deeplabcut(pixels, path):
    likelihood = np.ones((*pixels.shape[:2], 1))
    pixels = pixels.copy()
    pixels[100:110, 3], likelihood[100:110, 3] = pixels[100:110, 3] + 15, 0.1
    levels = [["DLC_resnet50"], NAMES, ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"])
    table = np.concatenate([pixels, likelihood], axis=2).reshape(len(pixels), -1)
    pd.DataFrame(table, columns=columns).to_csv(path)
    return "rate: 15"


def tracker(pixels, path):
    """Its y points up, and it writes a point's name over the first of its columns only."""
    rows = np.column_stack([FRAMES, (pixels[:, ::-1] * (0.01, -0.01)).reshape(len(pixels), -1)])
    header = "#multi:\n;mass D;;mass C;;mass B;;mass A;;\nt;x;y;x;y;x;y;x;y;\n"
    lines = ("".join(f"{value:.6E};" for value in row).replace(".", ",") for row in rows)
    path.write_text(header + "\n".join(lines))
    return "points: [mass A, mass B, mass C, mass D]"


def sleap(pixels, path):
    table = {"track": "track_0", "frame_idx": np.arange(len(pixels)) + 40, "instance.score": 0.9}
    for name, (x, y) in zip(NAMES, pixels.transpose(1, 2, 0), strict=True):
        table |= {f"{name}.x": x, f"{name}.y": y, f"{name}.score": 0.9}
    pd.DataFrame(table).drop(range(100, 110)).to_csv(path, index=False)
    return "rate: 15"


@pytest.mark.parametrize("write", [deeplabcut, tracker, sleap])
def test_other_tools_tracks_come_in_through_a_map(run, tmp_path, write):
    folder, pixels, _ = run
    entry = write(pixels, folder / "run_points.csv")
    (tmp_path / "map.yaml").write_text(f"video: {{file: '{{stem}}_points.csv', {entry}}}")
    whole = read_recording(folder / "run.csv", tmp_path / "map.yaml")
    assert_true_angle(whole, seen=0.94)
    assert np.isnan(whole.angle[51:54]).all() == (write is not tracker)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("", "frames per second"),
        ("rate: 15, points: [base, end]", "no point 'end'; found 'base', 'near'"),
        ("rate: 15, points: [base, far, near, tip]", "do not follow each other"),
        ("rate: 15, min_likelihood: 2", "no row has all"),
        ("rate: 9", "matches the sensors"),
    ],
)
def test_tracks_that_the_map_describes_wrongly_are_refused(run, tmp_path, entry, message):
    deeplabcut(run[1], tmp_path / "points.csv")
    (tmp_path / "map.yaml").write_text(f"video: {{{entry}}}")
    with pytest.raises(SoftSenseError, match=message):
        read_recording(run[0] / "run.csv", tmp_path / "map.yaml", video=tmp_path / "points.csv")


def test_a_video_is_left_unopened_when_no_shape_is_wanted(run):
    assert len(read_recording(run[0] / "run.csv", video="absent.mp4", channels=["flex_v"])) == 170


@pytest.mark.parametrize("drift", [0, 0.0005, -0.005])
def test_clocks_that_drift_apart_are_matched_from_start_to_end(drift):
    log, time = log_of(np.arange(6000) / 10), np.arange(18_000) / 30
    shape = finger_recording(time, angles=bend(time * (1 + drift) - 3)[:, None])
    errors = merge_shape(log, shape, None).angle - bend(log.time)
    assert np.degrees(np.sqrt(np.nanmean(errors**2))) < 1


def test_short_runs_are_not_matched_by_chance():
    time = np.arange(200) / 10
    for seed in range(1, 30):
        shape = finger_recording(time, angles=bend(time, seed)[:, None], source="video")
        with pytest.raises(SoftSenseError, match=r"video: its motion matches .* at no one time"):
            merge_shape(log_of(time), shape, None)


@pytest.mark.parametrize("scenario", [(), ("free", "oscillatory")])
def test_a_short_log_matches_nowhere_in_a_long_video_of_another_run(scenario):
    filmed, other = (simulate(150, *scenario, seed=seed) for seed in (1, 2))
    shape = finger_recording(filmed.time, angles=filmed.angles)
    for rows in 50, 100, 200:
        for start in range(0, len(other) - rows, 100):
            part = other[start : start + rows]
            with pytest.raises(SoftSenseError, match="too briefly to be sure"):
                merge_shape(finger_recording(part.time, part.pressure, part.flex), shape, None)
    own = filmed[300:1300]
    merged = merge_shape(finger_recording(own.time, own.pressure, own.flex), shape, None)
    assert np.degrees(np.nanmedian(abs(merged.angle - own.angle))) < 1.5
