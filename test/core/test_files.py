import os
import subprocess
import sys
from pathlib import Path

import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged, staged_file


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")

    def write():
        with staged(target) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_folder_replaces_a_folder_whole(tmp_path):
    target = tmp_path / "model"
    for name in ("old", "new"):
        with staged(target) as draft:
            draft.mkdir()
            (draft / name).touch()
    assert sorted(tmp_path.rglob("*")) == [target, target / "new"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with staged(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "real").read_text() == "new"


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(SoftSenseError, match="a device or a pipe"), staged(tmp_path / "pipe"):
        pass
    assert (tmp_path / "pipe").is_fifo()


def test_a_pipe_without_a_name_is_known_as_one():
    ends = os.pipe()
    with pytest.raises(SoftSenseError, match="or a pipe"), staged(Path(f"/dev/fd/{ends[1]}")):
        pass
    for end in ends:
        os.close(end)


def test_a_file_has_no_name_until_it_is_whole(tmp_path):
    with staged_file(tmp_path / "out.csv") as file:
        file.write(b"whole")
        file.flush()
        assert not list(tmp_path.iterdir())  # which is what a kill would leave
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_a_whole_file_takes_its_name_without_a_copy_that_a_kill_could_leave(tmp_path):
    for content in (b"new", b"newer"):
        with staged_file(tmp_path / "out.csv") as file:
            file.write(content)
            written = os.fstat(file.fileno()).st_ino
        (path,) = tmp_path.iterdir()
        assert (path.read_bytes(), path.stat().st_ino) == (content, written)


@pytest.mark.parametrize("action", ["draft.write_text('half')", "draft.mkdir()"])
def test_a_killed_program_leaves_nothing_beside_its_output(tmp_path, action):
    output_directory = tmp_path / "out"
    program = (
        "import os, sys; from softsense_ros.core.files import staged\n"
        f"with staged(sys.argv[1]) as draft: {action}; os.kill(os.getpid(), 9)"
    )
    arguments = [sys.executable, "-c", program, output_directory / "result"]
    result = subprocess.run(arguments, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (result.returncode, list(output_directory.iterdir())) == (-9, [])


def test_a_later_write_removes_only_old_drafts_of_its_target(tmp_path):
    for name in (".model.softsense-old", ".model.softsense-new", ".model.notes"):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, None if name.endswith("new") else (0, 0))
    with staged(tmp_path / "model") as draft:
        draft.mkdir()
    assert sorted(os.listdir(tmp_path)) == [".model.notes", ".model.softsense-new", "model"]
