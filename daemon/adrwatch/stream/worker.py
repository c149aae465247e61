"""The Faust agent: batch messages by size or deadline, commit them, then acknowledge them."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import faust
import mode

from adrwatch.config.settings import Settings
from adrwatch.core import metrics
from adrwatch.core.health import Health
from adrwatch.core.outcome import Outcome
from adrwatch.core.post import Batch
from adrwatch.pipeline.processor import Pipeline
from adrwatch.stream.flood_monitor import FloodMonitor

MAX_MESSAGES = 256  # per read from the stream, and in the stream's queue
MAX_BATCH_BYTES = 4 << 20  # a batch ends with the message that reaches this size
MAX_PART_CHARS = 500_000  # of post text in one pipeline call, which bounds the detector's memory


class Worker(ABC):
    """The base class of the Kafka and embedded workers."""

    def __init__(self, settings: Settings, pipeline: Pipeline, health: Health) -> None:
        self._settings = settings
        self._pipeline = pipeline
        self._health = health
        self._faust_directory = TemporaryDirectory()  # required by Faust, and unused
        self._flood_monitor = FloodMonitor(settings, health)
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @abstractmethod
    async def run(self) -> None:
        """Run until cancelled. Raises if the agent fails, leaving its batch unacknowledged."""

    @abstractmethod
    async def send(self, batch: Batch) -> None:
        """The `Sink` for this daemon's sources."""

    def close(self) -> None:
        self._faust_directory.cleanup()

    @abstractmethod
    def _unpack_event(self, event: Any) -> Batch:
        """Return the records of one Faust event."""

    def _get_event_size(self, event: Any) -> int:
        """Return the bytes that `event` adds to a batch, if the transport limits them."""
        return 0

    def _on_committed(self, event: Any) -> None:  # noqa: B027
        """Called for each event, in order, once its records are durable."""

    def _create_app(self, **options: Any) -> faust.App:
        return faust.App(
            self._settings.kafka.group,
            loop=asyncio.get_running_loop(),
            agent_supervisor=mode.CrashingSupervisor,  # the default one stalls after an error
            stream_wait_empty=False,  # otherwise stopping hangs while the database is down
            stream_buffer_maxsize=MAX_MESSAGES,
            web_enabled=False,
            datadir=self._faust_directory.name,
            **options,
        )

    async def _consume_stream(self, stream: Any) -> None:
        # Faust's take() would acknowledge a batch even when committing it fails.
        async for events in stream.noack_take(MAX_MESSAGES, within=self._settings.batch_wait):
            try:
                await self._process_events(stream, events)
            except Exception as error:
                self._failure.set_exception(error)
                await asyncio.Future()  # block until `run` stops the agent

    async def _process_events(self, stream: Any, events: Sequence[Any]) -> None:
        pending = deque(events)
        while pending:
            batch_events, batch = await self._pipeline.run_stage(
                "decode", lambda: self._take_batch(pending)
            )
            await self._process_batch(batch)
            for event in batch_events:
                await self._acknowledge_event(stream, event)

    async def _process_batch(self, batch: Batch) -> None:
        """Commit `batch` in bounded parts, because one message can hold 50,000 records."""
        # A batch ends with the message that reaches `batch_size`. That excess needs no extra part.
        for part in batch.split_records(2 * self._settings.batch_size, MAX_PART_CHARS):
            counts = await self._pipeline.process_batch(part, self_test=True)
            dead_count = sum(n for (_, key), n in counts.items() if key is Outcome.DEAD_LETTERED)
            self._flood_monitor.observe_batch(len(part), dead_count)

    async def _acknowledge_event(self, stream: Any, event: Any) -> None:
        self._on_committed(event)
        await stream.ack(event)
        metrics.DELAY_SECONDS.observe(max(time.time() - event.message.timestamp, 0))

    def _take_batch(self, pending: deque[Any]) -> tuple[list[Any], Batch]:
        """Pop one batch of events, and return them with their records."""
        events, batch, total_bytes = [], Batch(), 0
        while pending and len(batch) < self._settings.batch_size and total_bytes < MAX_BATCH_BYTES:
            events.append(event := pending.popleft())
            batch.add_batch(self._unpack_event(event))
            total_bytes += self._get_event_size(event)
        return events, batch
