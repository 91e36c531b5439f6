"""First-order lags as matrices, so that one product advances them by a block of samples."""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.arrays import Array


def lag_responses(block: int, rate: float, lags: Sequence[float]) -> list[Array]:
    """The signal itself and then each lag of so many seconds, as (block + lags, block) matrices.

    All is linear, so a row is the response to one of the block's samples, or to one lag's state.
    """
    delays = np.arange(block) - np.arange(block)[:, None]
    responses = [np.eye(block + len(lags), block)]
    for index, decay in enumerate(np.exp(-1 / (rate * np.array(lags)))):
        response = np.zeros((block + len(lags), block))
        response[:block] = (1 - decay) * np.triu(decay ** np.abs(delays))
        response[block + index] = decay ** np.arange(1, block + 1)
        responses.append(response)
    return responses
