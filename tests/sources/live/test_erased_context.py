"""The text of a post that another process erased is not another post's `context`."""

import asyncio

import pytest

from adrwatch.app.source_state import DaemonSourceState
from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.core.post import Batch, Post
from adrwatch.sources.live import recent_posts
from adrwatch.sources.live.context_text import resolve_contexts
from adrwatch.sources.live.recent_posts import RecentPostCache
from adrwatch.store.erasure import erase_posts

POST_IDS = "123456"


@pytest.fixture
def cache():
    cache = RecentPostCache(None)
    for n in POST_IDS:
        cache.apply_record(Post(id=n, text="zoloft", author=f"did{n}", author_handle=f"Name{n}"))
    return cache


def list_contexts(cache, state):
    replies = Batch([Post(id=f"reply{n}", text="same here") for n in POST_IDS])
    for reply, parent_id in zip(replies.posts, POST_IDS, strict=True):
        cache.apply_record(reply, [parent_id])
    asyncio.run(resolve_contexts(replies, state))
    return [reply.context for reply in replies.posts]


def test_forget_and_deletions_reach_the_contexts_and_the_cache(cache, harness, monkeypatch):
    state = DaemonSourceState(harness.store.database, Settings(), Health())
    assert list_contexts(cache, state) == ["zoloft"] * 6
    erase_posts(harness.store, "default", ["1"], ["did2", "@name3"])
    harness.send_records({"id": "4", "deleted": True}, {"author": "did5", "deleted": True})
    assert list_contexts(cache, state) == [None] * 5 + ["zoloft"]

    async def purge_cache():
        task = asyncio.create_task(cache.purge_periodically(state))
        async with asyncio.timeout(30):
            while "1" in cache:
                await asyncio.sleep(0.01)
        task.cancel()

    monkeypatch.setattr(recent_posts, "PURGE_INTERVAL_SECONDS", 0.01)
    asyncio.run(purge_cache())
    assert [post_id for post_id in POST_IDS if post_id in cache] == ["6"]


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_collector_without_the_hash_key_sets_no_context(cache, harness, caplog):
    erase_posts(harness.store, "default", ["1"], [])
    state = DaemonSourceState(
        harness.store.database, Settings(hash_key="another key" * 2), Health()
    )
    assert list_contexts(cache, state) == [None] * 6
    assert "`hash_key` is not the key of this database" in caplog.text
