import casadi as ca
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from softsense_ros import SoftSenseError
from softsense_ros.physics import arm
from softsense_ros.physics.front_ends import (
    Encoders,
    LoadCell,
    VelocityFilter,
    in_base_frame,
    still_noise,
)
from softsense_ros.physics.imu import BendImu, ImuFilter
from softsense_ros.physics.inversion import MarkerInversion
from softsense_ros.physics.simulated_sensors import (
    SimulatedEncoders,
    SimulatedImus,
    SimulatedLoadCell,
    SimulatedMarkers,
)

Q = ca.SX.sym("q", 9)
FRAMES = arm.frames(Q)
UP = np.array([0, 0, 9.81])


def test_encoders_undo_the_tendons():
    q = np.array([0.003, 0, 0.0015] + [0] * 6)
    sensor = SimulatedEncoders(arm.TRANSMISSION, angle_noise=0, rate_noise=0, slack=0)
    angles, rates = sensor.read(q, 2 * q)
    assert angles[:3] == pytest.approx([0.5, -1, -1])
    assert Encoders(arm.TRANSMISSION).coordinates(rates) == pytest.approx(2 * q)
    with pytest.raises(SoftSenseError, match="6 motors do not fix 9"):
        Encoders(arm.TRANSMISSION[:6])


@pytest.mark.parametrize("seed", range(10))
def test_inversion_reaches_large_bends_from_straight(seed):
    q = np.random.default_rng(seed).uniform(-0.02, 0.02, 9)
    markers = SimulatedMarkers(Q, FRAMES.ends, noise=0).read(q)
    assert MarkerInversion(Q, FRAMES.ends).fit(markers) == pytest.approx(q, abs=1e-7)


def test_unseen_marker_gives_a_fit_only_if_the_others_suffice():
    q = np.full(9, 0.004)
    for positions, expected in ((FRAMES.ends, q * np.nan), (FRAMES.ends + FRAMES.middles, q)):
        markers = SimulatedMarkers(Q, positions, noise=0).read(q)
        markers[1] = np.nan
        found = MarkerInversion(Q, positions).fit(markers)
        assert found == pytest.approx(expected, abs=1e-7, nan_ok=True)


def test_velocity_uses_the_stamps_and_outlives_bad_samples():
    velocity = VelocityFilter()
    samples = [(0, 0), (0.5, 1), (1.5, 5), (2, np.nan), (3, 0), (4, 1), (4, 2), (5, 5)]
    rates = [velocity.update(time, [position])[0] for time, position in samples]
    assert rates == pytest.approx([np.nan, 2, 3.4, np.nan, np.nan, 1, np.nan, 3], nan_ok=True)


def test_still_noise_and_tare_recover_a_load_cell():
    sensor = SimulatedLoadCell(noise=0.02, bias=[0.3, 0, -1])
    rest = np.array([sensor.read(np.zeros(3)) for _ in range(3000)])
    rest[5, 1] = np.nan
    assert still_noise(rest).covariance == pytest.approx(4e-4 * np.eye(3), abs=4e-5)
    cell = LoadCell(Rotation.from_euler("z", 90, degrees=True).as_matrix())
    cell.tare(rest)
    assert cell.force([1.3, 0, -1]) == pytest.approx([0, 1, 0], abs=2e-3)
    with pytest.raises(SoftSenseError, match="record at least 10"):
        still_noise([1, 2, np.nan])


def test_change_of_frame_equals_scipy():
    base, points = Rotation.from_rotvec([0.3, -1, 0.5]), np.arange(12.0).reshape(4, 3)
    room = base.apply(points) + np.array([1, 2, 3])
    assert in_base_frame(room, base.as_matrix(), [1, 2, 3]) == pytest.approx(points)


def test_simulated_imu_feels_a_turn_about_y():
    imus = SimulatedImus(Q, FRAMES.rotations[:1], gyro_noise=0, gyro_bias=0, accelerometer_noise=0)
    ((gyro, up),) = imus.read(np.eye(9)[0] * arm.RADIUS * 0.5, np.eye(9)[0] * arm.RADIUS * 2)
    assert gyro == pytest.approx([0, 2, 0])
    assert up == pytest.approx(Rotation.from_rotvec([0, 0.5, 0]).inv().apply(UP), rel=1e-3)


def test_imu_filter_follows_a_large_cone_despite_gyro_bias():
    imus, section = SimulatedImus(Q, FRAMES.rotations[:2]), ImuFilter()
    for time in np.arange(-1, 4, 0.01):
        size, turn = 0.02 * max(time, 0) ** 2 / 16, np.array([np.cos(time), np.sin(time), 0])
        q = np.r_[0.005, 0, 0, size * turn, 0, 0, 0]
        bend_rate = 0.02 * max(time, 0) / 8 * turn + size * np.array([-turn[1], turn[0], 0])
        base, tip = imus.read(q, np.r_[0, 0, 0, bend_rate, 0, 0, 0])
        bend = section.update(time, tip, base)
    assert bend.rotation == pytest.approx(np.array([-q[4], q[3], 0]) / arm.RADIUS, abs=0.01)
    assert bend.rate == pytest.approx(
        np.array([-bend_rate[1], bend_rate[0], 0]) / arm.RADIUS, abs=0.03
    )


def finger_imu(angle, rate, up=UP):
    return np.array([0, rate + 0.03, 0]), Rotation.from_rotvec([0, angle, 0]).inv().apply(up)


@pytest.mark.parametrize("up", [UP, np.array([0, 9.81, 0])], ids=["hanging", "level plane"])
def test_bend_imu_waits_for_stillness_then_follows_a_full_curl(up):
    imu = BendImu()
    for time in np.arange(-3, -1, 0.01):
        assert imu.update(time, finger_imu(0, 0.5, up)) is None
    for time in np.arange(-1, 3.5, 0.01):
        found = imu.update(time, finger_imu(max(time, 0), time > 0, up))
    assert found == pytest.approx(3.49, abs=0.02)


def test_bend_imu_outlives_nan_and_a_gap():
    imu = BendImu()
    for time in np.arange(0, 1, 0.01):
        imu.update(time, finger_imu(0, 0))
    assert imu.update(1.0, finger_imu(0, np.nan)) is None
    assert imu.update(9.0, finger_imu(1.2, 0.5)) == pytest.approx(1.2, abs=1e-3)
