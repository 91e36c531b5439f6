"""The look that every figure shares."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from itertools import chain, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Health
from softsense_ros.core.files import staged
from softsense_ros.core.units import Z_95

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
COLORS = dict(zip(("joint", "aukf", "direct", "physics"), PALETTE, strict=False))
COLORS["truth"] = "#222222"
HEALTH_COLORS = {
    Health.MISSING: "#777777",
    Health.DISCONNECTED: "#661100",
    Health.STUCK: "#332288",
    Health.OUT_OF_RANGE: "#F08CB4",
    Health.UNFAMILIAR: "#AA4499",
    Health.NOISY: "#44AA99",
    Health.DRIFTING: "#DDAA33",
    Health.OK: "#117733",
}
"""None of them is a model's colour."""
BAND_OPACITY = 0.2
WIDTH = 7.2  # inches: both columns of a journal's page
_SETTINGS: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 150,
}


def style() -> AbstractContextManager[None]:
    """Make and save figures inside this."""
    return matplotlib.rc_context(_SETTINGS)


def band(axes: Axes, time: Array, mean: Array, std: Array, color: str) -> None:
    """Shade the 95 % interval."""
    edges = mean - Z_95 * std, mean + Z_95 * std
    axes.fill_between(time, *edges, color=color, alpha=BAND_OPACITY, lw=0)


def letter_panels(panels: Sequence[Axes]) -> None:
    """Put (a), (b), … before the titles of a figure's panels, if it has several."""
    letters = chain(ascii_lowercase, map("".join, product(ascii_lowercase, repeat=2)))
    for axes, letter in zip(panels if len(panels) > 1 else (), letters, strict=False):
        title = f"({letter}) {axes.get_title()}"
        axes.set_title("")
        axes.set_title(title, loc="left", fontsize="small", pad=3)


def legend_entries(panels: Iterable[Axes]) -> dict[str, Artist]:
    """Each label in these panels once, with its artist."""
    entries: dict[str, Artist] = {}
    for axes in panels:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    return entries


def legend_above(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """One legend for the whole figure, which grows to make room for it."""
    fitting = int(figure.get_figwidth() / (0.6 + 0.06 * max(map(len, entries), default=0)))
    rows = -(-len(entries) // max(1, fitting))
    columns = max(1, -(-len(entries) // max(1, rows)))
    figure.legend(entries.values(), entries, loc="upper center", ncols=columns)
    # Matplotlib 3.6, which Ubuntu 24.04 ships, leaves no room for a figure's legend.
    room, (width, height) = 0.1 + 0.19 * rows, figure.get_size_inches()
    figure.set_size_inches(width, height + room)
    figure.set_layout_engine("constrained", rect=(0.005, 0, 0.98, height / (height + room)))


def legend_beside(axes: Axes) -> None:
    """Name a panel's lines to the right of it."""
    entries = legend_entries([axes])
    place: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (1.01, 1),
        "borderaxespad": 0,
        "borderpad": 0,
    }
    axes.legend(entries.values(), entries, fontsize="small", handlelength=1.3, **place)


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format of its suffix, whole or not at all."""
    with style(), staged(path) as draft:
        draft.write_bytes(rendered(figure, draft.suffix[1:]))


def rendered(figure: Figure, kind: str) -> bytes:
    """A file's content. Matplotlib's own writing would hide a full disk behind another error."""
    figure.savefig(content := BytesIO(), format=kind)
    return content.getvalue()
