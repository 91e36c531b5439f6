"""How bad a condition is."""

from enum import IntEnum


class Severity(IntEnum):
    """REP 107's levels, as `diagnostic_msgs/DiagnosticStatus` numbers them."""

    OK = 0
    WARN = 1
    ERROR = 2
