"""In-process workers on Kafka, crashed by an unexpected exception. The soak uses SIGKILL."""

import asyncio
from contextlib import closing, suppress

import pytest

from adrwatch.config.settings import Settings
from adrwatch.core.crashes import CRASH_REASON
from adrwatch.core.health import Health
from adrwatch.core.post import decode_record
from adrwatch.stream import kafka_worker
from adrwatch.stream.kafka_worker import KafkaWorker
from support.samples import FLAGGED, encode_jsonl
from support.topics import TopicClient

pytestmark = pytest.mark.parametrize("db", ["sqlite"], indirect=True)


class InjectedCrashError(Exception):
    pass


@pytest.fixture
def run_workers(cluster, harness, monkeypatch):
    """Return a function that sends `messages`, restarts the worker until each is committed, and
    returns the number of worker runs. A message is a list of post IDs. A batch with the ID
    "fatal…" crashes the worker, "killed" crashes it 3 times, and "shutdown" causes 3 shutdowns.
    """
    cluster.env["ADRWATCH_KAFKA__PARTITIONS"] = "1"
    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)
    process_batch, tasks = harness.pipeline.process_batch, []

    async def process_with_faults(batch, **options):
        if any(post.id.startswith("fatal") for post in batch.posts):
            raise InjectedCrashError
        if len(tasks) <= 3 and any(post.id == "killed" for post in batch.posts):
            raise InjectedCrashError
        if len(tasks) <= 3 and any(post.id == "shutdown" for post in batch.posts):
            tasks[-1].cancel()
            await asyncio.Future()
        return await process_batch(batch, **options)

    monkeypatch.setattr(harness.pipeline, "process_batch", process_with_faults)

    async def run_worker(topics):
        worker = KafkaWorker(Settings(), harness.pipeline, Health(), None, harness.store.database)
        tasks.append(task := asyncio.create_task(worker.run()))
        with suppress(InjectedCrashError, asyncio.CancelledError):
            async with asyncio.timeout(60):
                while not task.done() and await asyncio.to_thread(topics.count_uncommitted):
                    await asyncio.wait([task], timeout=0.2)
            if not task.done() and not task.cancelling():
                task.cancel()
            await task

    def run_until_committed(*messages):
        with closing(TopicClient(cluster.env)) as topics:
            topics.send_raw(
                [encode_jsonl([{"id": id, "text": FLAGGED} for id in ids]) for ids in messages]
            )
            while topics.count_uncommitted():
                assert len(tasks) < 10
                asyncio.run(run_worker(topics))
        return len(tasks)

    return run_until_committed


def get_outcomes(harness):
    """Return the IDs of the stored posts and of the dead letters."""
    letters = harness.list_dead_letters()
    assert all(letter.reason == CRASH_REASON for letter in letters)
    return (
        {post.id for post in harness.list_posts()},
        sorted(decode_record(letter.raw).id for letter in letters),
    )


def test_only_the_fatal_post_is_dead_lettered(run_workers, harness):
    assert run_workers(["a"], ["b", "fatal", "c"], ["d"]) == 5
    assert get_outcomes(harness) == ({"a", "b", "c", "d"}, ["fatal"])


def test_three_unrelated_crashes_dead_letter_no_post(run_workers, harness):
    assert run_workers(["a", "killed", "b"]) == 4
    assert get_outcomes(harness) == ({"a", "killed", "b"}, [])


def test_the_crash_count_of_a_message_is_bounded(run_workers, harness, monkeypatch):
    monkeypatch.setattr(kafka_worker, "MAX_CRASH_COUNT", 3)
    fatal_ids = [f"fatal{index}" for index in range(9)]
    assert run_workers(["a", *fatal_ids], ["b"]) == 4
    assert get_outcomes(harness) == ({"a", "b"}, fatal_ids)


def test_a_shutdown_is_not_counted_as_a_crash(run_workers, harness):
    assert run_workers(["shutdown"]) == 4
    assert get_outcomes(harness) == ({"shutdown"}, [])
