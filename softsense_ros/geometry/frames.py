"""Getting from a room's or a sensor's axes to the finger frame, in three dimensions."""

import numpy as np
import scipy  # which loads the large `spatial` only at its first use
from numpy.typing import ArrayLike

from softsense_ros.core.arrays import Array


def finger_axes(along: ArrayLike, toward: ArrayLike) -> Array:
    """The finger frame's x, y and z as columns, from the straight finger and the way it bends."""
    z = np.asarray(along, float)
    y = np.cross(z, np.asarray(toward, float))
    axes = np.column_stack([np.cross(y, z), y, z])
    return np.asarray(axes / np.linalg.norm(axes, axis=0))


def rotate(vectors: Array, quaternions: Array, inverse: bool = False) -> Array:
    """Turn (..., 3) vectors by (..., 4) quaternions x, y, z, w.

    A quaternion that is unseen, as NaN or zeros, gives NaN in its own rows only.
    """
    sizes = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    seen = np.isfinite(sizes) & (sizes > 0)
    turns = scipy.spatial.transform.Rotation.from_quat(
        np.where(seen, quaternions, 1.0).reshape(-1, 4)
    )
    matrices = (turns.inv() if inverse else turns).as_matrix().reshape(*sizes.shape[:-1], 3, 3)
    return np.asarray(np.where(seen, np.einsum("...ij,...j->...i", matrices, vectors), np.nan))
