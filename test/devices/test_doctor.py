import pytest
import yaml
from click.testing import CliRunner

from softsense_ros.cli.main import main
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.core.severity import Severity
from softsense_ros.core.share import share_folder
from softsense_ros.devices.doctor import examine
from softsense_ros.devices.driver import Driver
from softsense_ros.devices.rig import RigSettings
from softsense_ros.devices.sampler.driver import SamplerDriver
from softsense_ros.emulators import regulator_board

REGULATOR = {"input": "0-10V"}


def doctor(config):
    return CliRunner().invoke(
        main, ["doctor", str(config), "--seconds", "0.5"], env={"COLUMNS": "300"}
    )


def test_it_lists_each_device_of_the_emulated_rig(monkeypatch):
    monkeypatch.setattr(Driver, "silence_seconds", 60)  # a stalled emulator is no outage
    output = doctor("emulated_rig.yaml").output
    for words in ("sampler", "regulator", "load cell", "motion capture", "Hz", "markers 10/10"):
        assert words in output


def test_an_absent_board_is_an_error(tmp_path):
    config = tmp_path / "rig.yaml"
    config.write_text(
        yaml.safe_dump({"rig": {"regulator": REGULATOR | {"port": f"{tmp_path}/[b]"}}})
    )
    result = doctor(config)
    assert result.exit_code == 1
    assert "/[b]: no such port" in result.output
    assert all(cure in result.output for cure in ("/dev/serial/by-path", "brltty"))


def test_it_names_cures_and_never_commands_a_pressure(bench, monkeypatch):
    commands = []
    monkeypatch.setattr(
        regulator_board.PythonBoard, "_obey", lambda *call: commands.append(call[1])
    )
    rig = bench.emulate(sampler={}, regulator={}, load_cell={}, mocap={})
    rig.sampler.stuck_channels = {1: 0.5}
    rig.load_cell.status = 0x80000004
    rig.mocap.tracked = False
    cures = {
        "sampler": (Severity.WARN, "zero_v: 0.500"),
        "load cell": (Severity.ERROR, "broken gauge"),
        "motion capture": (Severity.ERROR, "not tracked"),
    }
    monkeypatch.setattr(Driver, "startup_seconds", 60)  # a stalled emulator is no outage
    monkeypatch.setattr(SamplerDriver, "startup_seconds", 60)
    monkeypatch.setattr("softsense_ros.devices.driver.MAX_AGE", 60)
    monkeypatch.setattr("softsense_ros.devices.doctor.LONGEST_WAIT", 60)
    # It listens until each device has spoken, and not for a fixed time.
    monkeypatch.setattr(
        "softsense_ros.devices.doctor._has_answered",
        lambda driver: driver.tally.received >= 20 and driver.connected,
    )
    found = examine(bench.settings, ["a"], 0)
    for name, (severity, words) in cures.items():
        assert (found[name].severity, words in found[name].message) == (severity, True), found[name]
    assert set(commands) == {"V"}


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        ({"regulator": REGULATOR}, "rig.regulator.port: say where"),
        ({"load_cell": {}}, "rig.load_cell.host: say where"),
        ({"emulate": True, "regulators": {"c": REGULATOR}}, "'c' is not in `fingers`"),
        ({"regulators": dict.fromkeys("ab", REGULATOR | {"port": "x"})}, "another board's port"),
        ({"regulator": REGULATOR, "regulators": {"a": REGULATOR}}, "not both"),
        ({"regulator": REGULATOR | {"cap_kpa": 40_000}}, "cap_kpa"),
        (yaml.safe_load((share_folder("config") / "rig.yaml").read_text())["rig"], "0-10V"),
    ],
)
def test_an_unsafe_or_unfinished_configuration_is_refused(rig, words):
    with pytest.raises(SoftSenseError, match=words):
        validate(RigSettings, rig, "rig.yaml").check(["a", "b"])
