import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from adrwatch.sources.files import read_files
from adrwatch.store.decisions import save_decision
from adrwatch.store.erasure import erase_posts
from adrwatch.store.outbox import read_entries
from adrwatch.store.reader import iter_post_pages
from adrwatch.store.scrub import scrub_if_pending
from adrwatch.store.tables import dead_letters, decision_notes, outbox, posts
from support.samples import FLAGGED, encode_jsonl
from support.stores import PipelineHarness
from support.system import find_free_port

ANN = {"id": "1", "author": "ann", "text": FLAGGED}
BOB = {"id": "2", "author": "bob", "text": f"{FLAGGED}, says ann"}


def make_dead_letters(post):
    return [
        post | {"text": "poison"},
        post | {"rating": 11},
        json.dumps(post).encode()[:-5],
        "\t".join(post.values()).encode(),
    ]


@pytest.mark.parametrize(("ids", "authors"), [(["1"], []), ([], ["ann"])])
def test_forget_erases_and_excludes_one_authors_posts_and_letters(harness, ids, authors):
    harness.send_records(
        ANN, BOB, ANN | {"source": "other"}, *make_dead_letters(ANN), *make_dead_letters(BOB)
    )
    assert erase_posts(harness.store, "default", ids, authors) == (1, 4, [], 0)
    assert harness.send_records(ANN, *make_dead_letters(ANN)[:3]) == {"deleted": 4}
    assert {(post.source, post.id) for post in harness.list_posts()} == {
        ("default", "2"),
        ("other", "1"),
    }
    assert [b"bob" in letter.raw for letter in harness.list_dead_letters()] == [True] * 4


def test_forget_accepts_the_hashes_that_export_shows(harness):
    harness.send_records(ANN, BOB | {"source": "x"})
    by_source = {post.source: post for post in harness.list_posts()}
    assert (
        erase_posts(
            harness.store, "default", [by_source["x"].id], [by_source["default"].author]
        ).posts
        == 2
    )


@pytest.mark.parametrize("source", ["default", "x"])
@pytest.mark.parametrize("name", ["carolb", "@CAROLB", "4711"])
def test_forget_matches_an_account_id_or_a_handle_in_any_case(harness, source, name):
    carol = {"source": source, "id": "3", "author": "4711", "author_handle": "CaRolB"} | {
        "text": FLAGGED
    }
    harness.send_records(carol, BOB | {"source": source})
    assert erase_posts(harness.store, source, ["9"], [name, "dave"]) == (1, 0, [0, 2], 0)
    assert harness.send_records(carol | {"id": "4"}) == {"deleted": 1}
    assert len(harness.list_posts()) == 1


TWEET = {"id_str": "10", "text": FLAGGED, "user": {"id_str": "4711", "screen_name": "Carol"}}
RETWEET = {"id_str": "11", "text": "RT", "user": {"id_str": "5", "screen_name": "bob"}}
PAGE = {
    "data": [{"id": "10", "text": FLAGGED, "author_id": "4711", "edit_history_tweet_ids": ["10"]}],
    "includes": {"users": [{"id": "4711", "username": "Carol"}]},
}


@pytest.mark.parametrize(
    "content",
    [
        encode_jsonl([RETWEET | {"retweeted_status": TWEET}]),
        encode_jsonl([PAGE]),
        f"tweet_id,user_id,username,text\n10,4711,Carol,{FLAGGED}\n".encode(),
    ],
    ids=["retweet.jsonl", "page.jsonl", "table.csv"],
)
def test_forget_matches_the_handle_in_a_tweet_file(tmp_path, request, content):
    (path := tmp_path / request.node.callspec.id).write_bytes(content)
    harness = PipelineHarness(f"sqlite:///{tmp_path}/a.db")
    [batch] = read_files([path], 10)
    asyncio.run(harness.pipeline.process_batch(batch))
    result = erase_posts(harness.store, batch.posts[0].source, [], ["bob", "carol"])
    assert result == (1, 0, [0], 0)


def test_forget_is_permanent_even_after_a_deletion_by_the_source(harness):
    harness.send_records(ANN, BOB, {"id": "2", "deleted": True})
    erase_posts(harness.store, "default", ["2"], ["ANN"])
    harness.store.delete_expired(datetime.now(UTC) + timedelta(36_500))
    assert harness.send_records(ANN, ANN | {"id": "5"}, BOB) == {"deleted": 3}


def test_an_unfinished_export_does_not_block_erasure(tmp_path, monkeypatch):
    monkeypatch.setattr("adrwatch.store.reader._PAGE_SIZE", 1)
    harness = PipelineHarness(f"sqlite:///{tmp_path}/a.db")
    harness.send_records(*(ANN | {"id": str(number)} for number in range(4)))
    exports = [iter_post_pages(harness.store.database) for _ in range(20)]
    assert [next(pages)[0].id for pages in exports] == ["0"] * 20
    erase_posts(harness.store, "default", ["1"], [])
    scrub_if_pending(harness.store.database)
    harness.send_records(*(ANN | {"id": name, "edited_at": "2024-01-01"} for name in "02"))
    assert [post.id for page in exports[0] for post in page] == ["2", "3"]


def test_forget_withdraws_an_unsent_alert(db):
    channel = {"type": "slack", "url": f"http://127.0.0.1:{find_free_port()}/"}
    harness = PipelineHarness(
        db, alerts={"channels": {"out": channel}, "rules": {"all": {"channels": "out"}}}
    )
    harness.send_records(ANN, BOB)
    erase_posts(harness.store, "default", [], ["ann"])
    with harness.store.database.begin_read() as connection:
        entries = read_entries(connection, outbox.select().order_by("seq"))
    assert [entry.post and entry.post.text for entry in entries] == [None, BOB["text"]]


def test_an_account_deletion_finds_rows_that_do_not_show_their_author(harness):
    harness.send_records(*(post | {"source": "x"} for post in (ANN, ANN | {"id": "3"}, BOB)))
    assert len({row.author_seal[1:] for row in harness.list_rows(posts)}) == 3
    harness.send_records({"source": "x", "author": "ann", "deleted": True})
    assert [row.key for row in harness.list_rows(posts)] == [
        harness.store.hasher.hash_post("x", "2")
    ]


def test_retention_erases_the_text_and_keeps_the_counts(db):
    harness = PipelineHarness(db, retention_days=3)
    post = ANN | {"url": "https://example.org/1", "condition": "worry"}
    harness.send_records(post, b"broken")
    save_decision(
        harness.store.database, harness.list_rows(posts)[0].key, "confirmed", "eve", "a quotation"
    )
    [before] = harness.list_posts()
    harness.store.delete_expired(datetime.now(UTC) + timedelta(2))
    assert harness.list_posts() == [before] and harness.list_rows(dead_letters)

    harness.store.delete_expired(datetime.now(UTC) + timedelta(4))
    assert harness.send_records(post) == {"duplicate": 1}
    [after] = harness.list_posts()
    assert (after.text, after.url, after.condition) == (None, None, None) and after.id != "1"
    assert (after.day, after.score, after.reactions[0].term) == (before.day, 0.9, "nausea")
    assert not harness.list_rows(dead_letters) and not harness.list_rows(decision_notes)
    assert erase_posts(harness.store, "default", [], ["ann"]).posts == 1
