"""One MCAP file of a bag, whole or cut short."""

import struct
import zlib
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from mcap.exceptions import EndOfFile, RecordLengthLimitExceeded
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from softsense_ros.recordings.unpacking import Unpacker

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # the kind of record, and its length
_MESSAGE = struct.Struct("<H4xQ8x")  # the channel and the log time, which precede the data
_TIME = itemgetter(1)


class Connection(NamedTuple):
    """A channel, under the names that the readers of rosbags give theirs."""

    id: int
    topic: str
    msgtype: str


_Message = tuple[Connection, int, bytes]


class McapPart:
    """Reads a file without a footer as far as its last whole record.

    The library would unpack a chunk whole, whatever its size, so that is done here, within limits.
    """

    def __init__(self, path: Path, unpacker: Unpacker) -> None:
        self._path, self._unpacker = path, unpacker
        self.connections: list[Connection] = []

    def open(self) -> None:
        """Find the channels: in the summary, or else by reading everything."""
        self._file = self._path.open("rb")
        try:
            self._find_channels()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Release the file."""
        self._file.close()

    def messages(self, connections: Collection[Connection]) -> Iterator[_Message]:
        """In the order of time, or without an index in the order of the file."""
        wanted = {connection.id: connection for connection in connections}
        if self._chunks:
            return self._indexed(wanted)
        return (
            (wanted[record.channel_id], record.log_time, record.data)
            for record in self._scanned()
            if isinstance(record, Message) and record.channel_id in wanted
        )

    def _find_channels(self) -> None:
        if self._file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("it does not start as an MCAP file does")
        self._size = self._file.seek(0, 2)
        self._file.seek(-len(_MAGIC), 2)
        self._finished = self._size > len(_MAGIC) and self._file.read() == _MAGIC
        self._file.seek(0)
        summary = SeekingReader(self._file).get_summary() if self._finished else None
        self._chunks: list[ChunkIndex] = []
        records: Iterable[McapRecord] = self._scanned()
        if summary and summary.channels and summary.schemas:
            by_place = {index.chunk_start_offset: index for index in summary.chunk_indexes}
            self._chunks = sorted(by_place.values(), key=lambda index: index.message_start_time)
            records = [*summary.schemas.values(), *summary.channels.values()]
        types, channels = {}, {}
        for record in records:
            if isinstance(record, Schema):
                types[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record
        self.connections = [
            Connection(c.id, c.topic, types.get(c.schema_id, "")) for c in channels.values()
        ]

    def _records_at(self, offset: int) -> Iterator[McapRecord]:
        self._file.seek(offset)
        limit = self._size - offset
        return StreamReader(self._file, True, emit_chunks=True, record_size_limit=limit).records

    def _scanned(self) -> Iterator[McapRecord]:
        records = self._records_at(len(_MAGIC))
        while True:
            try:
                record = next(records, None)
            except (EndOfFile, RecordLengthLimitExceeded, struct.error, UnicodeError) as error:
                if self._finished:
                    raise ValueError("a record in it is damaged") from error
                return
            if record is None:
                return
            yield from (
                breakup_chunk(self._unpacked(record)) if isinstance(record, Chunk) else [record]
            )

    def _indexed(self, channels: Mapping[int, Connection]) -> Iterator[_Message]:
        """Chunks may overlap in time, so messages wait until no later chunk can precede them."""
        waiting: list[_Message] = []
        chunks = [
            index
            for index in self._chunks
            if not index.message_index_offsets or index.message_index_offsets.keys() & channels
        ]
        next_starts = [*(index.message_start_time for index in chunks[1:]), inf]
        for index, next_start in zip(chunks, next_starts, strict=False):
            chunk = next(self._records_at(index.chunk_start_offset))
            if not isinstance(chunk, Chunk):
                raise ValueError("its index does not match its chunks")
            waiting += _messages_in(self._unpacked(chunk).data, channels)
            waiting.sort(key=_TIME)
            ready = bisect_right(waiting, next_start, key=_TIME)
            yield from waiting[:ready]
            del waiting[:ready]

    def _unpacked(self, chunk: Chunk) -> Chunk:
        if chunk.compression:
            data = self._unpacker.piece(chunk.compression, chunk.data)
            chunk = replace(chunk, compression="", data=data)
        if chunk.uncompressed_crc not in (0, zlib.crc32(chunk.data)):
            raise ValueError("a chunk does not match its checksum")
        return chunk


def _messages_in(records: bytes, channels: Mapping[int, Connection]) -> list[_Message]:
    """Those of an unpacked chunk. The library's `breakup_chunk` takes four times as long."""
    messages, end, message_kind = [], 0, int(Opcode.MESSAGE)
    while end < len(records):
        kind, length = _RECORD.unpack_from(records, end)
        start = end + _RECORD.size
        end = start + length
        if kind == message_kind:
            channel, time = _MESSAGE.unpack_from(records, start)
            if channel in channels:
                messages.append((channels[channel], time, records[start + _MESSAGE.size : end]))
    if end > len(records):
        raise ValueError("a record in it is damaged")
    return messages
