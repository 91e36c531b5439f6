"""A node's settings as its ROS parameters."""

from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings, validate
from softsense_ros.ros.deploy.parameters import describe, from_parameters, to_parameters

_SWITCHES = {
    "autostart": (True, "Configure and activate without a lifecycle manager."),
    "best_effort_inputs": (
        False,
        "Skip a sensor's message that the network has lost. Waiting for it delays the later ones.",
    ),
}
_NOT_SETTINGS = (*_SWITCHES, "qos_overrides.", "start_type_description_service", "use_sim_time")


class NodeParameters[SettingsT: Settings]:
    """Declares each field of the settings, and refuses a change that would make them invalid."""

    def __init__(
        self,
        node: Any,
        kind: type[SettingsT],
        settings: SettingsT | None,
        may_change: Callable[[], bool],
    ) -> None:
        """Without `settings`, they are the parameters that the user gave the node."""
        self._node, self._kind, self._may_change = node, kind, may_change
        given = self._values()
        # rclpy has declared what the user gave. Undo that, to declare it with our types.
        for name in given:
            if name in _SWITCHES or not name.startswith(_NOT_SETTINGS):
                node.undeclare_parameter(name)
        self._declare(settings or self._validate(given))
        node.add_on_set_parameters_callback(self._check_change)
        for name, (default, text) in _SWITCHES.items():
            descriptor = ParameterDescriptor(description=text, read_only=True)
            node.declare_parameter(name, default, descriptor)

    def read(self) -> SettingsT:
        """The settings that the parameters now give."""
        return self._validate(self._values())

    def _declare(self, settings: SettingsT) -> None:
        # Typed by the settings class, so that 40000 is as good as 40000.0.
        declarations = [
            (
                name,
                value,
                ParameterDescriptor(description=describe(settings, name), dynamic_typing=True),
            )
            for name, value in to_parameters(settings).items()
        ]
        self._node.declare_parameters("", declarations, ignore_override=True)

    def _values(self) -> dict[str, Any]:
        declared = self._node.get_parameters_by_prefix("")
        return {name: parameter.value for name, parameter in declared.items()}

    def _validate(self, values: Mapping[str, Any]) -> SettingsT:
        ours = {k: v for k, v in values.items() if not k.startswith(_NOT_SETTINGS)}
        return validate(self._kind, from_parameters(ours), self._node.get_fully_qualified_name())

    def _check_change(self, parameters: list[Any]) -> Any:
        changes = {p.name: p.value for p in parameters if not p.name.startswith(_NOT_SETTINGS)}
        if changes and not self._may_change():
            return SetParametersResult(reason="deactivate and clean up the node first")
        try:
            self._validate(self._values() | changes)
        except SoftSenseError as error:
            return SetParametersResult(reason=str(error))
        return SetParametersResult(successful=True)
