"""A simulated finger at work in a gripper: training data with balls, and with long holds."""

from collections.abc import Iterator

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.mounts import Mount
from softsense_ros.recordings.recording import Recording
from softsense_ros.simulation.gripper import ball_in_plane, mounted
from softsense_ros.simulation.scenarios import Move, record, with_gravity

RATE = 10  # Hz
HELD_PRESSURES = 14_000.0, 36_000.0  # Pa; beyond them the fingertip slips off small balls
CLOSING_RATES = 3_000.0, 28_000.0  # Pa/s, which spans the controller's
EMPTY_SHARE, LOST_SHARE, DEEP_SHARE = 0.12, 0.15, 0.25
DEEP_HEIGHTS = 0.035, 0.088  # m from the palm


def grasps(
    seconds: float,
    seed: int,
    tilt_deg: float = 0.0,
    azimuth_deg: float = 0.0,
    hold_seconds: float | None = None,
) -> Recording:
    """The nominal finger, grasping random balls from a default mount at `azimuth_deg`.

    The gripper is turned from pointing down by `tilt_deg`, about its +y. With `hold_seconds`, it
    repeats one pick of that length on one ball.
    """
    mount = Mount(azimuth_deg=azimuth_deg)
    rng = np.random.default_rng([seed, 3])
    moves = _repeat_pick(rng, mount, hold_seconds) if hold_seconds else _moves(rng, mount)
    source = f"simulated grasps, seed {seed}"
    simulator = mounted(mount, seed=seed, tilt_deg=tilt_deg)
    return with_gravity(record(simulator, moves, seconds, RATE, source), simulator)


def _moves(rng: np.random.Generator, mount: Mount) -> Iterator[Move]:
    """Endless pressure commands and obstacles. Some grasps find nothing, and some lose it."""
    while True:
        yield from [(0.0, None)] * rng.integers(1 * RATE, 5 * RATE)
        commands = _commands(rng)
        disc = ball_in_plane(_ball(rng), mount)
        ball = disc if rng.random() > EMPTY_SHARE else None
        lost = rng.uniform(0.5, 0.9) * len(commands) if rng.random() < LOST_SHARE else np.inf
        for row, command in enumerate([*commands.tolist(), *[0.0] * RATE]):
            yield command, ball if row < lost else None


def _repeat_pick(rng: np.random.Generator, mount: Mount, seconds: float) -> Iterator[Move]:
    """One job, with the small differences in pressure and timing that a controller makes."""
    ball, pressure = ball_in_plane(_ball(rng), mount), rng.uniform(*HELD_PRESSURES)
    ramp = np.arange(round(1.1 * seconds * RATE)) / RATE * rng.uniform(*CLOSING_RATES)
    while True:
        commands = np.minimum(ramp, pressure * rng.uniform(0.95, 1.05))
        yield from [(0.0, ball)] * rng.integers(1 * RATE, 3 * RATE)
        yield from ((c, ball) for c in commands[: round(len(ramp) * rng.uniform(0.8, 1))].tolist())


def _ball(rng: np.random.Generator) -> Ball:
    """Mostly at the fingertips. Nearer the palm, the same readings mean a far larger force."""
    ball = Ball.random(rng)
    if rng.random() > DEEP_SHARE:
        return ball
    x, y, _ = ball.centre
    return ball.model_copy(update={"centre": (x, y, rng.uniform(*DEEP_HEIGHTS))})


def _commands(rng: np.random.Generator) -> Array:
    """A ramp to a hold, with a controller's small corrections or with changes of force."""
    rows = round(RATE * 8 * 7.5 ** rng.random())  # 8 to 60 s
    ends = np.cumsum(rng.uniform(0.5, 2.0, rows) * RATE * rng.choice([1, 5]))
    swing = rng.choice([0.0, 0.05, 0.05, 0.3, 1.0])
    levels = rng.uniform(*HELD_PRESSURES) * (1 - swing * rng.random(rows))
    ramp = np.arange(rows) / RATE * rng.uniform(*CLOSING_RATES)
    return np.asarray(np.minimum(ramp, levels[np.searchsorted(ends, np.arange(rows))]))
