from itertools import groupby

import numpy as np
import pytest

from softsense_ros.cli.collection.coverage import Coverage
from softsense_ros.cli.collection.protocol import COMMAND_RATE, stages


@pytest.mark.parametrize("chambers", [1, 3])
@pytest.mark.parametrize("contact", [False, True])
@pytest.mark.parametrize("seconds", [10, 90, 1200, 14_400])
def test_stages_fill_the_time_stay_within_the_cap_and_end_vented(seconds, contact, chambers):
    plan = stages(seconds, contact=contact)
    commands = [stage.shares(np.random.default_rng(seconds), chambers) for stage in plan]
    assert sum(map(len, commands)) / COMMAND_RATE == pytest.approx(seconds, abs=0.5)
    assert any(stage.place for stage in plan) == contact
    assert not commands[0].any()
    assert commands[1].max(axis=0).min() > 0.8
    assert (seconds, chambers) == (10, 3) or commands[1].max(axis=0).min() > 0.99
    for shares in commands:
        assert 0 <= shares.min() <= shares.max() <= 1
        assert not shares[-10:].any()


@pytest.mark.parametrize(("seconds", "by_hand"), [(1200, False), (600, True)])
def test_a_usual_collection_has_long_holds_and_contact_along_the_finger(seconds, by_hand):
    plan = stages(seconds, contact=True, by_hand=by_hand)
    assert {stage.place for stage in plan} == {"", "tip", "middle", "base"}
    longest = {}
    for stage in plan:
        shares = stage.shares(np.random.default_rng(0))[:, 0]
        runs = [len(list(run)) / COMMAND_RATE for share, run in groupby(shares) if share > 0.3]
        longest[stage.place] = max(longest.get(stage.place, 0), *runs, 0)
    assert min(longest[""], longest["tip"]) > 20


def test_three_chambers_bend_the_body_in_every_direction():
    shares = stages(1200, contact=True)[1].shares(np.random.default_rng(0), 3)
    bends = shares @ np.exp(2j * np.pi * np.arange(3) / 3)
    assert np.histogram(np.angle(bends[abs(bends) > 0.4]), 6, (-np.pi, np.pi))[0].min() > 0


def test_random_steps_cover_every_tenth_of_the_range():
    shares = stages(1200, contact=True)[2].shares(np.random.default_rng(0))
    assert np.histogram(shares, 10, (0, 1))[0].min() > 0.02 * len(shares)


def test_coverage_is_told_in_bench_units():
    coverage = Coverage()
    for quantity, value in (
        ("pressure", -90.0),
        ("pressure", 39e3),
        ("bend", np.pi),
        ("bend", np.nan),
    ):
        coverage.add(quantity, value)
    assert str(coverage) == "pressure 0 to 39 kPa, bend 180 to 180°"
