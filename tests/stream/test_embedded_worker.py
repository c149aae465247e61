import asyncio
from contextlib import suppress

import pytest

from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.core.post import Batch, Post, decode_record
from adrwatch.stream.embedded_worker import EmbeddedWorker
from support.samples import FLAGGED


def test_the_sink_returns_only_after_the_commit(harness):
    async def run_scenario():
        worker = EmbeddedWorker(Settings(), harness.pipeline, Health(), harness.store)
        worker_task = asyncio.create_task(worker.run())
        with harness.store.database.begin_write():
            send_task = asyncio.create_task(worker.send(Batch([Post(text=FLAGGED)])))
            done, _ = await asyncio.wait([send_task], timeout=0.5)
            assert not done
        await asyncio.wait_for(send_task, 60)
        assert len(harness.list_posts()) == 1
        worker_task.cancel()
        await asyncio.wait([worker_task])

    asyncio.run(run_scenario())


def test_unexpected_failure_stops_the_worker_without_acknowledging(harness, monkeypatch):
    monkeypatch.setattr(harness.store, "commit_batch", lambda batch: 1 / 0)

    async def run_scenario():
        worker = EmbeddedWorker(Settings(), harness.pipeline, Health(), harness.store)
        send_task = asyncio.create_task(worker.send(Batch([Post(text=FLAGGED)])))
        with pytest.raises(ZeroDivisionError):
            await asyncio.wait_for(worker.run(), 60)
        assert not send_task.done()

    asyncio.run(run_scenario())


def count_starts(harness, monkeypatch, post_ids, shutdown_count=0):
    """Restart the worker and resend the posts until they are committed, in varying batches.

    An ID that starts with "fatal" crashes the worker. The first starts end with a shutdown.
    """
    process_batch, tasks = harness.pipeline.process_batch, []
    posts = [Post(id=post_id, text=FLAGGED, context="zqcontext") for post_id in post_ids]

    async def process_with_faults(batch, **options):
        if len(tasks) <= shutdown_count:
            tasks[-1].cancel()
            await asyncio.Future()
        if any(post.id.startswith("fatal") for post in batch.posts):
            raise ZeroDivisionError
        return await process_batch(batch, **options)

    async def run_worker():
        worker = EmbeddedWorker(Settings(), harness.pipeline, Health(), harness.store)
        tasks.append(task := asyncio.create_task(worker.run()))
        send_task = asyncio.create_task(worker.send(Batch([*posts, Post(text=str(len(tasks)))])))
        await asyncio.wait([task, send_task], timeout=60, return_when=asyncio.FIRST_COMPLETED)
        task.cancel()
        with suppress(ZeroDivisionError, asyncio.CancelledError):
            await task
        return send_task.done()

    with monkeypatch.context() as patch:
        patch.setattr(harness.pipeline, "process_batch", process_with_faults)
        while not asyncio.run(run_worker()):
            assert len(tasks) < 10
    return len(tasks)


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_only_the_fatal_posts_are_dead_lettered(harness, monkeypatch):
    post_ids = ["a", "fatal1", "b", "fatal2", "c"]
    assert count_starts(harness, monkeypatch, post_ids) == 5
    assert count_starts(harness, monkeypatch, post_ids) == 1  # a replay causes no further crash
    assert {post.id for post in harness.list_posts()} == {"a", "b", "c"}
    letters = [decode_record(letter.raw) for letter in harness.list_dead_letters()]
    assert [(post.id, post.context) for post in letters] == [("fatal1", None), ("fatal2", None)]


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_shutdown_is_not_counted_as_a_crash(harness, monkeypatch):
    assert count_starts(harness, monkeypatch, ["a"], shutdown_count=4) == 5
    assert len(harness.list_posts()) == 1 and not harness.list_dead_letters()
