import gzip
import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from softsense_ros import SoftSenseError
from softsense_ros.recordings.formats import read_recording

TIME = np.arange(50) / 10
BEND, CHAMBER = np.random.default_rng(0).normal(size=(2, 50))
COLUMNS = {"time_s": TIME, "bend": BEND, "chamber_kpa": CHAMBER}
RECORDS = np.rec.fromarrays(list(COLUMNS.values()), names=list(COLUMNS))
FRAME = pd.DataFrame({"bend": BEND, "chamber_kpa": CHAMBER, "note": "ok"})
DATES = pd.Timestamp("2025-01-02") + pd.to_timedelta(np.arange(50) * 100, "ms")


def save_hdf5(path, datasets, units=None, **options):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **options)
        for name, unit in (units or {}).items():
            file[name].attrs["units"] = unit


def create_struct_array(*elements):
    array = np.zeros((1, len(elements)), [(field, "O") for field in elements[0]])
    for index, element in enumerate(elements):
        array[0, index] = tuple(element.values())
    return array


def create_scope(**signals):
    elements = ({"values": v[:, None], "dimensions": 1.0, "label": k} for k, v in signals.items())
    return {"time": TIME[:, None], "signals": create_struct_array(*elements), "blockName": "a/b"}


def save_scope_as_version_7_3(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["scope/time"], references = TIME[None], {"values": [], "label": []}
        for name, values in (("bend", BEND), ("chamber_kpa", CHAMBER)):
            label = file.create_dataset(
                f"#refs#/l{name}", data=np.c_[list(name.encode())], dtype="u2"
            )
            label.attrs["MATLAB_class"] = np.bytes_("char")
            references["label"].append([label.ref])
            references["values"].append([file.create_dataset(f"#refs#/{name}", data=[values]).ref])
        for field, column in references.items():
            file.create_dataset(f"scope/signals/{field}", data=column, dtype=h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "flat.h5": lambda path: save_hdf5(path, COLUMNS),
    "gzip.hdf5": lambda path: save_hdf5(path, COLUMNS, compression="gzip", shuffle=True),
    "lzf.dat": lambda path: save_hdf5(path, COLUMNS, compression="lzf"),
    "groups.h5": lambda path: save_hdf5(path, {f"run/1/{k}": v for k, v in COLUMNS.items()}),
    "compound.h5": lambda path: save_hdf5(path, {"log": RECORDS}),
    "units.h5": lambda path: save_hdf5(
        path,
        {"time": TIME * 1e3, "bend": BEND, "chamber": CHAMBER / 100},
        {"time": "ms", "chamber": np.bytes_("bar")},
    ),
    "plain.npz": lambda path: np.savez(path, **COLUMNS, rate=10),
    "records.npz": lambda path: np.savez_compressed(path, log=RECORDS),
    "dates.npz": lambda path: np.savez(path, time=DATES.to_numpy(), bend=BEND, chamber_kpa=CHAMBER),
    "plain.parquet": lambda path: FRAME.assign(time_s=TIME).to_parquet(path),
    "index.parquet": lambda path: FRAME.set_index(DATES.tz_localize("CET")).to_parquet(path),
    "dates.parquet": lambda path: FRAME.assign(time_ms=DATES).to_parquet(path),
    "text.pq": lambda path: FRAME.assign(time=DATES.astype(str)).to_parquet(path),
    "scope.mat": lambda path: savemat(path, {"s": create_scope(bend=BEND, chamber_kpa=CHAMBER)}),
    "scopes.mat": lambda path: savemat(
        path, {"a": create_scope(bend=BEND), "b": create_scope(chamber_kpa=CHAMBER)}
    ),
    "scope73.mat": save_scope_as_version_7_3,
    "rows.mat": lambda path: savemat(
        path, {"log": create_struct_array(*pd.DataFrame(COLUMNS).to_dict("records"))}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("channels", [None, ["bend", "chamber_pa"]])
def test_each_layout_gives_the_same_recording(tmp_path, name, channels):
    WRITERS[name](tmp_path / name)
    recording = read_recording(tmp_path / name, channels=channels)
    assert len(recording.channels) == 2
    actual = recording.table(["time_s", "bend", "chamber_kpa"])
    np.testing.assert_allclose(actual.T, [TIME, BEND, CHAMBER], atol=1e-12)


def test_signals_without_labels_are_numbered(tmp_path):
    elements = ({"values": values[:, None], "label": ""} for values in (BEND, CHAMBER))
    savemat(tmp_path / "a.mat", {"s": {"time": TIME, "signals": create_struct_array(*elements)}})
    actual = read_recording(tmp_path / "a.mat").table(["signals_1", "signals_2"])
    np.testing.assert_array_equal(actual.T, [BEND, CHAMBER])


def test_scopes_with_different_times_are_not_merged(tmp_path):
    late = create_scope(chamber_kpa=CHAMBER) | {"time": TIME + 1}
    savemat(tmp_path / "a.mat", {"a": create_scope(bend=BEND), "b": late})
    with pytest.raises(SoftSenseError, match="holds 'time' twice"):
        read_recording(tmp_path / "a.mat")


def test_lists_in_parquet_are_a_matrix(tmp_path):
    pairs = np.column_stack([BEND, CHAMBER])
    pd.DataFrame({"time_s": TIME, "pad": list(pairs)}).to_parquet(tmp_path / "a.parquet")
    actual = read_recording(tmp_path / "a.parquet").table(["pad_1", "pad_2"])
    np.testing.assert_array_equal(actual, pairs)


def test_an_npz_file_is_never_unpickled(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(tmp_path / "a.npz", time_s=TIME, bend=np.array([Payload()]))
    with pytest.raises(SoftSenseError, match="'bend' is a pickled object"):
        read_recording(tmp_path / "a.npz", channels=["bend"])
    assert not (tmp_path / "ran").exists()


def test_an_hdf5_file_cannot_reach_into_another_file(tmp_path):
    BEND.tofile(tmp_path / "outside.bin")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time_s"] = TIME
        file.create_dataset("bend", (50,), float, external=[(tmp_path / "outside.bin", 0, 400)])
    with pytest.raises(SoftSenseError, match="is not stored in this file"):
        read_recording(tmp_path / "a.h5", channels=["bend"])


def test_a_small_hdf5_file_cannot_declare_a_huge_dataset(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("time_s", (150_000_000,), float, chunks=True)
    with pytest.raises(SoftSenseError, match="unpacks to over"):
        read_recording(tmp_path / "a.h5")


@pytest.mark.parametrize("name", ["flat.h5", "plain.npz", "plain.parquet"])
def test_a_truncated_file_gets_one_message(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(SoftSenseError, match=r"cannot read it as an? (HDF5|NPZ|Parquet) file"):
        read_recording(path)


OTHER_WRITERS = {
    "gzip": lambda file: file.write(gzip.compress(b"time_s,a\n0,1\n")),
    "Python pickle": lambda file: pickle.dump(COLUMNS, file),
    "NumPy NPY": lambda file: np.save(file, TIME),
    "Arrow": FRAME.to_feather,
    "JSON": FRAME.to_json,
    "XML": lambda file: file.write(FRAME.to_xml(parser="etree").encode()),
}


@pytest.mark.parametrize("format_name", OTHER_WRITERS)
def test_an_unsupported_format_is_named_whatever_its_suffix(tmp_path, format_name):
    with (tmp_path / "a.csv").open("wb") as file:
        OTHER_WRITERS[format_name](file)
    with pytest.raises(SoftSenseError, match=f"its format is {format_name}"):
        read_recording(tmp_path / "a.csv")
