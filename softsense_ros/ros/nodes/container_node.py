"""Several nodes in one process, where a message between them wakes nobody else.

Its argument is the list of members that `write_programs` wrote.
"""

import json
import sys
from functools import partial
from pathlib import Path

from rclpy.utilities import remove_ros_args

from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.hosting import host
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.ros.nodes.gripper_node import GripperNode

_CLASSES = {node.kind: node for node in (EstimatorNode, GripperNode)}


def main(file: str) -> None:
    """A node that crashes restarts alone, as it would in a process of its own."""
    makers = [
        partial(_CLASSES[kind], cli_args=arguments)
        for kind, arguments in json.loads(Path(file).read_text(encoding="utf-8"))
    ]
    host(makers, contain=ManagedNode.restart)


if __name__ == "__main__":
    main(*remove_ros_args(sys.argv)[1:])
