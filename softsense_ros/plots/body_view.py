"""The live picture of any robot that is no finger: its shape in space, outputs and channels."""

from itertools import cycle
from math import inf

from matplotlib.figure import Figure

from softsense_ros.core.channels import parse_name, short_names
from softsense_ros.core.estimate import Estimate, Health
from softsense_ros.core.layout import Layout
from softsense_ros.plots.live_view import SILENCE, LiveView, name_traces
from softsense_ros.plots.quantities import (
    Quantity,
    by_unit,
    chief_outputs,
    group_heading,
    plain_text,
)
from softsense_ros.plots.scene import BodyScene
from softsense_ros.plots.style import HEALTH_COLORS, PALETTE

_MOST_PANELS, _MOST_TRACES, _MOST_FAULTS = 5, 4, 4
_MOST_READING_PANELS = 2


class BodyView(LiveView):
    """A model that gives no markers has only its traces."""

    def __init__(self, figure: Figure, name: str, layout: Layout) -> None:
        super().__init__(figure)
        self._latest: tuple[float, Estimate | None] = -inf, None
        self._channels = list(map(plain_text, short_names(layout.channels)))
        shaped = bool(layout.marker_rows)
        self._scene = BodyScene(figure.add_axes((0.02, 0.05, 0.45, 0.8))) if shaped else None
        readings = by_unit([Quantity.of(name) for name in layout.channels])[:_MOST_READING_PANELS]
        outputs = by_unit(chief_outputs(layout.outputs, len(layout.outputs)))
        groups = outputs[: _MOST_PANELS - len(readings)] + readings
        panels = self._panels([*map(group_heading, groups)], 0.56 if shaped else 0.32, gap=0.4)
        self._outputs, self._readings = [], {}
        for axes, group in zip(panels, groups, strict=True):
            for quantity, colour in zip(group[:_MOST_TRACES], cycle(PALETTE)):
                traced = quantity, self._trace(axes, colour, quantity.title)
                if group in readings:
                    self._readings[parse_name(quantity.name).key] = traced
                else:
                    self._outputs.append(traced)
            if len(group) > 1:
                name_traces(axes)
        figure.text(0.02, 0.955, plain_text(name), color=PALETTE[0], weight="bold")
        self._words = figure.text(0.02, 0.943, "", va="top")
        self._animate([*(self._scene.drawing.artists if self._scene else ()), self._words])

    def add_estimate(self, robot: int, time: float, estimate: Estimate) -> None:
        self._latest = time, estimate
        if self._scene and self._scene.add(estimate):
            self._background = None
        for (name, _, _, factor), trace in self._outputs:
            trace.add(
                time, factor * estimate.value(name), factor * estimate.std(name), estimate.usable
            )

    def add_reading(self, robot: int, time: float, channel: str, value: float) -> None:
        name = parse_name(channel)
        if traced := self._readings.get(name.key):
            quantity, trace = traced
            trace.add(time, value * name.to_si / parse_name(quantity.name).to_si * quantity.factor)

    def _update(self, now: float) -> None:
        time, estimate = self._latest
        fresh = abs(now - time) <= SILENCE
        if self._scene:
            self._scene.drawing.draw(fresh)
        if estimate is None or not fresh:
            self._words.set(text=Health.MISSING, color=HEALTH_COLORS[Health.MISSING])
            return
        reports = zip(self._channels, estimate.reports, strict=True)
        lines = [f"{name}: {report[0]}" for name, report in reports if report[0] is not Health.OK]
        if len(lines) > _MOST_FAULTS:
            lines[_MOST_FAULTS - 1 :] = [f"and {len(lines) - _MOST_FAULTS + 1} more"]
        lines = (lines or [estimate.health]) + ["unusable"] * (not estimate.usable)
        self._words.set(text="\n".join(lines), color=HEALTH_COLORS[estimate.health])
