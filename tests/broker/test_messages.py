import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch.broker.messages import (
    MAX_MESSAGE_RECORDS,
    MESSAGE_BYTES,
    OVERSIZED_REASON,
    pack_batch,
    unpack_message,
)
from adrwatch.core.post import Batch, Deletion, Post, UnreadableRecord


def test_batch_round_trips_through_messages():
    sent = Batch(
        [Post(text=f"line\nbreak {number} " * 10) for number in range(1_000)],
        [Deletion(id="1")],
        [UnreadableRecord(b'two\n{"text": "lines"}', "A reason", "file.csv:3", "x")],
    )
    messages = list(pack_batch(sent))
    assert len(messages) < 10
    received = Batch()
    for message in messages:
        assert len(message.value) <= MESSAGE_BYTES
        received.add_batch(unpack_message(message.value, dict(message.headers), "topic"))
    assert received == sent


@given(st.lists(st.binary() | st.sampled_from([b'{"text": "a"}', b'{"text":', b" "])))
def test_every_line_of_a_message_yields_a_record(lines):
    # A first line of "{" alone would make the message one indented post.
    value = b"\n".join([b'{"text": "first"}', *lines])
    batch = unpack_message(value, {}, "topic")
    assert len(batch) == sum(1 for line in value.split(b"\n") if line.strip())


RECORDS = [
    {"id": "1", "text": "a\n}\n{ \ud83d"},
    {"id": 2, "text": "😀 \\ud83d"},
    {"id": 3, "deleted": True},
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"count": 3, "posts": RECORDS}, indent="\t"),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
    ids=["array", "indented array", "wrapped array", "indented objects"],
)
def test_a_json_document_is_read_like_json_lines(text, newline, encoding):
    expected = Batch(
        [Post(id="1", text="a\n}\n{ \ufffd"), Post(id="2", text="😀 \\ud83d")], [Deletion(id="3")]
    )
    assert unpack_message(text.replace("\n", newline).encode(encoding), {}, "topic") == expected


def test_a_message_may_be_one_multiline_post():
    value = b'{"id": "1",\n "text": "a",\n "media": [{"text": "b"}]}\n'
    assert unpack_message(value, {}, "topic") == Batch([Post(id="1", text="a")])


def test_an_invalid_array_element_does_not_affect_the_others():
    batch = unpack_message(b'[\n{"text": "a"},\n7,\n{"text": "b"}\n]', {}, "topic")
    assert [post.text for post in batch.posts] == ["a", "b"]
    assert [(item.raw, item.origin) for item in batch.unreadable] == [(b"7", "topic:2")]


def test_a_truncated_document_is_one_unreadable_record():
    value = json.dumps(RECORDS, indent=2).encode()[:-20]
    assert [item.raw for item in unpack_message(value, {}, "topic").unreadable] == [value]


def test_the_record_limit_counts_array_elements_and_not_their_lines():
    def unpack_array(length):
        return unpack_message(b"[%b]" % b",".join([b'{\n"text": "a"\n}'] * length), {}, "topic")

    assert len(unpack_array(MAX_MESSAGE_RECORDS).posts) == MAX_MESSAGE_RECORDS
    [unreadable] = unpack_array(MAX_MESSAGE_RECORDS + 1).unreadable
    assert unreadable.reason == OVERSIZED_REASON


def test_an_unreadable_record_has_the_source_of_its_header_or_topic():
    [reported] = pack_batch(Batch(unreadable=[UnreadableRecord(b"row", "Bad", "a.csv:2", "x")]))
    assert reported.source == "x"
    batch = unpack_message(reported.value, dict(reported.headers), "topic")
    batch.add_batch(unpack_message(b"broken\nagain", {}, "topic", "x"))
    assert [item.source for item in batch.unreadable] == ["x"] * 3
