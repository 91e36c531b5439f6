"""The names of a finger's topics and of its frame."""

from posixpath import join, normpath

from softsense_ros.ros.deploy.namespaces import absolute

SENSOR_TYPES = {
    "regulator_pressure": "sensor_msgs/msg/FluidPressure",
    "markers": "softsense_ros/msg/Markers",
    "load_cell": "geometry_msgs/msg/WrenchStamped",
    "imu": "sensor_msgs/msg/Imu",
    "base_imu": "sensor_msgs/msg/Imu",
    "tf_static": "tf2_msgs/msg/TFMessage",
}
"""What a replay publishes besides the channels, by the last part of the name."""
REGULATOR_MONITOR = "regulator_pressure"
"""Only a regulator's node publishes it, apart from a replay."""
RECORDED = "recorded"
"""The namespace that a command moves into in a bag."""

_GLOBAL_TOPICS = "/diagnostics", "/tf_static"
_RIG_TOPICS = "grasp", "grasp_state", "pressure_command", "regulator_pressure"


def within(namespace: str, topic: str) -> str:
    """The full name of a topic that a setting gives. `../` is the namespace above."""
    return normpath(join(absolute(namespace), topic))


def frame_of(namespace: str) -> str:
    """The TF frame of the robot in `namespace`: `left_finger_a` for /left/finger_a."""
    return namespace.strip("/").replace("/", "_") or "finger"


def get_frame_prefix(namespace: str) -> str:
    """Return the prefix of the frames and joints of a rig in `namespace`: `left_` for /left."""
    return f"{frame_of(namespace)}_" if namespace.strip("/") else ""


def is_under(topic: str, namespace: str) -> bool:
    """Whether `topic` lies in `namespace`, at any depth."""
    return topic.startswith(f"{absolute(namespace)}/")


def serves_finger(topic: str, finger: str) -> bool:
    """Whether `topic` is this finger's own, or one that all fingers of its rig share."""
    shared = (within(finger, f"../{name}") for name in _RIG_TOPICS)
    return is_under(topic, finger) or topic in (*_GLOBAL_TOPICS, *shared)


def stored_name(topic: str) -> str:
    """The name of `topic` in a bag, which for a command is one that no node listens to."""
    namespace, _, name = topic.rpartition("/")
    if name.endswith("_command") and not namespace.endswith(f"/{RECORDED}"):
        return absolute(namespace, RECORDED, name)
    return topic
