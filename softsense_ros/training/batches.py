"""Random stretches of training data."""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.arrays import Array


class Windows:
    """Draws runs of consecutive rows from (rows, columns) tables, never across two tables."""

    def __init__(self, tables: Sequence[Array], length: int, rng: np.random.Generator) -> None:
        sizes = np.array([len(table) for table in tables])
        self.length = min(length, int(np.percentile(np.repeat(sizes, sizes), 10)))
        """Rows in a window: as asked, or fewer, so that nine tenths of the rows take part."""
        self._rows = np.concatenate(tables, dtype=np.float32)
        self._rng = rng
        ends = np.cumsum(sizes)
        self._starts = np.concatenate(
            [
                np.arange(end - size, end - self.length + 1)
                for end, size in zip(ends, sizes, strict=True)
            ]
        )

    def draw(self, count: int) -> Array:
        """A fresh (count, length, columns) batch."""
        starts = self._rng.choice(self._starts, count)
        return np.asarray(self._rows[starts[:, None] + np.arange(self.length)])
