"""Refusing to start beside nodes that we would disturb."""

import os
from collections.abc import Collection, Sequence
from typing import Any

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.claims import claim, running_already
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.deploy.topic_names import REGULATOR_MONITOR
from softsense_ros.ros.session import ANNOUNCEMENT, DISCOVERY, session, spin_until


def refuse_second_rig(specs: Sequence[NodeSpec], namespace: str = "") -> set[str]:
    """Two rigs under the same names would take each other's commands and pressures.

    Returns the names that this process has claimed.
    """
    if not any(spec.kind in ("regulator", "sampler") for spec in specs):
        return set()
    ours = {absolute(namespace, spec.full_name) for spec in specs}
    claim(ours)
    with session("lookout") as node:

        def twins() -> set[str]:
            running = node.get_node_names_and_namespaces()
            return ours & {absolute(space, name) for name, space in running}

        local = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        if spin_until(node, twins, DISCOVERY if local else ANNOUNCEMENT):
            raise running_already(min(twins() or ours))
    return ours


def refuse_live_regulator(node: Any, replayed: Collection[str] = ()) -> None:
    """A controller would turn replayed estimates into real pressure.

    Each of the `replayed` topics has one publisher that is no regulator.
    """
    for topic, _ in node.get_topic_names_and_types():
        monitor = topic.endswith(f"/{REGULATOR_MONITOR}")
        if monitor and node.count_publishers(topic) > (topic in replayed):
            raise SoftSenseError(
                f"a regulator is live on {topic}, and a replay must not steer a real finger; "
                "stop it, or replay under another ROS_DOMAIN_ID"
            )
