import math
from random import Random

import pytest

from softsense_ros.core.severity import Severity
from softsense_ros.devices.regulator.guard import Guard, Limits

STEP = 0.02


class Loop:
    """A guard before a chamber that lags, on a clock of our own."""

    def __init__(self, gain=1.0, lag=0.15, **limits):
        self.guard = Guard(Limits(**limits), ["a"])
        self.gain, self.lag = gain, lag
        self.now = self.chamber = self.peak = 0.0

    def run(self, seconds, command=None, sensed=True):
        for _ in range(round(seconds / STEP)):
            self.now += STEP
            if sensed:
                self.guard.observe("a", self.chamber, self.now)
            if command is not None:
                self.guard.command(command, self.now)
            setpoint = self.guard.step(self.now)
            self.chamber += (self.gain * (setpoint or 0) - self.chamber) * STEP / self.lag
            self.peak = max(self.peak, self.chamber)
        return setpoint

    def said(self):
        return " ".join(finding.message for finding in self.guard.findings(self.now))


def test_the_defaults_cap_at_40_kpa_and_slew_only_the_rise():
    loop = Loop()
    assert loop.run(STEP) is None
    assert loop.run(0.2, 500_000) == pytest.approx(16_000)
    assert loop.run(2, 500_000) == 40_000
    assert "cap_kpa" in loop.said()
    assert loop.run(STEP, -5_000) == 0
    assert not loop.said()


@pytest.mark.parametrize("command", [math.nan, math.inf, -math.inf])
def test_a_non_finite_command_vents(command):
    loop = Loop()
    loop.run(1, 30_000)
    assert loop.run(STEP, command) is None
    assert loop.run(0.1) is None
    assert "finite" in loop.said()


def test_a_commander_may_be_silent_for_one_second():
    loop = Loop()
    loop.run(1, 30_000)
    assert loop.run(0.96) == 30_000
    assert loop.run(0.08) is None
    assert "silent" in loop.said()
    assert loop.run(STEP, 30_000) == pytest.approx(1600)


def test_it_does_not_inflate_blind():
    loop = Loop()
    assert loop.run(0.1, 30_000, sensed=False) is None
    assert loop.run(1, 30_000) == 30_000
    for _ in range(30):
        loop.guard.observe("a", math.nan, loop.now)
        setpoint = loop.run(STEP, 30_000, sensed=False)
    assert setpoint is None
    assert "no fresh reading" in loop.said()
    assert loop.run(STEP) is None  # the sensor is back, but the command is not
    assert Loop(chamber_sensor=False).run(1, 30_000, sensed=False) == 30_000


@pytest.mark.parametrize("lag", [0.05, 0.15, 0.5, 2.0])
def test_a_regulator_that_doubles_the_pressure_trips_it_within_the_margin(lag):
    loop = Loop(gain=2.0, lag=lag)
    assert loop.run(10, 40_000) is None
    assert loop.peak < 48_000
    assert "over-pressure" in loop.said()


def test_a_trip_holds_until_reset_and_a_stop_does_not_hide_it():
    loop = Loop()
    loop.run(1, 40_000)
    loop.guard.observe("a", 45_001, loop.now)
    loop.guard.trip("stopped", Severity.WARN)
    assert loop.run(5, 10_000) is None
    assert "over-pressure" in loop.said()
    loop.guard.reset()
    assert loop.run(STEP) is None
    assert loop.run(1, 10_000) == 10_000


def test_a_leak_is_named_but_does_not_vent():
    loop = Loop(gain=0.5)
    assert loop.run(3, 30_000) == 30_000
    assert "leak" in loop.said()


@pytest.mark.parametrize("lag", [0.05, 0.3, 3.0])
def test_a_sound_chamber_never_trips_it_however_slowly_it_empties(lag):
    loop, random = Loop(lag=lag), Random(0)
    for _ in range(100):
        assert loop.run(random.uniform(0.1, 4), random.uniform(-5_000, 45_000)) is not None


def test_no_sequence_of_events_beats_the_cap_or_the_slew():
    random, guard = Random(0), Guard(Limits(), ["a"])
    now = previous = highest = 0.0
    guard.step(now)
    for _ in range(20_000):
        now += (elapsed := random.choice([0.0, 0.001, 0.02, 0.02, 0.02, 0.3]))
        guard.observe("a", random.choices([0.0, math.nan, 1e6], [100, 5, 1])[0], now)
        guard.command(random.choices([1e300, 2e4, -1.0, math.nan], [100, 5, 1, 1])[0], now)
        if random.random() < 0.1:
            guard.reset()
        setpoint = guard.step(now) or 0.0
        assert 0 <= setpoint <= min(40_000, previous + 80_000 * min(elapsed, 0.1) + 1e-3)
        previous, highest = setpoint, max(highest, setpoint)
    assert highest == 40_000


def test_one_chamber_of_three_neither_blinds_nor_trips_it():
    guard = Guard(Limits(), "abc")

    def step(now, **readings):
        for name, pressure in readings.items():
            guard.observe(name, pressure, now)
        guard.command(5_000, now)
        return guard.step(now)

    assert step(1, a=0, b=0, c=0) == 5_000
    assert step(2, a=math.nan, b=5_000, c=5_000) == 5_000
    assert "a has no fresh reading" in next(guard.findings(2)).message
    assert step(2.1, a=1e6, b=5_000, c=5_000) == 5_000
    assert step(2.2, a=11_000, b=11_000, c=5_000) is None


def test_a_grasp_limits_every_commander_and_a_late_limit_cannot_rise():
    loop = Loop()

    def run(limit, round_trip=0.1):
        loop.guard.limit(limit, round_trip, loop.now)
        return loop.run(0.5, 40_000)

    assert run(10_000, round_trip=3) == 0
    assert run(10_000) == 10_000
    assert "another node" in loop.said()
    assert run(20_000, round_trip=0.6) == 10_000
    assert "too late" in loop.said()
    assert run(5_000, round_trip=0.6) == 5_000
    assert run(math.nan) == 0
    assert run(10_000) == 10_000
    loop.guard.limit(None, 0.1, loop.now)
    assert loop.run(STEP) is None
    assert run(None) == pytest.approx(40_000)
