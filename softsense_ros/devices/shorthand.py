"""Shorter ways to write a setting in a YAML file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, WrapSerializer


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _unlisted(entries: Any, dump: SerializerFunctionWrapHandler) -> Any:
    """So a single entry's fields are ROS parameters of their own, and not one text."""
    return dump(entries)[0] if len(entries) == 1 else dump(entries)


type OneOrSeveral[EntryT] = Annotated[
    tuple[EntryT, ...], BeforeValidator(_listed), WrapSerializer(_unlisted)
]
"""A setting that is usually one entry, and may be a list of them."""

MAY_BE_EMPTY = BeforeValidator(lambda section: {} if section is None else section)
"""For a section whose lines may all be left out, which YAML then reads as null."""
