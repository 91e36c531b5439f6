from functools import partial

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from softsense_ros import Estimator
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import ChannelReport, Health, finger_estimate
from softsense_ros.gripper.mounts import Finger, mounts_of
from softsense_ros.plots.body_view import BodyView
from softsense_ros.plots.playback import Event, play_events
from softsense_ros.plots.screen import check_destination, show
from softsense_ros.plots.view import View


def bent(angle, force=(0.3, 0.0), **fields):
    angles, spread = np.full(2, angle / 2), 1e-3 * np.eye(2)
    size = len(force)
    return finger_estimate(angles, spread, np.array(force), spread[:size, :size], **fields)


def fingers(count, axes=("x", "z"), lengths=(0.05, 0.05)):
    return [Finger(n, mount, axes, lengths) for n, mount in mounts_of("abcd"[:count]).items()]


def view_of(fingers):
    return View(FigureCanvasAgg(Figure()).figure, fingers)


def words(view):
    return [text.get_text() for text in view.figure.texts]


def test_a_fault_and_a_silence_are_shown_and_no_force_is_made_up():
    view = view_of(fingers(3))
    for finger in range(3):
        view.add_estimate(finger, 0.0, bent(0))
    view.draw(0.0)
    assert words(view)[-1] == "aperture 112 mm    net force (0.00, 0.00, 0.23) N"  # 0.9 sin 15°

    view.add_estimate(0, 5.0, bent(0))
    view.add_estimate(1, 5.0, bent(0, flex=ChannelReport(Health.STUCK), usable=False))
    view.draw(5.0)
    assert words(view)[:-1] == ["a", "ok", "b", "stuck\nunusable", "c", "missing"]
    assert words(view)[-1].endswith("(?, ?, ?) N")


def test_readings_are_shown_in_the_panels_units_and_unusable_estimates_are_dotted():
    view = view_of(fingers(1))
    view.add_reading(0, 0.0, "pressure_pa", 21e3)
    view.add_reading(0, 0.0, "flex_mv", 1300.0)
    view.add_estimate(0, 0.0, bent(0.5))
    view.add_estimate(0, 0.1, bent(0.7, usable=False))
    view.draw(0.1)
    angle, pressure, flex = (axes.lines for axes in view.figure.axes[2:])
    assert [*pressure[0].get_ydata(), *flex[0].get_ydata()] == pytest.approx([21, 1.3])
    assert {line.get_linestyle(): np.nanmax(line.get_ydata()) for line in angle} == pytest.approx(
        {"-": 0.5, ":": 0.7}
    )


def test_the_aperture_does_not_grow_while_the_fingers_squeeze_harder():
    def aperture_after(*moments):
        view = view_of(fingers(3))
        for step, (pressure, angle) in enumerate(moments):
            for finger in range(3):
                view.add_reading(finger, step / 10, "pressure_pa", pressure)
                view.add_estimate(finger, step / 10, bent(angle))
        view.draw(step / 10)
        return int(words(view)[-1].split()[1])

    narrow, wider = aperture_after((20e3, 0.5)), aperture_after((20e3, 0.47))
    assert narrow < wider
    assert aperture_after((20e3, 0.5), (25e3, 0.47)) == narrow
    assert aperture_after((20e3, 0.5), (15e3, 0.47)) == wider


def test_a_desktop_that_lacks_a_window_toolkit_is_told_to_install_one(monkeypatch):
    monkeypatch.setattr("softsense_ros.plots.screen.has_display", lambda: False)
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    with pytest.raises(SoftSenseError, match=r"python3-tk.*or save an animation"):
        check_destination(None, None)


@pytest.mark.parametrize("count", [1, 4])
def test_a_model_with_no_force_and_no_lengths_is_drawn_as_a_schematic(count):
    view = view_of(fingers(count, axes=(), lengths=()))
    view.add_estimate(0, 0.0, bent(1.0, force=()))
    view.add_reading(0, 0.0, "flex_v", float("nan"))
    view.draw(0.0)
    assert "schematic" in view.figure.axes[0].texts[0].get_text()


def test_redrawing_only_what_moves_gives_the_picture_of_a_full_draw():
    view = view_of(fingers(3))
    for step, angle in enumerate([0.0, 1.0, 0.4, 0.5]):
        for finger in range(3):
            view.add_estimate(finger, step / 10, bent(angle))
        view.draw(step / 10)
    quick = np.array(view.figure.canvas.buffer_rgba())
    view.figure.canvas.draw()
    assert np.array_equal(quick, view.figure.canvas.buffer_rgba())


def test_an_animation_runs_in_real_time_and_an_interrupt_keeps_it(tmp_path):
    def events():
        yield from (Event(step / 20, 0, bent(step / 20)) for step in range(20))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        show(
            partial(View, fingers=fingers(1)),
            partial(play_events, events(), 0.0),
            tmp_path / "bend.gif",
        )
    with Image.open(tmp_path / "bend.gif") as animation:
        assert animation.n_frames in (9, 10)
        assert animation.info["duration"] == 100


def test_a_body_is_drawn_in_space_with_its_faulty_channels_named(arm_model, arm_columns):
    estimator = Estimator.load(arm_model)
    readings = {name: arm_columns[name][0] for name in estimator.channels}
    estimate = estimator.step(**readings | {"strain": np.nan})
    view = BodyView(FigureCanvasAgg(Figure()).figure, "arm", estimate.layout)
    view.add_estimate(0, 0.0, estimate)
    view.add_reading(0, 0.0, "pressure_2_pa", 21e3)
    view.draw(0.0)
    tip, *others = view.figure.axes[1:]
    assert [axes.get_ylabel() for axes in (tip, *others[:2])] == [
        "tip (mm)",
        "force (N)",
        "stretch",
    ]
    assert others[2].lines[0].get_ydata() == pytest.approx([21])
    drawn = np.concatenate([line.get_ydata() for line in tip.lines[2:4]])
    assert np.nanmax(drawn) == pytest.approx(estimate.value("marker_2_y_mm"))
    assert words(view)[-1].startswith("strain: missing")
    view.draw(5.0)
    assert words(view)[-1] == "missing"
