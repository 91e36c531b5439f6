import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from softsense_ros import geometry


def test_points_on_a_circle_turn_by_their_arc():
    arc = np.linspace(0, 4.5, 10)
    markers = 0.03 * np.column_stack([1 - np.cos(arc), np.sin(arc)])
    assert geometry.segment_angles(markers) == pytest.approx([0.25] + [0.5] * 8)
    assert geometry.segment_lengths(markers) == pytest.approx([0.06 * np.sin(0.25)] * 9)


def test_a_positive_angle_turns_about_y():
    x, _, z = Rotation.from_euler("y", 0.7).apply([0, 0, 0.1])
    assert geometry.shape(np.array([0.7]), np.array([0.1]))[-1] == pytest.approx([x, z])


def test_the_tip_of_a_regular_arc_lies_on_its_circle():
    angles, lengths = np.array([0.25] + [0.5] * 8), [0.06 * np.sin(0.25)] * 9
    assert geometry.tip(angles, lengths) == pytest.approx(
        0.03 * np.r_[1 - np.cos(4.5), np.sin(4.5)]
    )


@pytest.mark.parametrize("segments", [1, 2, 9, 64])
def test_angles_come_back_from_their_shape_wherever_the_base_is(segments):
    rng = np.random.default_rng(segments)
    angles, lengths = rng.uniform(-3, 3, (50, segments)), rng.uniform(0.005, 0.02, segments)
    markers = geometry.shape(angles, lengths) + rng.normal(size=(50, 1, 2))
    np.testing.assert_allclose(geometry.segment_angles(markers), angles, atol=1e-9)


@pytest.mark.parametrize("bad", [(np.nan, np.nan), (0.0, 0.02)])
def test_an_unseen_or_doubled_marker_spoils_only_its_own_turns(bad):
    markers = np.column_stack([np.zeros(7), np.arange(7) / 100])
    markers[3] = bad
    angles = geometry.segment_angles(markers)
    assert np.isnan(angles[2:4]).all()
    assert angles[[0, 1, 5]].tolist() == [0, 0, 0]
