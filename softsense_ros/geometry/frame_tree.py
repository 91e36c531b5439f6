"""How named frames are turned against one another, from the links of a TF tree."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from softsense_ros.core.arrays import Array

MAX_FRAMES = 10_000


class _Link(NamedTuple):
    parent: str
    quaternion: Sequence[float]
    expires: float


class FrameTree:
    """Keeps each frame's newest link to its parent. Times are in any one unit."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def link(self, parent: str, child: str, quaternion: Sequence[float], expires: float) -> None:
        """Note the child's orientation in its parent, as x, y, z, w. A broken one is ignored."""
        child = child.lstrip("/")
        if 0.5 < hypot(*quaternion) < 2 and (child in self._links or len(self._links) < MAX_FRAMES):
            self._links[child] = _Link(parent.lstrip("/"), quaternion, expires)

    def turn(self, vector: Sequence[float], source: str, target: str, now: float) -> Array | None:
        """A vector of the `source` frame in the `target`'s axes, if fresh links join the two."""
        up, down = self._ancestors(source, now), self._ancestors(target, now)
        shared = set(up) & set(down)
        common = next((frame for frame in up if frame in shared), None)
        if common is None:
            return None
        turned = np.array(vector, float)
        for frame in up[: up.index(common)]:
            turned = Rotation.from_quat(self._links[frame].quaternion).apply(turned)
        for frame in reversed(down[: down.index(common)]):
            turned = Rotation.from_quat(self._links[frame].quaternion).apply(turned, inverse=True)
        return turned

    def _ancestors(self, frame: str, now: float) -> list[str]:
        """The frame and those above it, up to a link that has expired or closes a loop."""
        chain: dict[str, None] = {}  # an ordered set
        frame = frame.lstrip("/")
        while frame not in chain:
            chain[frame] = None
            if (link := self._links.get(frame)) and now <= link.expires:
                frame = link.parent
        return list(chain)
