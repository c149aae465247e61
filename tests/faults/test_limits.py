"""Within the limits, processing time is linear and every text can be stored."""

import time
from statistics import median

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adrwatch.core.post import Post, decode_record
from adrwatch.store.dead_letters import compile_field_pattern, extract_identifiers
from adrwatch.store.hashing import Hasher
from adrwatch.store.masking import mask_text
from support.samples import FLAGGED, encode_jsonl

PATTERNS = [
    *"a1 @.-(\n#&'😀\x00é\u0301\u200b",
    *("a.", "a@", "@a.", "1 ", "+1", "(1", "a-", "a'", "&#", "u/", "http://", "www.", "x.com/"),
    *(
        "http://a.b/(",
        "https://a.b/[(]",
        "not ",
        "no nausea, ",
        "sertraline ",
        "sertraline nausea ",
    ),
    *('"id":', '"id":"\\', '"id":  '),
]


@pytest.fixture(scope="module")
def detector():
    from adrwatch_models import Detector

    return Detector.load()


@pytest.mark.parametrize("pattern", PATTERNS, ids=ascii)
def test_time_grows_linearly(detector, pattern):
    def measure_seconds(length, attempt):
        # Each text is distinct, so that no attempt hits a cache.
        text = (f"{FLAGGED} {attempt} " + pattern * length)[:length]
        start_time = time.process_time()
        decode_record(encode_jsonl([{"text": text}]))
        detector.detect([Post(text=text), Post(text=text, drug="sertraline")])
        Hasher("key").hash_text(mask_text(text))
        extract_identifiers(text.encode())
        compile_field_pattern("a").search(text.encode())
        return time.process_time() - start_time

    # Ten times the text costs a hundred times as much if any step is quadratic.
    short_seconds, long_seconds = (
        median(measure_seconds(length, attempt) for attempt in range(3))
        for length in (2_000, 20_000)
    )
    assert long_seconds < 25 * short_seconds + 0.02


def test_deep_nesting_below_the_limit_is_read():
    nested_member = b'"a": ' + b"[" * 500 + b"]" * 500
    assert decode_record(b'{%b, "text": "a", "id": "1"}' % nested_member) == decode_record(
        b'{%b, "text": "a", "id": 1}' % nested_member
    )


SPECIAL_CHARACTERS = st.text(
    st.sampled_from("\x00\ud800\udfff😀\uffff\u2028\\%'\"a"), min_size=1, max_size=9
)
NAMES = ["source", "id", "author", "url", "repost_of", "drug", "condition"]
TIMES = st.sampled_from(["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", None])


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries({}, optional=dict.fromkeys(NAMES, SPECIAL_CHARACTERS)),
    SPECIAL_CHARACTERS,
    TIMES,
)
def test_nul_surrogates_and_emoji_are_stored_in_any_field(harness, fields, prefix, timestamp):
    post = fields | {"text": f"{prefix} {FLAGGED}", "posted_at": timestamp, "edited_at": timestamp}
    outcomes = harness.send_records(post, post | {"text": "poison"}, post | {"rating": 0})
    assert outcomes["stored"] + outcomes["duplicate"] == 1 and outcomes["dead_lettered"] == 2
    for stored in harness.list_posts():
        assert stored.text[stored.drugs[0].start : stored.drugs[0].end] == "sertraline"
