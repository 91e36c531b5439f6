"""Where a view's frames go: a window, or an animation's file."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from os import environ
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged
from softsense_ros.plots.live_view import SIZE, LiveView
from softsense_ros.plots.scene import BALL_COLOUR, BALL_OPACITY
from softsense_ros.plots.style import HEALTH_COLORS, PALETTE, style

FRAME_RATE = 10  # Hz
LONGEST_ANIMATION = 60.0  # s; Pillow holds every frame in memory

Feed = Callable[[LiveView], Iterable[float]]
"""Adds one frame's worth of data to the view, yields its time, and so on."""


def check_destination(out: Path | None, seconds: float | None) -> None:
    """Refuse where `show` could not show, before any work is done."""
    if out is None:
        require_display("save an animation with --out FILE.gif")
    elif out.suffix.lower() not in (".gif", ".png"):
        raise SoftSenseError(f"{out}: end the name in .gif, or in .png for the last frame alone")
    elif _is_animation(out) and seconds and seconds > LONGEST_ANIMATION:
        raise SoftSenseError(f"{out}: it holds at most {LONGEST_ANIMATION:g} s; lower --seconds")


def has_display() -> bool:
    """Whether a window can open here."""
    from matplotlib import pyplot

    figure = pyplot.figure()
    pyplot.close(figure)
    return figure.canvas.required_interactive_framework is not None


def require_display(otherwise: str) -> None:
    """Refuse if no window can open. `otherwise` says how to do without one."""
    if has_display():
        return
    if environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY"):
        otherwise = f"install Python's Tk (`sudo apt install python3-tk`), or {otherwise}"
    raise SoftSenseError(f"no window can open here; {otherwise}")


def show(
    make_view: Callable[[Figure], LiveView],
    feed: Feed,
    out: Path | None = None,
    seconds: float | None = None,
) -> None:
    """Play `feed` in a window until either ends or, with `out`, into that file."""
    if out and _is_animation(out):
        seconds = seconds or LONGEST_ANIMATION
    with style():
        view = make_view(_offscreen() if out else _window())
        times = islice(feed(view), max(round(seconds * FRAME_RATE), 1) if seconds else None)
        if out:
            (_save_animation if _is_animation(out) else _save_last)(view, times, out)
        else:
            _play(view, times)


def _is_animation(out: Path) -> bool:
    return out.suffix.lower() == ".gif"


def _offscreen() -> Figure:
    return FigureCanvasAgg(Figure(figsize=SIZE, dpi=100)).figure


def _window() -> Figure:
    from matplotlib import pyplot

    figure = pyplot.figure("SoftSense", figsize=SIZE)
    pyplot.show(block=False)
    return figure


def _play(view: LiveView, times: Iterator[float]) -> None:
    from matplotlib import pyplot

    canvas, due = view.figure.canvas, monotonic()
    try:
        for now in times:
            if not pyplot.fignum_exists("SoftSense"):
                return
            view.draw(now)
            canvas.blit(view.figure.bbox)
            due = max(due + 1 / FRAME_RATE, monotonic())
            canvas.start_event_loop(max(due - monotonic(), 0.001))
    finally:
        pyplot.close(view.figure)


def _save_animation(view: LiveView, times: Iterator[float], out: Path) -> None:
    frames, palette = [], _palette()
    try:
        for now in times:
            frames.append(_picture(view, now).quantize(palette=palette, dither=Image.Dither.NONE))
    finally:  # Ctrl+C keeps what has been seen
        if frames:
            with staged(out) as draft:
                moving = {"save_all": True, "append_images": frames[1:]}
                frames[0].save(draft, None, duration=1000 // FRAME_RATE, loop=0, **moving)


def _save_last(view: LiveView, times: Iterator[float], out: Path) -> None:
    last: deque[float] = deque(maxlen=1)
    try:
        last.extend(times)
    finally:
        if last:
            with staged(out) as draft:
                _picture(view, last[0]).save(draft)


def _picture(view: LiveView, now: float) -> Image.Image:
    view.draw(now)
    canvas: Any = view.figure.canvas
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _palette() -> Image.Image:
    """Our inks on paper and ball. One palette for all frames lets a GIF store only what changes."""
    paper, ball = np.ones(3), 1 - BALL_OPACITY * (1 - np.array(to_rgb(BALL_COLOUR)))
    lines = (*PALETTE, "#000000")
    mixes = [(paper, ink) for ink in (*lines, *HEALTH_COLORS.values())]
    mixes += [(ball, ink) for ink in lines]
    tints = np.concatenate([np.linspace(ground, to_rgb(ink), 11) for ground, ink in mixes])
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.unique(np.rint(255 * tints), axis=0).astype(np.uint8).tobytes())
    return palette
