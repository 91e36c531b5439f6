"""The message types that recordings use, and the numbers in each.

The definitions inside a bag are never read, since rosbags turns a definition into code.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from struct import Struct
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from softsense_ros.core.share import share_folder

FLEX = "softsense_ros/msg/Flex"
MARKERS = "softsense_ros/msg/Markers"
PRESSURE = "sensor_msgs/msg/FluidPressure"
WRENCH = "geometry_msgs/msg/WrenchStamped"
JOINT_STATE = "sensor_msgs/msg/JointState"
IMU = "sensor_msgs/msg/Imu"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

LITTLE_ENDIAN = b"\0\1\0\0"
STAMP = Struct("<4siI")
"""How the CDR bytes of a message with a header start: the byte order, seconds and nanoseconds."""
NO_VELOCITY_OR_EFFORT = bytes(8)
"""How a JointState of positions ends: with the lengths of its two empty arrays."""

Numbers = Callable[[Any], Sequence[float]]

_NUMBERS = ["Float32", "Float64"] + [f"{u}Int{n}" for u in ("", "U") for n in (8, 16, 32, 64)]


def typestore(definitions: Mapping[str, str] | None = None) -> Typestore:
    """The standard types, ours, and any more that are given as the text of their .msg files."""
    store = get_typestore(Stores.ROS2_JAZZY)
    ours = {
        f"softsense_ros/msg/{path.stem}": path.read_text(encoding="utf-8")
        for path in share_folder("msg").glob("*.msg")
    }
    types = {}
    for name, text in {**ours, **(definitions or {})}.items():
        if name not in store.types:
            types.update(get_types_from_msg(text, name))
    store.register(types)
    return store


def quaternion(value: Any) -> list[float]:
    """A Quaternion message as x, y, z, w."""
    return [value.x, value.y, value.z, value.w]


def vector(value: Any) -> tuple[float, float, float]:
    """A Vector3 message as x, y, z."""
    return value.x, value.y, value.z


def _markers(message: Any) -> list[float]:
    """Each marker's x, y and z, then the base's position and quaternion."""
    return [value for point in message.positions for value in vector(point)] + _pose(message.base)


def _pose(pose: Any) -> list[float]:
    return [*vector(pose.position), *quaternion(pose.orientation)]


def _fields(*names: str) -> Numbers:
    getters = [attrgetter(name) for name in names]
    return lambda message: [get(message) for get in getters]


def _vectors(*names: str) -> Numbers:
    return _fields(*(f"{name}.{axis}" for name in names for axis in "xyz"))


def _inside(field: str, numbers: Numbers) -> Numbers:
    return lambda message: numbers(getattr(message, field))


_GEOMETRY: dict[str, tuple[str, Numbers]] = {
    "Vector3": ("vector", vector),
    "Point": ("point", vector),
    "Quaternion": ("quaternion", quaternion),
    "Pose": ("pose", _pose),
    "Wrench": ("wrench", _vectors("force", "torque")),
    "Twist": ("twist", _vectors("linear", "angular")),
    "Accel": ("accel", _vectors("linear", "angular")),
}
"""For each type, the field that holds it in its stamped form, and its numbers."""

NUMBERS_IN: dict[str, Numbers] = {
    FLEX: _fields("voltage"),
    MARKERS: _markers,
    PRESSURE: _fields("fluid_pressure"),
    JOINT_STATE: attrgetter("position"),
    "sensor_msgs/msg/ChannelFloat32": attrgetter("values"),
    "sensor_msgs/msg/Illuminance": _fields("illuminance"),
    IMU: _vectors("linear_acceleration", "angular_velocity"),
    "sensor_msgs/msg/Joy": attrgetter("axes"),
    "sensor_msgs/msg/MagneticField": _vectors("magnetic_field"),
    "sensor_msgs/msg/Range": _fields("range"),
    "sensor_msgs/msg/RelativeHumidity": _fields("relative_humidity"),
    "sensor_msgs/msg/Temperature": _fields("temperature"),
    **{f"geometry_msgs/msg/{name}": numbers for name, (_, numbers) in _GEOMETRY.items()},
    **{f"geometry_msgs/msg/{name}Stamped": _inside(*held) for name, held in _GEOMETRY.items()},
    **{f"std_msgs/msg/{name}": _fields("data") for name in (*_NUMBERS, "Bool")},
    **{f"std_msgs/msg/{name}MultiArray": attrgetter("data") for name in _NUMBERS},
}
"""The numbers that each type holds, in a message of rosbags or of rclpy alike."""


def joint_values(message: Any, field: str = "position") -> dict[str, float]:
    """One field of a JointState by the joints' names, or by their places if it names none."""
    values = getattr(message, field)
    return dict(zip(message.name or map(str, range(len(values))), values, strict=False))
