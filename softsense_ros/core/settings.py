"""Typed, frozen settings, filled alike from a YAML file or from ROS parameters."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.constructor import BaseConstructor, DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from yaml.resolver import Resolver

from softsense_ros.core.errors import SoftSenseError

MAX_BYTES = 256_000
MAX_DEPTH = 20
MAX_VALUES = 50_000  # after aliases are expanded


class Settings(BaseModel):
    """Base of every settings class. A field's docstring is its description."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        known = list(cls.model_fields)
        for name in values if isinstance(values, dict) else ():
            if name not in known:
                close = get_close_matches(str(name), known, n=1)
                cure = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
                raise ValueError(f"unknown setting {name!r}; {cure}")
        return values


def validate[SettingsT: BaseModel](kind: type[SettingsT], values: Any, source: object) -> SettingsT:
    """Build `kind` from plain values, or name the first bad field of `source`.

    The validators' context is the folder at which a relative path starts.
    """
    folder = source.parent if isinstance(source, Path) else Path()
    try:
        return kind.model_validate(values, context=folder)
    except ValidationError as error:
        first = error.errors()[0]
        steps = first["loc"]
        missing = steps[-1:] if first["type"] == "missing" else ()
        place = ".".join(map(str, [*_written(values, steps), *missing]))
        cause = first["msg"].removeprefix("Value error, ")
        raise SoftSenseError(": ".join(filter(None, (str(source), place, cause)))) from None


def _written(values: Any, steps: Iterable[int | str]) -> Iterator[int | str]:
    """The steps that lead through `values`. Pydantic adds others, for each type of a union."""
    for step in steps:
        with suppress(LookupError, TypeError):
            values = values[step]
            yield step


def load_settings[SettingsT: BaseModel](kind: type[SettingsT], path: Path) -> SettingsT:
    """Read and validate a YAML file."""
    return validate(kind, read_yaml(path), path)


def read_yaml(
    path: Path, max_bytes: int = MAX_BYTES, preprocess: Callable[[bytes], bytes] = bytes
) -> Any:
    """The plain values of a YAML file of bounded size. An empty file is an empty mapping."""
    try:
        with path.open("rb") as file:
            text = file.read(max_bytes + 1)
        if len(text) > max_bytes:
            raise SoftSenseError(f"{path}: a settings file holds at most {max_bytes} bytes")
        parser = YAML(typ="safe", pure=True)
        parser.Resolver, parser.Constructor = _Resolver, _Constructor
        root = parser.compose(preprocess(text))
        if root is not None and _count_values(root, {}) > MAX_VALUES:
            raise _create_size_error(path)
        values = root and parser.constructor.construct_document(root)
    except OSError as error:
        raise SoftSenseError(f"{path}: cannot read it: {error.strerror}") from error
    except RecursionError:
        raise _create_size_error(path) from None
    except DuplicateKeyError as error:
        key = str(error.problem).partition(" with value")[0].removeprefix("found ")
        raise SoftSenseError(
            f"{path}: line {error.problem_mark.line + 1}: {key}; keep one"
        ) from None
    except (YAMLError, ValueError, LookupError, TypeError, AssertionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise SoftSenseError(f"{path}: not valid YAML: {cause}") from None
    return {} if values is None else values


class _Resolver(VersionedResolver):
    """Types scalars as PyYAML does, which writes our files: `on` is a boolean and `y` a string."""

    processing_version = (1, 1)
    versioned_resolver = Resolver.yaml_implicit_resolvers


class _Constructor(SafeConstructor):
    """Checks for duplicate keys beside a merge key too, where ruamel.yaml would skip the check."""

    def flatten_mapping(self, node: Any) -> None:
        own_pairs = [(key, key) for key, _ in node.value if key.value != "<<"]
        if node.merge is None and len(own_pairs) < len(node.value):
            BaseConstructor.construct_mapping(self, MappingNode(node.tag, own_pairs))
        super().flatten_mapping(node)


def _count_values(node: Node, counts: dict[int, int], depth: int = 1) -> int:
    """Count the values with aliases expanded, without expanding them."""
    if isinstance(node, ScalarNode):
        return 1
    if depth > MAX_DEPTH:
        raise RecursionError
    if id(node) not in counts:
        counts[id(node)] = MAX_VALUES  # a collection that contains itself never ends
        children = chain(*node.value) if isinstance(node, MappingNode) else node.value
        counts[id(node)] = 1 + sum(_count_values(child, counts, depth + 1) for child in children)
    return counts[id(node)]


def _create_size_error(path: Path) -> SoftSenseError:
    return SoftSenseError(
        f"{path}: a settings file holds at most {MAX_VALUES} values, {MAX_DEPTH} deep"
    )
