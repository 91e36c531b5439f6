import subprocess
import sys

import pytest

pytest.importorskip("rclpy")


@pytest.mark.parametrize("name", ["run", "run.mcap"])
def test_a_recording_of_nothing_does_not_block_the_next(tmp_path, name):
    arguments = ["record", "/nobody", "--out", tmp_path / name, "--seconds", "0.1"]
    result = subprocess.run(
        [sys.executable, "-m", "softsense_ros", *arguments], capture_output=True, timeout=600
    )
    assert (result.returncode, b"no message came" in result.stderr) == (1, True)
    assert not list(tmp_path.iterdir())
