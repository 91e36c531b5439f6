"""The live picture of a finger or a gripper."""

from collections.abc import Sequence
from math import inf, nan

import numpy as np
from matplotlib.figure import Figure

from softsense_ros.core.channels import parse_name
from softsense_ros.core.estimate import Estimate, Health
from softsense_ros.core.units import SECOND
from softsense_ros.gripper.aperture import SteadyAperture
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.collector import Collector
from softsense_ros.gripper.grasp import Grasp, Gripper
from softsense_ros.gripper.mounts import Finger
from softsense_ros.plots.live_view import SILENCE, LiveView, name_traces
from softsense_ros.plots.quantities import plain_text
from softsense_ros.plots.scene import Scene, colour_of
from softsense_ros.plots.style import COLORS, HEALTH_COLORS
from softsense_ros.plots.traces import Trace
from softsense_ros.recordings.names import standard_kind


class View(LiveView):
    """The fingers in space, beside their force, their angle and their raw readings."""

    def __init__(self, figure: Figure, fingers: Sequence[Finger], ball: Ball | None = None) -> None:
        super().__init__(figure)
        self._alone = len(fingers) == 1
        self._gripper = None if self._alone else Gripper(fingers)
        self._names = [finger.name for finger in fingers]
        self._pressures: dict[str, float] = {}
        self._aperture = SteadyAperture()
        self._steady_aperture: float | None = None
        self._latest: list[tuple[float, Estimate | None]] = [(-inf, None)] * len(fingers)
        self._collector = Collector(len(fingers), round(SILENCE * SECOND))
        self._scene = Scene(figure.add_axes((0.02, 0.1, 0.45, 0.8)), fingers, ball)
        self._animate(self._scene.artists)
        pushing = "force (N)" if self._alone else "squeeze (N)"
        force, angle, pressure, flex = self._panels(
            [pushing, "angle (rad)", "pressure (kPa)", "flex (V)"]
        )
        pressure.set_ylim(-1, 10)  # or a vented finger's noise would fill the panel
        self._reading_panels = {"pressure": pressure, "flex": flex}

        colours = [colour_of(index) for index in range(len(fingers))]
        self._angles = [self._trace(angle, colour) for colour in colours]
        self._readings: dict[tuple[int, str], Trace] = {}
        if self._alone:
            axes = fingers[0].force_axes
            self._forces = [self._trace(force, colour_of(n), axis) for n, axis in enumerate(axes)]
        else:
            self._forces = [self._trace(force, colour, width=0.7) for colour in colours]
            self._forces.append(self._trace(force, COLORS["truth"], "mean", width=1.5))
        if self._forces:
            name_traces(force)

        self._words = []
        for n, finger in enumerate(fingers):
            x, y = 0.02 + 0.155 * (n % 3), 0.96 - 0.095 * (n // 3)
            figure.text(x, y, plain_text(finger.name), color=colours[n], weight="bold")
            self._words.append(figure.text(x, y - 0.012, "", va="top"))
        self._caption = figure.text(0.02, 0.025, "")
        self._animate([*self._words, self._caption])

    def add_reading(self, robot: int, time: float, channel: str, value: float) -> None:
        kind = standard_kind(channel)
        if kind not in self._reading_panels:
            return
        if (robot, channel) not in self._readings:
            siblings = sum(standard_kind(name) == kind for _, name in self._readings)
            colour = colour_of(siblings if self._alone else robot)
            self._readings[robot, channel] = self._trace(self._reading_panels[kind], colour)
        value *= parse_name(channel).to_si
        self._readings[robot, channel].add(time, value / 1e3 if kind == "pressure" else value)
        if kind == "pressure":
            self._pressures[self._names[robot]] = value

    def add_estimate(self, robot: int, time: float, estimate: Estimate) -> None:
        self._latest[robot] = time, estimate
        self._scene.drawings[robot].add(estimate)
        self._angles[robot].add(time, estimate.angle, estimate.angle_std, estimate.usable)
        if self._gripper is None:
            forces = zip(self._forces, estimate.force, estimate.force_std, strict=True)
            for trace, force, std in forces:
                trace.add(time, force, std, estimate.usable)
        elif complete := self._collector.add(robot, round(time * SECOND), estimate):
            stamp, estimates = complete
            grasp = self._aperture.apply(self._gripper.combine(estimates, self._pressures))
            self._steady_aperture = grasp.aperture
            self._add_squeeze(stamp / SECOND, grasp)

    def _update(self, now: float) -> None:
        estimates = [found if abs(now - time) <= SILENCE else None for time, found in self._latest]
        for word, drawing, estimate in zip(
            self._words, self._scene.drawings, estimates, strict=True
        ):
            drawing.draw(fresh=estimate is not None)
            health = Health.MISSING if estimate is None else estimate.health
            doubt = "\nunusable" if estimate is not None and not estimate.usable else ""
            word.set(text=f"{health}{doubt}", color=HEALTH_COLORS[health])
        if self._gripper:
            grasp = self._gripper.combine(estimates)
            if grasp.aperture is not None and self._steady_aperture is not None:
                grasp = grasp._replace(aperture=self._steady_aperture)  # as the gripper node has it
            self._caption.set_text(_describe(grasp))

    def _add_squeeze(self, now: float, grasp: Grasp) -> None:
        known = grasp.squeeze is not None
        for trace, finger in zip(self._forces, grasp.fingers, strict=False):
            trace.add(now, finger.squeeze if finger.usable and known else nan)
        mean = nan if grasp.squeeze is None else grasp.squeeze
        self._forces[-1].add(now, mean, grasp.squeeze_std, grasp.usable)


def _describe(grasp: Grasp) -> str:
    axes = zip(np.round(grasp.force, 2) + 0.0, grasp.force_known, strict=True)
    net = ", ".join(f"{force:.2f}" if known else "?" for force, known in axes)
    aperture = "?" if grasp.aperture is None else f"{1e3 * grasp.aperture:.0f}"
    return f"aperture {aperture} mm    net force ({net}) N"
