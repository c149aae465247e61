import random
import tracemalloc

import cramjam
import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from hypothesis import given, settings
from hypothesis import strategies as st

from adrwatch.broker.messages import MAX_MESSAGE_BYTES, OVERSIZED_REASON, unpack_message
from adrwatch.broker.record_batches import StreamingRecords

CODEC_IDS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
HEADER_BYTES = 61


def build_batch(codec, values, headers=()):
    builder = DefaultRecordBatchBuilder(2, CODEC_IDS[codec], 0, -1, -1, -1, 1 << 30)
    for offset, value in enumerate(values):
        builder.append(offset, 1_000 - offset, b"key", value, list(headers))
    return bytes(builder.build())


def replace_payload(batch, payload):
    length = HEADER_BYTES + len(payload) - 12
    return batch[:8] + length.to_bytes(4) + batch[12:HEADER_BYTES] + payload


def read_records(data, reader_class=StreamingRecords):
    reader, records = reader_class(data), []
    while reader.has_next():
        records += reader.next_batch()
    return [(r.offset, r.timestamp, r.value or b"", list(r.headers)) for r in records]


@pytest.mark.parametrize("codec", CODEC_IDS)
@settings(max_examples=15)
@given(
    st.lists(st.none() | st.binary(), max_size=4),
    st.lists(st.tuples(st.text(), st.binary()), max_size=3),
)
def test_records_equal_those_read_by_aiokafka(codec, values, headers):
    incompressible = random.Random(0).randbytes(140_000)
    batch = build_batch(codec, [*values, incompressible, b"a" * 200_000], headers)
    data = batch * 2 + batch[:100]  # a fetch can end with a partial batch
    assert read_records(data) == read_records(data, MemoryRecords)


def test_snappy_without_xerial_framing_is_read():
    values = [b"a" * 1_000, b"b"]
    payload = bytes(cramjam.snappy.compress_raw(build_batch("none", values)[HEADER_BYTES:]))
    data = replace_payload(build_batch("snappy", values), payload)
    assert [value for _, _, value, _ in read_records(data)] == values


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_an_oversized_record_is_skipped_in_bounded_memory(codec):
    data = build_batch(codec, [b"before", b"x" * 2 * MAX_MESSAGE_BYTES, b"after"])
    tracemalloc.start()
    before, (_, _, value, headers), after = read_records(data)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < MAX_MESSAGE_BYTES
    assert (before[2], after[2]) == (b"before", b"after")
    [unreadable] = unpack_message(value, dict(headers), "topic").unreadable
    assert unreadable.reason == OVERSIZED_REASON and unreadable.raw.startswith(b"xxx")


@pytest.mark.parametrize("codec", CODEC_IDS)
@settings(max_examples=25)
@given(st.binary(max_size=12))
def test_a_corrupt_batch_becomes_an_unreadable_record(codec, payload):
    data = replace_payload(build_batch(codec, [b"a" * 1_000] * 20), payload)
    offset, _, value, headers = read_records(data)[-1]
    [unreadable] = unpack_message(value, dict(headers), "topic").unreadable
    assert (offset, unreadable.raw) == (19, payload)
