"""`softsense record` and `softsense replay`, each in a process of its own."""

import signal
import struct

import numpy as np
import pytest
from click.testing import CliRunner
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.highlevel import AnyReader
from rosgraph_msgs.msg import Clock
from scipy.io import loadmat
from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64, String
from tf2_msgs.msg import TFMessage

from softsense_ros import Estimator
from softsense_ros.cli.main import main
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.evaluation.faults import inject, parse_fault
from softsense_ros.models.folder import BUNDLED
from softsense_ros.msg import FingerEstimate, Flex, RobotEstimate
from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.ros.deploy.plan import replay_nodes
from softsense_ros.ros.messages import header, nanoseconds, pressure_message
from softsense_ros.ros.programs.recorder import Recorder
from softsense_ros.ros.programs.replay_faults import with_faults
from softsense_ros.ros.programs.replay_source import open_playlist
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.scenarios import simulate

MODEL = BUNDLED / "joint"
START = 1_700_000_000 * SECOND


def write_bag(path, seconds):
    """Flex at 50 Hz and pressure at 25 Hz, with commands and old estimates among them."""
    recording = simulate(seconds, seed=3, rate=50)
    with BagWriter(path) as bag:
        for row in range(len(recording)):
            stamped = header(START + row * SECOND // 50)
            messages = {"flex": Flex(header=stamped, voltage=recording.flex[row])}
            if row % 2 == 0:
                messages["pressure"] = pressure_message(stamped, recording.pressure[row])
                messages["pressure_command"] = Float64(data=4e4)
                messages["estimate"] = FingerEstimate(header=stamped, angle=99.0)
            for name, message in messages.items():
                kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
                arrival = nanoseconds(stamped) + 2_000_000
                bag.write(f"/finger_a/{name}", kind, arrival, serialize_message(message))
    return path


def offline(path, model, tmp_path):
    out = tmp_path / "estimates.csv"
    arguments = ["estimate", path, "--model", model, "--out", out]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return np.genfromtxt(out, delimiter=",", names=True, dtype=None, encoding="utf-8")


def assert_same(messages, rows):
    assert len(messages) == len(rows)
    assert [m.angle for m in messages] == pytest.approx(rows["angle_rad"], abs=1e-5)
    assert [m.angle_std for m in messages] == pytest.approx(rows["angle_std_rad"], abs=1e-5)
    assert [m.force.x for m in messages] == pytest.approx(rows["force_x_n"], abs=1e-5)
    assert [m.health for m in messages] == rows["health"].tolist()


def test_a_bag_gives_the_offline_estimates_at_any_rate_and_on_each_pass(ros, tmp_path):
    bag = write_bag(tmp_path / "run.mcap", 3)
    expected = offline(bag, MODEL, tmp_path)[::5]
    estimates = ros.collect(FingerEstimate, "/finger_a/estimate")
    commands = ros.collect(Float64, "/finger_a/pressure_command")
    clocks = ros.collect(Clock, "/clock")

    replay = ros.command("replay", bag, "--model", MODEL)
    ros.until(lambda: replay.poll() is not None)
    assert replay.returncode == 0, replay.stdout.read()
    ros.until(lambda: len(estimates) >= 30)
    assert_same(estimates, expected)
    assert {clock.clock.sec for clock in clocks} <= {START // SECOND + n for n in range(3)}
    assert clocks

    estimates.clear()
    replay = ros.command("replay", bag, "--model", MODEL, "--rate", 20, "--loop")
    ros.until(lambda: len(estimates) >= 90)
    for first in (0, 30, 60):
        assert_same(estimates[first : first + 30], expected)
    assert not commands
    replay.send_signal(signal.SIGINT)
    assert replay.wait(60) == 0


def test_a_real_recording_gives_the_same_estimates_on_topics_as_from_its_file(ros, data, tmp_path):
    real, rows = loadmat(data / "finger_random.mat", squeeze_me=True), slice(14_400, 15_000)
    kilopascals = real["Pressure"][rows] - real["Pressure"].min()
    table = np.column_stack([np.arange(600) / 10, kilopascals, real["Flex"][rows]])
    file = tmp_path / "real.csv"
    np.savetxt(file, table, delimiter=",", header="time_s,pressure_kpa,flex_v", comments="")
    estimates = ros.collect(FingerEstimate, "/finger_a/estimate")
    ros.command("replay", file, "--model", MODEL, "--rate", 20)
    ros.until(lambda: len(estimates) >= 600)
    assert_same(estimates, offline(file, MODEL, tmp_path))


def test_an_estimator_that_falls_behind_may_finish(ros, tmp_path):
    write_recording(simulate(190), tmp_path / "run.csv")
    estimates = ros.collect(FingerEstimate, "/finger_a/estimate", depth=1)
    ros.command("replay", tmp_path / "run.csv", "--model", MODEL, "--rate", 1000)
    ros.until(lambda: estimates and nanoseconds(estimates[-1].header) == 190_900_000_000)


def test_a_start_offset_skips_the_beginning(ros, tmp_path):
    write_recording(simulate(10), tmp_path / "run.csv")
    flex = ros.collect(Flex, "/thumb/flex")
    options = "--finger", "thumb", "--start", 9, "--rate", 20, "--loop"
    ros.command("replay", tmp_path / "run.csv", *options)
    ros.until(lambda: len(flex) >= 10)
    # A recording from 0 s is stamped from 1 s.
    assert {nanoseconds(m.header) for m in flex} == {n * SECOND // 10 for n in range(100, 110)}


def test_it_refuses_to_play_beside_a_live_regulator(ros, tmp_path):
    ros.node.create_publisher(FluidPressure, "/finger_a/regulator_pressure", 1)
    replay = ros.command("replay", write_bag(tmp_path / "run.mcap", 20))
    ros.until(lambda: replay.poll() is not None)
    assert replay.returncode == 1
    assert "a regulator is live" in replay.stdout.read()


def test_faults_are_those_of_an_offline_run_on_every_pass(tmp_path):
    bag, faults = write_bag(tmp_path / "run.mcap", 4), [parse_fault("noise:10@1")]
    expected = inject(read_recording(bag), faults).flex
    playlist = with_faults(open_playlist(bag, None, None), faults, None)
    for _ in range(2):
        volts = [
            entry.message.voltage for entry in playlist.entries() if entry.topic == "/finger_a/flex"
        ]
        assert volts == pytest.approx(expected)


def test_a_bag_that_starts_at_time_zero_is_played_whole(tmp_path):
    write_recording(recording := simulate(1), tmp_path / "run.mcap")
    entries = open_playlist(tmp_path / "run.mcap", None, None).entries()
    flex = [entry for entry in entries if entry.topic == "/finger_a/flex"]
    assert [entry.message.voltage for entry in flex] == recording.flex.tolist()
    stamps = [SECOND + row * SECOND // 10 for row in range(10)]
    assert [entry.time for entry in flex] == [nanoseconds(e.message.header) for e in flex] == stamps


def test_a_message_from_before_the_first_clock_is_played_with_the_next_one(tmp_path):
    with BagWriter(tmp_path / "run.mcap") as bag:
        for received in (0, START, START + 1):
            message = serialize_message(Flex(header=header(START)))
            bag.write("/flex", "softsense_ros/msg/Flex", received, message)
    entries = open_playlist(tmp_path / "run.mcap", None, None).entries()
    assert [entry.time for entry in entries] == [START, START, START + 1]


def test_any_robot_is_replayed_with_a_fault_in_a_named_channel(
    ros, arm_model, arm_columns, tmp_path
):
    recording = read_recording(arm_columns)[:50]  # from time 0
    write_recording(recording, tmp_path / "arm.mcap")
    (tmp_path / "arm.yaml").write_text(
        f"fingers: {{finger_a: {{model: {arm_model}, channels: {{strain: /lab/gauge}}}}}}"
    )
    faults = ["strain/step:0.3@2", "pressure_2/missing@3-4"]
    expected = Estimator.load(arm_model).run(inject(recording, [*map(parse_fault, faults)]))
    found = ros.collect(RobotEstimate, "/finger_a/robot_estimate")
    options = ["--config", tmp_path / "arm.yaml", "--rate", 20, *(f"--fault={f}" for f in faults)]
    ros.command("replay", tmp_path / "arm.mcap", *options)
    ros.until(lambda: len(found) == 50)
    assert [m.health for m in found] == expected.health.tolist()
    assert "missing" in expected.health
    assert [m.values[-1] for m in found] == pytest.approx(expected[found[0].names[-1]], abs=1e-6)


def test_a_file_plays_the_models_channels_and_a_fault_strikes_its_first_sensor(
    arm_model, arm_columns, tmp_path
):
    write_recording(read_recording(arm_columns)[:30], file := tmp_path / "arm.csv")
    listeners = replay_nodes(["arm"], None, str(arm_model))
    playlist = open_playlist(file, None, "arm", listeners)
    assert sorted(playlist.inputs_for(listeners)) == [*playlist.topics]
    assert [*playlist.topics] == ["/arm/channels", "/arm/flex_1", "/arm/pressure_2"]
    *_, shared, flex, pressure = (
        entry.message
        for entry in with_faults(playlist, [parse_fault("disconnected")], None, listeners).entries()
    )
    names = ["strain", "tendon_mm", "valve"]
    assert dict(zip(shared.name, shared.position, strict=True)) == pytest.approx(
        {name: arm_columns[name][29] for name in names}
    )
    assert flex.voltage == 0
    assert pressure.fluid_pressure == pytest.approx(
        101325 + 1e3 * arm_columns["pressure_2_kpa"][29]
    )
    with pytest.raises(SoftSenseError, match="no channel named 'flex_9'"):
        with_faults(playlist, [parse_fault("flex_9/stuck")], None)


def test_a_config_tells_the_recorder_of_a_labs_own_topics(ros, tmp_path):
    settings = "{model: joint, channels: {flex: /lab/adc}, gravity: {imu: ../imu}}"
    (tmp_path / "lab.yaml").write_text(f"fingers: {{thumb: {settings}}}")
    ros.node.create_publisher(Float64, "/other", qos(1, latched=True)).publish(Float64())
    ros.node.create_publisher(Float64, "/lab/adc", qos(1, latched=True)).publish(Float64(data=1.5))
    record = ros.command("record", "--config", tmp_path / "lab.yaml", "--out", tmp_path / "bag")
    ros.until(lambda: any(b"/lab/adc" in file.read_bytes() for file in tmp_path.glob("bag/*.mcap")))
    record.terminate()
    said = record.stdout.read()
    assert "1 /lab/adc" in said
    assert "nothing came from /imu" in said
    assert "/other" not in said


def test_a_fault_that_starts_after_the_end_is_refused(tmp_path):
    playlist = open_playlist(write_bag(tmp_path / "run.mcap", 4), None, None)
    with pytest.raises(SoftSenseError, match="before stuck@99 starts"):
        with_faults(playlist, [parse_fault("stuck@99")], None)


def test_a_recorded_bag_describes_our_messages_itself(ros, tmp_path):
    frames = ros.node.create_publisher(TFMessage, "/tf_static", qos(1, latched=True))
    frames.publish(TFMessage())
    ros.node.create_publisher(TFMessage, "/_hidden", qos(1, latched=True)).publish(TFMessage())
    record = ros.command("record", "--out", tmp_path / "bag")
    publisher = ros.publisher(FingerEstimate, "/finger_a/estimate")
    for angle in range(20):
        publisher.publish(FingerEstimate(angle=float(angle), angles=[0.5, 0.25]))
    (file,), last = tmp_path.glob("bag/*.mcap"), struct.pack("<d", 19.0)
    ros.until(lambda: last in file.read_bytes() and b"/tf_static" in file.read_bytes())
    record.terminate()
    assert record.wait(60) == 0
    assert "20 /finger_a/estimate" in record.stdout.read()

    with AnyReader([tmp_path / "bag"]) as bag:
        rows = [(link, raw) for link, _, raw in bag.messages() if link.topic != "/tf_static"]
        assert [bag.deserialize(raw, link.msgtype).angle for link, raw in rows] == [*range(20)]
        (info,) = ros.node.get_publishers_info_by_topic("/finger_a/estimate")
        assert rows[0][0].digest == str(info.topic_type_hash)
    assert deserialize_message(bytes(rows[0][1]), FingerEstimate).angles.tolist() == [0.5, 0.25]


def record_here(ros, path, latched, volatile, awaited, **selection):
    """Publish on each topic until `awaited` of them are in the bag. Its QoS by topic."""
    publishers = [
        ros.node.create_publisher(String, topic, qos(1, latched=topic in latched))
        for topic in (*latched, *volatile)
    ]
    ros.node.create_timer(0.05, lambda: [publisher.publish(String()) for publisher in publishers])
    with Recorder(ros.node, path, **selection) as recorder:
        ros.until(lambda: len(recorder.counts) >= awaited)
    with AnyReader([path]) as bag:
        return recorder, {link.topic: link.ext.offered_qos_profiles for link in bag.connections}


def test_a_bag_keeps_latching_and_holds_no_topic_that_a_regulator_obeys(ros, tmp_path):
    commands = ["/pressure_command", "/thumb/pressure_command", "/old/recorded/pressure_command"]
    _, offered = record_here(ros, tmp_path / "bag", ["/grasp_state"], commands, 4)
    assert [profile.durability.name for profile in offered.pop("/grasp_state")] == [
        "TRANSIENT_LOCAL"
    ]
    assert offered == {f"{space}/recorded/pressure_command": [] for space in ("", "/thumb", "/old")}


def test_one_finger_is_recorded_with_what_all_share_and_a_silent_name_is_reported(ros, tmp_path):
    wanted = ["/thumb/flex", "/thumb/truth/force", "/regulator_pressure", "/arm/state"]
    topics = ["/thumb_2/flex", "/arm/pose", *wanted]
    selection = {"fingers": ["thumb", "tumb"], "topics": ["/arm/state", "/arm/stat"]}
    recorder, offered = record_here(ros, tmp_path / "bag", [], topics, 4, **selection)
    assert set(offered) == set(wanted)
    assert recorder.unheard == ["/arm/stat", "tumb"]
