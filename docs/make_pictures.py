"""Redraw the README's pictures from the demos: python docs/make_pictures.py."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

IMAGES = Path(__file__).parent / "images"
KEPT_EVERY = 3  # frames of the animation, so that the file stays small
FRAME_MS = 150  # which plays it at twice the speed


def demo(folder: Path, *options: str) -> None:
    command = [sys.executable, "-m", "softsense_ros", "demo", "--headless", "--out", str(folder)]
    subprocess.run([*command, *options], check=True)


def shorten(source: Path, target: Path) -> None:
    frames = []
    with Image.open(source) as animation:
        palette = animation.copy()
        for index in range(0, animation.n_frames, KEPT_EVERY):
            animation.seek(index)
            colours = animation.convert("RGB")
            frames.append(colours.quantize(palette=palette, dither=Image.Dither.NONE))
    frames[0].save(target, save_all=True, append_images=frames[1:], duration=FRAME_MS, loop=0)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        demo(folder)
        demo(folder, "--fingers", "3")
        shutil.copyfile(folder / "demo.png", IMAGES / "demo.png")
        shorten(folder / "grasp.gif", IMAGES / "grasp.gif")
