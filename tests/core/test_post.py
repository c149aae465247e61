import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch.core.post import (
    MAX_LINE_BYTES,
    MAX_TEXT_CHARS,
    Batch,
    Deletion,
    Post,
    decode_record,
    encode_record,
)
from support.samples import encode_jsonl


def test_defaults():
    post = decode_record(b'{"text": "hello", "likes": 3}')
    assert (post.source, post.kind) == ("default", "tweet")
    assert post.id == decode_record(b'{"text":"hello","url":null}').id
    assert post.id != decode_record(b'{"text": "hello", "author": "a"}').id


@pytest.mark.parametrize("field", [{"drug": "aspirin"}, {"rating": 2}])
def test_a_drug_or_rating_makes_a_review(field):
    assert decode_record(encode_jsonl([{"text": "", **field}])).kind == "review"


@pytest.mark.parametrize("time", ["2024-03-01", "2024-03-01T02:00:00+02:00", "2024-03-01 00:00"])
def test_times_become_utc(time):
    posted_at = decode_record(encode_jsonl([{"text": "a", "posted_at": time}])).posted_at
    assert (posted_at, posted_at.tzinfo) == (datetime(2024, 3, 1, tzinfo=UTC), UTC)


def test_coerced_values_give_the_same_post():
    coercible_line = b'\xef\xbb\xbf{"text": "a\\ud800", "id": 7, "rating": "4", "source": null}\r'
    assert decode_record(coercible_line) == decode_record(
        b'{"text": "a\\ufffd", "id": "7", "rating": 4}'
    )


def test_a_deletion_that_quotes_its_text_is_still_a_deletion():
    assert decode_record(b'{"id": "1", "text": "a", "deleted": true}') == Deletion(id="1")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"text": "secret', "Not valid JSON"),
        (b'{"text": "secret \xff"}', "UTF-8"),
        (b'["secret"]', "JSON object"),
        (b'{"body": "secret"}', "`text`"),
        (b'{"text": "a", "kind": "secret"}', "kind"),
        (b'{"text": "a", "rating": 9}', "rating"),
        (b'{"text": "a", "posted_at": "secret"}', "ISO 8601"),
        (b'{"text": "a", "posted_at": "0001-01-01T00:00:00+05:00"}', "out of range"),
        (b'{"deleted": true}', "`id` or an `author`"),
        pytest.param(b'{"text": "a", "x": ' + b"[" * 200_000, "nested", id="deep"),
        pytest.param(
            encode_jsonl([{"text": "a" * (MAX_TEXT_CHARS + 1)}]), "length", id="long text"
        ),
        pytest.param(b" " * MAX_LINE_BYTES + b"{}", "longer", id="long line"),
    ],
)
def test_validation_error_names_the_cause_without_quoting_the_line(line, reason):
    batch = Batch()
    batch.add_lines([b"", line, b'{"text": "fine"}'], "file")
    [unreadable] = batch.unreadable
    assert reason in unreadable.reason and "secret" not in unreadable.reason
    assert unreadable.origin == "file:2"
    assert len(batch.posts) == 1


FIELDS = ["text", "id", "source", "kind", "rating", "posted_at", "author", "deleted", "repost_of"]
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3), st.text(st.characters()))
def test_any_object_is_rejected_or_round_trips(fields, text):
    batch = Batch()
    batch.add_lines([encode_jsonl([{"text": text, **fields}])], "file")
    assert len(batch) == 1
    for record in (*batch.posts, *batch.deletions):
        assert decode_record(encode_record(record)) == record


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "Zoloft", "text": "nausea"}, "Zoloft\n\nnausea"),
        ({"title": "Zoloft"}, "Zoloft"),
        ({"title": " ", "text": "nausea"}, "nausea"),
        ({"title": {"rendered": "Zoloft"}, "context": [1], "text": "nausea"}, "nausea"),
    ],
)
def test_title_is_joined_once(fields, expected):
    post = decode_record(json.dumps(fields).encode())
    assert (post.text, post.title) == (expected, None)
    assert decode_record(encode_record(post)) == post


def test_title_counts_toward_the_text_limit():
    with pytest.raises(ValueError, match="50,003 characters"):
        decode_record(json.dumps({"title": "a", "text": "b" * 50_000}).encode())


def test_context_is_truncated_and_round_trips():
    post = decode_record(encode_record(Post(text="a", community="Ozempic", context="b" * 99_999)))
    assert (post.community, post.context) == ("Ozempic", "b" * 10_000)


def test_derived_id_is_stable_across_releases():
    post = Post(text="Zoloft gave me nausea", author="a", drug="zoloft")
    assert post.id == "77b8f267d858a0c477b34a20"
