import os
import subprocess
import sys

import pytest

from softsense_ros.core.errors import SoftSenseError

torch = pytest.importorskip("torch")

from softsense_ros.training import parallel  # noqa: E402
from softsense_ros.training.parallel import Job, in_parallel  # noqa: E402


@pytest.mark.parametrize("cores", [1, 2])
def test_each_job_draws_from_its_own_seed_on_any_number_of_cores(monkeypatch, cores):
    monkeypatch.setattr(parallel, "cpu_count", lambda: cores)
    jobs = [Job(lambda _seed: (torch.rand(1).item(), os.getpid()), seed) for seed in range(4)]
    fractions = []
    draws, processes = zip(*in_parallel(jobs, fractions.append), strict=True)
    generators = (torch.Generator().manual_seed(seed) for seed in range(4))
    assert list(draws) == [torch.rand(1, generator=source).item() for source in generators]
    assert (os.getpid() in processes) == (cores == 1)
    assert fractions == [0, 0.25, 0.5, 0.75, 1]


def test_a_jobs_refusal_reaches_the_caller():
    def refuse(seed):
        raise SoftSenseError(f"seed {seed}")

    with pytest.raises(SoftSenseError, match="seed 7"):
        in_parallel([Job(refuse, 7)], print)


def test_the_workers_end_with_a_parent_that_is_killed():
    script = """
import time
from softsense_ros.training import parallel
parallel.cpu_count = lambda: 2
job = parallel.Job(lambda _seed: print("working", flush=True) or time.sleep(200), 0)
parallel.in_parallel([job, job], float)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().startswith(b"working")
        parent.kill()
        parent.communicate(timeout=100)  # the pipe ends once the last worker has
