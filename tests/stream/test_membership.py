"""An in-process worker on Kafka, so that the test can manipulate Faust's consumer."""

import asyncio
from contextlib import closing

import pytest
from aiokafka.errors import KafkaError
from kafka import TopicPartition
from prometheus_client import REGISTRY

from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.stream.kafka_worker import KafkaWorker
from support.samples import FLAGGED, encode_jsonl
from support.system import wait_until
from support.topics import TopicClient


class ObservedWorker(KafkaWorker):
    def _create_app(self, **options):
        self.app = super()._create_app(**options)
        return self.app


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_worker_handles_a_rebalance_a_consumer_crash_and_expiry(cluster, harness, monkeypatch):
    cluster.env["ADRWATCH_KAFKA__PARTITIONS"] = "1"
    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)

    def send_posts(*ids):
        return asyncio.to_thread(
            topics.send_lines, [encode_jsonl([{"id": n, "text": FLAGGED}]) for n in ids]
        )

    def wait_in_thread(condition):
        return asyncio.to_thread(wait_until, condition, "the worker", 60)

    def wait_until_stored(*ids):
        return wait_in_thread(lambda: {post.id for post in harness.list_posts()} == set(ids))

    def count_expired():
        return REGISTRY.get_sample_value("adrwatch_expired_unread_total")

    async def run_scenario():
        health = Health()
        health.set_problem("stream", "starting")
        worker = ObservedWorker(Settings(), harness.pipeline, health, None, harness.store.database)
        worker_task = asyncio.create_task(worker.run())
        await wait_in_thread(lambda: not health.problems)

        # As in a rebalance: a pending fetch returns offset 0 after the flow has stopped.
        await asyncio.sleep(1.2)
        worker.app.consumer.stop_flow()
        await send_posts("a")
        await asyncio.sleep(1)
        worker.app.consumer.resume_flow()
        await send_posts("b")
        await wait_until_stored("a", "b")

        crashed_app = worker.app
        await crashed_app.consumer.crash(KafkaError("A commit failed"))
        await wait_in_thread(lambda: worker.app is not crashed_app)
        await send_posts("c")
        await wait_until_stored("a", "b", "c")

        await wait_in_thread(lambda: topics.count_uncommitted() == 0)
        initial_count = count_expired()
        with harness.store.database.begin_write(), topics.open_admin() as admin:
            await send_posts("d")
            await asyncio.to_thread(admin.delete_records, {TopicPartition(topics.name, 0): -1})
            await wait_in_thread(lambda: count_expired() == initial_count + 1)

        worker_task.cancel()
        await asyncio.wait([worker_task])

    with closing(TopicClient(cluster.env)) as topics:
        asyncio.run(run_scenario())
