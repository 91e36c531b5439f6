"""Gradient descent, the same for every network."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import cos, log, pi

import torch
from torch import Tensor, nn

from softsense_ros.core.errors import SoftSenseError

_WARM_UP = 0.05  # of the steps


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make PyTorch repeatable inside the block, and leave it as it was afterwards.

    One thread gives the same sums whatever the number of cores.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # fading gradients otherwise slow the processor manyfold
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def optimise(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[], Tensor],
    steps: int,
    report: Callable[[float], None] = lambda _fraction: None,
    *,
    rate: float = 3e-3,
    decay: float = 1e-2,
    clip: float = 1.0,
) -> None:
    """Lower `loss`, which draws its own batch, by AdamW at a rate that rises and then falls."""
    weights = list(parameters)
    optimiser = torch.optim.AdamW(weights, rate, weight_decay=decay, fused=True)
    skipped = 0
    for step in range(steps):
        rise = min(1.0, (step + 1) / (_WARM_UP * steps))
        optimiser.param_groups[0]["lr"] = rate * rise * (1 + cos(pi * step / steps)) / 2
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        if nn.utils.clip_grad_norm_(weights, clip).isfinite():
            optimiser.step()
        else:
            skipped += 1
        report((step + 1) / steps)
    if 2 * skipped > steps:
        raise SoftSenseError(
            "the training did not converge, so no model was written; look for wild values in the "
            "recordings, or train with another --seed"
        )


def log_uniform(low: float, high: float, *shape: int) -> Tensor:
    """Random sizes, with each factor between `low` and `high` as likely as another."""
    return torch.empty(shape).uniform_(log(low), log(high)).exp()


def sometimes(chance: float, *shape: int) -> Tensor:
    """1 with this chance, and else 0."""
    return (torch.rand(shape) < chance).float()


def masked_mean(errors: Tensor, valid: Tensor) -> Tensor:
    """The mean of `errors` where `valid`, or 0 if nowhere.

    Replace NaN before computing `errors`: it would reach the gradient even from a masked place.
    """
    valid = valid.expand_as(errors)
    return (errors * valid).sum() / valid.sum().clamp(min=1)
