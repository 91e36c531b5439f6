"""The sampler with any channels and a bar load cell, on a board whose lines the test writes."""

import math
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.devices.lines import encode_line
from softsense_ros.devices.rig import RigSettings
from softsense_ros.devices.sampler.driver import SamplerDriver
from softsense_ros.devices.sampler.settings import SamplerSettings
from softsense_ros.devices.sampler.weighing import counts_per_newton


def pressure(channel):
    return {"channel": channel, "zero_v": 0.5, "kpa_per_v": 20}


@pytest.fixture
def read(monkeypatch):
    """The last sample and the findings, after lines that come ten times a second."""
    board = SimpleNamespace(now=100.0, close=lambda: None)
    board.read_lines = lambda: [board.line]
    monkeypatch.setattr("softsense_ros.devices.sampler.driver.monotonic", lambda: board.now)
    monkeypatch.setattr("softsense_ros.devices.sampler.driver.SerialLink", lambda _: board)

    def after(lines, **sensors):
        driver = SamplerDriver(SamplerSettings(full_scale=1000, fingers={"a": sensors}), print)
        driver.connect(ExitStack())
        for board.line in lines:
            board.now += 0.1
            driver.latest = next(driver.read(), driver.latest)
        return driver.latest, " ".join(finding.message for finding in driver.findings())

    return after


def test_each_column_becomes_its_channel_in_its_unit(read):
    sample, findings = read(
        [b"100,200,300,1000,400,-12.5,%d" % count for count in range(-53214, -53208)],
        pressure=[pressure(0), pressure(1)],
        flex=[{"channel": 2}, {"channel": 3}],
        others={
            "tendon_mm": {"channel": 4, "scale": 10, "offset": -5},
            "twist_deg": {"channel": 5, "adc": False},
        },
        load_cell={"channel": 6, "counts_per_n": -1e5},
    )
    expected = {"pressure_1_pa": 0, "pressure_2_pa": 10e3, "flex_1_v": 1.5, "flex_2_v": 5}
    assert sample.fingers["a"] == pytest.approx(expected | {"tendon_mm": 15, "twist_deg": -12.5})
    assert [reading.value for reading in sample.loads["a"]] == pytest.approx([-53209])
    assert findings.startswith("a's flex_2 sensor is open or shorted")


def lines(loads):
    for i, load in enumerate(loads):
        fields = (i, 100_000 * i, 1000, 300)
        yield (encode_line("S", *fields) if load is None else encode_line("L", *fields, load))[:-2]


@pytest.mark.parametrize(
    ("loads", "number", "words"),
    [
        ([2**23 - 9, 2**23 - 8, 2**23 - 6, None, 2**23 - 7], -7, ""),
        ([2**23, None], None, ""),
        ([2**24 - 1], math.nan, "off its scale"),
        ([0], math.nan, "off its scale"),
        ([2**23 - 1] * 15, math.nan, "is stuck"),
        ([2**23, 2**23 + 1, 2**23 + 2, 3 * 2**22, 2**23, 2**23 + 1, None], None, "has spikes"),
        ([None] * 15, None, "is silent"),
        ([2**23] + [None] * 15, None, "is silent"),
    ],
)
def test_an_hx711_gives_only_new_readings_within_its_range(read, loads, number, words):
    sample, findings = read(lines(loads), flex={"channel": 0}, load_cell={"counts_per_n": 1e5})
    counts = [reading.value for reading in sample.loads.get("a", ())]
    assert counts == pytest.approx([] if number is None else [number], nan_ok=True)
    assert words in findings if words else not findings


@pytest.mark.parametrize(
    ("cell", "valid_range", "expected"),
    [
        *((cell, None, math.nan) for cell in (b"ovf", b"inf", b"-inf", b"nan", b"65535")),
        *((cell, None, math.nan) for cell in (b"-32768", b"8388607", b"4294967295")),
        (b"-127.00", None, -127),
        (b"-127.00", (-55, 125), math.nan),  # a disconnected DS18B20
        (b"125", (-55, 125), 125),
        (b"65535", (0, 1e9), 65535),
    ],
)
def test_an_error_code_in_a_plain_line_is_nan(read, cell, valid_range, expected):
    others = {"other": {"channel": 1, "adc": False, "valid_range": valid_range}}
    sample, findings = read([b"300," + cell] * 3, flex={"channel": 0}, others=others)
    assert sample.fingers["a"]["other"] == pytest.approx(expected, nan_ok=True)
    assert ("off its scale" in findings) == math.isnan(expected)


def test_a_weight_calibrates_either_way_round_unless_it_swings():
    noise = np.random.default_rng(0).normal(0, 50, (2, 20))
    found = counts_per_newton(8000 + noise[0], 8000 - 98_066.5 + noise[1], 100)
    assert found == pytest.approx(-1e5, rel=1e-3)
    with pytest.raises(SoftSenseError, match="does not stand out"):
        counts_per_newton(noise[0], 98_000 + 100 * noise[1], 100)


BODY = {"sampler": {"fingers": {"a": {"pressure": [pressure(0), pressure(1)]}}}}
REGULATOR = {"input": "0-10V"}


def sensing(**sensors):
    return {"sampler": {"fingers": {"a": sensors}}}


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        (sensing(), "give it a `flex`"),
        (sensing(pressure=[pressure(0), pressure(0)]), "channel 0 is used twice"),
        (sensing(flex={"channel": 2}, load_cell={"channel": 2}), "channel 2 is used twice"),
        (sensing(others={"pressure_2_kpa": {"channel": 0}}), "under `pressure` or `flex`"),
        (sensing(flex={"channel": 0}, load_cell={"counts_per_n": 0}), "cannot be 0"),
        (sensing(flex={"channel": 99}), "fingers.a.flex.channel: "),
        (sensing(flex={"channel": 0}, load_cell={}) | {"load_cell": {}}, "keep one"),
        (BODY | {"regulator": REGULATOR}, "one regulator for each of its 2"),
        (BODY | {"regulators": {"a": [REGULATOR] * 3}}, "one regulator for each of its 2"),
    ],
)
def test_settings_that_would_confuse_two_channels_are_refused(rig, words):
    with pytest.raises(SoftSenseError, match=words):
        validate(RigSettings, rig | {"emulate": True}, "rig.yaml").check(["a"])
