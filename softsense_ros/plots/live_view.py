"""What every moving picture shares: scrolling panels, and redrawing only what moves."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from softsense_ros.core.estimate import Estimate
from softsense_ros.plots.traces import WINDOW, Trace

SIZE = 8.0, 4.8  # inches
SILENCE = 1.0  # s after which a robot is no longer drawn


class LiveView:
    """Takes estimates and readings as they come, and draws the newest on request."""

    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        self._traces: list[Trace] = []
        self._artists: list[Artist] = []
        self._background: Any = None
        figure.set_layout_engine("none")
        figure.canvas.mpl_connect("draw_event", self._keep_background)

    def add_estimate(self, robot: int, time: float, estimate: Estimate) -> None:
        """An estimate, with the time of its sample in seconds."""
        raise NotImplementedError

    def add_reading(self, robot: int, time: float, channel: str, value: float) -> None:
        """A raw reading, in the unit that its channel's name has."""
        raise NotImplementedError

    def draw(self, now: float) -> None:
        """Bring the canvas up to `now`."""
        self._update(now)
        grown = [trace.draw(now) for trace in self._traces]
        canvas: Any = self.figure.canvas
        if any(grown) or self._background is None:
            canvas.draw()
        else:
            canvas.restore_region(self._background)
            self._draw_artists()

    def _update(self, now: float) -> None:
        """Set what moves, apart from the traces."""
        raise NotImplementedError

    def _panels(self, headings: Sequence[str], left: float = 0.56, gap: float = 0.15) -> list[Axes]:
        """Axes for traces, one above the other."""
        places = {"left": left, "right": 0.98, "top": 0.95, "bottom": 0.1, "hspace": gap}
        grid = self.figure.subplots(len(headings), sharex=True, squeeze=False, gridspec_kw=places)
        panels = list(grid[:, 0])
        for axes, heading in zip(panels, headings, strict=True):
            axes.set_ylabel(heading if len(heading) < 14 else heading.replace(" (", "\n("))
        panels[-1].set(xlabel="seconds ago", xlim=(-WINDOW, 0))
        panels[-1].locator_params(axis="x", nbins=4)
        panels[-1].xaxis.set_major_formatter(lambda seconds, _: f"{abs(seconds):g}")
        self.figure.align_ylabels()
        return panels

    def _trace(self, axes: Axes, colour: str, label: str = "", width: float = 1.1) -> Trace:
        trace = Trace(axes, colour, label, width)
        self._traces.append(trace)
        self._animate(trace.artists)
        return trace

    def _animate(self, artists: Iterable[Artist]) -> None:
        """They are drawn at every frame, in this order."""
        for artist in artists:
            artist.set_animated(True)
            self._artists.append(artist)

    def _keep_background(self, event: Any) -> None:
        if not event.canvas.is_saving():
            self._background = event.canvas.copy_from_bbox(self.figure.bbox)
            self._draw_artists()

    def _draw_artists(self) -> None:
        for artist in self._artists:
            self.figure.draw_artist(artist)


def name_traces(axes: Axes) -> None:
    """Name a panel's traces where they hide none of them."""
    tight: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0, "handlelength": 1.3}
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, columnspacing=1.2, **tight)
