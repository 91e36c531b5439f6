"""The commands in today's manual and in the released ones, at small sizes on simulated files."""

import re
import shlex
import shutil
import signal
import struct
from importlib.util import find_spec
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from rclpy.serialization import serialize_message
from sensor_msgs.msg import FluidPressure

from softsense_ros.cli.main import main
from softsense_ros.core.units import SECOND
from softsense_ros.models.folder import BUNDLED
from softsense_ros.msg import FingerEstimate, Flex
from softsense_ros.recordings.bags.message_types import FLEX, PRESSURE
from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.recordings.formats import write_recording
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.messages import header, pressure_message
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.simulation.scenarios import simulate

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("test/releases/*/manual.md")]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", " ")
VOLTS = 1.2
SMALL = {
    "doctor": "--seconds 0.5",
    "replay": "--rate 50",
    "simulate": "--seconds 10",
    "train": "--steps 2 --seeds 1",
    "view": "--seconds 0.5 --out view.png",
}


def shell_commands():
    """Each distinct `softsense` command in a shell block, as its arguments."""
    blocks = "".join(re.findall(r"^```(?:sh|bash)\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL))
    lines = re.findall(r"(?:^|&& |or: )softsense ([^#&|>\n]+)", blocks, re.MULTILINE)
    return sorted({tuple(shlex.split(line)) for line in lines})


def is_run_here(arguments):
    """The others take real time or a particular lab's data or devices, and have their own tests."""
    particular = {"--map", "--motive", "--protractor", "--scale", "--video"} & {*arguments}
    particular |= {"--click", "--picture", "--weigh"} & {*arguments}
    return arguments[0] not in ("demo", "collect", "track") and not particular


def uses_ros(arguments):
    name = arguments[0]
    return name in ("run", "record", "replay") or (name == "view" and not parse(arguments)["files"])


def cases():
    for arguments in filter(is_run_here, shell_commands()):
        waits = uses_ros(arguments) or arguments[0] == "doctor"
        yield pytest.param(arguments, marks=[] if waits else pytest.mark.computes)


def parse(arguments):
    command = main.get_command(click.Context(main), arguments[0])
    return command.make_context(arguments[0], list(arguments[1:])).params


def paths(*values):
    for value in values:
        if isinstance(value, tuple | list):
            yield from paths(*value)
        elif value and isinstance(value, str | Path):
            yield Path(value)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for scenario, seconds in ("mixed", 90), ("free", 60):
        recording = simulate(seconds, scenario, seed=2)
        for suffix in ("csv", "mat", "mcap"):
            write_recording(recording, folder / f"{scenario}.{suffix}")
    with BagWriter(folder / "gripper.mcap") as bag:
        for row, (flex, pressure) in enumerate(
            zip(recording.flex, recording.pressure, strict=True)
        ):
            time = SECOND + row * SECOND // 10
            for finger in ("finger_a", "finger_b", "finger_c"):
                volts = serialize_message(Flex(header=header(time), voltage=flex))
                pascals = serialize_message(pressure_message(header(time), pressure))
                bag.write(f"/{finger}/flex", FLEX, time, volts)
                bag.write(f"/{finger}/pressure", PRESSURE, time, pascals)
    return folder


def supply_inputs(name, options, samples):
    """Put a recording, a model or an emulated rig under each name that the command reads."""
    shutil.copy(ROOT / "config/emulated_rig.yaml", "rig.yaml")
    scenario = {"replay": "gripper", "calibrate": "free"}.get(name, "mixed")
    for option, value in options.items():
        for path in paths(value):
            if option in ("model", "models") and not (BUNDLED / path).exists():
                shutil.copytree(BUNDLED / "joint", path)
            elif option != "out" and path.suffix in (".csv", ".mat", ".mcap"):
                shutil.copy(samples / f"{scenario}{path.suffix}", path)


def start_finger(ros):
    ros.add(EstimatorNode, EstimatorSettings(model="joint"), namespace="finger_a")
    flex = ros.publisher(Flex, "/finger_a/flex")
    pressure = ros.publisher(FluidPressure, "/finger_a/pressure")

    def sample():
        stamped = header(ros.node.get_clock().now().nanoseconds)
        flex.publish(Flex(header=stamped, voltage=VOLTS))
        pressure.publish(pressure_message(stamped, 0.0))

    ros.node.create_timer(0.05, sample)


def run_with_ros(ros, arguments, options):
    """Let it end by itself, or press Ctrl+C once it does its job."""
    name, estimates = arguments[0], ros.collect(FingerEstimate, "/finger_a/estimate")
    if name in ("record", "view"):
        start_finger(ros)
    process = ros.command(*arguments)

    def recorded():
        return any(struct.pack("<d", VOLTS) in bag.read_bytes() for bag in Path().rglob("*.mcap"))

    if name in ("run", "record") or options.get("loop"):
        working = recorded if name == "record" else lambda: estimates
        ros.until(lambda: working() or process.poll() is not None)
        process.send_signal(signal.SIGINT)
    ros.until(lambda: process.poll() is not None)
    assert process.returncode == 0, process.stdout.read()


@pytest.mark.parametrize("arguments", [*cases()], ids=" ".join)
def test_a_shown_command_works(arguments, samples, ros, tmp_path, monkeypatch):
    name = arguments[0]
    if name == "train" and not find_spec("torch"):
        pytest.skip("needs the train extra")
    monkeypatch.chdir(tmp_path)
    arguments = [*arguments, *SMALL.get(name, "").split()]
    options = parse(arguments)
    supply_inputs(name, options, samples)
    if uses_ros(arguments):
        run_with_ros(ros, arguments, options)
    else:
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert all(path.exists() for path in paths(options.get("out"), options.get("report")))


def test_every_other_shown_command_has_valid_arguments():
    others = [arguments for arguments in shell_commands() if not is_run_here(arguments)]
    assert ("demo",) in others
    for arguments in others:
        parse(arguments)


def test_commands_and_options_in_the_prose_exist():
    for name, rest in re.findall(r"`softsense ([a-z]+)([^`]*)`", MANUAL):
        command = main.get_command(click.Context(main), name)
        assert command, name
        known = {"--help", *(flag for option in command.params for flag in option.opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known, name


def test_launch_files_their_arguments_and_scripts_exist():
    shared = (ROOT / "softsense_ros/ros/launching.py").read_text()
    for name, rest in re.findall(r"ros2 launch softsense_ros (\S+\.py)([^`#\n]*)", MANUAL):
        source = (ROOT / "launch" / name).read_text()
        source += shared if "config_description" in source else ""
        assert all(f" {argument}=(" in source for argument in re.findall(r"(\w+):=", rest)), name
    for script in re.findall(r"\b(?:benchmarks|examples)/\w+\.py", MANUAL):
        assert (ROOT / script).is_file()
