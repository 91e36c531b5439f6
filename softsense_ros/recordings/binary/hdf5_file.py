"""Reading HDF5 files, which include the MAT files of version 7.3."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.recordings.binary.variables import (
    MATLAB_OBJECT,
    MAX_VARIABLES,
    LazyArray,
    Unreadable,
    build_table,
)
from softsense_ros.recordings.damage import reading_as
from softsense_ros.recordings.table import ColumnSelection, Table
from softsense_ros.recordings.unpacking import Unpacker

_DEFLATE, _SHUFFLE, _CHECKSUM, _LZF = 1, 2, 3, 32000  # HDF5's filters
_MAX_TEXT_LENGTH = 1_000_000


def read_hdf5(path: Path, selection: ColumnSelection) -> Table:
    """Read the datasets in `selection`, and the fields of compound ones."""
    with (
        path.open("rb") as file,
        reading_as("an HDF5 file", path, "save it again"),
        open_hdf5(file, Unpacker(path, path.stat().st_size), is_matlab=False) as root,
    ):
        return build_table(path, root, selection)


@contextmanager
def open_hdf5(file: BinaryIO, unpacker: Unpacker, is_matlab: bool) -> Iterator[Mapping[str, Any]]:
    """Yield the root group as the variables that `build_table` takes."""
    with h5py.File(file, "r") as root:
        yield Group(root, unpacker, is_matlab)


class Group(Mapping[str, Any]):
    """A group's members within this very file: no link is followed, and no outside storage read."""

    def __init__(self, group: Any, unpacker: Unpacker, is_matlab: bool) -> None:
        self._group, self._unpacker, self._is_matlab = group, unpacker, is_matlab
        self._names = dict.fromkeys(
            name
            for name in group
            if not name.startswith("#") and isinstance(group.get(name, getlink=True), h5py.HardLink)
        )

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._convert(self._group[name])

    def _convert(self, item: Any, follows_references: bool = True) -> Any:
        attributes = item.attrs
        if "MATLAB_object_decode" in attributes:
            return MATLAB_OBJECT
        if "pandas_type" in attributes:
            return Unreadable("is in the HDF5 layout of pandas; save it with to_parquet")
        if isinstance(item, h5py.Group):
            group = Group(item, self._unpacker, self._is_matlab)
            if follows_references and group and all(_is_struct_field(item[name]) for name in group):
                rows = zip(*(group[name] for name in group), strict=True)
                return [dict(zip(group, row, strict=True)) for row in rows]
            return group
        if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
            return Unreadable("is not stored in this file")
        if "MATLAB_empty" in attributes or item.shape is None:
            return ""
        if {"scale_factor", "add_offset"} & attributes.keys():
            return Unreadable("is packed with a scale_factor or an add_offset; save it unpacked")
        read = cache(partial(self._read, item))
        if h5py.check_ref_dtype(item.dtype):
            if not (self._is_matlab and follows_references and item.size <= MAX_VARIABLES):
                return Unreadable(f"holds references, in a nested form or over {MAX_VARIABLES}")
            return [self._convert(item.file[each], False) for each in read().flat]
        if attributes.get("MATLAB_class") == b"char":
            return "".join(map(chr, read().flat)) if item.size <= _MAX_TEXT_LENGTH else ""
        if not follows_references and item.size == 1:
            return read().item()
        unit = next((attributes[key] for key in attributes if key.lower() in ("unit", "units")), "")
        unit = np.ravel(unit)[0] if np.size(unit) else ""
        unit = unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit)
        return LazyArray(item.shape, item.dtype, read, unit)

    def _read(self, dataset: Any) -> Array:
        """HDF5 unpacks a chunk to any size, even far beyond the dataset's, so count them first."""
        layout = dataset.id.get_create_plist()
        filters = [layout.get_filter(i)[0] for i in range(layout.get_nfilters())]
        codecs = [kind for kind in filters if kind not in (_SHUFFLE, _CHECKSUM)]
        if codecs not in ([], [_DEFLATE], [_LZF]):  # LZF cannot expand even a hundredfold
            raise ValueError(f"{dataset.name} is compressed with neither gzip nor LZF")
        unpacked_size = 0
        for index in range(dataset.id.get_num_chunks() if _DEFLATE in codecs else 0):
            offset = dataset.id.get_chunk_info(index).chunk_offset
            skipped_filters, packed = dataset.id.read_direct_chunk(offset)
            if not skipped_filters >> filters.index(_DEFLATE) & 1:
                unpacked_size += len(self._unpacker.piece("zlib", packed))
        self._unpacker.count(max(0, dataset.nbytes - unpacked_size))
        values: Array = np.asarray(dataset[()])
        return values.T if self._is_matlab else values  # MATLAB stores its arrays transposed


def _is_struct_field(item: Any) -> bool:
    """MATLAB stores each field of a struct array as references without a class."""
    is_references = isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype)
    return bool(is_references) and "MATLAB_class" not in item.attrs
