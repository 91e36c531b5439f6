"""Each part of the supervision alone, against closed forms. All signals have a std of 1."""

from math import exp, inf, nan

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from softsense_ros import Health, SoftSenseError
from softsense_ros.core.arrays import trailing
from softsense_ros.core.bias import SensorBias
from softsense_ros.core.method import Belief, Reading
from softsense_ros.health.evidence import GAINS, INTEGRITY
from softsense_ros.health.extrapolation import SupportDistance
from softsense_ros.health.free_approach import ApproachVerifier, FreeBendingFilter
from softsense_ros.health.hold import HoldDetector
from softsense_ros.health.integrity import IntegrityCheck
from softsense_ros.health.monitor import LAGS, ChannelMonitor
from softsense_ros.health.reference import ReferenceFit
from softsense_ros.health.situations import SituationMemory
from softsense_ros.health.status import HEALTHY, ChannelStatus, Tolerance
from softsense_ros.health.tracker import BiasTracker
from softsense_ros.health.variance import ChannelError, VarianceModel
from softsense_ros.models import free_bending
from softsense_ros.models.folder import Model
from softsense_ros.models.health_settings import HealthSettings, Support
from softsense_ros.models.manifest import FreeBending

SPAN, SETTINGS = 4.0, HealthSettings()


@pytest.fixture
def manifest(finger_manifest):
    return finger_manifest(forces={"x": (0, 1), "z": (0, 1)})


def test_forces_share_one_tolerance_unless_max_std_names_one(manifest):
    default = Tolerance(manifest, {}, 1.0)  # 0.48 rad, and 1 N for each axis
    assert default.is_usable([], [0.47**2, 1.9, 0.0])
    assert not default.is_usable([], [0.49**2, 0.0, 0.0])
    assert default.find_excess([0.0, 0.9, 1.2]) == 2
    custom = Tolerance(manifest, {"force_x_mn": 100, "angle": inf}, force_scale=2.0)
    assert custom.is_usable([], [1e9, 0.049**2, 0.99])
    assert custom.find_excess([0.0, 0.051**2, 0.0]) == 1
    assert custom.find_excess([0.0, 0.0, 1.01]) == 2


@pytest.mark.parametrize("max_std", [{"angle_rad": 0}, {"angle_rad": nan}, {"tip_m": 1}])
def test_an_invalid_max_std_is_rejected_by_name(manifest, max_std):
    with pytest.raises(SoftSenseError, match=next(iter(max_std))):
        Tolerance(manifest, max_std, 1.0)


def test_a_failed_channel_is_tolerated_only_if_the_method_goes_without_it(manifest):
    two_sensors = manifest.changed(sensors=manifest.sensors | {"flex_2_v": manifest.flex})
    tolerance, exact = Tolerance(two_sensors, {}, 1.0), [0.0] * 3
    used, withheld = (ChannelStatus(Health.UNFAMILIAR, True, flag) for flag in (False, True))
    assert tolerance.is_usable([HEALTHY, withheld, HEALTHY], exact)
    assert not tolerance.is_usable([HEALTHY, used, HEALTHY], exact)
    assert not tolerance.is_usable([HEALTHY, withheld, withheld], exact)


def test_the_variance_is_the_sum_of_its_sources_and_a_suspicion_is_bounded(manifest):
    model, belief = VarianceModel(manifest), Belief([], [0.01] * 3, np.eye(3))
    readings, exact = [Reading(0, 0), Reading(2, 2)], ChannelError(0, 0, SensorBias())
    model.set_errors([exact, ChannelError(0.002, 0.003, SensorBias(0, 1, 0.001, 0, 0.004))])
    model.set_extrapolation(0.0, 0.02)
    variances, added = model.compute(belief, readings, False, 0.01)
    bias = 0.002 + 0.003 + 0.001 + 0.004 * 2**2
    extrapolation = (SETTINGS.extrapolation_slope * 0.02) ** 2 + (0.01 * SPAN) ** 2
    assert added[0] == pytest.approx((bias, extrapolation))
    assert variances[0] == pytest.approx(0.01 + bias + extrapolation)
    model.set_errors([exact, ChannelError(0, 0, SensorBias(offset_variance=1e6))])
    stds = np.sqrt(model.compute(belief, readings, False, 0.0)[0])
    assert stds == pytest.approx(SETTINGS.max_suspicion * SPAN * np.array([0.12, 0.25, 0.25]))


@pytest.mark.parametrize("seed", range(3))
def test_the_distance_from_the_support_is_that_of_scipy(seed):
    rng = np.random.default_rng(seed)
    centres, features = rng.normal(size=(30, 6)), 4 * rng.normal(size=6)
    support = SupportDistance(Support(centres=centres.tolist(), radius=0.2))
    expected = cdist(centres, [features]).min() / 3**0.5 - 0.2
    assert support.measure(features, [0] * 3) == pytest.approx(expected)
    assert support.measure(centres[4] + [0, 50, 0, 0, 50, 0], [0, inf, 0]) == 0


def test_a_monitors_averages_are_first_order_lags(manifest):
    values = np.random.default_rng(0).normal(0, 0.05, 200)
    monitor = ChannelMonitor(manifest.flex.model_copy(update={"roughest": 1}), 10, -9, 1)
    assert {monitor.screen(value, value, 0) for value in values} == {HEALTHY}
    expected = [trailing(values, seconds, 10)[-1] for seconds in LAGS]
    assert [monitor.fast, monitor.slow] == pytest.approx(expected)


def get_repetitions(manifest, pressure, flex):
    memory = SituationMemory(manifest, 2.0)
    fast, slow = (trailing(np.column_stack([pressure, flex]), lag, 10)[4::5] for lag in LAGS)
    return [
        memory.update(fast[i : i + 4], slow[i : i + 4], False, True) for i in range(0, len(fast), 4)
    ]


def create_job(seed, period=17.3):
    """Return five minutes of time, and a job whose speed and noise differ in each cycle."""
    rng, time = np.random.default_rng(seed), np.arange(3000) / 10
    phase = 2 * np.pi * (time / period + 0.1 * np.sin(time / 23))
    return time, np.sin(phase), np.sin(phase - 0.5) ** 3 + rng.normal(0, 0.05, len(time))


@pytest.mark.parametrize("seed", range(3))
def test_repeated_work_is_recognised_and_varied_work_is_not(manifest, seed):
    repeated = get_repetitions(manifest, *create_job(seed)[1:])
    assert all(each.is_repeated and each.rates is None for each in repeated[25:])
    noise = np.random.default_rng(seed).normal(0, 6, (3000, 2))
    varied = get_repetitions(manifest, *trailing(noise - noise[0], 2.0, 10).T)
    assert np.mean([each.is_repeated for each in varied]) < 0.1
    assert all(each.rates is None for each in varied)


@pytest.mark.parametrize("rate", [-0.01, 0.006])
def test_repetition_measures_a_drift_rate(manifest, rate):
    time, pressure, flex = create_job(0)
    rates = [each.rates[0] for each in get_repetitions(manifest, pressure, flex + rate * time)[40:]]
    assert np.mean(rates) == pytest.approx(rate, rel=0.05)


def test_a_hold_hides_as_much_of_a_change_as_a_drift_could_make(manifest):
    hold, holds = HoldDetector(manifest, 2.0), []
    for block in range(11):
        hold.update([1.0, 0.0 if block < 8 else 1.0])
        holds.append(hold.is_hold)
    assert holds == [False] * 6 + [True] * 5
    assert hold.hidden_drift == pytest.approx(SETTINGS.max_drift_rate * SPAN * 10)


def test_free_bending_by_blocks_is_that_of_the_whole_run():
    rng, gravity = np.random.default_rng(0), (3.0, -8.0)
    pressure, weights = rng.uniform(0, 3e4, 200), rng.normal(size=30)
    bending = FreeBending(flex=weights, angle=weights, highest_pressure=4e4, flex_error=0)
    model = FreeBendingFilter(bending, 10.0, 20)
    actual = np.concatenate([model.predict(block, gravity) for block in pressure.reshape(-1, 20)])
    expected = free_bending.terms(pressure, 4e4, 10.0, np.array(gravity)) @ weights
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_only_an_approach_from_rest_verifies(manifest):
    bending = FreeBending(flex=(), angle=(), highest_pressure=9, flex_error=0)
    verifier = ApproachVerifier(manifest, bending, 20)

    def update(pressure, expected, reading):
        return verifier.update(np.outer([pressure, expected, reading, reading], np.ones(20)), 0.1)

    assert update(1, 1, 0).swing is None
    assert update(1, 1, 1).swing is None
    assert update(-1, 0, 0.05).rest_error == pytest.approx(0.05)
    assert update(1, 1, 1).swing == pytest.approx(0.95)
    assert update(2, 2, 1).swing is None  # a contact
    assert update(1, 1, 1.5).excess == pytest.approx(0.5)
    update(-1, 0, -0.09)
    assert update(-1, 0, 0.09).swing == 0  # the pressure does not move
    update(1, 1, 0)
    update(-1, 0, 0.09)
    assert update(1, 0.18, 0.09).swing == 0  # the flex reading does not move


def test_a_reference_gives_a_line_and_nothing_else(manifest):
    expected, fit = np.linspace(0, 2, 40), ReferenceFit(manifest.flex, 10, 3)
    for readings, bias in ((0.3 + 0.6 * expected, (0.3, 0.6)), (np.minimum(expected, 0.8), None)):
        fit.reset()
        for pair in zip(expected, readings, strict=True):
            fit.add(*pair, 0.02)
        result = fit.fit(SensorBias())
        assert (result.bias and result.bias[:2]) == (bias and pytest.approx(bias))
        assert result.agrees == bool(bias)


def test_a_verification_expires_and_a_jump_is_unverified(manifest):
    tracker = BiasTracker(manifest.flex, SETTINGS, 0.2, True)
    tracker.verify(2.0, 0.04)
    assert tracker.prior.gain_variance == pytest.approx(0.02**2)
    for has_moved in [False] * 9 + [True] * 15:
        tracker.advance(SensorBias(), 0.0, 2.0, has_moved)
    decay = exp(-2 * 48 / SETTINGS.verification_seconds)
    assert tracker.prior.gain_variance == pytest.approx(0.04 + decay * (0.02**2 - 0.04))
    tracker.advance(SensorBias(1.0), 0.0, 2.0, False)
    assert tracker.get_status() == (Health.UNFAMILIAR, True, False, 0)
    tracker.verify(2.0, 0.04)
    assert tracker.get_status().health is Health.DRIFTING


def test_repeated_evidence_widens_but_only_new_evidence_raises_an_alarm(manifest):
    check, evidence = IntegrityCheck(Model(manifest, {INTEGRITY: b""})), np.zeros((2, 11))
    evidence[1, GAINS.index(0.52) - 1] = 0.4
    for _ in range(5000):
        check.update(evidence, True, [], [True, True])
    assert check.statuses == [HEALTHY, HEALTHY]
    assert check.get_biases()[1].gain_variance > 0.48**2
    alarms = []
    for _ in range(30):
        check.update(evidence, False, [], [True, True])
        alarms.append(check.statuses[1].failed)
    assert alarms.index(True) == pytest.approx(SETTINGS.alarm_blocks, abs=1)
    assert check.get_fault(1).gain == pytest.approx(0.52)
    check.update(evidence, True, [(0, 2.0, 0.1), (1, 0.1, 0.1)], [True, True])
    assert check.statuses[1].failed  # another channel, or too small a swing, proves nothing
    check.update(evidence, True, [(1, 2.0, 0.1)], [True, True])
    assert check.statuses[1] == HEALTHY
    assert check.get_biases()[1] == SensorBias()
