"""Each way to compress a recording is read, and is refused once it unpacks to too much."""

import struct
import zlib
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import lz4.frame
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2 import storage_mcap
from rosbags.typesys import Stores, get_typestore
from scipy.io import savemat

from softsense_ros import SoftSenseError
from softsense_ros.recordings import unpacking
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.binary.mat_file import read_mat
from softsense_ros.recordings.formats import read_recording
from softsense_ros.recordings.table import ColumnSelection

STORE, TEXT = get_typestore(Stores.ROS2_JAZZY), "std_msgs/msg/String"
KINDS = ["MCAP STORAGE", "MCAP FILE", "SQLITE3 FILE", "SQLITE3 MESSAGE", "ROS1 BZ2", "ROS1 LZ4"]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_PIECE_BYTES", 2_000_000)
    monkeypatch.setattr(unpacking, "MAX_RATIO", 10)


def write_bag(folder, kind, texts):
    storage, compression = kind.split()
    if storage == "ROS1":
        writer, serialize = rosbag1.Writer(path := folder / "a.bag"), STORE.serialize_ros1
        writer.set_compression(writer.CompressionFormat[compression])
    else:
        path, serialize = folder / "bag", STORE.serialize_cdr
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/text", TEXT, typestore=STORE)
        for time, text in enumerate(texts):
            writer.write(connection, time, serialize(STORE.types[TEXT](text), TEXT))
    return path


def texts_in(path):
    with Bag(path) as bag:
        return [STORE.deserialize_cdr(data, TEXT).data for _, _, data in bag.messages()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_beyond_one_piece_is_read_if_it_is_packed_as_data_is(tmp_path, kind):
    texts = [np.random.default_rng(seed).bytes(100_000).hex() for seed in range(15)]
    assert texts_in(write_bag(tmp_path, kind, texts)) == texts


@pytest.mark.parametrize("kind", KINDS)
def test_many_small_pieces_add_up(tmp_path, kind):
    with pytest.raises(SoftSenseError, match="unpacks to over 10 times its size"):
        texts_in(write_bag(tmp_path, kind, ["a" * 200_000] * 30))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "FILE" not in kind])
def test_one_piece_must_fit_the_memory(tmp_path, kind):
    with pytest.raises(SoftSenseError, match="a part unpacks to over 2 MB"):
        texts_in(write_bag(tmp_path, kind, [np.random.default_rng(0).bytes(1_100_000).hex()]))


def test_an_lz4_chunk_that_understates_its_size(tmp_path):
    packed = lz4.frame.compress(bytes(3_000_000))
    chunk = struct.pack("<3QII3sQ", 0, 1, 99, 0, 3, b"lz4", len(packed)) + packed
    (tmp_path / "a.mcap").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, len(chunk)) + chunk)
    with pytest.raises(SoftSenseError, match="a part unpacks to over 2 MB"):
        texts_in(tmp_path / "a.mcap")


def test_an_index_cannot_lead_to_an_unchecked_chunk(tmp_path):
    (path,) = write_bag(tmp_path, "MCAP STORAGE", ["a" * 3_000_000]).glob("*.mcap")
    reader = storage_mcap.McapReader(path)
    reader.open()
    data = bytearray(path.read_bytes())
    data[reader.chunks[0].chunk_start_offset] = 0x80  # a private record, which readers skip
    reader.close()
    path.write_bytes(data)
    with pytest.raises(SoftSenseError, match="index does not match"):
        texts_in(path)


def test_a_mat_variable_that_understates_its_size(tmp_path):
    savemat(path := tmp_path / "a.mat", {"flex_v": np.zeros(500_000)})
    header, variable = path.read_bytes()[:128], path.read_bytes()[128:]
    packed = zlib.compress(variable[:4] + struct.pack("=I", 64) + variable[8:])
    path.write_bytes(header + struct.pack("=II", 15, len(packed)) + packed)
    with pytest.raises(SoftSenseError, match="unpacks to over 10 times its size"):
        read_mat(path, ColumnSelection(bool, bool, (), True))


def save_hdf5(path, **layout):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("flex_v", data=[[1.0, 2.0, 3.0]], maxshape=(1, None), **layout)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def test_a_chunk_of_a_mat_file_counts_in_full(tmp_path):
    path, packing = tmp_path / "a.mat", {"compression": "gzip", "shuffle": True, "fletcher32": True}
    table = read_mat(
        save_hdf5(path, chunks=(1, 2), **packing), ColumnSelection(bool, bool, (), True)
    )
    assert table.columns["flex_v"].tolist() == [[1], [2], [3]]
    with pytest.raises(SoftSenseError, match="unpacks to over"):
        read_mat(
            save_hdf5(path, chunks=(1, 500_000), **packing), ColumnSelection(bool, bool, (), True)
        )
    with pytest.raises(SoftSenseError, match="neither gzip nor LZF"):
        read_mat(
            save_hdf5(path, chunks=(1, 2), scaleoffset=2), ColumnSelection(bool, bool, (), True)
        )


def test_a_workbook_counts_as_it_unpacks(tmp_path):
    with ZipFile(tmp_path / "a.xlsx", "w", ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(3_000_000))
    with pytest.raises(SoftSenseError, match="unpacks to over 10 times its size"):
        read_recording(tmp_path / "a.xlsx")
