"""The stages of a collection, and the pressure through each."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array

COMMAND_RATE = 20.0  # Hz
TRAINING_SECONDS = 1200.0
BY_HAND_SECONDS = 600.0
CALIBRATION_SECONDS = 90.0
REST = 1.0  # s at zero that end each stage
SHORTEST_EXTRA = 8.0  # s; with less for each, the holds and the further places are left out
HOLD = 30.0  # s that a long hold usually lasts
PLACES = {"tip": 0.91, "middle": 0.62, "base": 0.36}
"""Where a contact is made, as a share of the finger's length."""

Pattern = Callable[[Array, np.random.Generator, int], Array]
"""Times, and the number of chambers, to (times, chambers) shares of the cap."""


class Stage(NamedTuple):
    """One part of the protocol."""

    name: str
    seconds: float
    pattern: Pattern
    place: str = ""
    """One of `PLACES`, or empty for free bending."""
    tilt_deg: float | None = None
    """How far the finger is turned about +y from hanging down, if that is known."""

    def shares(self, rng: np.random.Generator, chambers: int = 1) -> Array:
        """Its (times, chambers) commands at `COMMAND_RATE`, as shares of the cap."""
        moving = np.arange(0, self.seconds - REST, 1 / COMMAND_RATE)
        resting = np.zeros((round(REST * COMMAND_RATE), chambers))
        return np.vstack([self.pattern(moving, rng, chambers), resting])


def still(time: Array, rng: np.random.Generator, chambers: int) -> Array:
    """Vented."""
    return np.zeros((len(time), chambers))


def oscillatory(time: Array, rng: np.random.Generator, chambers: int) -> Array:
    """Whole sweeps of uneven length and height. The chambers lead in turn, at first to the cap."""
    sweeps = max(round(time[-1] / 8), chambers)
    ends = np.cumsum(rng.uniform(0.4, 1.6, sweeps))
    phase = np.interp(time / time[-1], np.append(0, ends / ends[-1]), np.arange(sweeps + 1))
    heights, turn = rng.uniform(0, 0.6, (sweeps + 1, chambers)), np.arange(sweeps + 1)
    heights[turn, turn % chambers] = np.where(turn < chambers, 1, rng.uniform(0.6, 1, len(turn)))
    return np.asarray(heights[phase.astype(int)] * np.sin(np.pi * phase[:, None]) ** 2)


def random_steps(
    time: Array, rng: np.random.Generator, chambers: int, shortest: float = 0.3
) -> Array:
    """Quick steps, and now and then a pause."""
    count = int(time[-1] / shortest) + 1
    lengths = shortest + rng.uniform(0, 1.7, count)
    lengths[20::25] = rng.uniform(5, 15, len(lengths[20::25]))
    levels = rng.uniform(-0.05, 1.05, (count, chambers)).clip(0, 1)
    return levels[np.searchsorted(np.cumsum(lengths), time)]


def long_holds(time: Array, rng: np.random.Generator, chambers: int) -> Array:
    """Steady pressures, high and low in turn, which show the creep that a grasp meets."""
    holds = max(round(time[-1] / HOLD), 1)
    ends = np.cumsum(rng.uniform(0.5, 1.5, holds))
    high = (np.arange(holds)[:, None] + np.arange(chambers)) % 2 == 0
    levels = np.where(high, 0.65, 0.3) + rng.uniform(0, 0.35, high.shape)
    return np.asarray(levels[np.searchsorted(ends / ends[-1], time / time[-1])])


def _bend_and_settle(time: Array, rng: np.random.Generator, chambers: int) -> Array:
    phase = np.minimum(time / time[-1] / 0.75, 1)
    return np.asarray(np.repeat(np.sin(np.pi * phase[:, None]) ** 2, chambers, axis=1))


def rehearsal(planned: Sequence[Stage]) -> Stage:
    """One bend to the cap and back, before the `planned` stages."""
    seconds = float(np.clip(sum(stage.seconds for stage in planned) / 10, 4 * REST, 15))
    return Stage("a first bend, not recorded", seconds, _bend_and_settle)


def _sweeps_then(steps: Pattern, time: Array, rng: np.random.Generator, chambers: int) -> Array:
    first, second = np.array_split(time, 2)
    return np.vstack([oscillatory(first, rng, chambers), steps(second - second[0], rng, chambers)])


def stages(
    seconds: float,
    *,
    contact: bool,
    holds: bool = True,
    by_hand: bool = False,
    tilts: Sequence[float] = (),
) -> list[Stage]:
    """A still period, free bending, contact if asked, and free bending at each further tilt."""
    steps: Pattern = partial(random_steps, shortest=2.0) if by_hand else random_steps
    varied = partial(_sweeps_then, steps)
    tilt = tilts[0] if tilts else None
    # At first each stage's length is its weight.
    full = [
        Stage("free, oscillatory", 1, oscillatory),
        Stage("free, random", 1, steps),
        Stage("free, long holds", 0.7, long_holds),
        Stage("contact at the tip, oscillatory", 1, oscillatory, "tip"),
        Stage("contact at the tip, random", 1, steps, "tip"),
        Stage("contact at the tip, long holds", 0.7, long_holds, "tip"),
        Stage("contact in the middle", 0.7, varied, "middle"),
        Stage("contact near the base", 0.7, varied, "base"),
    ]
    chosen = [
        stage._replace(tilt_deg=tilt)
        for stage in full
        if (contact or not stage.place) and (holds or stage.pattern is not long_holds)
    ]
    chosen += [Stage(f"free, turned by {turn:g}°", 1, varied, "", turn) for turn in tilts[1:]]
    resting = float(np.clip(seconds / 10, 2 * REST, 10))
    if 0.7 * (seconds - resting) / sum(stage.seconds for stage in chosen) < SHORTEST_EXTRA:
        chosen = [stage for stage in chosen if stage.seconds == 1]
    unit = (seconds - resting) / sum(stage.seconds for stage in chosen)
    moving = (stage._replace(seconds=unit * stage.seconds) for stage in chosen)
    return [Stage("still", resting, still, "", tilt), *moving]
