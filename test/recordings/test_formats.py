import os
import re
import runpy
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from softsense_ros import SoftSenseError
from softsense_ros.recordings.binary import mat_file, variables
from softsense_ros.recordings.formats import read_recording, write_recording
from softsense_ros.recordings.outputs import convert_file

FIELDS = ("time", "pressure", "flex", "angles", "markers", "force", "contact_position")
DOCS = Path(__file__).parents[2] / "docs" / "formats.md"


def assert_same(found, expected, tolerance=1e-8):
    assert found.force_axes == expected.force_axes
    for name in FIELDS:
        a, b = getattr(found, name), getattr(expected, name)
        assert (a is None) == (b is None), name
        if a is not None:
            np.testing.assert_allclose(a, b, tolerance, 30 * tolerance, err_msg=name)


@pytest.fixture
def example_map(text_file):
    return text_file(re.search(r"```yaml\n(.*?)```", DOCS.read_text(), re.S)[1], "map.yaml")


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".mcap"])
@pytest.mark.parametrize("truth", ["all", "one angle", "none"])
def test_what_is_written_reads_back(recording, tmp_path, suffix, truth):
    recording = recording[np.r_[0:40, 43:80, 200:230]]
    recording.flex[5] = recording.pressure[7] = np.nan
    recording["force_x_n"][9] = recording["force_z_n"][9] = np.nan
    if truth == "one angle":
        angles, force = recording.angle[:, None], recording.force[:, 1:]
        recording = recording.with_finger(
            markers=None, angles=angles, force=force, force_axes=("z",)
        )
    elif truth == "none":
        recording = recording.with_finger(force_axes=(), **dict.fromkeys(FIELDS[3:]))
    write_recording(recording, tmp_path / f"a{suffix}")
    assert_same(read_recording(tmp_path / f"a{suffix}"), recording)
    assert [path.name for path in tmp_path.iterdir()] == [f"a{suffix}"]


def save_hdf5(path, variables):
    """As MATLAB's -v7.3 does: a text header in the user block, and every array transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            linked = isinstance(values, h5py.ExternalLink)
            file[name] = values if linked else np.reshape(values, (len(values), -1)).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("layout", ["v5", "v4", "struct", "v7.3", "v7.3 struct", "without base"])
def test_the_documented_map_reads_a_lab_s_mat_file(recording, tmp_path, example_map, layout):
    markers = np.concatenate([recording.markers, recording.markers[:, -1:] + 0.01], axis=1)
    markers = np.concatenate([markers, markers[:, -2:] + 0.03], axis=1)
    stored = markers[:, 1:] if layout == "without base" else markers + recording.flex[:, None, None]
    variables = {
        "Pressure": recording.pressure / 1e3 + 101.325,
        "Flex": recording.flex,
        "Force": 4 + recording.force[:, 0] / 9.80665e-3,
        "X_markers": stored[..., 0],
        "Y_markers": -stored[..., 1],
    }
    path = tmp_path / "lab.mat"
    if layout.startswith("v7.3"):
        prefix = "run/" if "struct" in layout else ""
        save_hdf5(path, {prefix + name: values for name, values in variables.items()})
    else:
        content = {"run": variables, "note": "text"} if layout == "struct" else variables
        savemat(path, content, format="4" if layout == "v4" else "5", do_compression=True)
    found = read_recording(path, example_map)
    np.testing.assert_allclose(found.time, recording.time)
    np.testing.assert_allclose(found.pressure, recording.pressure, atol=1e-8)
    np.testing.assert_allclose(found.markers, markers, atol=1e-12)
    np.testing.assert_allclose(found.force[:, 0], recording.force[:, 0], atol=1e-12)


@pytest.mark.parametrize("name", ["random", "sweeps"])
def test_the_real_mat_files_convert_to_what_the_scorer_writes(data, tmp_path, example_map, name):
    if not (data.parent / "score.py").exists():
        pytest.skip("the scorer is not beside the data")
    expected = runpy.run_path(str(data.parent / "score.py"))["load"](data / f"finger_{name}.mat")
    convert_file(data / f"finger_{name}.mat", tmp_path / "out.csv", example_map)
    assert (tmp_path / "out.csv").read_text().partition("\n")[0] == ",".join(expected)
    found = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(found, np.column_stack(list(expected.values())), 1e-8, 1e-12)


@pytest.mark.parametrize("flex", ["text", [], csc_matrix(np.ones(9))])
def test_an_unknown_mat_layout_lists_what_was_found(tmp_path, flex):
    savemat(tmp_path / "a.mat", {"P": np.ones(9), "flex_v": flex})
    with pytest.raises(
        SoftSenseError, match=r"found 'P', 'flex_v'\. 'flex_v' is not an array.*--map"
    ):
        read_recording(tmp_path / "a.mat", channels=["pressure_kpa"])


def test_octave_s_default_text_format_gets_its_cure(text_file):
    text = "# name: flex_v\n# type: matrix\n# rows: 1\n# columns: 2\n 1.2 1.3\n" * 3
    with pytest.raises(SoftSenseError, match="with -v7"):
        read_recording(text_file(text, "a.mat"))


def test_a_mat_file_cannot_reach_into_another_file(tmp_path):
    save_hdf5(tmp_path / "other.mat", {"flex_v": np.ones(3)})
    link = h5py.ExternalLink(tmp_path / "other.mat", "flex_v")
    save_hdf5(tmp_path / "a.mat", {"time_s": [0, 1, 2], "pressure_pa": [0, 0, 0], "flex_v": link})
    with pytest.raises(SoftSenseError, match="no column flex_v"):
        read_recording(tmp_path / "a.mat", channels=["flex_v"])


def test_a_mat_file_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    for module in (mat_file, variables):
        monkeypatch.setattr(module, "MAX_VALUES", 1000)
    savemat(tmp_path / "a.mat", {"run": {"unused": np.zeros(2000)}}, do_compression=True)
    with pytest.raises(SoftSenseError, match="over 1000 numbers"):
        read_recording(tmp_path / "a.mat")


@pytest.mark.parametrize("name", ["a.mat", "a.mcap", "a.db3", "a.bag", "a.csv", "a.xlsx"])
@pytest.mark.parametrize("content", [None, b"", bytes(range(256)) * 9])
def test_an_absent_empty_or_garbled_file_gets_one_message(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SoftSenseError, match=name):
        read_recording(tmp_path / name)


def test_a_map_gives_names_units_signs_and_offsets(text_file):
    mapping = """
        time: {name: millis, unit: ms}
        pressure: {name: A1, scale: 0.1, offset: -2, unit: kPa}
        flex: A0
        angles: {name: [b, a], unit: deg, scale: -1}
    """
    path = text_file("millis,A0,A1,a,b,force_x_n\n100,1.5,120,-90,-45,2\n")
    found = read_recording(path, text_file(mapping, "map.yaml"))
    assert (found.time, found.pressure, found.flex, found.force) == (0.1, 10e3, 1.5, 2)
    assert found.angles[0] == pytest.approx([np.pi / 4, np.pi / 2])


def test_an_accent_matches_however_it_is_composed(text_file):
    path = text_file("time_s,pressure_kpa,Dehnk\u00f6rper\n0,1,1.5\n")
    assert read_recording(path, text_file("flex: Dehnko\u0308rper", "map.yaml")).flex == 1.5


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("presure: P", "did you mean 'pressure'"),
        ("pressure: {name: P, unit: atm}", "unknown unit 'atm'"),
        ("flex: volts", "no 'volts', which the map gives for flex"),
        ("flex: [flex_v, time_s]", "give flex an index"),
        ("marker_x: X", "both marker_x and marker_z"),
    ],
)
def test_a_bad_map_is_refused(text_file, mapping, message):
    path = text_file("time_s,pressure_kpa,flex_v\n0,1,1\n")
    with pytest.raises(SoftSenseError, match=message):
        read_recording(path, text_file(mapping, "map.yaml"))


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_never_overwritten(recording, tmp_path, link):
    path = out = tmp_path / "a.csv"
    write_recording(recording, path)
    before = path.read_bytes()
    if link:
        link(path, out := tmp_path / "b.csv")
    with pytest.raises(SoftSenseError, match="destroy the input"):
        convert_file(path, out)
    assert path.read_bytes() == before


@pytest.mark.filterwarnings("error")
def test_matlab_objects_are_named_with_their_cure(tmp_path, caplog):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def table(name):  # class 17 is an object; its content is a number that only MATLAB can look up
        size = element(5, struct.pack("<ii", 1, 1))
        number = element(6, struct.pack("<II", 13, 0)) + size + element(1, b"")
        names = b"".join(element(1, word) for word in (name, b"MCOS", b"table"))
        content = element(14, number + element(6, bytes(4)))
        return element(14, element(6, struct.pack("<II", 17, 0)) + names + content)

    savemat(path := tmp_path / "a.mat", {"time_s": [0, 0.1], "strain": [1, 2]})
    plain = path.read_bytes()
    path.write_bytes(plain + table(b"notes") + table(b"setup"))
    assert read_recording(path)["strain"].tolist() == [1, 2]
    assert "'setup' is a MATLAB object" in caplog.text
    path.write_bytes(plain[:128] + table(b"trial"))
    with pytest.raises(SoftSenseError, match=r"'trial' is a MATLAB object.*writetable"):
        read_recording(path)


def test_a_field_goes_by_its_own_name_or_by_its_struct_s(tmp_path, text_file):
    run = {"time_s": [0, 0.1], "flex_v": [1, 2], "pouch": [[3, 4], [5, 6]], "gain": 7}
    savemat(path := tmp_path / "a.mat", {"run": run})
    for mapping in ("", "{time: run.time_s, flex: run.flex_v}"):
        found = read_recording(path, text_file(mapping, "map.yaml"))
        assert list(found.channels) == ["flex_v", "pouch_1", "pouch_2"]
        assert found.table(list(found.channels)).tolist() == [[1, 3, 4], [2, 5, 6]]
