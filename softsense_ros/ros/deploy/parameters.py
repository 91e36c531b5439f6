"""Settings as flat ROS parameters, and back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from softsense_ros.core.settings import Settings


def to_parameters(settings: Settings) -> dict[str, Any]:
    """Dotted names and values. What no ROS parameter can hold, such as None, becomes JSON text."""
    return _flatten(settings.model_dump(mode="json"), "")


def _flatten(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict) and value:
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            kinds = set(map(type, value)) if isinstance(value, list) else {type(value)}
            fits = len(kinds) == 1 and kinds <= {bool, int, float, str}
            flat[prefix + name] = value if fits else json.dumps(value)
    return flat


def from_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The nested values that `to_parameters` flattened, ready to be validated."""
    values: dict[str, Any] = {}
    for name, value in sorted(parameters.items()):
        *groups, leaf = name.split(".")
        home = values
        for group in groups:
            if not isinstance(home.get(group), dict):
                home[group] = {}
            home = home[group]
        if isinstance(value, str) and (value in ("null", "{}") or value.startswith("[")):
            with suppress(json.JSONDecodeError):
                value = json.loads(value)
        home[leaf] = value
    return values


def describe(settings: Settings, parameter: str) -> str:
    """The docstring of the innermost documented field on the way to a dotted name."""
    description = ""
    value: Any = settings
    for name in parameter.split("."):
        if isinstance(value, Settings):
            description = type(value).model_fields[name].description or description
            value = getattr(value, name)
        elif isinstance(value, dict):
            value = value.get(name)
    return description
