"""The demo's picture: what the sensor read, and what each method made of it."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from softsense_ros.core.channels import ANGLE, FORCE
from softsense_ros.evaluation.result import Result
from softsense_ros.plots.quantities import Quantity
from softsense_ros.plots.style import COLORS, style
from softsense_ros.plots.timeline import Run, timeline

_OUTPUTS = Quantity.of(ANGLE), Quantity.of(FORCE.format("x"))


def demo_figure(results: Sequence[Result], phases: Mapping[str, float]) -> Figure:
    """`results` share one recording, ours first. `phases` gives the start of each fault."""
    runs = [Run(r.model, COLORS[r.model], r.estimates[0]) for r in results]
    with style():
        figure = timeline(runs, results[0].recordings[0], _OUTPUTS)
        figure.set_size_inches(9, 5.6)
        flex = figure.axes[1]
        for name, start in phases.items():
            flex.annotate(
                f"fault: {name}", (start, 1), (20, 3), ("data", "axes fraction"), "offset points"
            )
            for axes in figure.axes:
                axes.axvline(start, color="#888888", lw=0.8, ls=":")
    return figure
