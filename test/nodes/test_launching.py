"""The launch files, read as apt's `ros2` reads them: by a Python that has none of our libraries.

`stock_ros2.py` stands in for the launch system. test/launch has the tests with the real one.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters

from softsense_ros.recordings.formats import write_recording
from softsense_ros.ros.deploy.restarting import REFUSED
from softsense_ros.simulation.scenarios import simulate

ROOT = Path(__file__).parents[2]
BARE_PYTHON = [sys.executable, "-S", "-P"]


def install(folder, name, module):
    """The program that CMake makes of the template."""
    text = (ROOT / "cmake/program.in").read_text()
    text = text.replace("@Python3_EXECUTABLE@", sys.executable).replace("@module@", module)
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)
    return folder / name


def run_bare(*arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [*BARE_PYTHON, *arguments], env=environment, capture_output=True, text=True, timeout=600
    )


@pytest.fixture
def launch(ros, tmp_path):
    install(tmp_path, "launch_plan", "softsense_ros.cli.launch_plan")

    def launch(name, **arguments):
        stand_in, file = Path(__file__).with_name("stock_ros2.py"), f"launch/{name}.launch.py"
        result = run_bare(stand_in, ROOT / file, tmp_path, json.dumps(arguments))
        return json.loads(result.stdout) if result.returncode == 0 else result.stderr

    return launch


def executables(outcome):
    assert isinstance(outcome, dict), outcome
    assert outcome["environment_changes"] == []
    return {program["executable"] for program in outcome["programs"]}


def test_the_estimators_command_line_starts_it_in_a_pushed_namespace(launch, ros):
    outcome = launch("estimator", model="aukf", finger="thumb", ros_namespace="/robot")
    assert executables(outcome) == {"estimator_node"}
    command = [sys.executable, "-m", "softsense_ros.ros.nodes.estimator_node"]
    command += [*outcome["programs"][0]["arguments"], "--ros-args", "-r", "__ns:=/robot"]
    with subprocess.Popen(command) as node:
        try:
            service = "/robot/thumb/estimator/get_parameters"
            (model,) = ros.call(service, GetParameters, names=["model"]).values
        finally:
            node.terminate()
    assert Path(model.string_value).name == "aukf"


@pytest.mark.parametrize(
    ("name", "launches", "some"),
    [("rig", 2, {"mocap", "estimator"}), ("gripper", 1, {"container", "controller"})],
)
def test_a_rig_launches_and_leaves_the_environment_alone(launch, name, launches, some):
    started = executables(launch(name, emulate="true", launches=launches))
    assert started >= {f"{kind}_node" for kind in ("sampler", "regulator", *some)}


@pytest.mark.parametrize(
    ("pushed", "expected"), [("", "/left"), ("/cell", "/cell/left"), ("/left", "/left")]
)
def test_the_namespace_argument_applies_once_to_every_node(launch, pushed, expected):
    outcome = launch("gripper", namespace="left", ros_namespace=pushed)
    container, *others = (program["arguments"] for program in outcome["programs"])
    members = [arguments for _, arguments in json.loads(Path(container[0]).read_text())]
    remappings = {argument for arguments in (*members, *others) for argument in arguments}
    namespaces = {r.removeprefix("__ns:=") for r in remappings if r.startswith("__ns:=")}
    assert namespaces == {expected, *(f"{expected}/finger_{letter}" for letter in "abc")}


def test_a_replay_launches_estimators_and_the_player(launch, tmp_path):
    write_recording(simulate(2), tmp_path / "run.mcap")
    outcome = launch("replay", bag=str(tmp_path / "run.mcap"), model="joint")
    assert executables(outcome) == {"estimator_node", "bag_play"}


def test_bad_input_is_named(launch):
    last_line = launch("estimator", model="gone").splitlines()[-1]
    assert "SoftSenseError" in last_line
    assert "gone: no manifest.yaml" in last_line


def test_a_program_that_was_built_outside_the_environment_names_the_cure(tmp_path):
    result = run_bare(install(tmp_path, "estimator_node", "softsense_ros.ros.nodes.estimator_node"))
    assert result.returncode == REFUSED
    assert "docs/install.md" in result.stderr
    assert "Traceback" not in result.stderr
