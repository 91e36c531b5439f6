"""From the nested variables of a MAT, HDF5 or NPZ file to a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.manifest import MAX_SEGMENTS
from softsense_ros.recordings.memory import convert_column
from softsense_ros.recordings.names import is_time, with_unit
from softsense_ros.recordings.table import MAX_VALUES, ColumnSelection, Table

MAX_DEPTH = 4
MAX_VARIABLES = 10_000
# The fields of a signal, as Simulink's "Structure With Time" and dSPACE name them.
_VALUE_FIELDS, _LABEL_FIELDS = ("values", "Data"), ("label", "Name")
_UNIT_FIELDS = ("unit", "units", "Unit", "Units")


class LazyArray(NamedTuple):
    """An array that is not read until it is needed."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Array]
    unit: str = ""


class Unreadable(NamedTuple):
    """A variable that gives no numbers."""

    reason: str


MATLAB_OBJECT = Unreadable(
    'is a MATLAB object; save a table with writetable, or as table2struct(t, "ToScalar", true)'
)

type _Leaf = tuple[tuple[str, ...], Any]


def create_size_error(path: Path) -> SoftSenseError:
    """Return the error for a file beyond the limits."""
    return SoftSenseError(
        f"{path}: holds over {MAX_VALUES} numbers or {MAX_VARIABLES} variables; save fewer"
    )


def build_table(path: Path, variables: Mapping[str, Any], selection: ColumnSelection) -> Table:
    """Read the variables in `selection`. A struct's field goes by `struct.field`, or by `field`."""
    leaves = list(islice(_flatten(variables, ()), MAX_VARIABLES + 1))
    if len(leaves) > MAX_VARIABLES:
        raise create_size_error(path)
    value_count = 0

    def read_array(name: str, array: LazyArray) -> tuple[Array, bool] | None:
        nonlocal value_count
        if (value_count := value_count + prod(array.shape)) > MAX_VALUES:
            raise create_size_error(path)
        return convert_column(name, np.atleast_1d(array.read().squeeze()))

    times = [leaf for leaf in leaves if is_time(leaf[0][-1]) and isinstance(leaf[1], LazyArray)]
    if len(times) > 1:  # each of Simulink's scopes has a copy of the time
        first, *others = (read_array(keys[-1], array) for keys, array in times)
        if first and all(other and np.array_equal(first[0], other[0]) for other in others):
            copies = {keys for keys, _ in times[1:] if not selection.needed(".".join(keys))}
            leaves = [leaf for leaf in leaves if leaf[0] not in copies]
    field_counts = Counter(keys[-1] for keys, _ in leaves)
    columns, unreadable, units, clock_columns, names = {}, {}, {}, set(), []
    for keys, array in leaves:
        field, full_name = keys[-1], ".".join(keys)
        is_repeated = field_counts[field] > 1
        if is_repeated and field != full_name and selection.needed(field):
            unreadable[field] = f"holds {field!r} twice; in a --map, give it as {full_name!r}"
        names.append(name := full_name if is_repeated or selection.needed(full_name) else field)
        if isinstance(array, Unreadable):
            unreadable[name] = f"{name!r} {array.reason}"
            continue
        units[name] = array.unit
        if selection.everything or any(map(selection.needed, (name, with_unit(name, array.unit)))):
            if (converted := read_array(name, array)) is None:
                unreadable[name] = f"{name!r} is not an array of numbers"
                continue
            columns[name] = _orient(converted[0])
            clock_columns |= {name} if converted[1] else set()
    for name in (name for name, count in Counter(names).items() if count > 1):
        unreadable[name] = f"two variables are named {name!r}; remove or rename one"
    found = tuple(dict.fromkeys([*names, *unreadable]))
    return Table(
        str(path), columns, found, unreadable, units, ordered=False, clock_columns=clock_columns
    )


def _flatten(value: Any, keys: tuple[str, ...], unit: str = "") -> Iterator[_Leaf]:
    """Yield each array of a variable as a `LazyArray`, and anything else as `Unreadable`."""
    if type(value).__name__ == "MatlabOpaque":  # by name, so that only a MAT file imports SciPy
        value = MATLAB_OBJECT
    if isinstance(value, np.ndarray):
        is_cells = value.dtype.kind == "O" and value.ndim == 1 and not value.dtype.names
        value = list(value) if is_cells else LazyArray(value.shape, value.dtype, value.view, unit)
    if isinstance(value, Mapping | list) and len(keys) > MAX_DEPTH:
        yield keys, Unreadable(f"is nested over {MAX_DEPTH} deep")
    elif isinstance(value, list) and value:
        yield from _flatten_list(value, keys)
    elif isinstance(value, Mapping) and keys and (signal := _get_signal(value)):
        yield from _flatten(signal[0], (*keys[:-1], signal[1] or keys[-1]), signal[2])
    elif isinstance(value, Mapping) and (value or not keys):
        for name in value:
            yield from _flatten(value[name], (*keys, name))
    elif isinstance(value, LazyArray) and value.dtype.names:
        for name in value.dtype.names:
            yield from _flatten(_select_field(value, name), (*keys, name))
    elif isinstance(value, LazyArray) and _is_column(value, keys[-1]):
        yield keys, value._replace(unit=value.unit or unit)
    else:
        is_explained = isinstance(value, Unreadable)
        yield keys, value if is_explained else Unreadable("is not an array of numbers")


def _flatten_list(items: list[Any], keys: tuple[str, ...]) -> Iterator[_Leaf]:
    """A struct array of scalars has one element for each row. Other elements are numbered."""
    if all(isinstance(item, dict) and all(map(np.isscalar, item.values())) for item in items):
        yield from _flatten({f: np.array([item[f] for item in items]) for f in items[0]}, keys)
    elif all(map(np.isscalar, items)):
        yield from _flatten(np.array(items), keys)
    else:
        for number, item in enumerate(items, 1):
            yield from _flatten(item, (*keys[:-1], f"{keys[-1]}_{number}"))


def _get_signal(struct: Mapping[str, Any]) -> tuple[Any, str, str] | None:
    """Return the values, the label and the unit of a struct that describes one signal."""
    values, label, unit = (
        next((struct[field] for field in fields if field in struct), None)
        for fields in (_VALUE_FIELDS, _LABEL_FIELDS, _UNIT_FIELDS)
    )
    if values is None or label is None or any(map(is_time, struct)):
        return None
    label, unit = (text.strip("<> ") if isinstance(text, str) else "" for text in (label, unit))
    return values, label, unit


def _select_field(records: LazyArray, name: str) -> LazyArray:
    field = records.dtype[name]
    return LazyArray((*records.shape, *field.shape), field.base, lambda: records.read()[name])


def _is_column(array: LazyArray, name: str) -> bool:
    is_numeric = array.dtype.kind in ("fiubmMU" if is_time(name) else "fiubmM")
    is_matrix = sum(size > 1 for size in array.shape) <= 2
    return is_numeric and is_matrix and bool(array.shape) and all(array.shape)


def _orient(values: Array) -> Array:
    """Return (rows, n) with time down the rows, however it was stored."""
    values = values.reshape(len(values), -1)
    rows, columns = values.shape
    return values.T if columns > max(rows, MAX_SEGMENTS + 1) else values
