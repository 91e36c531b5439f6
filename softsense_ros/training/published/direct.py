"""Training the Direct benchmark."""

from functools import partial

import torch
from torch import Tensor

from softsense_ros.methods.direct import DIRECT
from softsense_ros.methods.scaling import readings_size
from softsense_ros.models.folder import Model
from softsense_ros.training.dataset import Dataset
from softsense_ros.training.options import Fitted, Report, TrainingOptions
from softsense_ros.training.published.networks import Recurrent
from softsense_ros.training.published.supervised import AnyNetwork, Task, learn, network_readings
from softsense_ros.training.published.tables import Signals, Tables
from softsense_ros.training.published.tuning import with_settings

STEPS = 3000


def fit(data: Dataset, options: TrainingOptions, report: Report) -> Fitted:
    """Learn the outputs from the inputs and the sensors."""
    manifest, tables = data.manifest, Tables(data, options.cell)
    size = len(tables.settings.means)
    build = partial(Recurrent, options.cell, readings_size(manifest), size, size + 1)
    tasks = {DIRECT: [Task(build, _examples, STEPS, summed=True)]}
    network = learn(tasks, tables, options, partial(report, "Training the network"))[DIRECT][0]
    model = Model(manifest.changed(extras=()), {DIRECT: network.exported(1)})
    return Fitted(with_settings(model, **tables.settings.model_dump()))


def _examples(_: AnyNetwork, signals: Signals, training: bool) -> tuple[Tensor, Tensor]:
    return network_readings(signals, training), torch.cat([signals.state, signals.force], -1)
