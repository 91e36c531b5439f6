"""A grasp client in plain rclpy: it grasps an object, monitors the hold, and releases it.

softsense run gripper.yaml                    # in one terminal
python examples/grasp_client.py --force 0.3   # in another

The exit status is 0 if the object was held until the release, and 1 otherwise.
"""

import argparse
import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from softsense_ros.msg import GraspEstimate
from softsense_ros.srv import Hold

REPLY_TIMEOUT = 2.0  # s
RETRY_DELAY = 0.5  # s
FORCE_TOLERANCE = 0.1  # fraction of the requested force
VENTED_STATES = {"open", "empty", "lost", "stopped"}


class GraspError(Exception):
    """The gripper did not carry out an order."""


class GraspClient:
    """Blocking calls to the gripper in `node`'s namespace. Each step has `timeout` seconds."""

    def __init__(self, node: Node, timeout: float) -> None:
        self._node, self._timeout = node, timeout
        self.state = ""
        self.estimate = GraspEstimate()
        self._hold = node.create_client(Hold, "hold")
        self._release = node.create_client(Trigger, "release")
        # The state is published only when it changes, so the subscription must be transient local.
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, "grasp_state", self._store_state, latched)
        node.create_subscription(GraspEstimate, "grasp", self._store_estimate, 1)

    def wait_for_controller(self) -> None:
        """Return once the controller has published its state."""
        if not self._spin_until(lambda: self.state, self._timeout):
            raise GraspError(
                f"no controller in {self._node.get_namespace()} after {self._timeout:g} s; "
                "check --namespace and ROS_DOMAIN_ID"
            )

    def grasp_object(self, force: float) -> None:
        """Return once an object is held with `force` newtons from each finger."""
        if self.state != "holding":
            self.state = "closing"  # the previous order's result must not pass for this one's

        def is_settled() -> bool:
            error = abs(self.estimate.squeeze - force)
            at_force = self.estimate.usable and error <= FORCE_TOLERANCE * force
            return self.state == "holding" and at_force

        def has_failed() -> bool:
            return self.state in VENTED_STATES or self.state == "unsure"

        self._call_service(self._hold, Hold.Request(force=force))
        if not self._spin_until(lambda: is_settled() or has_failed(), self._timeout):
            raise GraspError(f"{force:g} N was not reached in {self._timeout:g} s")
        if has_failed():
            raise GraspError(f"the grasp ended as {self.state}; /diagnostics has the reason")

    def monitor_hold(self, duration: float) -> None:
        """Wait `duration` seconds. `unsure` is tolerated, since it keeps the pressure."""
        if self._spin_until(lambda: self.state in VENTED_STATES, duration):
            raise GraspError(f"the hold ended as {self.state}; /diagnostics has the reason")

    def release_object(self) -> None:
        """Vent the fingers."""
        self._call_service(self._release, Trigger.Request())

    def _call_service(self, client: Any, request: Any) -> None:
        """Repeat `request` until it is accepted. Every order is idempotent.

        A reply can be lost just after discovery, and orders are rejected while the nodes start.
        """
        deadline, reason = monotonic() + self._timeout, "no reply"
        while monotonic() < deadline:
            future = client.call_async(request)
            if not self._spin_until(future.done, REPLY_TIMEOUT):
                client.remove_pending_request(future)
            elif future.result().success:
                return
            else:
                reason = future.result().message
                self._spin_until(lambda: False, RETRY_DELAY)
        raise GraspError(f"{client.srv_name} failed: {reason}")

    def _spin_until(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = monotonic() + timeout
        while not condition():
            if monotonic() >= deadline:
                return False
            rclpy.spin_once(self._node, timeout_sec=0.05)
        return True

    def _store_state(self, message: String) -> None:
        self.state = message.data

    def _store_estimate(self, message: GraspEstimate) -> None:
        self.estimate = message


def pick_and_place(client: GraspClient, force: float, duration: float) -> None:
    """Run one cycle. The fingers are vented afterwards, also after an error or Ctrl+C."""
    client.wait_for_controller()
    try:
        client.grasp_object(force)
        estimate = client.estimate
        gap = f" at a gap of {1e3 * estimate.aperture:.0f} mm" if estimate.aperture_known else ""
        print(f"Holding with {estimate.squeeze:.3f} N{gap}", flush=True)
        client.monitor_hold(duration)  # an arm would move the object here
    finally:
        client.release_object()
    print("Released")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--force", type=float, default=0.3, help="newtons from each finger")
    parser.add_argument("--duration", type=float, default=3.0, help="seconds to hold the object")
    parser.add_argument("--timeout", type=float, default=20.0, help="seconds for each step")
    parser.add_argument("--namespace", default="", help="the gripper's namespace, such as left")
    options = parser.parse_args()
    # rclpy's own Ctrl+C handler would shut the context down before the release is sent.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("grasp_client", namespace=options.namespace)
    try:
        pick_and_place(GraspClient(node, options.timeout), options.force, options.duration)
    except GraspError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted")
    finally:
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    main()
