"""Training one network on true values, and keeping the best of several attempts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from math import inf
from operator import itemgetter

import torch
from torch import Tensor

from softsense_ros.training.loop import masked_mean, optimise
from softsense_ros.training.options import TrainingOptions
from softsense_ros.training.parallel import Job, in_parallel
from softsense_ros.training.published.networks import Recurrent, Static
from softsense_ros.training.published.tables import Signals, Tables

SEEDS = 3
CHECKS = 15  # of the validation error, in each training
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.1
VARIANCE_WEIGHT = 0.05  # in the loss, beside the squared error
DROPOUT_SHARE = 0.1  # of training windows, in which a sensor is lost for a while
_AT_ONCE = 8  # batches whose examples are made together, which is several times quicker


AnyNetwork = Recurrent | Static
Examples = Callable[[AnyNetwork, Signals, bool], tuple[Tensor, Tensor]]
"""The inputs and targets for a network as it now is. The flag is set if they are for training."""


@dataclass(frozen=True)
class Task:
    """What a network has to learn."""

    build: Callable[[], AnyNetwork]
    examples: Examples
    steps: int
    summed: bool = False
    """Whether the targets start with the first output's parts, whose sum is then scored too."""


def learn(
    tasks: Mapping[str, Sequence[Task]],
    tables: Tables,
    options: TrainingOptions,
    report: Callable[[float], None],
) -> dict[str, list[AnyNetwork]]:
    """For each name, a network from each seed, stopped at its least validation error.

    The best comes first. The seeds take a name's variants in turn, and share all the cores.
    """
    names, jobs = [], []
    for name, variants in tasks.items():
        for index, task in zip(range(options.seeds or SEEDS), cycle(variants)):
            train = partial(_attempt, task, tables, options.steps or task.steps)
            names.append(name)
            jobs.append(Job(train, options.seed * 1000 + index))
    attempts: dict[str, list[tuple[float, AnyNetwork]]] = {name: [] for name in tasks}
    for name, attempt in zip(names, in_parallel(jobs, report), strict=True):
        attempts[name].append(attempt)
    return {
        name: [network for _, network in sorted(found, key=itemgetter(0))]
        for name, found in attempts.items()
    }


def network_readings(signals: Signals, training: bool) -> Tensor:
    """The inputs, the sensors and a flag for each missing one, as `Scaling.readings` gives them.

    Training loses a sensor now and then, so that the network learns to go on without it.
    """
    missing = signals.sensors.isnan()
    if training:
        batch, length, sensors = missing.shape
        start, stop = (torch.rand(2, batch, 1, sensors) * 1.5 - 0.25).sort(0).values * length
        time = torch.arange(length)[:, None]
        missing |= (torch.rand(batch, 1, sensors) < DROPOUT_SHARE) & (start <= time) & (time < stop)
    return torch.cat([signals.inputs, signals.sensors.masked_fill(missing, 0), missing], -1)


def _attempt(task: Task, tables: Tables, steps: int, seed: int) -> tuple[float, AnyNetwork]:
    network = task.build()
    batches, best = _batches(task, network, tables, seed), (inf, network)

    def loss() -> Tensor:
        error, log_loss = _errors(task, tables, network, *next(batches))
        return error + VARIANCE_WEIGHT * log_loss

    @torch.no_grad()
    def check(fraction: float) -> None:
        nonlocal best
        if (steps - round(fraction * steps)) % max(steps // CHECKS, 20) == 0:
            held_out = task.examples(network, tables.validation, False)
            if (error := float(_errors(task, tables, network, *held_out)[0])) < best[0]:
                best = error, deepcopy(network)

    optimise(network.parameters(), loss, steps, check, rate=LEARNING_RATE, decay=WEIGHT_DECAY)
    return best


def _batches(
    task: Task, network: AnyNetwork, tables: Tables, seed: int
) -> Iterator[tuple[Tensor, Tensor]]:
    for signals in tables.batches(seed, _AT_ONCE):
        with torch.no_grad():
            inputs, targets = task.examples(network, signals, True)
        yield from zip(inputs.chunk(_AT_ONCE), targets.chunk(_AT_ONCE), strict=True)


def _errors(
    task: Task, tables: Tables, network: AnyNetwork, inputs: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    """The mean squared error, and the negative log-likelihood of the network's variances."""
    means, *variances = network(inputs.nan_to_num())
    errors, valid = means - targets.nan_to_num(), targets.isfinite()
    weights = torch.ones(errors.shape[-1])
    if task.summed:
        segments = len(tables.shares)
        errors = torch.cat([errors, errors[..., :segments] @ tables.shares[:, None]], -1)
        valid = torch.cat([valid, valid[..., :segments].all(-1, keepdim=True)], -1)
        weights = torch.cat(
            [weights[:segments] / segments, weights[segments:], torch.full((1,), tables.sum_weight)]
        )
    squares = errors.square()
    log_loss = torch.zeros(())
    for variance in variances:
        log_loss = masked_mean(squares.detach() / variance + variance.log(), valid)
    return masked_mean(squares * weights / weights.mean(), valid), log_loss
