import math
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from softsense_ros.devices.lines import encode_line
from softsense_ros.devices.sampler.driver import SamplerDriver
from softsense_ros.devices.sampler.settings import FlexChannel, SamplerSettings


@pytest.mark.parametrize("plain", [False, True])
def test_the_sampler_gives_calibrated_values_after_the_boards_restart(bench, plain):
    rig = bench.emulate(sampler={"reference_v": 3.3, "full_scale": 4095})
    rig.sampler.plain = plain
    rig.sampler.stuck_channels = {0: 1.1, 1: 1.1}
    sampler = bench.drive("sampler")
    for sample in bench.fresh("sampler", 20):
        assert sample.fingers["a"] == pytest.approx(
            {"flex_v": 1.1, "pressure_pa": 0.9 * 22_220}, rel=1e-3
        )
    assert sampler.status().values["a.flex_kohm"] == 16.5  # a third of the supply, under 33 kΩ


@pytest.mark.parametrize("plain", [False, True])
def test_lines_that_arrive_together_get_the_times_of_their_readings(monkeypatch, plain):
    board = SimpleNamespace(now=100.0, lines=[], close=lambda: None)
    board.read_lines = lambda: board.lines
    monkeypatch.setattr("softsense_ros.devices.sampler.driver.monotonic", lambda: board.now)
    monkeypatch.setattr("softsense_ros.devices.sampler.driver.SerialLink", lambda _: board)
    pressure = {"channel": 2, "zero_v": 0.2, "kpa_per_v": 20}
    settings = SamplerSettings(fingers={"a": {"flex": {"channel": 1}, "pressure": pressure}})
    driver = SamplerDriver(settings, print)
    driver.connect(ExitStack())
    for batch in range(3):
        numbers = range(4 * batch, 4 * batch + 4)
        board.now += 0.04
        board.lines = [
            b"%d,300,41" % (5000 + 10 * i)  # the first value is millis(), which no finger uses
            if plain
            else encode_line("S", i, 10_000 * i, 1023, 0, 300, 41).strip()
            for i in numbers
        ]
        samples = list(driver.read())
    assert [sample.time for sample in samples] == pytest.approx([100.09, 100.1, 100.11, 100.12])
    assert samples[-1].fingers["a"]["flex_v"] == pytest.approx(300 / 1023 * 5)


def test_the_other_divider():
    channel = FlexChannel(channel=0, resistor_ohm=47_000, wiring="sensor_to_supply")
    assert channel.resistance(47 / 57) == pytest.approx(10_000)


def test_broken_wires_are_named_and_give_no_pressure(bench):
    rig = bench.emulate(sampler={})
    bench.drive("sampler")
    for volts in (0.0, 5.0):
        rig.sampler.stuck_channels = {1: volts}
        bench.until_said("sampler", "pressure sensor is off its scale")
        assert math.isnan(bench.fresh("sampler")[0].fingers["a"]["pressure_pa"])
        rig.sampler.stuck_channels = {0: volts}
        bench.until_said("sampler", "flex sensor is open or shorted")


def test_usual_mistakes_get_their_cure(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(SamplerDriver, "startup_seconds", 0.2)
    bench.emulate(sampler={}, regulator={})
    bench.drive("sampler", port=str(tmp_path / "absent"))
    bench.until_said("sampler", "absent: no such port")
    (tmp_path / "file").touch()
    bench.drive("sampler", port=str(tmp_path / "file"))
    bench.until_said("sampler", "cannot open it as a serial port")
    bench.drive("sampler", port=bench.settings.regulator.port)
    bench.until_said("sampler", "ports swapped")
    monkeypatch.setattr(SamplerDriver, "startup_seconds", 60)
    bench.drive("sampler")
    bench.fresh("sampler")
    bench.drive("sampler")
    bench.until_said("sampler", "another program has the port")


def test_an_emulated_board_that_is_unplugged_names_the_emulator(bench):
    rig = bench.emulate(sampler={})
    driver = bench.drive("sampler", emulated=bench.settings.sampler.emulated)
    bench.fresh("sampler")
    rig.sampler.plugged = False
    bench.until_said("sampler", "no such port")
    messages = [
        change.message for change in driver.take_changes() if "streaming" not in change.message
    ]
    assert any("it is emulated, so check that the emulator runs" in text for text in messages)
    assert not any("cable" in text or "plug the board" in text for text in messages)
