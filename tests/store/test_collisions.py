import itertools
from datetime import UTC, date, datetime, timedelta

import pytest

from adrwatch.store.erasure import erase_posts
from adrwatch.store.tables import outbox, posts
from support.samples import FLAGGED
from support.stores import PipelineHarness
from support.system import find_free_port

JANUARY = {"id": "1", "text": f"{FLAGGED} in January"}
FEBRUARY = {"id": "1", "text": f"{FLAGGED} in February"}
EDIT = {"id": "1", "text": f"{FLAGGED} in March", "edited_at": "2026-03-01T00:00:00Z"}
REPOST = {"id": "9", "repost_of": "1", "text": f"RT {FLAGGED} in Ja…"}
DELETION = {"id": "1", "deleted": True}


def list_texts(harness, source="default"):
    return sorted(post.text for post in harness.list_posts() if post.source == source)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([JANUARY, FEBRUARY, REPOST], [FEBRUARY, JANUARY]),
        ([JANUARY, FEBRUARY, DELETION], []),
        ([JANUARY | {"author": "ann"}, EDIT | {"author": "bob"}], [JANUARY, EDIT]),
        (
            [
                JANUARY | {"author": "ann"},
                FEBRUARY | {"author": "bob"},
                {"author": "ann", "deleted": True},
            ],
            [FEBRUARY],
        ),
    ],
)
def test_colliding_ids_give_the_same_posts_in_any_order_and_on_reload(harness, records, expected):
    for index, order in enumerate(itertools.permutations(records)):
        separate, batched = (
            [record | {"source": f"{name}{index}"} for record in order] for name in "sb"
        )
        for record in separate:
            harness.send_records(record)
        harness.send_records(*batched)
        assert "stored" not in harness.send_records(*separate, *batched)
        for name in "sb":
            assert list_texts(harness, f"{name}{index}") == [each["text"] for each in expected]


def test_an_edit_replaces_only_the_post_of_its_author(harness):
    originals = JANUARY | {"author": "ann"}, FEBRUARY | {"author": "bob"}
    harness.send_records(*originals)
    harness.send_records(EDIT | {"author": "bob"})
    assert harness.send_records(*originals) == {"duplicate": 2}
    assert list_texts(harness) == [JANUARY["text"], EDIT["text"]]


def test_forget_excludes_the_erased_post_but_not_another_with_its_id(harness):
    harness.send_records(JANUARY)
    assert [erase_posts(harness.store, "default", ["1"], []).posts for _ in range(2)] == [1, 0]
    assert harness.send_records(FEBRUARY) == {"stored": 1}
    assert harness.send_records(JANUARY, EDIT, REPOST) == {"deleted": 3}
    assert list_texts(harness) == [FEBRUARY["text"]]
    assert erase_posts(harness.store, "default", ["1"], []).posts == 1
    assert harness.send_records(JANUARY, FEBRUARY) == {"deleted": 2}


def test_forget_by_key_erases_one_of_two_colliding_posts(harness):
    harness.send_records(JANUARY, FEBRUARY)
    assert erase_posts(harness.store, "default", [harness.list_posts()[0].key], []).posts == 1
    assert harness.send_records(JANUARY, FEBRUARY) == {"deleted": 1, "duplicate": 1}
    assert list_texts(harness) == [FEBRUARY["text"]]


def test_colliding_posts_each_raise_an_alert(db):
    alerts = {
        "channels": {"hook": {"type": "slack", "url": f"http://127.0.0.1:{find_free_port()}/"}},
        "rules": {"all": {"channels": ["hook"]}},
    }
    harness = PipelineHarness(db, alerts=alerts)
    harness.send_records(JANUARY, FEBRUARY)
    keys = {row.key for row in harness.list_rows(posts)}
    assert {row.post_key for row in harness.list_rows(outbox)} == keys and len(keys) == 2


def test_a_reload_fills_in_missing_fields_and_overwrites_none(harness):
    harness.send_records(JANUARY | {"lang": "en"}, JANUARY | {"source": "x"})
    assert [post.dated for post in harness.list_posts()] == [False, False]
    complete = JANUARY | {"posted_at": "2009-05-04T10:00:00Z", "author": "ann", "community": "ssri"}
    assert harness.send_records(complete, complete | {"source": "x"}) == {"duplicate": 2}
    harness.send_records(complete | {"posted_at": "2020-01-01T00:00:00Z"})
    readable, private = harness.list_posts()
    assert readable.day == private.day == date(2009, 5, 4) and readable.dated and private.dated
    assert (readable.lang, readable.community, readable.posted_at.hour) == ("en", "ssri", 10)
    assert (private.posted_at, private.community, private.author) == (None, None, None)
    for source in ("default", "x"):
        assert erase_posts(harness.store, source, [], ["ann"]).posts == 1


def test_a_reload_does_not_restore_expired_fields(db):
    harness = PipelineHarness(db, retention_days=1)
    record = JANUARY | {"url": "https://example.org/1"}
    harness.send_records(record)
    harness.store.delete_expired(datetime.now(UTC) + timedelta(days=2))
    assert harness.send_records(record) == {"duplicate": 1}
    assert [(post.text, post.url) for post in harness.list_posts()] == [(None, None)]
