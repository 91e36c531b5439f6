"""The figures of the report. Make them inside `style()`."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import get_score_key
from softsense_ros.evaluation.faults import parse_fault
from softsense_ros.evaluation.result import Result
from softsense_ros.evaluation.scores import compared, coverage
from softsense_ros.plots.quantities import chief_outputs, plain_text
from softsense_ros.plots.style import (
    COLORS,
    PALETTE,
    WIDTH,
    legend_above,
    legend_entries,
    letter_panels,
)
from softsense_ros.plots.timeline import MAX_POINTS, MOST_OUTPUTS, Run, timeline

CLOSE_UP = 60.0  # s
POSES = 6
_DASHES = "-", "--", ":"


class Plate(NamedTuple):
    """A figure, with the stem of its file and its caption."""

    name: str
    title: str
    caption: str
    figure: Figure


class Figures:
    """Draws one evaluation. Figures over time show its first recording."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        self._faults = {
            fault: [r for r in results if r.fault == fault]
            for fault in dict.fromkeys(r.fault for r in results)
        }
        methods = {r.model: r.manifest.method for r in results}
        distinct = len(set(methods.values())) == len(methods)
        self._colors = {
            model: COLORS[method] if distinct else color
            for (model, method), color in zip(methods.items(), cycle(PALETTE))
        }
        scored = dict.fromkeys(
            name
            for result in results
            for name in result.manifest.outputs
            if f"{get_score_key(name, result.manifest.outputs)}_nrmse" in result.scores
        )
        self._outputs = chief_outputs(list(scored), MOST_OUTPUTS)
        self._first = Path(results[0].recordings[0].source).name

    def __iter__(self) -> Iterator[Plate]:
        if self._outputs:
            yield self._errors()
            yield self._misleading()
            yield self._coverage()
        for number, fault in enumerate(self._faults, 1):
            yield self._traces(number, fault)
        if any(r.estimates[0].measurement_variance is not None for r in self._results):
            yield self._variance()
        if any(r.estimates[0].points is not None for r in self._results):
            yield from self._shapes()

    def _errors(self) -> Plate:
        names = [name for result in self._results for name in result.manifest.outputs]
        figure = self._bars(
            {f"{get_score_key(q.name, names)}_nrmse": f"{q.title} NRMSE (%)" for q in self._outputs}
        )
        caption = (
            "The RMSE as a share of the truth's range, in all the recordings. Lower is better."
        )
        return Plate("error_by_fault", "Error by fault", caption, figure)

    def _misleading(self) -> Plate:
        figure = self._bars({"misleading": "misleading rows (%)", "usable": "usable rows (%)"})
        caption = (
            "A row misleads if it is usable although an output is off by more than three of its "
            "deviations. A good model has few such rows while most rows stay usable."
        )
        return Plate("misleading", "Misleading estimates", caption, figure)

    def _bars(self, headings: dict[str, str]) -> Figure:
        """A panel for each score, with a bar for each model and fault."""
        height = 0.65 + len(self._faults) * (0.12 + 0.17 * len(self._colors))
        figure, panels = _grid(len(headings), 3, height, sharex=False)
        thickness = 0.8 / len(self._colors)
        for axes, (score, heading) in zip(panels, headings.items(), strict=True):
            for slot, (model, color) in enumerate(self._colors.items()):
                values = [r.scores.get(score, np.nan) for r in self._results if r.model == model]
                places = np.arange(len(values)) - 0.4 + (slot + 0.5) * thickness
                bars = axes.barh(places, values, thickness, color=color, label=plain_text(model))
                axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
            axes.set_yticks(range(len(self._faults)), list(map(plain_text, self._faults)))
            axes.set(xlabel=heading, xlim=(0, max(1.12 * axes.get_xlim()[1], 1)))
            axes.grid(axis="y", visible=False)
        panels[0].invert_yaxis()
        return _finished(figure)

    def _coverage(self) -> Plate:
        nominal = np.append(np.linspace(0, 0.95, 20), 0.99)
        deviations = [NormalDist().inv_cdf((1 + share) / 2) for share in nominal]
        lines = {output.title: [output.name] for output in self._outputs}
        if len(lines) > len(_DASHES):
            lines = {"all outputs": [n for r in self._results for n in r.manifest.outputs]}
        figure, panels = self._panel_for_each_fault(2.2)
        for axes, results in zip(panels, self._faults.values(), strict=True):
            axes.plot([0, 100], [0, 100], color="#AAAAAA", lw=0.8)
            for result in results:
                found, color = (
                    compared(result.recordings, result.estimates),
                    self._colors[result.model],
                )
                for (title, names), dashes in zip(lines.items(), _DASHES, strict=False):
                    if pooled := [columns for name, columns in found.items() if name in names]:
                        true, mean, std = np.concatenate(pooled, axis=1)
                        held = [coverage(true, mean, std, z) for z in deviations]
                        label = f"{plain_text(result.model)}, {title}"
                        axes.plot(100 * nominal, held, dashes, color=color, label=label)
            axes.set(xlim=(0, 100), ylim=(0, 100))
        _label(panels, "stated interval (%)", "truth inside (%)")
        caption = (
            "How often the truth lies inside an interval of each size. A model below the diagonal "
            "is too confident, and one above it is too cautious."
        )
        return Plate("coverage", "Interval coverage", caption, _finished(figure))

    def _traces(self, number: int, fault: str) -> Plate:
        results = self._faults[fault]
        recording = results[0].recordings[0]
        runs = [Run(r.model, self._colors[r.model], r.estimates[0]) for r in results]
        # A long run is a blur, so its last minute, when a fault has grown, is shown beside it.
        is_long = recording.time[-1] - recording.time[0] > 2 * CLOSE_UP
        figure = timeline(
            runs, recording, self._outputs, origin=recording.time[0], close_up=CLOSE_UP * is_long
        )
        caption = (
            f"The readings of {self._first}, what each model says of its health and whether its "
            f"estimate is usable, and the estimates with their 95 % bands."
            f"{' The right column shows the last minute.' * bool(is_long)}"
        )
        return Plate(
            f"traces_{number}_{parse_fault(fault).name}", f"Traces: {fault}", caption, figure
        )

    def _variance(self) -> Plate:
        figure, panels = self._panel_for_each_fault(2.0)
        for axes, results in zip(panels, self._faults.values(), strict=True):
            for result in results:
                found, color = result.estimates[0], self._colors[result.model]
                if (variance := found.measurement_variance) is not None:
                    rows = slice(None, None, -(-len(found) // MAX_POINTS))
                    time = found.time[rows] - found.time[0]
                    axes.plot(time, variance[rows], c=color, label=plain_text(result.model))
                    axes.axhline(result.variance_threshold, color=color, ls="--", lw=0.7)
            axes.set_yscale("log")
        _label(panels, "time (s)", "noise variance R (V²)")
        caption = (
            f"The variance of the flex sensor's noise in {self._first}, as each model estimates "
            "it. Above the dashed line, the sensor counts as faulty."
        )
        return Plate("measurement_covariance", "Sensor noise", caption, _finished(figure))

    def _shapes(self) -> Iterator[Plate]:
        """Nothing, unless the first recording has markers."""
        in_space = any(result.manifest.layout.marker_rows for result in self._results)
        recording = self._results[0].recordings[0]
        markers = recording.marker_points("xyz") if in_space else recording.markers
        if markers is None or not np.isfinite(markers).all(axis=(1, 2)).any():
            return
        markers = 1e3 * (markers - markers[:, :1])
        markers = markers if in_space else np.insert(markers, 1, 0.0, axis=2)
        poses = _varied_poses(markers)
        sides = [(fault, across) for across in range(1 + in_space) for fault in self._faults]
        spans = np.ptp(markers[poses], axis=(0, 1))
        # The panels take the finger's own proportions, so that little of them is empty.
        tallness = float(np.clip(spans[2] / max(spans[:2].max(), 1e-9), 0.4, 2.2))
        width = min(1.9, 2.9 / tallness)
        figure, panels = _grid(len(sides), 4, 0.65 + width * tallness, width=width + 0.1)
        for axes, (fault, across) in zip(panels, sides, strict=True):
            for result in self._faults[fault]:
                if (points := result.estimates[0][poses].points) is not None:
                    color, label = self._colors[result.model], plain_text(result.model)
                    axes.plot(
                        *1e3 * points[..., [across, 2]].T,
                        lw=2.2,
                        alpha=0.75,
                        color=color,
                        label=label,
                    )
            truth = markers[poses][..., [across, 2]].T
            axes.plot(*truth, "o-", color=COLORS["truth"], ms=2.2, lw=0.5, label="true markers")
            axes.set(aspect="equal", title=plain_text(fault), xlabel=f"{'xy'[across]} (mm)")
        panels[0].invert_yaxis()
        _label(panels, "", "z (mm)")
        caption = (
            f"The estimated and the true shape at {len(poses)} moments in the second half of "
            f"{self._first}, chosen to differ as much as possible."
        )
        yield Plate("shapes", "Shape", caption, _finished(figure))

    def _panel_for_each_fault(self, height: float) -> tuple[Figure, list[Axes]]:
        figure, panels = _grid(len(self._faults), 4, height)
        for axes, fault in zip(panels, self._faults, strict=True):
            axes.set_title(plain_text(fault, 24))
        return figure, panels


def _varied_poses(markers: Array) -> Array:
    """Rows of the second half, each with its tip as far as can be from those before it."""
    seen = np.flatnonzero(np.isfinite(markers).all(axis=(1, 2)))
    rows = seen[len(seen) // 2 :]
    tips, distances, chosen = markers[rows, -1], np.full(len(rows), np.inf), []
    for _ in range(POSES):
        chosen.append(distances.argmax())
        distances = np.minimum(distances, np.linalg.norm(tips - tips[chosen[-1]], axis=1))
    return np.unique(rows[chosen])


def _grid(
    count: int, widest: int, height: float, *, width: float = 2.4, sharex: bool = True
) -> tuple[Figure, list[Axes]]:
    """Panels in rows of this height, and three to a row unless `widest` divides them evenly."""
    columns = min(count, 3 if count % widest else widest)
    rows = -(-count // columns)
    figure = Figure(figsize=(min(WIDTH, max(0.7 + width * columns, 3.4)), height * rows))
    panels = list(figure.subplots(rows, columns, sharex=sharex, sharey=True, squeeze=False).flat)
    for spare in panels[count:]:
        spare.remove()
    for axes in panels[:count]:
        axes.tick_params(labelbottom=True)
    return figure, panels[:count]


def _label(panels: Sequence[Axes], x: str, y: str) -> None:
    for axes in panels:
        axes.set_xlabel(x or axes.get_xlabel())
        axes.set_ylabel(y if axes.get_subplotspec().is_first_col() else "")  # type: ignore[union-attr]


def _finished(figure: Figure) -> Figure:
    letter_panels(figure.axes)
    legend_above(figure, legend_entries(figure.axes))
    return figure
