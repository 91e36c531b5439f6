"""An estimate as the messages that RViz draws: `shape` markers and transforms."""

from collections.abc import Iterable, Sequence

from geometry_msgs.msg import Point, TransformStamped, Vector3
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Estimate, Health
from softsense_ros.geometry.poses import Pose, marker_poses, segment_poses
from softsense_ros.geometry.sketch import Sketch
from softsense_ros.gripper.mounts import Finger
from softsense_ros.gripper.urdf import link_names

LIFETIME = 1  # s; a silent finger must vanish, not freeze
_SOUND, _DEGRADED, _FAILED = (0.0, 0.45, 0.7), (0.9, 0.62, 0.0), (0.84, 0.15, 0.16)
_FORCE = 0.0, 0.62, 0.45


def shape_markers(header: Header, estimate: Estimate, drawn: Sketch) -> MarkerArray:
    """The body and its force, each with its 95 % bounds, and a word for a fault."""
    sound = estimate.health is Health.OK
    colour = _FAILED if not estimate.usable else _SOUND if sound else _DEGRADED

    def marker(
        name: str, kind: int, points: Array, size: Sequence[float], rgba: Sequence[float]
    ) -> Marker:
        made = Marker(header=header, ns=name, type=kind, scale=_vector(size))
        made.action = Marker.ADD if len(points) else Marker.DELETE
        made.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
        made.color = ColorRGBA(r=rgba[0], g=rgba[1], b=rgba[2], a=rgba[3])
        made.lifetime.sec = LIFETIME
        return made

    line, thin, nothing = Marker.LINE_STRIP, (0.0008, 0.0, 0.0), drawn.shape[:0]
    label = marker("health", Marker.TEXT_VIEW_FACING, nothing, (0.0, 0.0, 0.01), (*colour, 1.0))
    if not sound or not estimate.usable:
        label.action, label.text = Marker.ADD, "unusable" if sound else str(estimate.health)
        label.pose.position.x = -0.03
    shape_bounds = drawn.tip_region.wires if drawn.tip_region else drawn.band
    force_bounds = drawn.force_region.wires if drawn.force_region else nothing
    return MarkerArray(
        markers=[
            marker("shape", line, drawn.shape, (0.003, 0.0, 0.0), (*colour, 1.0)),
            marker("shape_bounds", line, shape_bounds, thin, (*colour, 0.6)),
            marker("force", Marker.ARROW, drawn.arrow, (0.002, 0.005, 0.0), (*_FORCE, 1.0)),
            marker("force_bounds", line, force_bounds, thin, (*_FORCE, 0.6)),
            label,
        ]
    )


def finger_transforms(header: Header, angles: Array, lengths: Iterable[float]) -> TFMessage:
    """The chain from the finger frame, through each segment, to the tip."""
    links = link_names(header.frame_id, len(angles))
    return _transforms(header, links[:-1], links[1:], segment_poses(angles, lengths))


def marker_transforms(header: Header, points: Array) -> TFMessage:
    """From the body's frame to each of its markers, of which the last is the tip."""
    frame, poses = header.frame_id, marker_poses(points)
    children = [*(f"{frame}_marker_{n}" for n in range(1, len(poses))), f"{frame}_tip"]
    return _transforms(header, [frame] * len(poses), children, poses)


def tip_transform(header: Header, tip: Sequence[float]) -> TFMessage:
    """From the body's frame to a tip of which only the position is known."""
    return _transforms(header, [header.frame_id], [f"{header.frame_id}_tip"], [Pose(tip)])


def mount_transforms(header: Header, fingers: Sequence[Finger]) -> TFMessage:
    """From the palm's frame, which is that of `header`, to each finger's."""
    names, poses = [f.name for f in fingers], [f.mount.pose for f in fingers]
    return _transforms(header, [header.frame_id] * len(fingers), names, poses)


def _transforms(
    header: Header, parents: Iterable[str], children: Iterable[str], poses: Iterable[Pose]
) -> TFMessage:
    links = []
    for parent, child, pose in zip(parents, children, poses, strict=True):
        link = TransformStamped(
            header=Header(stamp=header.stamp, frame_id=parent), child_frame_id=child
        )
        place, turn = link.transform.translation, link.transform.rotation
        place.x, place.y, place.z = map(float, pose.position)
        turn.x, turn.y, turn.z, turn.w = pose.quaternion
        links.append(link)
    return TFMessage(transforms=links)


def _vector(values: Sequence[float]) -> Vector3:
    return Vector3(x=values[0], y=values[1], z=values[2])
