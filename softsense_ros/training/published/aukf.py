"""Training the published filter: each network against true values, then its constants."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import nan

import torch
from torch import Tensor

from softsense_ros.methods import aukf
from softsense_ros.methods.scaling import readings_size, state_and_force_sizes
from softsense_ros.models.folder import Model
from softsense_ros.training.dataset import Dataset
from softsense_ros.training.options import Fitted, Report, TrainingOptions
from softsense_ros.training.published.networks import Recurrent, Static
from softsense_ros.training.published.rollout import ClosedLoopRollout, regression_gain
from softsense_ros.training.published.supervised import AnyNetwork, Task, learn, network_readings
from softsense_ros.training.published.tables import Signals, Tables
from softsense_ros.training.published.tuning import best, with_settings

STEPS = 1000
# In the filter h and g_x get estimates, not true states, so they learn from noisy ones.
# Deviations, in standardised units.
STATE_NOISES = 0.8, 0.25, 0.05
SENSED_STATE_NOISE = 0.2
SPLICED_SHARE = 0.2  # of g_y's training windows
PROCESS_NOISES = 0.5, 0.15, 0.05  # with less, R rises on a sound sensor
# Among errors within this share the larger Q wins, since it copes better with unfamiliar motion.
_NEAR_TIE = 0.05
SWITCHES = 0.5, 1.0, 0.2  # the paper's two first, so that they win a tie
_GAIN_BATCHES = 16


def fit(data: Dataset, options: TrainingOptions, report: Report) -> Fitted:
    """Learn f, h and, where there is a true force, g_x and g_y."""
    tables = Tables(data, options.cell)
    size, axes = state_and_force_sizes(data.manifest)
    inputs, sensors = len(data.manifest.inputs), len(data.manifest.sensors)
    points = 2 * size + 1

    def recurrent(inputs: int, outputs: int, variances: int = 0) -> Callable[[], Recurrent]:
        return partial(Recurrent, options.cell, inputs, outputs, variances)

    tasks = {}
    if axes:
        g_y = recurrent(readings_size(data.manifest), axes, axes)
        g_x = recurrent(size + inputs, axes, axes)
        tasks[aukf.FORCE_FROM_SENSORS] = [Task(g_y, _g_y, 3 * STEPS)]
        tasks[aukf.FORCE_FROM_STATE] = [Task(g_x, partial(_g_x, n), STEPS) for n in STATE_NOISES]
    if sensors:
        tasks[aukf.MEASUREMENT] = [Task(partial(Static, size, sensors), _h, STEPS)]
    trained = (
        learn(tasks, tables, options, partial(report, "Training h, g_x and g_y")) if tasks else {}
    )

    bests = {name: found[0] for name, found in trained.items()}
    gain = regression_gain(next(tables.batches(options.seed, _GAIN_BATCHES)))
    rehearsal = ClosedLoopRollout(
        gain, bests.get(aukf.MEASUREMENT), bests.get(aukf.FORCE_FROM_SENSORS)
    )
    f = Task(recurrent(size + inputs + axes, size), rehearsal, STEPS, summed=True)
    trained |= learn(
        {aukf.STATE: [f]}, tables, options, partial(report, "Training f, the dynamics")
    )

    # Only g_x is chosen by running the filter.
    networks = {
        name: [
            network.exported(1 if name == aukf.FORCE_FROM_SENSORS else points)
            for network in found[: None if name == aukf.FORCE_FROM_STATE else 1]
        ]
        for name, found in trained.items()
    }
    settings = aukf.FilterSettings(**tables.settings.model_dump()).model_dump()
    model = Model(data.manifest.changed(filter=settings, extras=()))
    return Fitted(_tuned(model, networks, data, report))


def _tuned(model: Model, networks: dict[str, list[bytes]], data: Dataset, report: Report) -> Model:
    """Choose Q, then g_x, then σ: what is best alone need not be so in the filter."""
    stage = "Tuning the filter"
    report(stage, 0.0)
    model = replace(model, networks={name: found[0] for name, found in networks.items()})
    model = best([with_settings(model, process_noise=q) for q in PROCESS_NOISES], data, _NEAR_TIE)
    if candidates := networks.get(aukf.FORCE_FROM_STATE):
        report(stage, 0.3)
        choices = [{**model.networks, aukf.FORCE_FROM_STATE: each} for each in candidates]
        model = best([replace(model, networks=choice) for choice in choices], data)
        report(stage, 0.7)
        model = best([with_settings(model, switch=limit) for limit in SWITCHES], data)
    report(stage, 1.0)
    return model


def _h(_: AnyNetwork, signals: Signals, training: bool) -> tuple[Tensor, Tensor]:
    return _noisy(signals.state, SENSED_STATE_NOISE), _where_shape_known(signals.sensors, signals)


def _g_x(noise: float, _: AnyNetwork, signals: Signals, training: bool) -> tuple[Tensor, Tensor]:
    inputs = torch.cat([_noisy(signals.filled_state, noise), signals.inputs], -1)
    return inputs, _where_shape_known(signals.force, signals)


def _g_y(_: AnyNetwork, signals: Signals, training: bool) -> tuple[Tensor, Tensor]:
    signals = _spliced(signals) if training else signals
    return network_readings(signals, training), signals.force


def _spliced(signals: Signals) -> Signals:
    """Give some windows the start of another.

    Otherwise, training data without a sudden contact would teach g_y that a free finger stays free.
    """
    batch, length, _ = signals.sensors.shape
    cuts = torch.rand(batch, 1, 1) * length * (torch.rand(batch, 1, 1) < SPLICED_SHARE)
    before = torch.arange(length)[:, None] < cuts
    return Signals(*(signal.roll(1, 0).where(before, signal) for signal in signals))


def _noisy(values: Tensor, deviation: float) -> Tensor:
    return values + deviation * torch.randn(values.shape)


def _where_shape_known(targets: Tensor, signals: Signals) -> Tensor:
    return targets.masked_fill(signals.state.isnan().any(-1, keepdim=True), nan)
