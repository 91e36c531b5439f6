import numpy as np
import pytest
from click.testing import CliRunner

from softsense_ros.cli.main import main
from softsense_ros.recordings.formats import read_recording


@pytest.mark.parametrize("actuation", ["oscillatory", "random"])
@pytest.mark.parametrize("scenario", ["free", "contact"])
def test_it_writes_each_pair(tmp_path, scenario, actuation):
    out = tmp_path / "finger.csv"
    arguments = f"simulate --seconds 60 --scenario {scenario} --actuation {actuation} --out"
    assert CliRunner().invoke(main, [*arguments.split(), str(out)]).exit_code == 0
    recording = read_recording(out)
    assert recording.markers.shape == (600, 10, 2)
    assert (recording.force[:, 0].max() > 0.1) == (scenario == "contact")
    assert (np.percentile(np.abs(np.diff(recording.pressure)), 97) > 5e3) == (actuation == "random")


@pytest.mark.parametrize("seconds", ["0", "nan", "1e9"])
def test_it_refuses_an_impossible_length(tmp_path, seconds):
    out = tmp_path / "finger.csv"
    result = CliRunner().invoke(main, ["simulate", "--seconds", seconds, "--out", str(out)])
    assert result.exit_code == 1
    assert "cannot simulate" in result.output
    assert not out.exists()
