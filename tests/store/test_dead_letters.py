import asyncio
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch.config.sources import FileOptions
from adrwatch.sources.files import read_files
from adrwatch.sources.x.responses import parse_page
from adrwatch.store.dead_letters import extract_identifiers
from adrwatch.store.tables import dead_letters
from support.samples import FLAGGED, encode_jsonl
from support.stores import KeywordDetector


def test_a_retry_stores_what_now_works_and_leaves_the_rest_as_it_was(harness, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(KeywordDetector, "screen", None)
        harness.send_records(
            {"id": "1", "text": FLAGGED}, {"text": "plain"}, {"text": "poison"}, b"broken"
        )
    page = harness.list_dead_letters()
    still_failing = [
        letter for letter in page if b"poison" in letter.raw or letter.raw == b"broken"
    ]
    outcome_counts = asyncio.run(harness.pipeline.retry_dead_letters(page))
    assert sorted(outcome for _, outcome in outcome_counts.elements()) == [
        *("dead_lettered", "dead_lettered", "not_flagged", "stored")
    ]
    assert [post.id for post in harness.list_posts()] == ["1"]
    assert harness.list_dead_letters() == still_failing


@given(st.text(), st.text(min_size=1), st.text(min_size=1))
def test_identifiers_are_extracted_from_truncated_json(text, name, author):
    line = encode_jsonl(
        [{"text": f'"id": "{text}"', "id": name, "author": author, "url": "cut here"}]
    )
    assert extract_identifiers(line[:-6]) == {"id": name, "author": author}


TWEET = {"id": "1", "author_id": "7", "text": FLAGGED, "referenced_tweets": 5, "source": "Web App"}
TWEET |= {"conversation_id": "1"}


@pytest.fixture(params=["file", "backfill"])
def letter_of_x(request, harness, tmp_path):
    (path := tmp_path / "tweets.jsonl").write_bytes(encode_jsonl([TWEET]))
    [batch] = read_files([path], 10, options=FileOptions(source="x"))
    if request.param == "backfill":
        batch = parse_page({"data": [TWEET]})
    asyncio.run(harness.pipeline.process_batch(batch))
    [letter] = harness.list_dead_letters()
    return letter


def test_a_letter_expires_and_is_retried_by_its_sources_rules(harness, letter_of_x):
    assert letter_of_x.expires_at - letter_of_x.received_at == timedelta(days=1)
    asyncio.run(harness.pipeline.retry_dead_letters([letter_of_x]))
    assert [(post.source, post.text) for post in harness.list_posts()] == [("x", None)]


@pytest.mark.parametrize(
    "target", [{"id": "1"}, {"author": "7"}, {"author": "7", "posted_before": "2024-01-01"}]
)
def test_its_sources_deletions_reach_a_letter(harness, letter_of_x, target):
    harness.send_records({"source": "x", "deleted": True, **target})
    assert harness.list_rows(dead_letters) == []


def test_a_tables_bad_row_keeps_its_own_source(tmp_path):
    (path := tmp_path / "a.csv").write_text("source,text,deleted\nx,rash,bad\n,rash,bad\n")
    batches = read_files([path], 10, options=FileOptions(source="forum"))
    assert [item.source for batch in batches for item in batch.unreadable] == ["x", "forum"]
