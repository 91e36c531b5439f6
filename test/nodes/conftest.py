import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from softsense_ros.ros.deploy import claims
from softsense_ros.ros.deploy.domain import isolate

DEADLINE = 60  # s; only a failing test waits this long
ASK_AGAIN = 5  # s without a reply


class WithoutRos(pytest.Module):
    def collect(self):
        pytest.skip("rclpy and our messages are not installed")


def pytest_pycollect_makemodule(module_path, parent):
    if not (find_spec("rclpy") and find_spec("softsense_ros.msg")):
        return WithoutRos.from_parent(parent, path=module_path)
    return None


class Graph:
    """A probe node, and the nodes under test. In-process callbacks run only inside `until`."""

    def __init__(self, stack):
        from softsense_ros.ros.session import session

        self._stack = stack
        self.node = stack.enter_context(session("probe"))

    def add(self, node_class, settings=None, **options):
        """An activated node in this process."""
        node = node_class(settings, context=self.node.context, **options)
        self._stack.callback(node.destroy_node)
        self._stack.callback(self.node.executor.remove_node, node)
        self.node.executor.add_node(node)
        return node

    def start(self, specs, **options):
        """Nodes in processes of their own."""
        from softsense_ros.ros.deploy.processes import Supervisor

        return self._stack.enter_context(Supervisor(specs, **options))

    def command(self, *arguments):
        """`softsense` in a process of its own, with its output in a pipe."""
        command = [sys.executable, "-P", "-m", "softsense_ros", *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        return process

    def collect(self, kind, topic, latched=False, depth=5000):
        """A list that grows with each message. A small `depth` keeps it current instead."""
        from softsense_ros.ros.topics import qos

        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos(depth, latched=latched))
        return messages

    def publisher(self, kind, topic, qos=5000):
        """A publisher that somebody listens to."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def until(self, done, timeout=DEADLINE):
        from softsense_ros.ros.session import spin_until

        assert spin_until(self.node, done, timeout), f"still waiting after {timeout} s"

    def call(self, service, kind=None, **fields):
        """The reply of a service, which is a Trigger unless told."""
        from std_srvs.srv import Trigger

        kind = kind or Trigger
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        reply = self.ask(lambda: client.call_async(kind.Request(**fields)))
        self.node.destroy_client(client)
        return reply

    def ask(self, send):
        """The first reply to `send`. Fast DDS drops one to a client that it has yet to discover."""
        from softsense_ros.ros.session import spin_until

        futures = []
        for _ in range(DEADLINE // ASK_AGAIN):
            futures.append(send())
            if spin_until(self.node, lambda: any(f.done() for f in futures), ASK_AGAIN):
                return next(future.result() for future in futures if future.done())
        pytest.fail(f"no reply after {DEADLINE} s")


@pytest.fixture
def ros():
    isolate(anew=True)  # what an earlier test left behind cannot be seen from here
    with ExitStack() as stack:
        yield Graph(stack)
    claims.release()  # another worker may get this domain next
