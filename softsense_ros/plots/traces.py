"""A signal's last seconds, with its 95 % band. Its line is dotted where it is unusable."""

from collections import deque

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from softsense_ros.core.units import Z_95
from softsense_ros.plots.style import BAND_OPACITY

WINDOW = 20.0  # s
MAX_POINTS = 20_000


class Trace:
    """Scrolls through axes that run from `-WINDOW` to 0."""

    def __init__(self, axes: Axes, colour: str, label: str = "", width: float = 1.1) -> None:
        self._axes = axes
        self._points: deque[tuple[float, float, float, bool]] = deque(maxlen=MAX_POINTS)
        self._band = Polygon(np.zeros((1, 2)), color=colour, alpha=BAND_OPACITY, lw=0)
        (self._line,) = axes.plot([], [], color=colour, lw=width, label=label)
        (self._dotted,) = axes.plot([], [], ":", color=colour, lw=width)
        self.artists: list[Artist] = [axes.add_patch(self._band), self._line, self._dotted]

    def add(self, time: float, value: float, std: float = 0.0, usable: bool = True) -> None:
        """NaN leaves a gap. Time that runs backwards starts the trace again."""
        if self._points and time < self._points[-1][0]:
            self._points.clear()
        self._points.append((time, value, std, usable))
        while self._points[0][0] < time - WINDOW:
            self._points.popleft()

    def draw(self, now: float) -> bool:
        """Update the artists, and say whether the axes had to grow."""
        time, value, std, usable = np.reshape(self._points, (-1, 4)).T
        self._line.set_data(time - now, np.where(usable, value, np.nan))
        self._dotted.set_data(time - now, np.where(usable, np.nan, value))
        self._dotted.set_visible(not usable.all())
        known = np.isfinite(value + std)
        self._band.set_visible(bool(known.any() and std[known].any()))
        if not known.any():
            return False
        time, value, margin = time[known] - now, value[known], Z_95 * std[known]
        outline = np.r_[time, time[::-1]], np.r_[value - margin, (value + margin)[::-1]]
        self._band.set_xy(np.column_stack(outline))
        margin = margin.clip(max=np.ptp(value) / 2)  # a huge band must not flatten the line
        return self._make_room((value - margin).min(), (value + margin).max())

    def _make_room(self, least: float, most: float) -> bool:
        if self._axes.get_autoscaley_on():  # nothing has been drawn yet
            room = max(0.1 * (most - least), 0.1)
            self._axes.set_ylim(least - room, most + room)
            return True
        low, high = self._axes.get_ylim()
        if low <= least and most <= high:
            return False
        room = 0.25 * (max(high, most) - min(low, least))
        self._axes.set_ylim(
            least - room if least < low else low, most + room if most > high else high
        )
        return True
