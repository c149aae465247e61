import asyncio

import pytest
import sqlalchemy as sa
from prometheus_client import REGISTRY

from adrwatch.core import metrics
from adrwatch.core.errors import UserError
from adrwatch.core.post import Batch, Post
from adrwatch.store.tables import dead_letters
from support.samples import FLAGGED, UNFLAGGED, make_posts
from support.stores import KeywordDetector


def test_each_record_has_one_outcome(harness):
    outcomes = harness.send_records(
        {"id": "1", "text": FLAGGED},
        {"id": "1", "text": FLAGGED},
        {"id": "2", "text": UNFLAGGED},
        {"id": "3", "text": FLAGGED, "lang": "fr"},
        {"id": "4", "deleted": True},
        b"not json",
    )
    names = ["stored", "duplicate", "not_flagged", "skipped", "deleted", "dead_lettered"]
    assert outcomes == dict.fromkeys(names, 1)


def test_unflagged_posts_open_no_connection(harness):
    connections = []
    sa.event.listen(harness.store.database.engine, "engine_connect", connections.append)
    harness.send_records({"text": UNFLAGGED}, {"text": FLAGGED, "lang": "fr"})
    assert not connections
    harness.send_records({"text": FLAGGED})
    # PostgreSQL updates the search index on a second connection, outside the write lock.
    assert len(connections) == (1 if harness.store.database.path else 2)


def test_detector_failure_dead_letters_only_the_failing_post(harness, caplog):
    outcomes = harness.send_records(
        *make_posts(5), {"id": "bad", "text": "poison"}, *make_posts(5, start=5)
    )
    assert outcomes == {"stored": 5, "not_flagged": 5, "dead_lettered": 1}
    [letter] = harness.list_dead_letters()
    assert b"poison" in letter.raw
    assert "poison" not in letter.reason + caplog.text


def test_memory_error_splits_the_batch(harness, monkeypatch):
    screen = KeywordDetector.screen

    def screen_small_batches(self, posts):
        if len(posts) > 3:
            raise MemoryError
        return screen(self, posts)

    monkeypatch.setattr(KeywordDetector, "screen", screen_small_batches)
    assert harness.send_records(*make_posts(50)) == {"stored": 25, "not_flagged": 25}


def test_source_labels_are_bounded(harness, monkeypatch):
    monkeypatch.setattr(metrics, "_sources", set())
    before = REGISTRY.get_sample_value("adrwatch_received_total", {"source": "other"}) or 0
    harness.send_records(
        *({"text": "a", "source": f"s{n}"} for n in range(metrics.MAX_SOURCES + 5))
    )
    assert REGISTRY.get_sample_value("adrwatch_received_total", {"source": "other"}) == before + 5


def test_the_self_test_distinguishes_a_faulty_detector_from_invalid_input(harness, monkeypatch):
    def process_posts(text):
        batch = Batch([Post(id=str(index), text=text) for index in range(20)])
        asyncio.run(harness.pipeline.process_batch(batch, self_test=True))

    process_posts("poison")
    assert len(harness.list_rows(dead_letters)) == 20
    monkeypatch.setattr(KeywordDetector, "screen", lambda self, posts: 1 / 0)
    with pytest.raises(UserError, match="ZeroDivisionError on a built-in valid post"):
        process_posts(FLAGGED)
    assert len(harness.list_rows(dead_letters)) == 20
