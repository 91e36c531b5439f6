"""Feeding a view from recordings, or from events that were kept."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from heapq import merge
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Estimate
from softsense_ros.core.units import SECOND
from softsense_ros.estimator import Estimator
from softsense_ros.plots.live_view import LiveView
from softsense_ros.plots.screen import FRAME_RATE, Feed
from softsense_ros.recordings.checks import check_pressure
from softsense_ros.recordings.recording import Recording
from softsense_ros.recordings.resampled import samples


class Event(NamedTuple):
    """A robot's estimate, or a raw reading of one of its channels."""

    time: float
    robot: int
    value: Estimate | float
    channel: str = ""

    def add_to(self, view: LiveView) -> None:
        """Hand it to a view."""
        if isinstance(self.value, Estimate):
            view.add_estimate(self.robot, self.time, self.value)
        else:
            view.add_reading(self.robot, self.time, self.channel, self.value)


def play_events(events: Iterable[Event], start: float, view: LiveView) -> Iterator[float]:
    """A feed of events in the order of time, whose first frame is at `start`."""
    frame = 0
    for event in events:
        while event.time > start + (frame + 0.5) / FRAME_RATE:
            yield start + frame / FRAME_RATE
            frame += 1
        event.add_to(view)
    yield start + frame / FRAME_RATE


def estimating(
    recordings: Sequence[Recording], estimators: Sequence[Estimator], start: float = 0.0
) -> Feed:
    """A feed that estimates each robot's recording as it goes, from `start` seconds in."""
    origin = min(recording.time[0] for recording in recordings)
    length = max(recording.time[-1] for recording in recordings) - origin
    if start > length:
        raise SoftSenseError(f"{recordings[0].source}: it ends after {length:g} s; lower --start")
    for recording, estimator in zip(recordings, estimators, strict=True):
        check_pressure(recording, estimator.manifest)

    def events(robot: int) -> Iterator[Event]:
        recording, estimator = recordings[robot], estimators[robot]
        names = estimator.channels
        turned = estimator.manifest.poses and all(name in recording for name in GRAVITY_CHANNELS)
        gravity = recording.table(GRAVITY_CHANNELS) if turned else None
        for row, sample in samples(recording, estimator.manifest.sample_rate, names):
            time = float(recording.time[0] - origin) + sample.stamp / SECOND
            for name, reading in zip(names, sample.readings, strict=True):
                yield Event(time, robot, reading, name)
            if gravity is not None and np.isfinite(gravity[row]).all():
                estimator.set_gravity(*gravity[row].tolist())
            yield Event(time, robot, estimator.take(sample))

    merged = merge(*map(events, range(len(recordings))), key=attrgetter("time"))
    return partial(play_events, merged, start)
