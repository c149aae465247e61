"""Sends batches to Kafka."""

import asyncio
import math
from collections.abc import Iterable
from contextlib import closing

from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import KafkaError

from adrwatch.broker.client import build_client_options, build_unavailable_error
from adrwatch.broker.messages import pack_batch
from adrwatch.broker.topics import create_topic, ensure_topics, get_topic_name
from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.core.post import Batch
from adrwatch.core.retry import retry_while_unavailable


class Producer:
    """The constructor blocks, and raises UnavailableError if there is no broker."""

    def __init__(
        self, settings: Settings, health: Health, timeout_seconds: float = math.inf
    ) -> None:
        self._health = health
        self._settings = settings
        self._timeout_seconds = timeout_seconds
        ensure_topics(settings)
        try:
            self._kafka = KafkaProducer(
                **build_client_options(settings),
                acks="all",
                allow_auto_create_topics=False,
                # Short, so that readiness soon shows an outage. `send` then retries.
                max_block_ms=10_000,
                request_timeout_ms=10_000,
                delivery_timeout_ms=15_000,
            )
        except KafkaError as error:
            raise build_unavailable_error(error, settings) from None

    async def send(self, batch: Batch) -> None:
        """A `Sink`: returns once every in-sync replica has the batch."""
        await retry_while_unavailable(
            lambda: asyncio.to_thread(self._publish_batch, batch), self._timeout_seconds
        )

    def close(self) -> None:
        self._kafka.close(timeout=1)

    def _publish_batch(self, batch: Batch) -> None:
        # Messages have no key: the store gives the same result in any order of arrival.
        try:
            futures = [
                self._kafka.send(get_topic_name(source, self._settings), value, headers=headers)
                for source, value, headers in pack_batch(batch)
            ]
            for future in futures:
                future.get()
        except KafkaError as error:
            self._health.set_problem("broker", "does not take messages")
            raise build_unavailable_error(error, self._settings) from None
        self._health.set_problem("broker", None)


class TopicProducer:
    """Sends keyed messages to one topic, which it creates with `retention_days` on first use."""

    def __init__(self, settings: Settings, topic: str, retention_days: float) -> None:
        self._settings = settings
        self._topic = topic
        self._retention_days = retention_days
        self._kafka: KafkaProducer | None = None

    def send_messages(
        self, messages: Iterable[tuple[bytes, bytes]], headers: list[tuple[str, bytes]]
    ) -> None:
        """Block until every in-sync replica has each (key, value) of `messages`."""
        kafka = self._kafka = self._kafka or self._create_client()
        futures = [kafka.send(self._topic, value, key, headers=headers) for key, value in messages]
        for future in futures:
            future.get()

    def close(self) -> None:
        if self._kafka:
            self._kafka.close(timeout=1)

    def _create_client(self) -> KafkaProducer:
        options = build_client_options(self._settings)
        with closing(KafkaAdminClient(**options)) as admin:
            if self._topic not in admin.list_topics():
                create_topic(admin, self._topic, self._retention_days, self._settings.kafka)
        # Shorter than an alert channel's timeout, so that no message goes out after its retry.
        return KafkaProducer(
            **options,
            acks="all",
            max_block_ms=5_000,
            request_timeout_ms=5_000,
            delivery_timeout_ms=10_000,
        )
