"""What the launch files share: a plan as launch actions.

The `ros2` command runs in the system's Python, which lacks our libraries. So this module imports
none of them, and asks the `launch_plan` program, which runs in the nodes' Python, what to start.
"""

import atexit
import json
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchDescription
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.claims import claim, release
from softsense_ros.ros.deploy.restarting import DELAY, REFUSED

PACKAGE = "softsense_ros"


def description(planner: str, **arguments: tuple[str | None, str]) -> Any:
    """Declare `name=(default, help)` arguments, and launch what `planner` makes of them."""
    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=default,
            description=text,
            choices=["true", "false", "True", "False"] if default == "false" else None,
        )
        for name, (default, text) in arguments.items()
    ]
    start = OpaqueFunction(function=lambda context: _actions(context, planner, list(arguments)))
    return LaunchDescription([*declarations, start])


def config_description(planner: str, default: str) -> Any:
    """The launch file that does what `softsense run` does."""
    return description(
        planner,
        config=("", f"A YAML file; by default {default}."),
        emulate=("false", "Stand in for every device of the rig."),
        model=("", "A model for every finger, in place of the file's."),
        part=("all", "For two computers: drivers on one, and estimators on the other."),
        namespace=("", "For a second rig: the prefix of its topics, frames and joints."),
        use_sim_time=("false", "Follow /clock."),
    )


def _actions(context: Any, planner: str, names: list[str]) -> list[Any]:
    """Nodes restart after a crash, and end the launch if they refuse their settings."""
    plan = _ask(context, planner, names)
    claim(plan["claims"])
    program = partial(
        Node, package=PACKAGE, additional_env={"OPENBLAS_NUM_THREADS": "1"}, output="screen"
    )
    actions = [
        program(
            executable=executable,
            arguments=arguments,
            respawn=True,
            respawn_delay=DELAY,
            on_exit=lambda event, _context: Shutdown() if event.returncode == REFUSED else None,
        )
        for executable, arguments in plan["nodes"]
    ]
    if plan["player"]:
        actions.append(program(executable="bag_play", arguments=plan["player"], on_exit=Shutdown()))
    return [RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: release())), *actions]


def _ask(context: Any, planner: str, names: list[str]) -> Any:
    scratch = TemporaryDirectory(prefix="softsense.")
    atexit.register(scratch.cleanup)
    file = Path(scratch.name) / "plan.json"
    known = context.launch_configurations
    arguments = {name: known[name] for name in names} | {"outer": known.get("ros_namespace", "")}
    executable = ExecutableInPackage("launch_plan", PACKAGE).perform(context)
    result = subprocess.run(
        [executable, planner, json.dumps(arguments), file], stderr=subprocess.PIPE, text=True
    )
    if result.returncode:
        raise SoftSenseError(result.stderr.strip().removeprefix("Error: "))
    return json.loads(file.read_text(encoding="utf-8"))
