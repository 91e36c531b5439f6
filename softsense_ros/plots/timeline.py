"""Estimates over time, under the readings that they came from. The report draws the same."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Health
from softsense_ros.evaluation.scores import compared, misleading
from softsense_ros.models.manifest import Channel
from softsense_ros.plots.quantities import Quantity, chief_outputs, group_heading, plain_text
from softsense_ros.plots.style import (
    BAND_OPACITY,
    COLORS,
    HEALTH_COLORS,
    WIDTH,
    band,
    legend_above,
    legend_beside,
    legend_entries,
    letter_panels,
    rendered,
    save,
    style,
)
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.formats import Source, read_recording
from softsense_ros.recordings.recording import Recording

MOST_OUTPUTS = 6
MAX_POINTS = 2000  # of a line
_READING_COLORS = "#333333", "#A6761D", "#7570B3", "#66A61E"
_STATUS_COLORS = {
    **{health.value: color for health, color in reversed(HEALTH_COLORS.items())},
    Health.OK.value: "#D5E8C4",
    "unusable": "#000000",
    "misleading": "#E4002B",
}
_DATES = 1e6  # s; a clock that starts later than this is hard to read


class Run(NamedTuple):
    """One model's estimates, and how to draw them."""

    label: str
    color: str
    estimates: Estimates


class _NotebookFigure(Figure):
    """It shows as a cell's result even before anything has loaded pyplot."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def plot(
    estimates: Estimates, source: Source | None = None, path: str | PathLike[str] | None = None
) -> Figure:
    """The chief outputs, and with their recording also its readings and its truth."""
    recording = None if source is None else read_recording(source)
    run = Run("estimate", COLORS[estimates.manifest.method], estimates)
    outputs = chief_outputs(list(estimates.manifest.outputs), MOST_OUTPUTS)
    first = float(estimates.time[0])
    with style():
        figure = timeline([run], recording, outputs, origin=first if first > _DATES else 0.0)
    if path:
        save(figure, Path(path))
    return figure


def timeline(
    runs: Sequence[Run],
    recording: Recording | None,
    outputs: Sequence[Quantity],
    *,
    origin: float = 0.0,
    close_up: float = 0.0,
) -> Figure:
    """Call it inside `style()`. The runs share their times, which count from `origin`.

    With `close_up`, a second column shows that many seconds at the end.
    """
    manifest, time = runs[0].estimates.manifest, runs[0].estimates.time - origin
    roles = [
        {
            name: channel
            for name, channel in role.items()
            if name in manifest.measured and name in recording
        }
        for role in (manifest.inputs, manifest.sensors)
        if recording is not None
    ]
    roles = [role for role in roles if role]
    heights = [0.75] * len(roles) + [0.05 + 0.3 * len(runs)] + [1.1] * len(outputs)
    figure = _NotebookFigure(figsize=(WIDTH, 0.55 + sum(heights) + 0.1 * len(heights)))
    starts = [time[0], time[-1] - close_up] if close_up else [time[0]]
    grid = figure.subplots(
        len(heights), len(starts), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    status = _status(runs, recording)
    for column, start in zip(grid.T, starts, strict=True):
        shown = recording and recording[_within(recording.time - origin, start, time[-1])]
        rows = _within(time, start, time[-1])
        for axes, role in zip(column, roles, strict=False):
            assert shown is not None
            _draw_readings(axes, shown, origin, role, runs[0].estimates)
        _draw_status(column[len(roles)], time[rows], {k: v[rows] for k, v in status.items()})
        parts = [run._replace(estimates=run.estimates[rows]) for run in runs]
        for axes, output in zip(column[len(roles) + 1 :], outputs, strict=True):
            _draw_output(axes, parts, shown, origin, output)
        column[-1].set(xlabel="time (s)", xlim=(start, max(time[-1], start + 1e-3)))
    for axes in grid[:, 1:].flat:
        axes.set_ylabel("")
    for axes in grid[: len(roles), -1]:
        if len(axes.lines) > 1:
            legend_beside(axes)
    legend_above(figure, _key(runs, grid[len(roles) + 1 :].flat, grid[len(roles)]))
    letter_panels(list(grid.flat))
    figure.align_ylabels(grid[:, 0][np.arange(len(heights)) != len(roles)])
    return figure


def _key(runs: Sequence[Run], outputs: Iterable[Axes], status: Iterable[Axes]) -> dict[str, Artist]:
    """The lines, their band, and then the words of the ribbons from best to worst."""
    shade = runs[0].color if len(runs) == 1 else "#555555"
    words = legend_entries(status)
    return {
        **legend_entries(outputs),
        "95 % interval": Patch(facecolor=shade, alpha=BAND_OPACITY),
        **{word: words[word] for word in map(_status_label, _STATUS_COLORS) if word in words},
    }


def _status_label(word: str) -> str:
    return "ok, usable" if word == Health.OK else word


def _within(time: Array, start: float, end: float) -> slice:
    return slice(np.searchsorted(time, start), np.searchsorted(time, end, side="right"))


def _thinned(values: Array) -> Array:
    """The rows of the least and the greatest value in each stretch, so that no spike is lost."""
    size = -(-2 * len(values) // MAX_POINTS)
    if size <= 2:
        return np.arange(len(values))
    padded = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    ends = [np.nan_to_num(sign * padded, nan=np.inf).argmin(axis=1) for sign in (1, -1)]
    return np.unique((np.array(ends) + size * np.arange(len(padded))).clip(max=len(values) - 1))


def _draw_readings(
    axes: Axes, recording: Recording, origin: float, role: Mapping[str, Channel], found: Estimates
) -> None:
    """Of many channels, those that are faulty the longest get a colour and a name."""
    quantities = [Quantity.of(name) for name in role]
    one_unit = len({q.unit or q.name for q in quantities}) == 1
    heading = group_heading(quantities).replace(" (", "\n(")
    axes.set_ylabel(heading if one_unit else "share of\ntrained range")
    many = len(quantities) > len(_READING_COLORS)
    if many:
        quantities.sort(key=lambda q: np.sum(found.channel_health(q.name) == Health.OK.value))
    for place, (quantity, color) in enumerate(zip(quantities, cycle(_READING_COLORS))):
        values, signal = recording[quantity.name], role[quantity.name]
        values = values * quantity.factor if one_unit else (values - signal.low) / signal.span
        rows, unnamed = _thinned(values), many and place >= len(_READING_COLORS) - 1
        axes.plot(
            recording.time[rows] - origin,
            values[rows],
            color="#CCCCCC" if unnamed else color,
            lw=0.6,
            zorder=1 if unnamed else 2,
            label="the others" if unnamed else quantity.title,
        )


def _status(runs: Sequence[Run], recording: Recording | None) -> dict[str, Array]:
    """Two ribbons of words for each run: its health, and whether it was fit to act on."""
    ribbons: dict[str, Array] = {}
    for label, _, found in runs:
        words = np.where(found.usable, Health.OK.value, "unusable").astype(object)
        if recording is not None and np.array_equal(recording.time, found.time):
            for columns in compared([recording], [found]).values():
                words[misleading(*columns) & found.usable] = "misleading"
        owner = f"{plain_text(label, 12)}: " if len(runs) > 1 else ""
        ribbons[f"{len(ribbons)} {owner}health"] = found.health
        ribbons[f"{len(ribbons)} {owner}usable"] = words
    return ribbons


def _draw_status(axes: Axes, time: Array, ribbons: Mapping[str, Array]) -> None:
    edges = np.append(time, 2 * time[-1] - time[-2:][0])
    for word, color in _STATUS_COLORS.items():
        for place, words in enumerate(ribbons.values()):
            changes = np.flatnonzero(np.diff(words == word, prepend=False, append=False))
            starts, stops = edges[changes].reshape(-1, 2).T
            if len(starts):
                spans = list(zip(starts, stops - starts, strict=True))
                sound = word == Health.OK
                outline, label = 0 if sound else 0.2, _status_label(word)  # so that one row shows
                axes.broken_barh(spans, (place - 0.4, 0.8), label=label, color=color, lw=outline)
    names = [name.partition(" ")[2] for name in ribbons]
    axes.set_yticks(range(len(names)), names, fontsize="small")
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)


def _draw_output(
    axes: Axes, runs: Sequence[Run], recording: Recording | None, origin: float, output: Quantity
) -> None:
    name, factor, lines = output.name, output.factor, []
    for place, (label, color, found) in enumerate(runs):
        if name in found.manifest.outputs:
            rows = _thinned(found[name])
            time, mean = found.time[rows] - origin, factor * found[name][rows]
            band(axes, time, mean, factor * found.std(name)[rows], color)
            axes.plot(
                time, mean, color=color, lw=0.8, label=plain_text(label), zorder=3 - place / 99
            )
            lines.append(mean)
    if recording is not None and (truth := recording.truth(name)) is not None:
        known = np.flatnonzero(np.isfinite(truth))
        sparse = 2 * len(known) < len(truth)
        rows = known[_thinned(truth[known])] if sparse else _thinned(truth)
        lines.append(factor * truth[rows])
        look: dict[str, Any] = {
            "color": COLORS["truth"],
            "lw": 0.6,
            "ms": 1.5,
            "zorder": 4,
            "label": "truth",
        }
        axes.plot(recording.time[rows] - origin, lines[-1], "." if sparse else "-", **look)
    axes.set_ylabel(output.heading)
    if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
        _keep_lines_readable(axes, np.concatenate(lines))


def _keep_lines_readable(axes: Axes, values: Array) -> None:
    """A lost sensor's huge band must not flatten the lines."""
    least, most = np.nanmin(values), np.nanmax(values)
    if room := 0.6 * (most - least):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, least - room), min(high, most + room))
