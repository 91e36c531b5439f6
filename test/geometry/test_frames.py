import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from softsense_ros.geometry.frames import finger_axes, rotate

TURN = Rotation.from_euler("xyz", [0.3, -1.1, 2.0])


def test_the_axes_need_neither_unit_nor_square_directions():
    along, toward = TURN.apply([[0, 0, 3], [0.2, 0, -5]])
    np.testing.assert_allclose(finger_axes(along, toward), TURN.as_matrix(), atol=1e-12)


@pytest.mark.parametrize("inverse", [False, True])
def test_an_unseen_pose_spoils_only_its_own_row(inverse):
    vector, poses = np.array([1.0, 2, 3]), np.array([2 * TURN.as_quat(), [0] * 4, [np.nan] * 4])
    found = rotate(vector, poses, inverse)
    np.testing.assert_allclose(found[0], TURN.apply(vector, inverse=inverse))
    assert np.isnan(found[1:]).all()
