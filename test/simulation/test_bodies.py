import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from softsense_ros.cli.main import main
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters
from softsense_ros.recordings.formats import read_recording
from softsense_ros.simulation.simulator import FingerSimulator, obstacle_at
from softsense_ros.simulation.three_chambers import ThreeChamberSimulator

EXACT = SensorParameters(
    flex_noise=0, flex_wander=0, flex_hysteresis=0, flex_taper=0, flex_curve=0, flex_step=1e-9
)


def settled(simulator, command, obstacle=None):
    return [simulator.step(command, 0.1, obstacle) for _ in range(40)][-1]


def test_each_flex_sensor_reads_the_curvature_of_its_own_part():
    finger = FingerSimulator(FingerParameters(creep_stiffness=0), EXACT, flex_sensors=3)
    sample = settled(finger, 30e3, obstacle_at(0.06, 0.3))
    thirds = sample.angles.reshape(3, 3).sum(axis=1)
    assert np.ptp(thirds) > 0.2
    flex = [sample.readings[f"flex_{number}_v"] for number in (1, 2, 3)]
    assert flex == pytest.approx(EXACT.flex_rest + 3 * EXACT.flex_gain * thirds, abs=1e-3)


@pytest.mark.parametrize("obstacle", [None, obstacle_at(0.095, 0.4, 0.03)])
@pytest.mark.parametrize("chamber", [0, 1, 2])
def test_one_chamber_bends_the_body_as_a_finger_in_its_own_plane(chamber, obstacle):
    body = ThreeChamberSimulator(sensor=EXACT)
    flat = settled(FingerSimulator(body.finger, body.sensor), 30e3, obstacle)
    sample = settled(body, 30e3 * np.eye(3)[chamber], obstacle)
    turn = Rotation.from_euler("z", 120 * chamber, degrees=True)
    assert sample.markers == pytest.approx(turn.apply(np.insert(flat.markers, 1, 0, 1)), abs=1e-5)
    assert sample.force == pytest.approx(turn.apply(np.insert(flat.force, 1, 0)), abs=1e-3)
    assert (flat.force[0] > 0.1) == (obstacle is not None)
    assert sample.readings[f"flex_{chamber + 1}_v"] == pytest.approx(flat.flex, abs=1e-3)


def test_equal_pressures_leave_the_body_straight():
    tip = settled(ThreeChamberSimulator(), [30e3] * 3).markers[-1]
    assert tip == pytest.approx([0, 0, 0.108], abs=1e-6)


def simulated(out, options):
    return CliRunner().invoke(main, ["simulate", "--out", str(out), *options.split()])


def test_command_writes_a_body_that_bends_and_pushes_every_way(tmp_path):
    assert simulated(tmp_path / "a.csv", "--seconds 400 --body three-chamber").exit_code == 0
    recording = read_recording(tmp_path / "a.csv")
    assert all(f"pressure_{n}_kpa" in recording and f"flex_{n}_v" in recording for n in "123")
    tip = recording.marker_points("xyz")[:, -1, :2]
    assert min(*tip.max(axis=0), *-tip.min(axis=0)) > 0.03
    assert np.abs(recording.force).max(axis=0).min() > 0.05
    assert np.abs(recording.force).max() < 1.5


def test_command_writes_several_flex_sensors(tmp_path):
    assert simulated(tmp_path / "a.csv", "--seconds 5 --flex-sensors 2").exit_code == 0
    header = (tmp_path / "a.csv").read_text()
    assert header.startswith("time_s,pressure_kpa,flex_1_v,flex_2_v,")


@pytest.mark.parametrize("sensors", ["0", "10", "2 --body three-chamber"])
def test_command_refuses_sensors_that_do_not_fit(tmp_path, sensors):
    result = simulated(tmp_path / "a.csv", f"--seconds 5 --flex-sensors {sensors}")
    assert result.exit_code == 1
    assert "flex sensors" in result.output
