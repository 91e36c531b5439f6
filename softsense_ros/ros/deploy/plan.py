"""One YAML file to the list of nodes that `softsense run` and the launch files both start."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from softsense_ros.core.channels import PRESSURE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.devices.rig import RigSettings
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.models.folder import read_model
from softsense_ros.recordings.bags.live import live_channels
from softsense_ros.ros.deploy.config import Config, load_config
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.gripper_plan import gripper_nodes
from softsense_ros.ros.deploy.rig_plan import rig_nodes
from softsense_ros.ros.deploy.spec import NodeSpec

PARTS = ("all", "drivers", "estimators")
_SLOWEST_RATE = 10.0  # Hz; the regulator's guard needs fresh pressures, whatever the models
_SENSING = ("estimator", "gripper")
_COMPUTING = (*_SENSING, "controller")


def plan(config: Config, part: str = "all") -> list[NodeSpec]:
    """Every node that `config` describes, or with a `part` those of one of two computers.

    The part "drivers" is what needs the devices at hand, and "estimators" is all the rest.
    """
    if part not in PARTS:
        raise SoftSenseError(f"part: {part!r} is none of {', '.join(PARTS)}")
    nodes = [] if part == "drivers" else estimator_nodes(installed_fingers(config))
    nodes = [replace(node, emulated=config.rig.emulate) for node in nodes]
    names = list(config.fingers)
    mounts = mounts_of(names, config.gripper.mounts) if config.gripper else None
    # The drivers' own computer need not have the models that say how few samples will do.
    nodes += rig_nodes(config.rig if part == "drivers" else _thinned(config), names, mounts)
    if config.gripper:
        models = {name: finger.model for name, finger in config.fingers.items()}
        nodes += gripper_nodes(config.gripper, models, config.rig)
        # Never the controller: it must go on holding the object while these restart.
        if not config.gripper.separate_processes:
            nodes = [replace(node, contained=node.kind in _SENSING) for node in nodes]
    if part == "drivers":
        nodes = [node for node in nodes if node.kind not in _COMPUTING]
    elif part == "estimators":
        nodes = [replace(n, best_effort_inputs=True) for n in nodes if n.kind in _COMPUTING]
    if not nodes:
        raise SoftSenseError("nothing to start: give a finger a `model`, or `rig` a device")
    return nodes


def _thinned(config: Config) -> RigSettings:
    """The rig, whose sampler publishes only what the models need if nothing measures the truth."""
    rig, models = config.rig, [finger.model for finger in config.fingers.values()]
    if not (rig.sampler and rig.sampler.publish_hz is None and models and all(models)):
        return rig
    if rig.load_cell or rig.mocap or rig.camera or rig.sampler.load_cells:
        return rig
    fastest = max(read_model(Path(model)).manifest.sample_rate for model in models)
    sampler = rig.sampler.model_copy(update={"publish_hz": 2 * max(fastest, _SLOWEST_RATE)})
    return rig.model_copy(update={"sampler": sampler})


def installed_fingers(config: Config) -> dict[str, EstimatorSettings]:
    """Each finger's settings, with what the gripper and the rig imply where they say nothing."""
    names, gripper, installed = list(config.fingers), config.gripper, {}
    for name, finger in config.fingers.items():
        implied: dict[str, Any] = {}
        if finger.model:
            manifest = read_model(Path(finger.model)).manifest
            if gripper and manifest.poses and finger.gravity is None:
                implied["gravity"] = gripper.gravity_at(mounts_of(names, gripper.mounts)[name])
            shares_air = config.rig.regulator and len(names) > 1
            if shares_air and PRESSURE in manifest.measured and finger.monitors is None:
                implied["monitors"] = {PRESSURE: "../regulator_state"}
            chambers = {
                line.channel: f"{line.chamber}/regulator_state"
                for line in config.rig.air_lines(names)
                if line.chamber and name in line.fingers and line.channel in manifest.measured
            }
            if chambers and finger.monitors is None:
                implied["monitors"] = chambers
        installed[name] = finger.model_copy(update=implied)
    return installed


def replay_nodes(fingers: Sequence[str], config: Path | None, model: str) -> list[NodeSpec]:
    """What listens to a replay of `fingers`. None of these nodes can move a finger.

    A replay never publishes on a lab's own topics, which may be commands. So the estimators
    listen on the conventional ones.
    """
    if config is None:
        return estimator_nodes({name: EstimatorSettings(model=model) for name in fingers})
    loaded = load_config(config, model=model)
    plain = {name: f.model_copy(update={"channels": {}}) for name, f in loaded.fingers.items()}
    nodes = plan(loaded.model_copy(update={"fingers": plain}))
    return [replace(n, emulated=n.kind == "estimator") for n in nodes if n.kind in _SENSING]


def estimator_nodes(fingers: dict[str, EstimatorSettings]) -> list[NodeSpec]:
    """An estimator for each finger that has a model, which is checked before anything starts."""
    modelled = {name: finger.located() for name, finger in fingers.items() if finger.model}
    for finger in modelled.values():
        live_channels(read_model(Path(finger.model)).manifest.layout.channels, finger.channels)
    return [NodeSpec("estimator", finger, namespace=name) for name, finger in modelled.items()]
