"""What all emulated devices share: a plug, and a link that can misbehave."""

from collections.abc import Iterable, Iterator

import numpy as np


class EmulatedDevice:
    """Any thread may change its public attributes; they take effect at the next tick."""

    def __init__(self, seed: int) -> None:
        self.plugged = True
        self.silent = False
        """Stay connected, but send nothing."""
        self.loss = 0.0
        self.garbling = 0.0
        self.reordering = 0.0
        self._rng = np.random.default_rng(seed)
        self._held: list[bytes] = []

    def close(self) -> None:
        """Release its port or sockets."""
        raise NotImplementedError

    def _spoiled(self, messages: Iterable[bytes]) -> Iterator[bytes]:
        for message in () if self.silent else messages:
            chance = self._rng.random()
            if chance < self.loss:
                continue
            if chance < self.loss + self.garbling:
                yield message[: self._rng.integers(1, len(message) - 2)]
            elif chance < self.loss + self.garbling + self.reordering:
                self._held.append(message)
            else:
                yield message
                while self._held:
                    yield self._held.pop()
