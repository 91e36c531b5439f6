"""Carries what a live estimator has learned about its sensors over a restart of its node."""

import os
from hashlib import sha256
from pathlib import Path
from socket import gethostname
from time import time
from typing import Any

from softsense_ros.core.units import SECOND
from softsense_ros.estimator import Estimator
from softsense_ros.health.memory_file import MemoryFile, user_state_folder
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.topics import is_played_from_a_bag
from softsense_ros.streams.resampling import Sample

SAVE_PERIOD = 1.0  # s
LIVE_LAG = 30.0  # s; stamps that are further from the wall clock come from a recording


class MemoryKeeper:
    """Recalls the file whenever the samples start afresh, and saves it while they are live."""

    def __init__(self, node: Any, estimator: Estimator, topics: list[str]) -> None:
        """`topics` are the full names of those that carry the estimator's channels."""
        self._node, self._estimator, self._topics = node, estimator, topics
        self._file = MemoryFile(self._path(node.settings))
        self._live: bool | None = None
        """Not known before the first sample."""
        self._unsaved: float | None = None
        """The wall clock's time at the last sample, until that is saved."""
        self._told = ""
        node.every(SAVE_PERIOD, self._save)
        node.on_stop(self._save)

    @property
    def status(self) -> str:
        """For the diagnostics."""
        return self._file.problem or (str(self._file.path) if self._live else "off")

    def before(self, sample: Sample) -> None:
        """Call it before the estimator takes the sample."""
        now = time()
        if sample.restart:
            self._save()
            was_live, self._live = self._live, self._is_live(sample.stamp / SECOND - now)
            if was_live is not self._live:  # a recording's faults are not this robot's
                self._estimator.reset()
            if self._live and (stored := self._file.load(now)):
                self._estimator.recall(*stored)
            self._tell()
        self._unsaved = now if self._live else None

    def forget(self) -> None:
        """Remove the file, unless this run is a replay, which has no business with it."""
        self._unsaved = None
        if self._is_live(0.0) if self._live is None else self._live:
            self._file.clear()
            self._tell()

    def _is_live(self, lag: float) -> bool:
        if (chosen := self._node.settings.remember) is not None:
            return bool(chosen)
        node = self._node
        simulated = node.get_parameter("use_sim_time").value or node.count_publishers("/clock")
        played = any(is_played_from_a_bag(node, topic) for topic in self._topics)
        return abs(lag) < LIVE_LAG and not simulated and not played

    def _save(self) -> None:
        if self._unsaved is not None:
            self._file.save(self._estimator.memory(), self._unsaved)
            self._unsaved = None
            self._tell()

    def _tell(self) -> None:
        if self._file.problem not in ("", self._told):
            self._node.get_logger().warning(self._file.problem)
        self._told = self._file.problem

    def _path(self, settings: EstimatorSettings) -> Path:
        """Another computer, ROS domain, node, model, calibration or wiring has another file."""
        name = self._node.get_fully_qualified_name()
        place = gethostname(), os.environ.get("ROS_DOMAIN_ID") or "0", name
        wiring = *self._topics, settings.model_dump_json(include={"channels"})
        key = sha256(repr((place, wiring, self._estimator.identity)).encode()).hexdigest()
        folder = Path(settings.state_folder) if settings.state_folder else user_state_folder()
        return folder / f"{name.strip('/').replace('/', '.')[-100:]}.{key[:16]}.json"
