"""Measure `softsense track` on rendered video.

    python benchmarks/tracking.py speed [--minutes 1] [--video FILE --dots "U,V;U,V"]
    python benchmarks/tracking.py lens
    python benchmarks/tracking.py truth DIR [--rows N] [--train]

`speed` times tracking beside bare decoding on one core, and follows the memory. `lens` gives the
angle's error through a cheap webcam's lens. `truth` films the markers of finger_random.mat in
SOFTSENSE_DATA, and tracks them. It leaves in DIR the training rows with each kind of truth, and the
test rows. With --train, it compares the two models that they give.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from softsense_ros import geometry
from softsense_ros.camera.frames import read_frames
from softsense_ros.camera.lens import LensCalibration
from softsense_ros.camera.overlay import open_overlay
from softsense_ros.camera.settings import FootageSettings
from softsense_ros.camera.tracks import track_footage
from softsense_ros.core.arrays import Array
from softsense_ros.emulators.footage import Renderer, Scene, write_video
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.simulation.scenarios import simulate

SCENE = Scene(skew=np.radians(15), shake=0.01, noise=4, cast=0.1, glare=True, hand_period=10)
RATE = 30  # Hz
TRAINING_ROWS = 14_400
MAP = Path(__file__).parent.parent / "config" / "monash_map.yaml"


def film(path: Path, markers: Array, scene: Scene, rate: float) -> Renderer:
    """Render each shape, smeared by an exposure of 1/60 s."""
    camera = Renderer(scene)
    smears = np.gradient(markers, axis=0) * rate / 60
    images = (
        camera.render(shape + smear * np.array([-1, 0, 1])[:, None, None] / 3, row / rate)
        for row, (shape, smear) in enumerate(zip(markers, smears, strict=True))
    )
    write_video(path, images, rate, scene.size)
    return camera


def degrees_rms(errors: Array) -> float:
    return float(np.degrees(np.sqrt(np.nanmean(errors**2))))


def angle_errors(markers: Array, true: Array) -> Array:
    return (geometry.segment_angles(markers) - geometry.segment_angles(true)).sum(axis=1)


def speed(args: argparse.Namespace, folder: Path) -> None:
    video, view, true = args.video, FootageSettings(dots=args.dots), None
    if video is None:
        there = simulate(20, seed=1, rate=RATE).markers
        true = np.array(
            list(islice(cycle([*there, *there[::-1]]), round(args.minutes * 60 * RATE)))
        )
        camera = film(video := folder / "finger.mp4", true, SCENE, RATE)
        view = FootageSettings(dots=camera.pixels(true[0], 0).tolist())

    start = time.process_time()
    seconds = max(frame.time for frame in read_frames(video))
    decoding = time.process_time() - start
    peaks = {}
    with open_overlay(folder / "overlay.png") as add_frame:

        def watch(frame, sighting):
            add_frame(frame, sighting.pixels)
            peaks[int(4 * frame.progress)] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        tracks = track_footage(video, view, watch)
    tracking = time.process_time() - start - decoding
    print(f"CPU time over real time: decoding {decoding / seconds:.3f}, ", end="")
    print(f"tracking {tracking / seconds:.3f}, which is {tracking / decoding:.1f} times as much")
    print("Peak MB after each quarter:", *(f"{peaks[i] / 1024:.0f}" for i in range(4)))
    if true is not None:
        errors = angle_errors(tracks.markers, true)
        print(
            f"Angle: {degrees_rms(errors):.2f}° RMS in {np.isfinite(errors).mean():.1%} of frames"
        )


def lens(args: argparse.Namespace, folder: Path) -> None:
    scene = replace(SCENE, field=0.14, centre=(0.04, 0.05), skew=0.0, shake=0.0, barrel=0.5)
    true, (width, height) = simulate(15, seed=1, rate=10).markers, scene.size
    dots = film(folder / "finger.mp4", true, scene, 10).pixels(true[0], 0).tolist()
    tracks = track_footage(folder / "finger.mp4", FootageSettings(dots=dots))
    calibration = LensCalibration(
        image_width=width,
        image_height=height,
        camera_matrix=(width, 0, width / 2, 0, width, height / 2, 0, 0, 1),
        distortion_coefficients=(-scene.barrel, 0, 0, 0),
    )
    planes = {
        "not corrected": FootageSettings().plane(tracks.pixels),
        "found from the motion": FootageSettings().plane(tracks.pixels, scene.size),
        "calibrated": FootageSettings(lens=calibration).plane(tracks.pixels, scene.size),
    }
    for name, plane in planes.items():
        errors = angle_errors(plane.markers(tracks.pixels), true)
        print(f"Distortion {name}: {degrees_rms(errors):.2f}° RMS")


def truth(args: argparse.Namespace, folder: Path) -> None:
    whole = read_recording(Path(os.environ["SOFTSENSE_DATA"]) / "finger_random.mat", MAP)
    training, test = whole[: args.rows], whole[TRAINING_ROWS:]
    scene = replace(SCENE, size=(640, 480), field=0.16, shake=0.0)
    camera = film(folder / "finger.mp4", training.markers, scene, 10)
    view = FootageSettings(
        dots=camera.pixels(training.markers[0], 0).tolist(),
        length_mm=1e3 * geometry.segment_lengths(training.markers).sum(axis=1).mean(),
        along=camera.pixels(np.array([[0, 0], [0, 0.1]]), 0).tolist(),  # the recording's zero
    )
    filmed = training.with_finger(markers=track_footage(folder / "finger.mp4", view).markers)
    errors = filmed.angle - training.angle
    print(f"Angle: {degrees_rms(errors):.2f}° RMS in {np.isfinite(errors).mean():.1%} of frames")
    for name, recording in {"markers": training, "video": filmed, "test": test}.items():
        write_recording(recording, args.folder / f"{name}.csv")
    if args.train:
        markers, video = (
            model_error(args.folder, name, test.angle) for name in ("markers", "video")
        )
        print(
            f"Models: {markers:.2f}° from markers, {video:.2f}° from video: {video / markers:.2f}"
        )


def model_error(folder: Path, name: str, true_angle: Array) -> float:
    out = f"{name}_estimates.csv"
    for command in (
        ["train", f"{name}.csv", "--out", f"{name}_model"],
        ["estimate", "test.csv", "--model", f"{name}_model", "--out", out],
    ):
        subprocess.run(["softsense", *command], check=True, cwd=folder)
    return degrees_rms(
        np.genfromtxt(folder / out, delimiter=",", names=True)["angle_rad"] - true_angle
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = parser.add_subparsers(required=True)
    timing, training = parts.add_parser("speed"), parts.add_parser("truth")
    parts.add_parser("lens").set_defaults(run=lens)
    timing.set_defaults(run=speed)
    timing.add_argument("--minutes", type=float, default=1.0)
    timing.add_argument("--video", type=Path)
    timing.add_argument("--dots", default=())
    training.set_defaults(run=truth)
    training.add_argument("folder", type=Path)
    training.add_argument("--rows", type=int, default=TRAINING_ROWS)
    training.add_argument("--train", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        args.run(args, Path(folder))


if __name__ == "__main__":
    main()
