"""Running a list of nodes without the `ros2` command."""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import Self

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.programs import Program, write_programs
from softsense_ros.ros.deploy.restarting import REFUSED, Restart
from softsense_ros.ros.deploy.spec import NodeSpec

PARENT = "SOFTSENSE_PARENT"
"""Holds the supervisor's process id. A node that outlives its supervisor stops by itself."""
STOP_DEADLINE = 10.0  # s for a node to exit before it is killed


class Supervisor:
    """Starts the nodes on entry, and stops them on exit."""

    def __init__(
        self,
        specs: Sequence[NodeSpec],
        *,
        use_sim_time: bool = False,
        quiet: bool = False,
        namespace: str = "",
    ) -> None:
        self._specs, self._namespace = specs, namespace
        self._use_sim_time = use_sim_time
        self._log_level = "error" if quiet else "info"
        self._processes: dict[Program, subprocess.Popen[bytes]] = {}
        self._restarts: defaultdict[Program, Restart] = defaultdict(Restart)
        self.deaths: list[tuple[str, int]] = []
        """The nodes and exit status of each process that `watch` has found dead."""

    @property
    def pids(self) -> dict[str, int]:
        """Each node's process id, by its full name. Contained nodes share one."""
        running = self._processes.items()
        return {name: process.pid for program, process in running for name in program.nodes}

    def __enter__(self) -> Self:
        self._scratch = TemporaryDirectory(prefix="softsense.")
        try:
            folder = Path(self._scratch.name)
            for program in write_programs(
                self._specs, folder, use_sim_time=self._use_sim_time, namespace=self._namespace
            ):
                self._spawn(program)
        except BaseException:
            self.__exit__()
            raise
        return self

    def watch(self) -> None:
        """Restart the nodes that have died. One that refused its settings ends the run."""
        for program, process in self._processes.items():
            status = process.poll()
            if status is None:
                continue
            name, restart = ", ".join(program.nodes), self._restarts[program]
            if status == REFUSED:
                raise SoftSenseError(f"{name} could not start, for the reason above")
            if restart.take_if_due():
                self._spawn(program)
            elif restart.schedule():
                self.deaths.append((name, status))
                print(f"{name} ended with status {status}; restarting it", file=sys.stderr)

    def supervise(self) -> None:
        """Watch until interrupted."""
        while True:
            self.watch()
            sleep(0.2)

    def __exit__(self, *_exception: object) -> None:
        for process in self._processes.values():
            process.send_signal(signal.SIGTERM)
        for process in self._processes.values():
            try:
                process.wait(STOP_DEADLINE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._scratch.cleanup()

    def _spawn(self, program: Program) -> None:
        command = [sys.executable, "-P", "-m", f"softsense_ros.ros.nodes.{program.executable}"]
        # A session of its own: Ctrl+C reaches only the supervisor, which stops each node once.
        self._processes[program] = subprocess.Popen(
            [*command, *program.arguments, "--log-level", self._log_level],
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, PARENT: str(os.getpid())},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
