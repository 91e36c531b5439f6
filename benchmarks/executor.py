"""Our executor beside rclpy's own, on the estimators and the grasp node of gripper.yaml.

The emulated sampler feeds them from another process at 100 Hz. The two executors take turns with
the same nodes, and the figures are this process's CPU time.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import monotonic, process_time

from rclpy.executors import SingleThreadedExecutor

from softsense_ros.core.severity import Severity
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.executor import Executor
from softsense_ros.ros.middleware import middleware_settings, start_ros
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.ros.nodes.gripper_node import GripperNode

CLASSES = {node.kind: node for node in (EstimatorNode, GripperNode)}
EXECUTORS = {"ours": Executor, "rclpy's": SingleThreadedExecutor}


def share_of_a_core(executor_class, nodes, seconds: float) -> float:
    executor = executor_class()
    for node in nodes:
        executor.add_node(node)
    start, used = monotonic(), process_time()
    while monotonic() < start + seconds:
        executor.spin_once(timeout_sec=0.1)
    share = (process_time() - used) / (monotonic() - start)
    for node in nodes:
        executor.remove_node(node)
    executor.shutdown()
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3.0, help="for each executor in a round")
    options = parser.parse_args()
    isolate()
    specs = plan(load_config(Path("gripper.yaml")))
    with ExitStack() as stack:
        sources = [spec for spec in specs if spec.kind in ("emulator", "sampler")]
        stack.enter_context(Supervisor(sources, quiet=True))
        stack.enter_context(start_ros(arguments=["--ros-args", "--log-level", "error"]))
        stack.enter_context(middleware_settings())
        nodes = []
        for spec in (spec for spec in specs if spec.kind in CLASSES):
            nodes.append(CLASSES[spec.kind](spec.settings, namespace=spec.namespace))
            stack.callback(nodes[-1].destroy_node)
        deadline = monotonic() + 90
        while any(node.diagnose().level is not Severity.OK for node in nodes):
            share_of_a_core(Executor, nodes, 0.5)
            if monotonic() > deadline:
                raise SystemExit("the nodes did not start")
        rounds = [
            [share_of_a_core(kind, nodes, options.seconds) for kind in EXECUTORS.values()]
            for _ in range(options.rounds)
        ]
    for name, shares in zip(EXECUTORS, zip(*rounds, strict=True), strict=True):
        print(f"{median(shares):6.1%} of a core: {name}")
    print(f"ratio {median(ours / stock for ours, stock in rounds):.2f}")


if __name__ == "__main__":
    main()
