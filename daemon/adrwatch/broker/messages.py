"""Kafka messages: records as JSON Lines or one JSON document, or an unreadable record."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from adrwatch.core.post import MAX_LINE_BYTES, Batch, Record, UnreadableRecord, encode_record

MESSAGE_BYTES = 64_000  # some hundreds of posts, which makes Faust's cost per message negligible
MAX_MESSAGE_BYTES = 16 << 20  # decompressed; by default brokers accept 1 MiB compressed
MAX_MESSAGE_RECORDS = 50_000
OVERSIZED_REASON = (
    f"The message exceeds {MAX_MESSAGE_BYTES:,} bytes or {MAX_MESSAGE_RECORDS:,} records"
)
_MAX_DOCUMENT_COMMAS = 40 * MAX_MESSAGE_RECORDS  # bounds the element count before parsing
_INDENTED_START = re.compile(rb"\s*[\[{]+[ \t\r]*\n")
# The escape of half a surrogate pair, as in a truncated tweet. msgspec rejects the whole document.
_LONE_SURROGATE = re.compile(
    rb"\\u(?<!\\\\u)(?i:d[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\u)d[c-f]..)"
)
_OBJECT_BOUNDARY = re.compile(rb"(?<=\n\})\s*(?=\{)")
REASON_HEADER = "adrwatch-unreadable"
_ORIGIN_HEADER = "adrwatch-origin"
_SOURCE_HEADER = "adrwatch-source"
_document_decoder = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])


class Message(NamedTuple):
    source: str
    value: bytes
    headers: list[tuple[str, bytes]]


def pack_batch(batch: Batch) -> Iterator[Message]:
    lines: dict[str, list[bytes]] = defaultdict(list)
    unreadable = list(batch.unreadable)
    records: list[Record] = [*batch.posts, *batch.deletions]
    for record in records:
        line = encode_record(record)
        if len(line) <= MAX_LINE_BYTES:
            lines[record.source].append(line)
        else:
            origin = f"{record.source}:kafka"
            unreadable.append(
                UnreadableRecord(line, "Too long for a message", origin, record.source)
            )
    for source, source_lines in lines.items():
        yield from (Message(source, value, []) for value in _join_lines(source_lines))
    for item in unreadable:
        fields = {
            REASON_HEADER: item.reason,
            _ORIGIN_HEADER: item.origin,
            _SOURCE_HEADER: item.source or "",
        }
        headers = [(name, text.encode(errors="replace")) for name, text in fields.items()]
        yield Message(item.source or "default", item.raw[: MAX_LINE_BYTES + 1], headers)


def unpack_message(
    value: bytes, headers: Mapping[str, bytes | None], origin: str, source: str | None = None
) -> Batch:
    """Return the records of a message. `source` is the topic's, if it has one. Never raises."""
    if headers.get(REASON_HEADER):
        reason, header_origin, header_source = (
            (headers.get(name) or b"").decode(errors="replace")
            for name in (REASON_HEADER, _ORIGIN_HEADER, _SOURCE_HEADER)
        )
        record = UnreadableRecord(value, reason, header_origin or origin, header_source or source)
        return Batch(unreadable=[record])
    batch = _decode_value(value, origin)
    for item in batch.unreadable:
        item.source = source
    return batch


def _decode_value(value: bytes, origin: str) -> Batch:
    batch = Batch()
    records = _split_records(value) if len(value) <= MAX_MESSAGE_BYTES else None
    if records is None or len(records) > MAX_MESSAGE_RECORDS:
        batch.add_record(UnreadableRecord(value[: MAX_LINE_BYTES + 1], OVERSIZED_REASON, origin))
    else:
        batch.add_lines(records, origin)
    return batch


def _split_records(value: bytes) -> list[bytes]:
    """Return the JSON text of each record, up to one more than MAX_MESSAGE_RECORDS."""
    value = value.removeprefix(codecs.BOM_UTF8)
    if value.count(b",") <= _MAX_DOCUMENT_COMMAS:
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return _split_document(_LONE_SURROGATE.sub(rb"\\ufffd", value))
    if _INDENTED_START.match(value):  # consecutive indented objects, or one invalid document
        return _OBJECT_BOUNDARY.split(value, MAX_MESSAGE_RECORDS)
    return value.rstrip().split(b"\n", MAX_MESSAGE_RECORDS)


def _split_document(value: bytes) -> list[bytes]:
    """Split an array, or an object with one array of records. Any other object is one record."""
    document = _document_decoder.decode(value)
    if isinstance(document, list):
        return [bytes(element) for element in document[: MAX_MESSAGE_RECORDS + 1]]
    if document.keys().isdisjoint(("text", "deleted", "id")):
        arrays = [member for member in map(bytes, document.values()) if member.startswith(b"[")]
        if len(arrays) == 1:
            return _split_document(arrays[0]) or [value]
    return [value]


def _join_lines(lines: list[bytes]) -> Iterator[bytes]:
    start = size = 0
    for index, line in enumerate(lines):
        if size and size + len(line) > MESSAGE_BYTES:
            yield b"\n".join(lines[start:index])
            start, size = index, 0
        size += len(line) + 1
    yield b"\n".join(lines[start:])
