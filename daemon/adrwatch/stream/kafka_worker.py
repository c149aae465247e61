"""The agent on Kafka, as one member of a consumer group."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import faust
from aiokafka.errors import KafkaError

from adrwatch.broker.client import build_unavailable_error, create_tls_context
from adrwatch.broker.messages import unpack_message
from adrwatch.broker.producer import Producer
from adrwatch.broker.topics import get_topic_name
from adrwatch.config.kafka import KafkaSettings
from adrwatch.config.settings import Settings
from adrwatch.config.sources import X_SOURCE
from adrwatch.core import metrics
from adrwatch.core.crashes import CRASH_REASON, SPLIT_CRASH_COUNT, build_crash_letter
from adrwatch.core.health import Health
from adrwatch.core.post import MAX_LINE_BYTES, Batch, UnreadableRecord
from adrwatch.core.retry import retry_while_unavailable
from adrwatch.pipeline.processor import Pipeline
from adrwatch.store.database import Database
from adrwatch.stream.crash_guard import CrashGuard
from adrwatch.stream.crash_state import CrashState
from adrwatch.stream.faust_patches import BoundedConsumer, GuardedEvent, get_message_size
from adrwatch.stream.worker import Worker

#: After this many crashes, every post of a message that is not yet committed is dead-lettered.
MAX_CRASH_COUNT = 8

log = logging.getLogger(__name__)


class KafkaWorker(Worker):
    def __init__(
        self,
        settings: Settings,
        pipeline: Pipeline,
        health: Health,
        producer: Producer,
        database: Database,
    ) -> None:
        super().__init__(settings, pipeline, health)
        self._producer = producer
        self._crash_guard = CrashGuard(CrashState(database, health), settings.kafka.group)
        self._x_topic = get_topic_name(X_SOURCE, settings)
        self._expired_up_to: dict[Any, int] = {}

    async def run(self) -> None:
        await retry_while_unavailable(self._run_consumer)

    async def send(self, batch: Batch) -> None:
        await self._producer.send(batch)

    async def _run_consumer(self) -> None:
        """Run one Faust app. Raise UnavailableError if a broker error stops it."""
        kafka = self._settings.kafka
        app = self._create_app(
            broker=[f"kafka://{address}" for address in self._settings.broker_addresses],
            broker_credentials=_build_credentials(kafka),
            Event=GuardedEvent,
            key_serializer="raw",
            value_serializer="raw",  # one message that Faust cannot decode would stop the agent
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,  # there are no tables, so use Kafka's own assignor
            consumer_auto_offset_reset="earliest",
            broker_commit_interval=1,
            broker_heartbeat_interval=1,
            broker_session_timeout=kafka.session_timeout,
            broker_max_poll_records=500,
        )
        app.transport.Consumer = BoundedConsumer  # type: ignore[misc]
        topics = app.topic(kafka.topic, self._x_topic, allow_empty=True)
        app.agent(topics, name="detect")(self._consume_stream)
        try:
            await app.start()
            while not app.should_stop and app.crash_reason is None:
                await self._measure_lag(app)
                if (await asyncio.wait([self._failure], timeout=1))[0]:
                    await self._failure
            raise build_unavailable_error(app.crash_reason or KafkaError("stopped"), self._settings)
        except KafkaError as error:
            raise build_unavailable_error(error, self._settings) from None
        finally:
            self._health.set_problem("stream", "not in the consumer group")
            await app.stop()

    async def _process_events(self, stream: Any, events: Sequence[Any]) -> None:
        guard = self._crash_guard
        await guard.load_histories([event.message for event in events])
        for has_crashed, group in groupby(
            events, lambda event: guard.get_history(event.message).crash_count > 0
        ):
            if has_crashed:
                for event in group:
                    await self._process_in_isolation(stream, event)
            else:
                batch_events = list(group)
                async with guard.track_batch([event.message for event in batch_events]):
                    await super()._process_events(stream, batch_events)

    async def _process_in_isolation(self, stream: Any, event: Any) -> None:
        """Process a message that was in progress at a crash, so that the next crash locates it."""
        guard, message = self._crash_guard, event.message
        history = guard.get_history(message)
        if history.crash_count < SPLIT_CRASH_COUNT:
            async with guard.track_attempt([message]):
                await super()._process_events(stream, [event])
            return

        origin, crashed_indexes = _format_origin(message), history.crashed_post_indexes
        if history.crash_count >= MAX_CRASH_COUNT + bool(crashed_indexes):  # no post is the cause
            raw = (message.value or b"")[: MAX_LINE_BYTES + 1]
            record = UnreadableRecord(raw, CRASH_REASON, origin, self._get_source(message))
            await self._process_batch(Batch(unreadable=[record]))
        else:
            async with guard.track_attempt([message]):
                batch = await self._pipeline.run_stage("decode", lambda: self._unpack_event(event))
            posts, batch.posts = batch.posts, []
            is_last_attempt = history.crash_count >= MAX_CRASH_COUNT
            for index, post in enumerate(posts):
                # A kill or a rebalance can interrupt any post, so one crash does not identify it.
                if crashed_indexes.count(index) > 1 or (
                    is_last_attempt and index >= max(crashed_indexes)
                ):
                    batch.add_record(build_crash_letter(post, origin))
                else:
                    async with guard.track_attempt([message], index):
                        await self._process_batch(Batch([post]))
            async with guard.track_attempt([message]):
                await self._process_batch(batch)
        log.error("The worker crashed %d times on message %s.", history.crash_count, origin)
        await self._acknowledge_event(stream, event)

    def _unpack_event(self, event: Any) -> Batch:
        message = event.message
        return unpack_message(
            message.value or b"",
            dict(message.headers or ()),
            _format_origin(message),
            self._get_source(message),
        )

    def _get_source(self, message: Any) -> str | None:
        return X_SOURCE if message.topic == self._x_topic else None

    def _get_event_size(self, event: Any) -> int:
        return get_message_size(event.message)

    def _on_committed(self, event: Any) -> None:
        event.committed = True

    async def _measure_lag(self, app: Any) -> None:
        """Query the broker, because a paused consumer does not update its high watermarks."""
        if app.rebalancing:
            self._health.set_problem("stream", "joining the consumer group")
            return
        partitions = app.consumer.assignment()
        committed = app.consumer.get_committed_offsets()
        try:
            async with asyncio.timeout(5):
                starts = await app.consumer.earliest_offsets(*partitions)
                ends = await app.consumer.highwaters(*partitions)
        except TimeoutError, KafkaError:
            self._health.set_problem("stream", "the broker does not answer")
            return
        lag = 0
        for partition, start in starts.items():
            lag += max(ends[partition] - max(committed.get(partition) or 0, start), 0)
            if position := committed.get(partition):
                self._count_expired(partition, position, start)
        metrics.CONSUMER_LAG.set(lag)
        self._health.set_problem("stream", None)

    def _count_expired(self, partition: Any, position: int, start: int) -> None:
        if (expired_count := start - max(position, self._expired_up_to.get(partition, 0))) > 0:
            self._expired_up_to[partition] = start
            metrics.EXPIRED_UNREAD.inc(expired_count)
            log.error(
                "%s/%d dropped %d messages that were not yet committed.", *partition, expired_count
            )


def _format_origin(message: Any) -> str:
    return f"{message.topic}/{message.partition}/{message.offset}"


def _build_credentials(kafka: KafkaSettings) -> Any:
    context = create_tls_context(kafka)
    if not kafka.password:
        return context and faust.SSLCredentials(context)
    return faust.SASLCredentials(
        username=kafka.username,
        password=kafka.password.get_secret_value(),
        mechanism=kafka.sasl_mechanism,
        ssl_context=context,
    )
