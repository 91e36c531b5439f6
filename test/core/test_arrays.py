from math import inf, nan

import numpy as np

from softsense_ros.core.arrays import bridged, held


def test_a_row_is_held_whole_and_a_missing_start_stays_missing():
    rows = np.array([[nan, nan], [1, 2], [3, nan], [inf, 0], [5, 6]])
    np.testing.assert_equal(held(rows), [[nan, nan], [1, 2], [1, 2], [1, 2], [5, 6]])


def test_each_column_is_bridged_by_itself():
    table = np.array([[nan, 0, nan], [1, nan, nan], [nan, nan, nan], [2, 6, nan]])
    assert bridged(table).T.tolist() == [[1, 1, 1.5, 2], [0, 2, 4, 6], [0, 0, 0, 0]]
