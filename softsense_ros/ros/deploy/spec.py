"""A node to start, described without ROS."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from softsense_ros.core.settings import Settings
from softsense_ros.ros.deploy.namespaces import absolute


@dataclass(frozen=True)
class NodeSpec:
    """What `softsense run` and the launch files both start."""

    kind: str
    """Names the program: `<kind>_node`."""
    settings: Settings
    namespace: str = ""
    name: str = ""
    """The node's name, if it is not `kind`."""
    remappings: Mapping[str, str] = field(default_factory=dict)
    contained: bool = False
    """Whether it shares the process of `container_node` with the others that say so."""
    best_effort_inputs: bool = False
    """Whether its sensors' messages cross a network; see the parameter of this name."""
    emulated: bool = False
    """Whether it is an estimator of no real robot, whose memory must go when the run ends."""

    @property
    def node_name(self) -> str:
        """The node's name within its namespace."""
        return self.name or self.kind

    @property
    def full_name(self) -> str:
        """As `ros2 node list` shows it."""
        return absolute(self.namespace, self.node_name)
