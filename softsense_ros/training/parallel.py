"""Independent trainings on several cores, with the same results as on one."""

import os
from collections.abc import Callable, Sequence
from threading import Thread
from time import sleep
from typing import Any, NamedTuple

from joblib import Parallel, cpu_count, delayed

from softsense_ros.training.loop import seeded

_MOST_PROCESSES = 4  # each loads PyTorch, which takes half a gigabyte


class Job(NamedTuple):
    """A training, which takes the seed."""

    train: Callable[[int], Any]
    seed: int

    def run(self) -> Any:
        """Its result, whichever process runs it."""
        with seeded(self.seed):
            return self.train(self.seed)


def in_parallel(jobs: Sequence[Job], report: Callable[[float], None]) -> list[Any]:
    """The jobs' results, in their order."""
    pool = Parallel(
        min(cpu_count(), _MOST_PROCESSES),
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    results = []
    report(0.0)
    for result in pool(delayed(job.run)() for job in jobs):
        results.append(result)
        report(len(results) / len(jobs))
    return results


def _end_with(parent: int) -> None:
    """A worker would train on after its parent had been killed."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(1)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
