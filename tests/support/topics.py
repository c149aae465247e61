"""Produces to a test cluster's topics and reads the consumer group's committed offsets."""

import asyncio
from contextlib import closing

from aiokafka import AIOKafkaProducer
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from adrwatch.broker.client import build_client_options
from adrwatch.broker.producer import Producer
from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.core.post import Batch


class TopicClient:
    def __init__(self, env):
        self.name = env["ADRWATCH_KAFKA__TOPIC"]
        self._group = env["ADRWATCH_KAFKA__GROUP"]
        self._partitions = int(env["ADRWATCH_KAFKA__PARTITIONS"])
        kafka = {"topic": self.name, "partitions": self._partitions}
        settings = Settings(broker=env["ADRWATCH_BROKER"], kafka=kafka)
        self._client = build_client_options(settings)
        self._producer = Producer(settings, Health(), timeout_seconds=300)
        self._sent = 0

    def send_lines(self, lines):
        """Send JSON Lines through the adrwatch producer."""
        batch = Batch()
        batch.add_lines(lines, "test", self._sent)
        self._sent += len(lines)
        asyncio.run(self._producer.send(batch))

    def send_raw(self, values, **options):
        """Send each of `values` as one message, through a third-party producer."""
        with closing(KafkaProducer(**self._client, **options)) as producer:
            for receipt in [
                producer.send(self.name, value, key=b"\xff%d" % n) for n, value in enumerate(values)
            ]:
                receipt.get()

    def send_record_batch(self, values, codec=None, repeat_count=1):
        """Send `values` as one record batch compressed with `codec`, `repeat_count` times."""

        async def send_batches():
            async with AIOKafkaProducer(
                bootstrap_servers=self._client["bootstrap_servers"],
                compression_type=codec,
                max_batch_size=1 << 30,
            ) as producer:
                for index in range(repeat_count):
                    batch = producer.create_batch()
                    for value in values:
                        assert batch.append(key=None, value=value, timestamp=None)
                    partition = index % self._partitions
                    await (await producer.send_batch(batch, self.name, partition=partition))

        asyncio.run(send_batches())

    def count_uncommitted(self):
        names = (self.name, f"{self.name}.x")
        partitions = [TopicPartition(name, n) for name in names for n in range(self._partitions)]
        with closing(KafkaConsumer(**self._client, group_id=self._group)) as consumer:
            ends = consumer.end_offsets(partitions)
            return sum(end - (consumer.committed(each) or 0) for each, end in ends.items())

    def open_admin(self):
        return closing(KafkaAdminClient(**self._client))

    def close(self):
        self._producer.close()
