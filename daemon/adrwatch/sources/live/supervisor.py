"""Keeps one feed connected: backoff, a read timeout, a saved position, and gaps."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import get_args

import aiohttp

from adrwatch.core import metrics
from adrwatch.core.post import MAX_LINE_BYTES, Batch, UnreadableRecord
from adrwatch.sources.base import Sink, SourceState
from adrwatch.sources.live.buffer import RecordBuffer
from adrwatch.sources.live.context_text import resolve_contexts
from adrwatch.sources.live.failures import (
    Cause,
    FatalSourceError,
    ReconnectBackoff,
    RetryableSourceError,
    SourcePausedError,
    translate_network_errors,
)
from adrwatch.sources.live.feed import Feed, FeedContext, FeedEvent
from adrwatch.sources.live.gaps import GapTracker

log = logging.getLogger(__name__)

STABLE_SECONDS = 60.0  # this much uptime resets the backoff; this much downtime opens a gap
MAX_STALL_SECONDS = 10.0
FINAL_FLUSH_SECONDS = 3.0  # the timeout for flushing the buffer at shutdown
HTTP_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=120)


class Supervisor:
    """The Source that runs a Feed. It returns only after a FatalSourceError."""

    def __init__(
        self, feed: Feed, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    ) -> None:
        self.feed = feed
        self.sleep = sleep
        self._backoff = ReconnectBackoff(feed.policy)
        self._connected = metrics.SOURCE_CONNECTED.labels(feed.name)
        self._stopped = metrics.SOURCE_STOPPED.labels(feed.name)
        self._bad_lines = metrics.SOURCE_BAD_LINES.labels(feed.name)
        # A series that first appears at 1 hides that step from Prometheus's increase().
        metrics.SOURCE_GAPS.labels(feed.name)
        metrics.SOURCE_GAP_SECONDS.labels(feed.name)
        for cause in get_args(Cause):
            metrics.SOURCE_RECONNECTS.labels(feed.name, cause)

    async def run(self, sink: Sink, state: SourceState) -> None:
        async def send_batch(batch: Batch) -> None:
            await resolve_contexts(batch, state)
            await sink(batch)

        self._gap_tracker = GapTracker(self.feed.name, state)
        self._buffer = RecordBuffer(self.feed.name, send_batch, state)
        await self._buffer.load_position()
        try:
            async with (
                aiohttp.ClientSession(timeout=HTTP_TIMEOUT) as http,
                asyncio.TaskGroup() as group,
            ):
                background_tasks = await self.feed.start(
                    FeedContext(http, send_batch, state, self._gap_tracker, self.sleep)
                )
                tasks = [
                    group.create_task(c)
                    for c in (self._buffer.flush_periodically(), *background_tasks)
                ]
                await self._maintain_connection()
                for task in tasks:
                    task.cancel()
        except asyncio.CancelledError:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._buffer.flush_records(), FINAL_FLUSH_SECONDS)
            raise

    async def _maintain_connection(self) -> None:
        name = self.feed.name
        while True:
            self._stopped.set(0)
            error = await self._connect_once()
            await self._buffer.flush_records()
            saved = self._buffer.saved
            if saved and (
                not isinstance(error, RetryableSourceError)
                or time.time() - saved.time > STABLE_SECONDS
            ):
                await self._gap_tracker.open_gap(saved.time)
            if isinstance(error, RetryableSourceError):
                delay = self._backoff.get_next_delay(error)
                metrics.SOURCE_RECONNECTS.labels(name, error.cause).inc()
                log.warning("%s: %s; reconnecting in %.4g s", name, error, delay)
                await self.sleep(delay)
                continue
            self._stopped.set(1)
            if isinstance(error, FatalSourceError):
                log.error("%s has stopped: %s, then restart adrwatch", name, error)
                return
            log.error("%s is paused: %s", name, error)
            await self.sleep(error.seconds)

    async def _connect_once(self) -> RetryableSourceError | SourcePausedError | FatalSourceError:
        try:
            with translate_network_errors():
                await self._read_messages()
        except (RetryableSourceError, SourcePausedError, FatalSourceError) as error:
            return error
        finally:
            self._connected.set(0)
        return RetryableSourceError("closed", "the service closed the connection")

    async def _read_messages(self) -> None:
        saved, connected_at = self._buffer.saved, None
        async with aclosing(self.feed.connect(saved)) as messages:
            while True:
                async with asyncio.timeout(self.feed.silence):
                    message = await anext(messages, None)
                if message is None:
                    return
                event = self._parse_message(message)
                if isinstance(event, UnreadableRecord):
                    self._bad_lines.inc()
                    await self._buffer.add_records(event)
                    continue
                if event.position and connected_at is None:
                    connected_at = time.monotonic()
                    self._connected.set(1)
                    log.info("%s: connected", self.feed.name)
                    if saved:  # before the position moves, or a crash would hide the gap
                        await self._resolve_gap(saved.time, event.position.time)
                elif connected_at is not None and time.monotonic() - connected_at > STABLE_SECONDS:
                    self._backoff.reset_failures()
                await self._buffer_event(event)

    async def _buffer_event(self, event: FeedEvent) -> None:
        started_at = time.monotonic()
        await self._buffer.add_records(*event.records, position=event.position)
        # A service disconnects a stalled reader. Messages left in the socket buffer would advance
        # the position to the current time, and so hide the gap.
        if time.monotonic() - started_at > MAX_STALL_SECONDS:
            raise RetryableSourceError("behind", "posts arrived faster than they were saved")

    def _parse_message(self, message: bytes) -> FeedEvent | UnreadableRecord:
        try:
            if len(message) > MAX_LINE_BYTES:
                raise ValueError(f"The message is longer than {MAX_LINE_BYTES:,} bytes")
            return self.feed.parse(message)
        except RetryableSourceError, SourcePausedError, FatalSourceError:
            raise
        except Exception as error:
            return build_unreadable_record(self.feed.name, message, error)

    async def _resolve_gap(self, start: float, end: float) -> None:
        if start < end:
            await self._gap_tracker.record_gap(start, await self.feed.recover_gap(start, end))
        await self._gap_tracker.close_gap()


def build_unreadable_record(source: str, message: bytes, error: Exception) -> UnreadableRecord:
    is_safe_message = type(error) is ValueError
    reason = (
        str(error) if is_safe_message else f"Not a message of this service ({type(error).__name__})"
    )
    return UnreadableRecord(message[:MAX_LINE_BYTES], reason, f"{source}:stream", source)
