"""Scripts of pressure commands and obstacles, and the recordings that they give."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import cos, isfinite, radians, sin
from typing import Any

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import GRAVITY
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters
from softsense_ros.recordings.recording import Recording, finger_channels
from softsense_ros.recordings.times import MAX_RATE
from softsense_ros.simulation.simulator import FingerSimulator, Obstacle, Simulator, obstacle_at
from softsense_ros.simulation.three_chambers import CHAMBERS, DIRECTIONS, ThreeChamberSimulator

MAX_PRESSURE = 40_000.0  # Pa
_SAG = 0.3  # rad of even bend that clears a finger which is held out level
MAX_SECONDS = 86_400
MAX_ROWS = 2_000_000

Move = tuple[Any, Obstacle | None]
"""A pressure command, or a list of them for several chambers, and what is in the finger's way."""
Pattern = Callable[[Array, np.random.Generator], Array]
"""Times within an episode to shares of `MAX_PRESSURE`."""


def _levels(time: Array, rng: np.random.Generator, shortest: float, longest: float) -> Array:
    ends = np.cumsum(rng.uniform(shortest, longest, int(time[-1] / shortest) + 1))
    levels = rng.uniform(-0.05, 1.05, len(ends)).clip(0, 1)
    return levels[np.searchsorted(ends, time)]


def _steps(time: Array, rng: np.random.Generator) -> Array:
    return _levels(time, rng, 0.2, rng.uniform(0.8, 3.0))


def _sweeps(time: Array, rng: np.random.Generator) -> Array:
    cycles = rng.integers(1, 5)
    wave: Array = np.sin(np.pi * cycles * time / (time[-1] or 1.0)) ** 2
    return rng.uniform(0.6, 1.0) * wave


def _holds(time: Array, rng: np.random.Generator) -> Array:
    return _levels(time, rng, 5.0, 25.0)


def _grasp(time: Array, rng: np.random.Generator) -> Array:
    """A ramp, then a hold with a controller's small corrections."""
    hold = rng.uniform(0.35, 1.0) + rng.uniform(0, 0.1) * (_levels(time, rng, 0.5, 4.0) - 0.5)
    ramp: Array = np.minimum(time * rng.uniform(0.08, 0.6), hold.clip(0, 1))
    return ramp


_CONTACT_SHARES = {"free": 0.0, "contact": 1.0, "mixed": 0.75}
_PATTERNS: dict[str | None, tuple[Pattern, ...]] = {
    "oscillatory": (_sweeps,),
    "random": (_steps,),
    None: (_steps, _sweeps, _holds, _grasp),
}


def script(
    scenario: str = "mixed",
    actuation: str | None = None,
    seed: int = 0,
    rate: float = 10.0,
    length: float = 0.108,
    three_chambers: bool = False,
    gravity_x: float = 0.0,
) -> Iterator[Move]:
    """Endless pressure commands and obstacles, one pair for each sample.

    Episodes of 10 to 30 s each have one pattern and obstacle, and a vented rest follows each.
    Obstacles stand clear of a vented finger, also where `gravity_x` makes it sag toward them.
    """
    if scenario not in _CONTACT_SHARES or actuation not in _PATTERNS:
        raise SoftSenseError(
            f"cannot simulate scenario {scenario!r} with actuation {actuation!r}; "
            "use free, contact or mixed, with oscillatory or random"
        )
    rng = np.random.default_rng([seed, 2])
    patterns = _PATTERNS[actuation]
    sag = _SAG * max(gravity_x / GRAVITY, 0.0)
    vented = [0.0] * CHAMBERS if three_chambers else 0.0
    yield from [(vented, None)] * round(rate)
    while True:
        # Every pattern comes once in each round, so that short recordings are varied too.
        for index in rng.permutation(len(patterns)):
            time = np.arange(0, rng.uniform(10, 30), 1 / rate)
            if three_chambers:
                shares = _three_shares(patterns[index], time, rng)
                peak = np.linalg.norm(shares @ DIRECTIONS, axis=1).max()
            else:
                shares = patterns[index](time, rng)
                peak = shares.max()
            obstacles: list[Obstacle | None] = [None] * len(time)
            if rng.random() < _CONTACT_SHARES[scenario]:
                obstacles = _obstacles(time, peak, rng, length, scenario == "mixed", sag)
            yield from zip((MAX_PRESSURE * shares).tolist(), obstacles, strict=True)
            yield from [(vented, obstacles[-1])] * round(rate)
            yield from [(vented, None)] * round(rng.uniform(0.5, rng.choice([2, 2, 10])) * rate)


def _three_shares(pattern: Pattern, time: Array, rng: np.random.Generator) -> Array:
    """Each chamber goes its own way. One leads, since equal pressures would cancel."""
    strengths = rng.permutation([1.0, rng.uniform(0, 1), rng.uniform(0, 0.4)])
    return np.column_stack([strength * pattern(time, rng) for strength in strengths])


def _obstacles(
    time: Array, peak: float, rng: np.random.Generator, length: float, anywhere: bool, sag: float
) -> list[Obstacle | None]:
    """One obstacle, which may stay, come and go, or be snatched away."""
    stiffness = float(np.exp(rng.uniform(np.log(100), np.log(3000))))
    if anywhere and rng.random() < 0.6:
        reach, radius = rng.uniform(0.22, 0.85) * length, rng.uniform(0.08, 0.28) * length
        stiffness *= (reach / length) ** 3  # or forces near the base would dwarf all others
    else:
        reach, radius = rng.uniform(0.85, 1.0) * length, rng.uniform(0.25, 0.6) * length
    farthest = 0.2 + peak**2 * (1.4 if anywhere else 0.5)  # well within the episode's reach
    bends = np.full(len(time), sag + rng.triangular(0.12, 0.12, farthest))
    if rng.random() < 0.35:
        bends += rng.uniform(0.1, 0.6) * np.cos(np.pi * time / rng.uniform(6, 30)) ** 2
    radius = min(radius, 0.5 * length / bends.max())  # it must fit inside the curl
    reach = min(reach, (1.02 - 0.15 * bends.max()) * length)  # or the tip would slip past
    leaves = rng.uniform(0.4, 0.9) * time[-1] if anywhere and rng.random() < 0.25 else np.inf
    return [
        obstacle_at(reach, bend, radius, stiffness, length) if now < leaves else None
        for now, bend in zip(time, bends.tolist(), strict=True)
    ]


def simulate(
    seconds: float,
    scenario: str = "mixed",
    actuation: str | None = None,
    seed: int = 0,
    rate: float = 10.0,
    finger: FingerParameters | None = None,
    sensor: SensorParameters | None = None,
    tilt_deg: float | None = None,
    flex_sensors: int | None = None,
    three_chambers: bool = False,
) -> Recording:
    """Record a simulated finger. With no `actuation`, steps, sweeps and holds take turns.

    `tilt_deg` turns it about +y from hanging down. `flex_sensors` lie end to end along a finger.
    A body with `three_chambers` bends in 3-D, and has one flex sensor for each.
    """
    if not (
        0 < seconds <= MAX_SECONDS and 1 <= rate <= MAX_RATE and 1 <= seconds * rate <= MAX_ROWS
    ):
        raise SoftSenseError(
            f"cannot simulate {seconds:g} s at {rate:g} Hz; ask for at most {MAX_SECONDS} s, "
            f"1 to {MAX_RATE:g} Hz, and 1 to {MAX_ROWS} samples"
        )
    if tilt_deg is not None:
        if not isfinite(tilt_deg):
            raise SoftSenseError(f"cannot simulate a tilt of {tilt_deg}; give it in degrees")
        tilt = radians(tilt_deg)
        gravity = -GRAVITY * sin(tilt) + 0.0, GRAVITY * cos(tilt)
        finger = (finger or FingerParameters()).model_copy(update={"gravity": gravity})
    simulator: FingerSimulator | ThreeChamberSimulator
    if not three_chambers:
        simulator = FingerSimulator(
            finger, sensor, seed, 1 if flex_sensors is None else flex_sensors
        )
    elif flex_sensors in (None, CHAMBERS):
        simulator = ThreeChamberSimulator(finger, sensor, seed)
    else:
        raise SoftSenseError(
            f"cannot simulate three chambers with {flex_sensors} flex sensors; that body has one "
            "for each chamber, so leave the number out"
        )
    length, (gravity_x, _) = simulator.finger.length, simulator.finger.gravity
    moves = script(scenario, actuation, seed, rate, length, three_chambers, gravity_x)
    source = f"simulated {scenario} {'body' if three_chambers else 'finger'}, seed {seed}"
    recording = record(simulator, moves, seconds, rate, source)
    return recording if tilt_deg is None else with_gravity(recording, simulator)


def with_gravity(recording: Recording, simulator: Simulator) -> Recording:
    """The recording with the columns that say how the finger was turned."""
    parts = zip(GRAVITY_CHANNELS, simulator.finger.gravity, strict=True)
    return recording.with_channels({name: np.full(len(recording), g) for name, g in parts})


def record(
    simulator: FingerSimulator | ThreeChamberSimulator,
    moves: Iterator[Move],
    seconds: float,
    rate: float,
    source: str,
) -> Recording:
    """Play one move for each sample."""
    rows = round(seconds * rate)
    for row, (command, obstacle) in enumerate(islice(moves, rows)):
        sample = simulator.step(command, 1 / rate, obstacle)
        named = sample.readings
        if row == 0:
            readings, position = np.empty((len(named), rows)), np.empty(rows)
            markers, force = (np.empty((rows, *a.shape)) for a in (sample.markers, sample.force))
        readings[:, row], markers[row] = list(named.values()), sample.markers
        force[row], position[row] = sample.force, sample.contact_position
    axes = "xz" if force.shape[1] == 2 else "xyz"
    truth = finger_channels(None, None, None, markers, force, axes, position)
    return Recording(
        np.arange(rows) / rate, dict(zip(named, readings, strict=True)) | truth, source
    )
