"""Hostile files and a full disk, given to the command with capped memory and time."""

import resource
import shutil
import struct
import subprocess
import sys
from hashlib import sha256

import pytest
import yaml

from softsense_ros.models.folder import BUNDLED
from softsense_ros.recordings.formats import write_recording
from softsense_ros.recordings.unpacking import zstd
from softsense_ros.simulation.scenarios import simulate

MEMORY = 1_000_000_000
CPU_SECONDS = 30
ESTIMATE = "estimate run.csv --model model --out out.csv"
BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{i + 1}: &a{i + 1} {{<<: [{', '.join([f'*a{i}'] * 9)}]}}\n" for i in range(12)
)


@pytest.fixture(scope="module")
def recording():
    return simulate(30, "contact", "random")


@pytest.fixture(autouse=True)
def bench(recording, tmp_path, monkeypatch):
    write_recording(recording, tmp_path / "run.csv")
    shutil.copytree(BUNDLED / "direct", tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # each thread's stack counts
        monkeypatch.setenv(name, "1")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(folder, command, room=resource.RLIM_INFINITY):
    """The one line with which the command fails, having changed no file."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = contents(folder)
    arguments = [sys.executable, "-B", "-m", "softsense_ros", *command.split()]
    result = subprocess.run(
        arguments, capture_output=True, text=True, preexec_fn=limit, timeout=600
    )
    lines = [line for line in result.stderr.splitlines() if ": ignored the " not in line]
    assert (result.returncode, len(lines)) == (1, 1), result.stderr[-2000:]
    assert contents(folder) == before
    return lines[0]


def edit_manifest(folder, **changes):
    path = folder / "model" / "manifest.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"files": {"../run.csv": "0"}}, "files.../run.csv"),
        ({"files": {}}, "direct.onnx"),
        ({"format_version": 4, "novelty": 1}, "version 4 is newer"),
        ({"sample_rat": 10}, "did you mean 'sample_rate'"),
        ({"segments": 10**9}, "segments"),
    ],
)
def test_a_bad_manifest(tmp_path, changes, message):
    edit_manifest(tmp_path, **changes)
    assert message in refusal(tmp_path, ESTIMATE)


@pytest.mark.parametrize("with_its_checksum", [False, True])
@pytest.mark.parametrize("damage", ["cut", "swapped"])
def test_a_cut_or_swapped_network(tmp_path, damage, with_its_checksum):
    path, other = tmp_path / "model" / "direct.onnx", min((BUNDLED / "joint").glob("*.onnx"))
    path.write_bytes(path.read_bytes()[:5000] if damage == "cut" else other.read_bytes())
    if with_its_checksum:
        edit_manifest(tmp_path, files={path.name: sha256(path.read_bytes()).hexdigest()})
    assert "direct.onnx" in refusal(tmp_path, ESTIMATE)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("model/manifest.yaml", BOMB, "at most 50000 values"),
        ("map.yaml", BOMB, "at most 50000 values"),
        ("map.yaml", "[" * 100_000, "20 deep"),
        ("map.yaml", "flex: !!python/object/apply:os.mkdir [ran]", "not valid YAML"),
        ("map.yaml", "presure: P", "did you mean 'pressure'"),
    ],
    ids=["manifest bomb", "map bomb", "deep", "code", "misspelt"],
)
def test_bad_yaml(tmp_path, name, text, message):
    (tmp_path / "map.yaml").touch()
    (tmp_path / name).write_text(text)
    assert message in refusal(tmp_path, f"{ESTIMATE} --map map.yaml")
    assert not (tmp_path / "ran").exists()


def test_a_bomb_in_a_bag_s_metadata(tmp_path):
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag" / "metadata.yaml").write_text(BOMB)
    assert "at most 50000 values" in refusal(tmp_path, "convert bag --out out.csv")


@pytest.mark.parametrize("stated", [2**31, 99])
def test_a_chunk_that_unpacks_to_gigabytes(tmp_path, stated):
    packed = zstd.compress(bytes(2**24)) * 128
    chunk = struct.pack("<3QII4sQ", 0, 1, stated, 0, 4, b"zstd", len(packed)) + packed
    (tmp_path / "a.mcap").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, len(chunk)) + chunk)
    assert "unpacks to over 256 MB" in refusal(tmp_path, "convert a.mcap --out out.csv")


def test_a_line_larger_than_the_memory(tmp_path):
    with (tmp_path / "run.csv").open("a") as file:
        file.truncate(2 * MEMORY)
    (tmp_path / "out").mkdir()
    assert "line 302 is over" in refusal(tmp_path / "out", "convert run.csv --out out/a.csv")


@pytest.mark.parametrize(
    ("command", "earlier"),
    [
        (ESTIMATE, "out.csv"),
        ("convert run.csv --out out.mat --force", "out.mat"),
        ("convert run.csv --out out.mcap --force", "out.mcap"),
        ("evaluate run.csv --model model --fault clean --report .", "index.html"),
    ],
)
def test_a_full_disk_leaves_the_earlier_output(tmp_path, command, earlier):
    import matplotlib.font_manager  # noqa: F401  # its cache must not be what finds no room

    ours = 'time_s,health,usable\n<meta name="generator" content="SoftSense">'
    (tmp_path / earlier).write_text(ours)
    assert f"{earlier}: cannot write it" in (message := refusal(tmp_path, command, 8000))
    assert f".{earlier}." not in message  # the draft's name
