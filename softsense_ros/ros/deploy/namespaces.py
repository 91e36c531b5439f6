"""ROS namespaces and absolute names."""

import re

from softsense_ros.core.errors import SoftSenseError

NAME_PATTERN = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"
"""One level of a namespace."""


def absolute(*names: str) -> str:
    """The ROS name of parts that may be empty."""
    return "/" + "/".join(filter(None, (name.strip("/") for name in names)))


def parse_namespace(text: str) -> str:
    """Return the absolute form of a namespace that a user gave; "/" for an empty one."""
    if not re.fullmatch(rf"/?({NAME_PATTERN}(/{NAME_PATTERN})*/?)?", text):
        raise SoftSenseError(
            f"namespace: {text!r} is not a valid ROS namespace; use letters, digits and single "
            "underscores, starting with a letter, as in left or cell_1/left"
        )
    return absolute(text)
