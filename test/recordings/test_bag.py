import itertools
import re
import subprocess
import sys

import numpy as np
import pytest
import yaml
from mcap.writer import Writer as McapWriter
from rosbags import interfaces, rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from softsense_ros import SoftSenseError
from softsense_ros.recordings.bags import writer as bag_writer
from softsense_ros.recordings.bags.channels import read_bag
from softsense_ros.recordings.bags.message_types import NUMBERS_IN, typestore
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.bags.series import read_topics
from softsense_ros.recordings.bags.writer import BagWriter
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.recordings.mapping import RecordingMap

STORE = typestore()
START = 1_800_000_000
TIME = np.arange(300) / 10
CELL = Rotation.from_euler("xyz", [170, 10, 60], degrees=True)


def make(name, *values):
    return STORE.types[name.replace("/", "/msg/")](*values)


def nanoseconds(time):
    return START * 10**9 + round(time * 1e9)


def header(time, frame=""):
    stamp = make("builtin_interfaces/Time", *divmod(nanoseconds(time), 10**9))
    return make("std_msgs/Header", stamp, frame)


def sensors(motion, finger="/finger_a", time=TIME):
    for t, pressure, flex in zip(time, motion.pressure(time), motion.flex(time), strict=True):
        absolute = make("sensor_msgs/FluidPressure", header(t), pressure + 101_325, 0.0)
        yield t, f"{finger}/pressure", absolute
        yield t, f"{finger}/flex", make("softsense_ros/Flex", header(t), flex)


def holder(time):
    return Rotation.from_euler("xz", np.column_stack([3 + 0.02 * time, 0.03 * time]))


def truth(motion, marker_delay=0.0, cell_delay=0.0):
    time = np.arange(1500) / 50 + 0.003
    flips = np.random.default_rng(0).choice([-1, 1], (len(time), 1))
    for t, points, q in zip(
        time, motion.markers(time), holder(time).as_quat() * flips, strict=True
    ):
        positions = [make("geometry_msgs/Point", x, 0.0, z) for x, z in points]
        base = make("geometry_msgs/Pose", positions[0], make("geometry_msgs/Quaternion", *q))
        markers = make("softsense_ros/Markers", header(t + marker_delay), positions, base)
        yield t, "/finger_a/markers", markers
    in_finger = np.insert(motion.force(time), 1, 0, axis=1)
    in_cell = CELL.inv().apply(holder(time).apply(in_finger)) + np.array([0.3, -2, 5])
    for t, force in zip(time, in_cell, strict=True):
        wrench = make("geometry_msgs/Wrench", *[make("geometry_msgs/Vector3", *force)] * 2)
        stamped = make("geometry_msgs/WrenchStamped", header(t + cell_delay, "cell"), wrench)
        yield t, "/finger_a/load_cell", stamped


def mounting():
    rotation = make("geometry_msgs/Quaternion", *CELL.as_quat())
    transform = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", 0, 0, 0), rotation)
    stamped = make("geometry_msgs/TransformStamped", header(0, "mocap"), "cell", transform)
    return 0, "/tf_static", make("tf2_msgs/TFMessage", [stamped])


def write(path, messages, storage="MCAP", compression="NONE"):
    """With rosbags' own writer, and each message received a little after its stamp."""
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for time, topic, message in sorted(messages, key=lambda m: m[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            data = STORE.serialize_cdr(message, kind)
            writer.write(connections[topic], nanoseconds(time + 0.013), data)
    return path


def assert_sensors(found, motion, delay=0.0):
    np.testing.assert_allclose(found.time - START, TIME + delay, atol=1e-6)
    np.testing.assert_allclose(found.pressure, motion.pressure(TIME), atol=1e-8)
    np.testing.assert_allclose(found.flex, motion.flex(TIME), atol=1e-7)


@pytest.mark.parametrize(
    "kind", ["MCAP NONE", "MCAP STORAGE", "MCAP FILE", "SQLITE3 NONE", "SQLITE3 MESSAGE"]
)
def test_every_storage_and_compression_is_read_by_header_stamp(motion, tmp_path, kind):
    assert_sensors(read_recording(write(tmp_path / "bag", sensors(motion), *kind.split())), motion)


@pytest.mark.parametrize("with_metadata", [True, False])
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_is_read_in_order(motion, tmp_path, storage, with_metadata):
    (bag := tmp_path / "bag").mkdir()
    names = []
    for i, time in enumerate(np.split(TIME, 3), 8):
        part = write(tmp_path / f"run_{i}", sensors(motion, time=time), storage)
        file = next(part.glob("run_*"))
        names.append(file.rename(bag / file.name).name)
    if with_metadata:
        metadata = (part / "metadata.yaml").read_text()
        listed = "".join(f"  - {name}\n" for name in names)
        (bag / "metadata.yaml").write_text(metadata.replace(f"  - {names[-1]}\n", listed))
    assert_sensors(read_recording(bag), motion)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_any_folder_name_and_a_qos_that_differs_from_the_metadata(motion, tmp_path, storage):
    bag = write(tmp_path / "bag", sensors(motion), storage).rename(tmp_path / "run #2 at 50%25?")
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    never = {"sec": 0, "nsec": 0}
    qos = {"history": "keep_last", "depth": 3, "reliability": "reliable", "durability": "volatile"}
    qos |= dict.fromkeys(["deadline", "lifespan", "liveliness_lease_duration"], never)
    qos |= {"liveliness": "automatic", "avoid_ros_namespace_conventions": False}
    for topic in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]:
        topic["topic_metadata"]["offered_qos_profiles"] = [qos]
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert_sensors(read_recording(bag), motion)


@pytest.mark.parametrize("part", ["bag_0.db3.zstd", "bag.db3-wal"])
def test_an_unfinished_bag_is_never_read_in_part(motion, tmp_path, part):
    bag = write(tmp_path / "bag", sensors(motion), "SQLITE3")
    (bag / "metadata.yaml").unlink()
    (bag / part).write_bytes(b"more messages")
    with pytest.raises(SoftSenseError, match=part):
        read_recording(bag)


def test_a_listed_part_must_be_there(motion, tmp_path):
    (write(tmp_path / "bag", sensors(motion)) / "bag.mcap").unlink()
    with pytest.raises(SoftSenseError, match=r"bag\.mcap: this part of the bag is missing"):
        read_recording(tmp_path / "bag")


def test_a_ros_1_bag_of_plain_numbers_is_read_through_a_map(motion, tmp_path, text_file):
    noetic = get_typestore(Stores.ROS1_NOETIC)
    array, number = "std_msgs/msg/Float64MultiArray", "std_msgs/msg/Float32"
    layout = noetic.types["std_msgs/msg/MultiArrayLayout"]([], 0)
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        adc = writer.add_connection("/arduino/adc", array, typestore=noetic)
        volts = writer.add_connection("/bend", number, typestore=noetic)
        for t, pressure, flex in zip(TIME, motion.pressure(TIME), motion.flex(TIME), strict=True):
            message = noetic.types[array](layout, np.array([7, pressure / 1e3]))
            writer.write(adc, nanoseconds(t), noetic.serialize_ros1(message, array))
            message = noetic.types[number](flex)
            writer.write(volts, nanoseconds(t + 0.001), noetic.serialize_ros1(message, number))
    with pytest.raises(SoftSenseError, match=r"no topic gives flex_v.*/bend \(Float32\).*--map"):
        read_recording(tmp_path / "old.bag", channels=["flex_v"])
    mapping = text_file("{flex: /bend, pressure: {name: /arduino/adc, index: 1, unit: kPa}}", "m")
    assert_sensors(read_recording(tmp_path / "old.bag", mapping), motion, delay=0.001)


def test_a_ros_1_header_gives_the_stamp(tmp_path):
    noetic, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/FluidPressure"
    stamp = noetic.types["builtin_interfaces/msg/Time"](5, 6)
    message = noetic.types[kind](noetic.types["std_msgs/msg/Header"](99, stamp, "a"), 1e5, 0.0)
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        connection = writer.add_connection("/pressure", kind, typestore=noetic)
        writer.write(connection, 7, noetic.serialize_ros1(message, kind))
    with Bag(tmp_path / "old.bag") as bag:
        ((_, _, data),) = bag.messages()
    found = STORE.deserialize_cdr(data, kind)
    assert (found.header.stamp.sec, found.header.stamp.nanosec, found.fluid_pressure) == (5, 6, 1e5)


@pytest.mark.parametrize("delays", [(0.0, 0.0), (0.12, -0.3)])
def test_truth_is_zeroed_turned_into_the_finger_frame_and_put_on_time(motion, tmp_path, delays):
    messages = [*sensors(motion), *truth(motion, *delays), mounting()]
    found, estimated = read_bag(write(tmp_path / "bag", messages))
    assert (estimated["markers"], estimated["load_cell"]) == pytest.approx(delays, abs=0.015)
    np.testing.assert_allclose(found.angle[5:-5], motion.angle(TIME)[5:-5], atol=0.06)
    np.testing.assert_allclose(found.force[5:-5], motion.force(TIME)[5:-5], atol=0.015)
    assert found.force.max() > 0.1


@pytest.mark.parametrize("little_endian", [True, False])
def test_repeated_layouts_read_as_rosbags_decodes_them(motion, tmp_path, little_endian):
    sent = {"/finger_a/markers": [], "/finger_a/load_cell": []}
    with BagWriter(tmp_path / "a.mcap") as bag:
        for index, (time, topic, message) in enumerate(truth(motion)):
            message.header.frame_id = "x" * (index // 7 % 13)
            data = STORE.serialize_cdr(message, message.__msgtype__, little_endian=little_endian)
            bag.write(topic, message.__msgtype__, nanoseconds(time + 1), data)
            sent[topic].append((nanoseconds(time), NUMBERS_IN[message.__msgtype__](message)))
    with Bag(tmp_path / "a.mcap") as bag:
        for topic, found in read_topics(bag, sent).items():
            series = found.parts[()]
            stamps, values = zip(*sent.pop(topic), strict=True)
            np.testing.assert_equal((series.stamps, series.values), (stamps, values))
    assert not sent


def test_an_exported_message_is_what_rosbags_decodes(recording, tmp_path):
    write_recording(recording, tmp_path / "a.mcap")
    with AnyReader([tmp_path / "a.mcap"]) as bag:
        last = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    markers, force = last["/finger_a/markers"], last["/finger_a/truth/force"].wrench.force
    assert (markers.header.stamp.sec, markers.header.frame_id) == (59, "finger_a")
    assert [[point.x, point.z] for point in markers.positions] == recording.markers[-1].tolist()
    assert (markers.base.orientation.w, force.x, force.z) == (1, *recording.force[-1])


def test_a_cell_of_unknown_orientation_is_refused_until_the_map_gives_it(motion, tmp_path):
    path = write(tmp_path / "bag", [*sensors(motion), *truth(motion)])
    with pytest.raises(SoftSenseError, match="load_cell_orientation"):
        read_bag(path)
    assert read_recording(path, channels=["flex_v"]).force is None
    found, _ = read_bag(path, RecordingMap(load_cell_orientation=tuple(CELL.as_quat())))
    np.testing.assert_allclose(found.force[5:-5], motion.force(TIME)[5:-5], atol=0.015)


def test_one_of_several_fingers_must_be_chosen(motion, tmp_path):
    path = write(tmp_path / "bag", [*sensors(motion, "/a", TIME[:9]), *sensors(motion, "/b")])
    with pytest.raises(SoftSenseError, match="holds the fingers '/a', '/b'"):
        read_bag(path)
    assert_sensors(read_bag(path, RecordingMap(namespace="b"))[0], motion)


@pytest.mark.parametrize("name", ["run", "run.mcap"])
def test_our_bag_is_a_standard_one_that_holds_our_definitions(tmp_path, name):
    message = make("softsense_ros/Flex", header(1), 1.5)
    data = STORE.serialize_cdr(message, message.__msgtype__)
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / name) as bag:  # noqa: PT012
        bag.write("/flex", message.__msgtype__, 5, data)
        raise KeyboardInterrupt
    with AnyReader([tmp_path / name]) as reader:
        ((connection, time, data),) = reader.messages()
        assert (time, reader.deserialize(data, connection.msgtype).voltage) == (5, 1.5)
    with pytest.raises(SoftSenseError, match="exists already"), BagWriter(tmp_path / name):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]


RECORDER = """
import sys, pathlib
from softsense_ros.recordings.bags.writer import BagWriter
with BagWriter(pathlib.Path(sys.argv[1])) as bag:
    for i in range(50):
        bag.write("/count", "std_msgs/msg/UInt8", i, bytes([0, 1, 0, 0, i]))
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("name", ["run", "run.mcap"])
def test_a_killed_recorder_leaves_its_messages(tmp_path, name):
    def counts():
        with Bag(tmp_path / name) as bag:
            return [data[-1] for _, _, data in bag.messages()]

    command = [sys.executable, "-c", RECORDER, tmp_path / name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        for _ in range(600):
            if len(counts()) == 50:
                break
            with pytest.raises(subprocess.TimeoutExpired):
                recorder.wait(0.1)
        recorder.kill()
    assert counts() == list(range(50))


def test_a_bag_cut_anywhere_gives_its_whole_chunks(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "FLUSH_SECONDS", 3600)  # one chunk, however slow the machine
    write_recording(recording[:20], tmp_path / "whole.mcap")
    whole = (tmp_path / "whole.mcap").read_bytes()
    with Bag(tmp_path / "whole.mcap") as bag:
        expected = list(bag.messages())
    lengths = set()
    for size in range(8, len(whole), 199):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        with Bag(tmp_path / "cut.mcap") as bag:
            found = list(bag.messages())
        assert found == expected[: len(found)]
        lengths.add(len(found))
    assert lengths == {0, len(expected)}


def test_a_full_disk_is_one_message_and_keeps_what_fitted(tmp_path):
    script = f"""
import pathlib, resource, sys
from softsense_ros import SoftSenseError
from softsense_ros.recordings.bags.writer import BagWriter
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
try:
    with BagWriter(pathlib.Path({str(tmp_path / "run.mcap")!r})) as bag:
        for i in range(5000):
            bag.write("/text", "std_msgs/msg/String", i, bytes(1000))
except SoftSenseError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stderr, "cannot write it" in result.stdout) == ("", True)
    with Bag(tmp_path / "run.mcap") as bag:
        assert len(list(bag.messages())) > 500


def number(value):
    return make("std_msgs/Float64", value)


def wrench(time, *force):
    vectors = make("geometry_msgs/Vector3", *force), make("geometry_msgs/Vector3", 0, 0, 7)
    return make("geometry_msgs/WrenchStamped", header(time), make("geometry_msgs/Wrench", *vectors))


def joints(time, **positions):
    values = np.array(list(positions.values()), float)
    return make(
        "sensor_msgs/JointState", header(time), list(positions), values, -values, values[:0]
    )


def mapped(path, **entries):
    return read_bag(path, RecordingMap(**entries))[0]


def test_numbered_topics_and_named_channels_need_no_map(motion, tmp_path, caplog):
    messages = [*sensors(motion), *((t, "/other", number(t)) for t in TIME)]
    for t in TIME:
        messages += [
            (t, "/finger_a/flex_3", make("softsense_ros/Flex", header(t), 2.0)),
            (t, "/finger_a/pressure_2", make("sensor_msgs/FluidPressure", header(t), 102_325, 0)),
            (t, "/finger_a/channels", joints(t, tendon_mm=t)),
            (t, "/finger_a/channels", joints(t + 0.03, strain=t + 0.03)),
        ]
    found = read_recording(write(tmp_path / "bag", messages))
    assert_sensors(found, motion)
    names = ["flex_3_v", "pressure_2_kpa", "tendon_m", "strain"]
    np.testing.assert_allclose(found.table(names)[1:], [[2, 1, t / 1e3, t] for t in TIME[1:]])
    assert caplog.messages == [f"{tmp_path}/bag: ignored the topic '/other'"]


def test_a_bag_without_our_topics_gives_its_numbers_under_their_own_names(tmp_path):
    messages = [(t, "/arm/ft", wrench(t + 0.013, t, 0, 0)) for t in TIME]
    path = write(tmp_path / "bag", messages + [(t, "/bend_deg", number(180)) for t in TIME])
    found = read_recording(path)
    np.testing.assert_allclose(found.table(["arm/ft_1", "arm/ft_6"]), [[t, 7] for t in TIME])
    assert read_recording(path, channels=["bend_rad"])["bend_rad"] == pytest.approx(np.pi)


def test_joint_states_of_one_size_are_told_apart(tmp_path):
    """Other names, or a velocity in place of a position, must not pass for the known layout."""

    def state(row, names, position, velocity=()):
        values = (np.array(field, float) for field in (position, velocity, ()))
        return row, "/js", make("sensor_msgs/JointState", header(row), list(names), *values)

    states = [state(0, "ab", [1, 2]), state(1, "ab", [3, 4]), state(2, "ba", [6, 5])]
    states += [state(3, "ab", [7, 8]), state(4, "ab", [], [9, 0]), state(5, "ab", [0, 0])]
    with Bag(write(tmp_path / "a", states)) as bag:
        topic = read_topics(bag, ["/js"])["/js"]
    np.testing.assert_equal(topic.joint("a", "position").values[:, 0], [1, 3, 5, 7, np.nan, 0])
    np.testing.assert_equal(topic.joint("a", "velocity").values[3:, 0], [np.nan, 9, np.nan])


def test_joints_are_followed_by_name(motion, tmp_path):
    states = [
        (t, "/js", joints(t, finger=0.5, wrist=-2) if t < 9 else joints(t, wrist=-2, finger=0.5))
        for t in TIME
    ]
    swapped = write(tmp_path / "a", [*sensors(motion), *states])
    assert mapped(swapped, angles={"name": "/js", "index": 0}).angle == pytest.approx(0.5)
    states += [(t, "/js", joints(t + 0.03, elbow=1)) for t in TIME]
    shared = write(tmp_path / "b", [*sensors(motion), *states])
    speed = {"name": "/js", "joint": "wrist", "field": "velocity"}
    found = mapped(shared, angles={"name": "/js", "joint": "finger"}, channels={"speed": speed})
    np.testing.assert_allclose(found.table(["angle_rad", "speed"]), [[0.5, 2]] * len(TIME))
    with pytest.raises(SoftSenseError, match="`joint` out of 'finger', 'wrist', 'elbow'"):
        mapped(shared, angles="/js")


@pytest.mark.parametrize("signal", ["force_x", "pressure"])
@pytest.mark.parametrize("restart", [None, 12])
def test_a_topic_on_another_clock_is_brought_onto_the_bag_s(tmp_path, caplog, signal, restart):
    def uptime(t):
        return 1.0001 * (t - restart if restart and t > restart else 500 + t) - START

    board = [(t, "/board", wrench(uptime(t), t, 0, 0)) for t in np.arange(-20, 1520) / 50]
    path = write(tmp_path / "bag", board + [(t, "/flex", number(1)) for t in TIME])
    found = mapped(path, **{signal: {"name": "/board", "index": 0}})
    values = found["force_x_n" if signal == "force_x" else "pressure_pa"]
    np.testing.assert_allclose(values, TIME, atol=0.045)  # a mean over a step lags by 0.04
    assert "/board: its stamps are" in caplog.text


@pytest.mark.parametrize(("rate", "hold"), [(100, 0.016), (500, 0.016), (50, 0.1)])
def test_the_pause_between_bursts_is_no_gap_but_a_loss_is(tmp_path, rate, hold):
    sent = np.arange(4 * rate) / rate
    late = np.ceil(sent / hold + 1e-9) * hold
    stamps = late + 1e-4 * np.round((sent - late + hold) * rate)
    messages = [(t + 3e-5, "/pressure", number(1)) for t in stamps]
    kept = stamps[(sent < 2) | (sent >= 2.5)]
    messages += [(t, "/flex", number(1)) for t in kept] + [(t, "/f", number(1)) for t in kept]
    found = mapped(write(tmp_path / "bag", messages), force_x="/f")
    time = found.time - START
    whole = np.isfinite(found.table(["flex_v", "pressure_pa", "force_x_n"]))
    assert whole[(time > 0.5) & (np.abs(time - 2.3) > 0.35)].all()
    assert whole[np.abs(time - 2.3) < 0.1].any(axis=0).tolist() == [False, True, False]


def test_only_a_pressure_loses_an_atmosphere(tmp_path):
    messages = [(t, "/a", make("sensor_msgs/FluidPressure", header(t), 1.2, 0)) for t in TIME]
    assert mapped(write(tmp_path / "bag", messages), flex="/a").flex == pytest.approx(1.2)


def test_a_cell_s_one_measured_axis_is_kept_and_zeroed_by_the_pressure(motion, tmp_path):
    force = motion.pressure(TIME) / 1e5
    cell = [
        (t, "/finger_a/load_cell", wrench(t, 3 + x, np.nan, np.nan))
        for t, x in zip(TIME, force, strict=True)
    ]
    path = write(tmp_path / "bag", [*sensors(motion), *cell])
    assert read_recording(path).force_axes == ("x",)
    alone = read_recording(path, channels=["force_x_n"])
    np.testing.assert_allclose(alone.table(list(alone.channels))[:, 0], force, atol=0.01)


def test_a_cell_that_turns_with_the_finger_is_zeroed_in_each_pose(motion, tmp_path):
    force, level, none = motion.pressure(TIME) / 1e5, TIME >= 15, np.empty(0)
    messages = list(sensors(motion))
    for t, x, turned in zip(TIME, force + 0.2 * level, level, strict=True):
        gravity = ["gravity_x_mps2", "gravity_z_mps2"], np.roll([0, 9.81], int(turned))
        state = make("sensor_msgs/JointState", header(t), *gravity, none, none)
        messages.append((t, "/finger_a/channels", state))
        messages.append((t, "/finger_a/load_cell", wrench(t, x, np.nan, np.nan)))
    found = read_recording(write(tmp_path / "bag", messages), channels=["force_x_n"])
    np.testing.assert_allclose(found["force_x_n"], force, atol=0.02)


def test_a_mapped_truth_never_vanishes_in_silence(motion, tmp_path, caplog):
    path = write(tmp_path / "bag", [*sensors(motion), *((t + 60, "/f", number(1)) for t in TIME)])
    assert mapped(path, force_x="/f").force is None
    assert "ignored the channel 'force_x_n': no row has a value" in caplog.text


def test_a_reindexed_bag_that_names_no_storage_is_read(motion, tmp_path):
    metadata = write(tmp_path / "bag", sensors(motion)) / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("identifier: mcap", 'identifier: ""'))
    assert_sensors(read_recording(metadata.parent), motion)


def test_chunks_that_overlap_in_time_are_read_in_order(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = McapWriter(file, chunk_size=200)
        writer.start("ros2")
        channel = writer.register_channel("/a", "cdr", writer.register_schema("a/msg/A", "", b""))
        for time in np.random.default_rng(0).permutation(100).tolist():
            writer.add_message(channel, time, bytes([time]), time)
        writer.finish()
    with Bag(tmp_path / "a.mcap") as bag:
        assert [data[0] for _, _, data in bag.messages()] == list(range(100))


@pytest.mark.parametrize("kind", [k for k in NUMBERS_IN if k.split("/")[0] != "softsense_ros"])
def test_a_message_of_rclpy_holds_the_same_numbers(kind):
    package, _, name = kind.split("/")
    message = getattr(pytest.importorskip(f"{package}.msg"), name)()
    values = itertools.count(1)

    def fill(part):
        for field, description in part.get_fields_and_field_types().items():
            value = getattr(part, field)
            if hasattr(value, "get_fields_and_field_types"):
                fill(value)
            elif isinstance(value, int | float):
                setattr(part, field, type(value)(next(values)))
            elif re.fullmatch(r"sequence<(u?int\d+|float|double)>", description):
                value.extend([next(values), next(values)])

    fill(message)
    data = pytest.importorskip("rclpy.serialization").serialize_message(message)
    numbers = list(NUMBERS_IN[kind](message))
    assert numbers == list(NUMBERS_IN[kind](STORE.deserialize_cdr(data, kind)))
    assert len(set(numbers) - {0}) == len(numbers) > 0


def test_our_metadata_is_what_rosbags_writes_for_the_same_messages(tmp_path):
    kind, data, never = "std_msgs/msg/UInt8", bytes([0, 1, 0, 0, 7]), interfaces.QosTime(0, 0)
    latched = interfaces.Qos(
        interfaces.QosHistory.KEEP_LAST,
        100,
        interfaces.QosReliability.RELIABLE,
        interfaces.QosDurability.TRANSIENT_LOCAL,
        never,
        never,
        interfaces.QosLiveliness.AUTOMATIC,
        never,
        avoid_ros_namespace_conventions=False,
    )
    ours, theirs = tmp_path / "ours" / "bag", tmp_path / "theirs" / "bag"
    reference = rosbag2.Writer(theirs, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
    with BagWriter(ours) as bag, reference:
        for topic, time, qos in (("/a", 9, [latched]), ("/b", 5, [])):
            bag.write(topic, kind, time, data, latched=bool(qos))
            added = reference.add_connection(topic, kind, typestore=STORE, offered_qos_profiles=qos)
            reference.write(added, time, data)

    def metadata(folder):
        (values,) = yaml.safe_load((folder / "metadata.yaml").read_text()).values()
        for entry in values["topics_with_message_count"]:
            topic = entry["topic_metadata"]
            topic["offered_qos_profiles"] = yaml.safe_load(topic["offered_qos_profiles"])
        return values | {"ros_distro": None}

    assert metadata(ours) == metadata(theirs)
