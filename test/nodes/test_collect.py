"""`softsense collect` on the emulated rig, each node in a process of its own."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import SetBool

from softsense_ros.cli.collection.session import collect
from softsense_ros.cli.collection.setup import set_up
from softsense_ros.cli.main import main
from softsense_ros.core.share import share_folder
from softsense_ros.msg import FingerEstimate, RobotEstimate
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.programs import rig_monitor
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.simulation.simulator import FingerSimulator
from softsense_ros.simulation.three_chambers import ThreeChamberSimulator

QUICK = ("--method", "direct", "--cell", "gru", "--rate", 10, "--seeds", 1, "--steps", 100)


def softsense(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def short_training(monkeypatch):
    pytest.importorskip("torch")
    # The rig runs in real time, so this takes less than a user would be allowed to.
    monkeypatch.setattr("softsense_ros.training.checks.FEWEST_SECONDS", 10)
    monkeypatch.setattr("softsense_ros.training.checks.FEWEST_SAMPLES", 100)
    monkeypatch.setattr("softsense_ros.training.split.SHORTEST_BLOCK", 20)


def configured(tmp_path, shipped, changes):
    text = (share_folder("config") / shipped).read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    (tmp_path / "rig.yaml").write_text(text)
    return tmp_path / "rig.yaml"


def settled(simulator, pressure):
    return [simulator.step(pressure) for _ in range(40)][-1]


def test_collect_train_replay_evaluate(ros, tmp_path, short_training):
    bag, model = tmp_path / "bag.mcap", tmp_path / "model"

    verdict = softsense("collect", "emulated_rig.yaml", "--out", bag, "--seconds", 16, "--seed", 0)
    for check in ("gaps", "saturation", "pressure range", "occlusion", "bend range", "contact"):
        assert check in verdict.stdout
    recording = read_recording(bag)
    assert 30_000 < max(recording.pressure[recording.pressure > 0]) < 41_000
    assert not (recording.force[recording.time < recording.time[0] + 8] > 0.05).any()

    softsense("train", bag, "--out", model, *QUICK)

    estimates = ros.collect(FingerEstimate, "/finger_a/estimate")
    softsense("replay", bag, "--model", model, "--rate", 20)
    ros.until(lambda: len(estimates) > 150)
    assert max(estimate.angle for estimate in estimates) > 1.0

    unseen = tmp_path / "unseen.csv"
    write_recording(simulate(60, "free", "oscillatory", seed=5), unseen)
    scores = json.loads(softsense("evaluate", unseen, "--model", model, "--json").stdout)
    assert scores["model"]["clean"]["angle_nrmse"] < 15


def test_the_whole_way_with_a_webcam_a_bar_load_cell_and_a_syringe(ros, tmp_path, short_training):
    pytest.importorskip("cv2")
    bag, model = tmp_path / "bag.mcap", tmp_path / "model"
    changes = {"# emulate": "emulate", "counts_per_n:": "counts_per_n: -2e5"}
    config = configured(tmp_path, "webcam_rig.yaml", changes)
    softsense("collect", config, "--out", bag, "--seconds", 17, "--seed", 0, "--tilts", "0,90")
    recording = read_recording(bag)
    assert 0.1 < np.nanmax(recording["force_x_n"]) < 0.6
    gravity = recording.table(["gravity_x_mps2", "gravity_z_mps2"])
    poses = np.unique(gravity[np.isfinite(gravity).all(axis=1)].round(), axis=0)
    assert {(0, 10), (-10, 0)} <= set(map(tuple, poses.tolist()))
    softsense("train", bag, "--out", model, *QUICK)

    estimates = ros.collect(FingerEstimate, "/finger_a/estimate")
    ros.command("run", config, "--model", model)
    syringe = ros.publisher(Float64MultiArray, "/finger_a/emulated/syringes", qos(1, latched=True))
    for pressure in 0.0, 28e3:
        true = settled(FingerSimulator(), pressure).angle
        syringe.publish(Float64MultiArray(data=[pressure]))
        estimates.clear()
        ros.until(lambda true=true: sum(abs(e.angle - true) < 0.2 for e in estimates) > 10)


def test_the_whole_way_on_three_chambers_and_then_without_a_sensor(ros, tmp_path):
    pytest.importorskip("torch")
    bag, more, model = tmp_path / "bag.mcap", tmp_path / "more.csv", tmp_path / "model"
    softsense("collect", "three_chamber_rig.yaml", "--out", bag, "--seconds", 14, "--seed", 0)
    free = read_recording(bag)[:700:5]
    pressures = free.table([f"pressure_{n}_pa" for n in "123"])
    body = ThreeChamberSimulator(FingerParameters(supply_lag=0))
    tips = np.array([body.step(row, 0.05).markers[-1] for row in np.nan_to_num(pressures)])
    assert np.ptp(tips[:, :2], axis=0).min() > 0.01
    assert np.nanmedian(np.abs(free.marker_points("xyz")[:, -1] - tips)[40:], axis=0).max() < 0.002

    # Seconds of real time cannot teach three chambers, so simulated minutes join them.
    write_recording(simulate(300, three_chambers=True), more)
    softsense("train", bag, more, "--out", model, "--rate", 10, "--seeds", 1, "--steps", 60)

    estimates = ros.collect(RobotEstimate, "/arm/robot_estimate")
    ros.command("run", "three_chamber_rig.yaml", "--model", model)
    command = ros.publisher(Float64, "/arm/chamber_2/pressure_command")
    ros.node.create_timer(0.1, lambda: command.publish(Float64(data=25e3)))
    true = settled(ThreeChamberSimulator(), [0, 25e3, 0]).markers[-1]

    def follows(estimate, health):
        """A model of so few steps knows which way the body bends, but hardly how far."""
        values = dict(zip(estimate.names, estimate.values, strict=True))
        ratio = complex(values["marker_4_x_m"], values["marker_4_y_m"]) / complex(*true[:2])
        told = estimate.channel_health[estimate.channel_names.index("flex_2_v")]
        return abs(np.angle(ratio)) < 0.35 and 0.25 < abs(ratio) < 1.5 and told == health

    ros.until(lambda: sum(follows(estimate, "ok") for estimate in estimates[-10:]) == 10)
    fault = ros.publisher(String, "/arm/emulated/fault", qos(1, latched=True))
    fault.publish(String(data="flex_2/disconnected"))
    ros.until(lambda: sum(follows(estimate, "disconnected") for estimate in estimates[-10:]) == 10)


@pytest.mark.parametrize("reason", ["/mocap: ", "another node commands"])
def test_lost_markers_or_a_second_commander_stop_it_and_keep_the_bag(
    ros, tmp_path, monkeypatch, reason
):
    monkeypatch.setattr(rig_monitor, "GRACE", 0.5)

    class Saboteur:
        done = False

        def show(self, standing):
            if standing.fraction < 0.05 or self.done:
                return
            if "mocap" in reason:
                self.done = ros.call("/emulator/plug_mocap", SetBool, data=False).success
            else:
                self.done = ros.publisher(Float64, "/finger_a/pressure_command")

    rig = load_config(Path("emulated_rig.yaml")).rig.model_copy(update={"load_cell": None})
    outcome = collect(
        set_up(rig, ["finger_a"], seconds=100), ["finger_a"], tmp_path / "bag", Saboteur()
    )
    assert reason in outcome.stopped
    assert len(read_recording(tmp_path / "bag"))


@pytest.mark.parametrize(
    ("without", "options", "words"),
    [
        ("mocap", (), "use --calibration"),
        ("sampler", ("--calibration",), "needs a `pressure` channel"),
        ("load_cell", ("--tilts", "0,1,2,3,4", "--seconds", 10), "too short"),
        ("load_cell", ("--finger", "thumb"), "'thumb' is not one of finger_a"),
        ("load_cell", ("--out", "."), "already exists"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(tmp_path, without, options, words):
    config = yaml.safe_load((share_folder("config") / "emulated_rig.yaml").read_text())
    del config["rig"][without]
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(config))
    result = softsense(
        "collect", tmp_path / "rig.yaml", "--out", tmp_path / "b", *options, status=1
    )
    assert words in result.output
    assert not (tmp_path / "b").exists()
