"""One estimate on each of the estimator's topics."""

from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from softsense_ros import geometry
from softsense_ros.core.channels import find_channel
from softsense_ros.core.estimate import Estimate
from softsense_ros.estimator import Estimator
from softsense_ros.geometry.sketch import sketch
from softsense_ros.gripper.urdf import joint_names
from softsense_ros.msg import FingerEstimate, RobotEstimate
from softsense_ros.ros.messages import estimate_message, header, robot_message, wrench_message
from softsense_ros.ros.views import (
    finger_transforms,
    marker_transforms,
    shape_markers,
    tip_transform,
)

_TIP = "tip_x_m", "tip_y_m", "tip_z_m"


class EstimateTopics:
    """Sends the estimate first, and builds the other messages only while somebody listens."""

    def __init__(self, node: Any, estimator: Estimator) -> None:
        self._frame, self._estimator = node.frame, estimator
        self._joint_names = joint_names(node.frame, estimator.manifest.segments)
        self._bends_in_a_plane = bool(estimator.manifest.segments)
        self._gives_a_tip = all(find_channel(name, estimator.manifest.outputs) for name in _TIP)
        if self._bends_in_a_plane:
            self._finger_estimates = node.publisher(FingerEstimate, "estimate")
            self._joints = node.publisher(JointState, "joint_states")
        self._robot_estimates = node.publisher(RobotEstimate, "robot_estimate")
        self._wrenches = node.publisher(WrenchStamped, "contact_wrench")
        self._shapes = node.publisher(MarkerArray, "shape")
        self._transforms = node.publisher(TFMessage, "/tf")

    def publish(self, stamp: int, estimate: Estimate, advice: str) -> None:
        """Publish with the stamp of the sample."""
        stamped, axes = header(stamp, self._frame), estimate.layout.force_axes
        if self._bends_in_a_plane:
            self._publish_finger(stamped, estimate, advice)
        if not self._bends_in_a_plane or self._robot_estimates.get_subscription_count():
            message = robot_message(stamped, estimate)
            message.advice = advice
            self._robot_estimates.publish(message)
        if axes and self._wrenches.get_subscription_count():
            force = dict(zip(axes, estimate.force, strict=True))
            self._wrenches.publish(wrench_message(stamped, (force.get(a, 0.0) for a in "xyz")))
        lengths = self._estimator.manifest.segment_lengths
        if self._shapes.get_subscription_count() and (drawn := sketch(estimate, lengths)):
            self._shapes.publish(shape_markers(stamped, estimate, drawn))
        if self._transforms.get_subscription_count():
            self._publish_frames(stamped, estimate)

    def _publish_frames(self, stamped: Any, estimate: Estimate) -> None:
        if lengths := self._estimator.manifest.segment_lengths:
            self._transforms.publish(finger_transforms(stamped, estimate.angles, lengths))
        elif (points := self._estimator.points(estimate)) is not None:
            self._transforms.publish(marker_transforms(stamped, points))
        elif self._gives_a_tip:
            self._transforms.publish(tip_transform(stamped, [*map(estimate.value, _TIP)]))

    def _publish_finger(self, stamped: Any, estimate: Estimate, advice: str) -> None:
        message = estimate_message(stamped, estimate, estimate.layout.force_axes)
        message.measurement_variance_threshold = float(self._estimator.variance_threshold)
        message.advice = advice
        if lengths := self._estimator.manifest.segment_lengths:
            message.has_tip = True
            message.tip.x, message.tip.z = geometry.tip(estimate.angles, lengths)
        self._finger_estimates.publish(message)
        if self._joints.get_subscription_count():
            joints = JointState(header=stamped, name=self._joint_names, position=message.angles)
            self._joints.publish(joints)
