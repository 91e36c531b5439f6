"""The life of a process that runs nodes."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.processes import PARENT
from softsense_ros.ros.deploy.restarting import REFUSED
from softsense_ros.ros.executor import Executor
from softsense_ros.ros.middleware import middleware_settings, start_ros

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def host(
    makers: Sequence[Callable[[], Any]], contain: Callable[[Any, Exception], None] | None = None
) -> None:
    """Make the nodes, and run them until a signal arrives or `softsense run` is gone."""
    signals: list[int] = []
    for number in _ENDINGS:
        signal.signal(number, lambda received, _frame: signals.append(received))
    parent = os.environ.get(PARENT)
    try:
        with ExitStack() as stack:
            stack.enter_context(start_ros())
            stack.enter_context(middleware_settings())
            nodes = []
            for make in makers:
                nodes.append(make())
                stack.callback(nodes[-1].destroy_node)
            executor = Executor(contain=contain)
            stack.callback(executor.shutdown)
            for node in nodes:
                executor.add_node(node)
            for timer in [timer for node in nodes for timer in node.timers]:
                if not timer.is_canceled():
                    timer.reset()  # in step, several share one wake-up
            while not signals and parent in (None, str(os.getppid())):
                executor.spin_once()
    except SoftSenseError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(REFUSED)
    finally:
        for number in _ENDINGS:  # a second signal must not change the exit status
            signal.signal(number, signal.SIG_IGN)
