import numpy as np
import pytest

from softsense_ros import Estimator
from softsense_ros.core.method import Belief, Method
from softsense_ros.methods import factory
from softsense_ros.models.folder import Model
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.recordings.recording import finger_recording


class Counter(Method):
    """Gives its steps since a reset as the angle, and the flex reading as the noise's variance."""

    def __init__(self, model):
        self.reset()

    def reset(self):
        self.steps = 0.0

    def step(self, readings, aids):
        self.steps += 1
        return Belief([self.steps], [0.0], np.eye(1), [readings[-1].value])


@pytest.fixture
def run(finger_manifest, monkeypatch):
    monkeypatch.setattr(factory, "DirectNetwork", Counter)
    estimator = Estimator(Model(finger_manifest((0, 99), (0, 99), method="direct")))

    def estimates(time):
        time = np.array(time, dtype=float)
        found = estimate_recording(estimator, finger_recording(time, time, time))
        np.testing.assert_array_equal(found.time, time)
        return found

    return estimates


def test_a_short_gap_is_stepped_through_and_a_long_one_starts_afresh(run):
    assert run([0, 0.1, 0.2, 0.2, 1.0, 1.1, 9.0, 9.1]).angle.tolist() == [1, 2, 3, 3, 11, 12, 1, 2]


def test_a_faster_input_holds_the_newest_estimate(run):
    assert run(np.arange(11) / 50).angle.tolist() == [1] * 5 + [2] * 5 + [3]


def test_a_slower_input_gets_the_estimate_of_its_own_row(run):
    found = run([0, 0.5, 1, 1.5])
    assert found.angle.tolist() == [1, 6, 11, 16]
    assert found.measurement_variance.tolist() == [0, 0.5, 1, 1.5]


def test_what_the_model_lacks_is_none(run):
    found = run([0.0])
    assert (found.tip, found.contact_position, found.force.shape) == (None, None, (1, 0))


def test_a_column_comes_in_any_unit(run):
    found = run([0.0, 0.1])
    assert found["angle_deg"] == pytest.approx([180 / np.pi, 360 / np.pi])
    assert list(dict(found))[:3] == ["time_s", "angle_rad", "angle_std_rad"]
