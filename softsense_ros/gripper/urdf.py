"""The gripper as a URDF, with the frames and joints that the nodes publish."""

from collections.abc import Iterable, Sequence
from math import asin, floor, pi, radians, sin
from statistics import fmean
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from softsense_ros.gripper.mounts import GRIPPER_FRAME, Finger

GAP_SPEED = 0.015  # m/s; low, since MoveIt cancels a goal that takes much longer than it planned
FINGER_WIDTH = 0.016  # m; these three sizes are typical, and no estimate depends on them
FINGER_THICKNESS = 0.008
PALM_THICKNESS = 0.008
_COLOURS = {"palm": (0.35, 0.37, 0.4, 1.0), "silicone": (0.9, 0.88, 0.82, 0.8)}


def joint_names(frame: str, segments: int) -> list[str]:
    """A finger's joints, from the base."""
    return [f"{frame}_joint_{number}" for number in range(1, segments + 1)]


def link_names(frame: str, segments: int) -> list[str]:
    """A finger's frames in a chain: its base, each segment and the tip."""
    return [frame, *(f"{frame}_segment_{n}" for n in range(1, segments + 1)), f"{frame}_tip"]


def get_gap_names(palm_frame: str) -> tuple[str, str]:
    """Return the names of the gap's joint and of its child link."""
    return f"{palm_frame}_gap_joint", f"{palm_frame}_gap"


def widest_gap(fingers: Sequence[Finger]) -> float:
    """The aperture of straight fingers, which a vented gripper stays just within.

    It is rounded down to a nanometre, so that the URDF's text holds exactly this value.
    """
    tips = [
        finger.mount.radius + sum(finger.segment_lengths) * sin(radians(finger.mount.tilt_deg))
        for finger in fingers
    ]
    return floor(max(2 * fmean(tips), 0.0) * 1e9) / 1e9


def urdf(fingers: Sequence[Finger], palm_frame: str = GRIPPER_FRAME) -> str:
    """The description for RViz. A finger whose model has no shape is only its base frame."""
    robot = _palm(fingers, palm_frame)
    for finger in fingers:
        SubElement(robot, "link", name=finger.name)
        _mount(robot, finger, f"{finger.name}_mount", "fixed", (palm_frame, finger.name))
        if finger.segment_lengths:
            _chain(robot, finger.name, finger.segment_lengths, palm_frame)
    return _text(robot)


def planning_urdf(fingers: Sequence[Finger], palm_frame: str = GRIPPER_FRAME) -> str:
    """The description for an arm's to include, in which the gap is the only free joint.

    A rigid bar from base to tip stands in for each finger. The bars' names are their own, so
    that `robot_state_publisher` does not contend with the estimators for the fingers' frames.
    """
    robot, widest = _palm(fingers, palm_frame), widest_gap(fingers)
    for finger in fingers:
        if not (length := sum(finger.segment_lengths)):
            continue
        mount, name = finger.mount, f"{finger.name}_bar"
        _box(robot, name, length, palm_frame)
        # Straight at the widest gap, and with its tip on the axis at none.
        turn = radians(mount.tilt_deg) + asin(min(mount.radius / length, 1.0))
        joint = _mount(robot, finger, f"{name}_joint", "revolute", (palm_frame, name))
        _limit(joint, "0 1 0", -pi, pi, velocity=pi)
        slope = -turn / widest if widest else 0.0
        mimic = {"multiplier": _numbers([slope]), "offset": _numbers([turn])}
        SubElement(joint, "mimic", mimic, joint=get_gap_names(palm_frame)[0])
    return _text(robot)


def _palm(fingers: Sequence[Finger], palm_frame: str) -> Element:
    robot = Element("robot", name=f"softsense_{palm_frame}")
    for name, colour in _COLOURS.items():
        # A URDF that includes two grippers must not define a material twice.
        material = SubElement(robot, "material", name=f"{palm_frame}_{name}")
        SubElement(material, "color", rgba=_numbers(colour))
    radius = max(finger.mount.radius for finger in fingers) + FINGER_WIDTH
    size = {"radius": _numbers([radius]), "length": _numbers([PALM_THICKNESS])}
    _solid(robot, palm_frame, (0, 0, -PALM_THICKNESS / 2), f"{palm_frame}_palm", "cylinder", size)
    gap_joint, gap_link = get_gap_names(palm_frame)
    SubElement(robot, "link", name=gap_link)
    gap = _joint(robot, gap_joint, "prismatic", (palm_frame, gap_link), (0, 0, 0))
    _limit(gap, "1 0 0", 0.0, widest_gap(fingers), GAP_SPEED)
    return robot


def _mount(robot: Element, finger: Finger, name: str, kind: str, links: Sequence[str]) -> Element:
    mount = finger.mount
    return _joint(robot, name, kind, links, mount.position, mount.roll_pitch_yaw)


def _chain(robot: Element, frame: str, lengths: tuple[float, ...], palm_frame: str) -> None:
    links, offsets = link_names(frame, len(lengths)), (0.0, *lengths)
    for n, name in enumerate(joint_names(frame, len(lengths))):
        _box(robot, links[n + 1], lengths[n], palm_frame)
        joint = _joint(robot, name, "revolute", links[n : n + 2], (0, 0, offsets[n]))
        _limit(joint, "0 1 0", -pi, pi, velocity=0.0)
    SubElement(robot, "link", name=links[-1])
    _joint(robot, f"{frame}_end", "fixed", links[-2:], (0, 0, lengths[-1]))


def _box(robot: Element, name: str, length: float, palm_frame: str) -> None:
    # The markers, and so the joints, lie on the face that touches the object.
    centre = -FINGER_THICKNESS / 2, 0, length / 2
    size = {"size": _numbers([FINGER_THICKNESS, FINGER_WIDTH, length])}
    _solid(robot, name, centre, f"{palm_frame}_silicone", "box", size)


def _solid(
    robot: Element,
    name: str,
    centre: Sequence[float],
    material: str,
    kind: str,
    size: dict[str, str],
) -> None:
    link = SubElement(robot, "link", name=name)
    visual, collision = SubElement(link, "visual"), SubElement(link, "collision")
    for part in (visual, collision):
        SubElement(part, "origin", xyz=_numbers(centre))
        SubElement(SubElement(part, "geometry"), kind, size)
    SubElement(visual, "material", name=material)


def _limit(joint: Element, axis: str, lower: float, upper: float, velocity: float) -> None:
    SubElement(joint, "axis", xyz=axis)
    limits = {"lower": lower, "upper": upper, "effort": 1.0, "velocity": velocity}
    SubElement(joint, "limit", {name: _numbers([value]) for name, value in limits.items()})


def _text(robot: Element) -> str:
    indent(robot)
    return tostring(robot, encoding="unicode")


def _joint(
    robot: Element,
    name: str,
    kind: str,
    links: Sequence[str],
    position: Iterable[float],
    turns: Iterable[float] = (0, 0, 0),
) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=links[0])
    SubElement(joint, "child", link=links[1])
    SubElement(joint, "origin", xyz=_numbers(position), rpy=_numbers(turns))
    return joint


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 12) + 0.0:.12g}" for value in values)
