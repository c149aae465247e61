"""Reads Kafka record batches one record at a time. aiokafka decompresses a whole batch at once."""

import io
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from aiokafka.record.memory_records import MemoryRecords

from adrwatch.broker.decompression import DECOMPRESSORS
from adrwatch.broker.messages import MAX_MESSAGE_BYTES, OVERSIZED_REASON, REASON_HEADER
from adrwatch.core.post import MAX_LINE_BYTES

_MAX_RECORD_BYTES = MAX_MESSAGE_BYTES + (1 << 20)  # the value, plus the key and headers
_MAX_HEADER_COUNT = 64
_SKIP_BYTES = 1 << 18
_PREFIX = struct.Struct(">8xi4xb")  # a batch's length, excluding its first 12 bytes, and version
_HEADER = struct.Struct(">57xi")  # a version 2 batch's record count


class KafkaRecord(NamedTuple):
    """The attributes that aiokafka reads from a record. adrwatch does not use the key."""

    offset: int
    timestamp: int
    timestamp_type: int
    value: bytes
    headers: list[tuple[str, bytes]]
    key: None = None
    checksum: None = None


class StreamingRecords:
    """A replacement for aiokafka's MemoryRecords: the batches of one partition in a fetch."""

    def __init__(self, data: bytes) -> None:
        self._batches = MemoryRecords(data)
        self._remaining = memoryview(data)
        self.has_next = self._batches.has_next
        self.size_in_bytes = self._batches.size_in_bytes

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        length, version = _PREFIX.unpack_from(self._remaining)
        data, self._remaining = self._remaining[: length + 12], self._remaining[length + 12 :]
        return _StreamingBatch(batch, data) if version >= 2 else batch


class _StreamingBatch:
    """Replaces the record iterator of aiokafka's `batch`, whose serialized form is `data`."""

    def __init__(self, batch: Any, data: memoryview) -> None:
        self._batch = batch
        self._data = data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[KafkaRecord]:
        batch, payload = self._batch, self._data[_HEADER.size :]
        [record_count] = _HEADER.unpack_from(self._data)
        try:
            stream = DECOMPRESSORS[batch.compression_type](io.BytesIO(payload))
            for _ in range(record_count):
                yield self._read_record(stream)
        except MemoryError:
            raise
        except Exception as error:  # each codec has its own exception types
            reason = f"Cannot decode the record batch: {type(error).__name__}"
            record = KafkaRecord(batch.next_offset - 1, batch.max_timestamp, 0, bytes(payload), [])
            yield _mark_unreadable(record, reason)

    def _read_record(self, stream: io.BufferedIOBase) -> KafkaRecord:
        size = _read_varint(stream)
        is_oversized = size > _MAX_RECORD_BYTES
        body = io.BytesIO(stream.read(1 << 20 if is_oversized else max(size, 0)))
        unread_bytes = size - len(body.getvalue())
        while unread_bytes > 0 and (chunk := stream.read(min(unread_bytes, _SKIP_BYTES))):
            unread_bytes -= len(chunk)
        if unread_bytes or not size:
            raise EOFError

        batch = self._batch
        body.read(1)  # attributes, unused
        timestamp = batch.first_timestamp + _read_varint(body)
        offset = batch.base_offset + _read_varint(body)
        _key, value = _read_field(body), _read_field(body)
        headers = [
            (_read_field(body).decode(errors="replace"), _read_field(body))
            for _ in range(min(_read_varint(body), _MAX_HEADER_COUNT))
        ]
        if batch.timestamp_type:  # LogAppendTime
            timestamp = batch.max_timestamp
        record = KafkaRecord(offset, timestamp, batch.timestamp_type, value, headers)
        return _mark_unreadable(record, OVERSIZED_REASON) if is_oversized else record


def _mark_unreadable(record: KafkaRecord, reason: str) -> KafkaRecord:
    return record._replace(
        value=record.value[: MAX_LINE_BYTES + 1], headers=[(REASON_HEADER, reason.encode())]
    )


def _read_field(stream: io.BytesIO) -> bytes:
    """Read length-prefixed bytes. A null field, of length -1, is returned as empty."""
    return stream.read(max(_read_varint(stream), 0))


def _read_varint(stream: io.BufferedIOBase) -> int:
    """Read a zigzag-encoded integer, or return 0 at the end of `stream`."""
    value = 0
    for shift in range(0, 70, 7):
        byte = int.from_bytes(stream.read(1))
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return (value >> 1) ^ -(value & 1)
