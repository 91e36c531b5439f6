"""A window in which the user clicks a finger's dots."""

from matplotlib import pyplot

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

PROMPT = "Click each dot from the base to the tip, then press Enter.\nA right click undoes one."


def click_dots(rgb: Array) -> str:
    """The clicked pixels, as "U,V;U,V"."""
    figure, axes = pyplot.subplots(num="SoftSense", figsize=(10, 7), layout="constrained")
    try:
        axes.imshow(rgb)
        axes.set_title(PROMPT)
        figure.canvas.mpl_connect("close_event", lambda _: figure.canvas.stop_event_loop())
        clicks = figure.ginput(n=-1, timeout=0)
    finally:
        pyplot.close(figure)
    if len(clicks) < 2:
        raise SoftSenseError(
            "fewer than two dots were clicked; click at least the base and the tip"
        )
    return ";".join(f"{round(u)},{round(v)}" for u, v in clicks)
