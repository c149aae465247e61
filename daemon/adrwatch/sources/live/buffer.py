"""Sends a stream's records to the sink in batches, and then saves its position."""

import asyncio

from adrwatch.core import metrics
from adrwatch.core.post import Batch, Record, UnreadableRecord
from adrwatch.sources.base import Sink, SourceState
from adrwatch.sources.live.feed import Position

FLUSH_INTERVAL_SECONDS = 0.25
MAX_BUFFERED_RECORDS = 2_000  # reading blocks at this count


class RecordBuffer:
    def __init__(self, source: str, sink: Sink, state: SourceState) -> None:
        self._source = source
        self._sink = sink
        self._state = state
        self._state_name = f"{source}.position"
        self._pending: list[Record | UnreadableRecord] = []
        self._lock = asyncio.Lock()
        self.saved: Position | None = None
        self.reached: Position | None = None

    async def load_position(self) -> None:
        if value := await self._state.load(self._state_name):
            self.reached = Position(*value)
            self._set_saved_position(self.reached)

    async def add_records(
        self, *items: Record | UnreadableRecord, position: Position | None = None
    ) -> None:
        """Buffer `items`. Block for a flush if the buffer reaches MAX_BUFFERED_RECORDS."""
        self._pending += items
        self.reached = position or self.reached
        if len(self._pending) >= MAX_BUFFERED_RECORDS:
            await self.flush_records()

    async def flush_records(self) -> None:
        """Send the records, then save the position. After a cancellation they are resent."""
        async with self._lock:
            position, count = self.reached, len(self._pending)
            if count:
                batch = Batch()
                for item in self._pending:
                    batch.add_record(item)
                await self._sink(batch)
                del self._pending[:count]
            if position and position != self.saved:
                await self._state.save(self._state_name, list(position))
                self._set_saved_position(position)

    async def flush_periodically(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_INTERVAL_SECONDS)
            await self.flush_records()

    def _set_saved_position(self, position: Position) -> None:
        self.saved = position
        metrics.SOURCE_POSITION.labels(self._source).set(position.time)
