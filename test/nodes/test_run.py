"""From a YAML file to running nodes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from rcl_interfaces.srv import GetParameters

from softsense_ros import SoftSenseError
from softsense_ros.cli.main import main
from softsense_ros.core.share import share_folder
from softsense_ros.models.folder import BUNDLED
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.parameters import from_parameters, to_parameters
from softsense_ros.ros.deploy.plan import plan, replay_nodes
from softsense_ros.ros.deploy.programs import write_programs
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.neighbours import refuse_second_rig


def write(tmp_path, text):
    (tmp_path / "lab.yaml").write_text(text)
    return tmp_path / "lab.yaml"


def estimator_is_up(ros):
    return ros.node.count_publishers("/finger_a/estimate") > 0


@pytest.mark.parametrize("name", ["estimator", "emulated_rig", "three_chamber_rig", "gripper"])
def test_each_shipped_file_gives_nodes_whose_settings_fit_in_parameters(name):
    nodes = plan(load_config(Path(f"{name}.yaml")))
    assert len({node.full_name for node in nodes}) == len(nodes)
    for node in nodes:
        values = from_parameters(to_parameters(node.settings))
        assert type(node.settings).model_validate(values) == node.settings


def test_a_replay_starts_nothing_that_can_move_a_finger():
    nodes = replay_nodes([], share_folder("config") / "gripper.yaml", "")
    assert [node.kind for node in nodes] == ["estimator"] * 3 + ["gripper"]


def test_two_computers_share_one_file_and_only_one_needs_the_model():
    config = load_config(Path("gripper.yaml"))
    drivers, estimators, whole = (
        [node.full_name for node in plan(config, part)] for part in ("drivers", "estimators", "all")
    )
    assert sorted(drivers + estimators) == sorted(whole)
    assert {"/sampler", "/regulator"} <= set(drivers)
    assert {"/controller", "/gripper", "/finger_a/estimator"} <= set(estimators)
    assert all(node.best_effort_inputs for node in plan(config, "estimators"))
    assert plan(load_config(Path("gripper.yaml"), model="elsewhere"), "drivers")
    with pytest.raises(SoftSenseError, match="none of all, drivers, estimators"):
        plan(config, "driver")


def test_models_are_found_from_the_file_or_by_name(tmp_path):
    config = load_config(write(tmp_path, "fingers: {a: {model: m}, b: {model: aukf}, c: }"))
    models = [finger.model for finger in config.fingers.values()]
    assert models == [str(tmp_path / "m"), str(BUNDLED / "aukf"), ""]


def test_a_users_folder_comes_before_the_bundled_model_of_its_name(tmp_path):
    (tmp_path / "joint").mkdir()
    config = load_config(write(tmp_path, "fingers: {a: {model: joint}}"))
    assert config.fingers["a"].model == str(tmp_path / "joint")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing to start"),
        ("fingres: {}", "did you mean 'fingers'"),
        ("fingers: {left thumb: {model: joint}}", "left thumb"),
        ("fingers: {a: {model: gone}}", "gone: no manifest.yaml"),
        ("[1, 2]", "lab.yaml"),
    ],
)
def test_a_bad_file_starts_nothing(tmp_path, text, message):
    result = CliRunner().invoke(main, ["run", str(write(tmp_path, text)), "--emulate"])
    assert result.exit_code == 1
    assert message in result.output


def test_a_second_rig_under_the_same_names_is_refused(ros, monkeypatch):
    monkeypatch.setattr("softsense_ros.ros.neighbours.DISCOVERY", 60)
    with pytest.raises(SoftSenseError, match="/probe is running already"):
        refuse_second_rig([NodeSpec("regulator", EstimatorSettings(), name="probe")])


def test_a_rig_whose_nodes_have_not_appeared_yet_is_refused_too(ros):
    refuse_second_rig(plan(load_config(Path("emulated_rig.yaml"))))
    second = ros.command("run", "emulated_rig.yaml")
    assert "is running already" in second.communicate(timeout=60)[0]


@pytest.mark.parametrize(("gripper", "shared"), [("{}", 3), ("{separate_processes: true}", 0)])
def test_a_grippers_estimates_share_a_process_unless_told(tmp_path, gripper, shared):
    text = f"fingers: {{a: {{model: joint}}, b: {{model: joint}}}}\ngripper: {gripper}"
    assert sum(node.contained for node in plan(load_config(write(tmp_path, text)))) == shared


def test_the_controller_and_the_drivers_outlive_the_shared_process():
    nodes = plan(load_config(Path("gripper.yaml")))
    assert {node.kind for node in nodes if node.contained} == {"estimator", "gripper"}


def test_contained_nodes_keep_their_names_and_settings_under_an_outer_namespace(ros, tmp_path):
    specs = [
        NodeSpec("estimator", EstimatorSettings(model=model), model, contained=True)
        for model in ("joint", "aukf")
    ]
    (program,) = write_programs(specs, tmp_path, use_sim_time=False, namespace="/robot")
    command = [sys.executable, "-m", "softsense_ros.ros.nodes.container_node", *program.arguments]
    with subprocess.Popen([*command, "--ros-args", "--remap", "__ns:=/robot"]) as container:
        try:
            for model in ("joint", "aukf"):
                service = f"/robot/{model}/estimator/get_parameters"
                reply = ros.call(service, GetParameters, names=["model"])
                assert reply.values[0].string_value == model
        finally:
            container.terminate()
    assert container.returncode == 0


def test_a_node_that_refuses_its_settings_ends_the_run(ros, tmp_path):
    run = ros.command("run", write(tmp_path, "fingers: {a: {model: joint, fuse: [imu]}}"))
    assert run.wait(60) == 1
    output = run.stdout.read()
    assert "`fuse` needs a model" in output
    assert "Traceback" not in output


def test_a_killed_node_is_restarted(ros):
    running = ros.start([NodeSpec("estimator", EstimatorSettings(model="joint"), "finger_a")])
    (pid,) = running.pids.values()
    os.kill(pid, signal.SIGKILL)
    ros.until(lambda: running.watch() or estimator_is_up(ros))
    assert running.deaths == [("/finger_a/estimator", -signal.SIGKILL)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_nodes_end_with_the_command(ros, ending):
    run = ros.command("run", "estimator.yaml")
    ros.until(lambda: estimator_is_up(ros))
    run.send_signal(ending)
    ros.until(lambda: not estimator_is_up(ros))
    assert run.wait(60) == (0 if ending == signal.SIGINT else -ending)
    assert "Traceback" not in run.stdout.read()


def test_the_small_nodes_and_their_supervisor_load_no_large_library():
    ours = "deploy.plan", "nodes.sampler_node", "nodes.regulator_node", "nodes.controller_node"
    modules = ", ".join(f"softsense_ros.ros.{name}" for name in ours)
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"casadi", "matplotlib", "onnxruntime", "scipy.spatial"} & set(loaded)
