"""A subscription that is read when its value is needed, and never wakes the node."""

from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy

from softsense_ros.ros.executor import take_waiting


class _NeverRun(CallbackGroup):  # type: ignore[misc]
    """Every executor leaves the members of this group alone."""

    def can_execute(self, _entity: object) -> bool:
        return False


class NewestMessage:
    """Keeps only a topic's newest message. Waking Python for each costs 1 % of a core at 100 Hz."""

    def __init__(self, node: Any, kind: type, topic: str) -> None:
        """It lasts until `node` stops."""
        self._subscription = node.create_subscription(
            kind,
            topic,
            lambda _message: None,
            # Reliable delivery would hold the newest back behind one that was lost.
            QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT),
            callback_group=_NeverRun(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
        node.on_stop(lambda: node.destroy_subscription(self._subscription))

    def take(self) -> Any:
        """The newest message if it has not been taken yet, or else None."""
        taken = take_waiting(self._subscription, 1)
        return taken[0][0] if taken else None
