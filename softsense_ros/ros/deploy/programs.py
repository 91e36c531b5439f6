"""The processes that run a list of nodes, and their command lines."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.parameters import to_parameters
from softsense_ros.ros.deploy.spec import NodeSpec


class Program(NamedTuple):
    """One process."""

    executable: str
    """A module of `softsense_ros.ros.nodes`, which colcon installs under the same name."""
    arguments: tuple[str, ...]
    """They end among ROS's own, so more of those may follow."""
    nodes: tuple[str, ...]
    """The full names of the nodes in it."""


def write_programs(
    specs: Sequence[NodeSpec], folder: Path, *, use_sim_time: bool, namespace: str = ""
) -> list[Program]:
    """Write the files that the programs read to `folder`. `namespace` goes round every node."""
    programs, members, contained = [], [], []
    for spec in specs:
        name = absolute(namespace, spec.full_name)
        file = _write_parameters(spec, folder, use_sim_time)
        arguments = ["--ros-args", "--params-file", str(file)]
        names = {"__node": spec.node_name, "__ns": absolute(namespace, spec.namespace)}
        for source, target in {**names, **spec.remappings}.items():
            arguments += ["--remap", f"{source}:={target}"]
        if spec.contained:
            members.append((spec.kind, arguments))
            contained.append(name)
        else:
            programs.append(Program(f"{spec.kind}_node", tuple(arguments), (name,)))
    if members:
        file = folder / "container.json"
        file.write_text(json.dumps(members), encoding="utf-8")
        programs.insert(0, Program("container_node", (str(file), "--ros-args"), tuple(contained)))
    return programs


def _write_parameters(spec: NodeSpec, folder: Path, use_sim_time: bool) -> Path:
    """The file is JSON, which quotes every string: in plain YAML, ROS reads `y` as true."""
    parameters = to_parameters(spec.settings)
    parameters |= {"use_sim_time": use_sim_time, "best_effort_inputs": spec.best_effort_inputs}
    if spec.emulated:
        parameters["state_folder"] = str(folder.resolve() / "state")
    file = folder / f"{spec.full_name[1:].replace('/', '.')}.yaml"
    text = json.dumps({"/**": {"ros__parameters": parameters}}, ensure_ascii=False)
    file.write_text(text, encoding="utf-8")
    return file
