"""Faust subclasses that prevent message loss in a rebalance and bound fetched data in bytes."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

import aiokafka.consumer.fetcher
import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from adrwatch.broker.record_batches import StreamingRecords

#: Fetching pauses at this many bytes of decompressed, unacknowledged messages.
MAX_PENDING_BYTES = 48 << 20
_PAUSE_SECONDS = 0.02
#: (fetch.min.bytes, fetch.max.wait.ms). Larger fetches under load leave more CPU for the detector.
_BUSY_FETCH = 64_000, 10
_IDLE_FETCH = 1, 1_500

aiokafka.consumer.fetcher.MemoryRecords = StreamingRecords  # aiokafka has no option for this


def get_message_size(message: Any) -> int:
    """Return the bytes in the value and headers of a Faust message or an aiokafka record."""
    headers = message.headers or ()
    return len(message.value or b"") + sum(len(key) + len(value or b"") for key, value in headers)


class GuardedEvent(faust.Event):
    """Ignores `ack` before the commit: the pure-Python stream acks what it skips in a rebalance."""

    committed = False

    def ack(self) -> bool:
        return self.committed and super().ack()


class _BoundedConsumerThread(driver.AIOKafkaConsumerThread):
    logger = logging.getLogger("faust")  # the default is this module's, at adrwatch's log level

    async def fetch_records(
        self, partitions: set[TP] | None, timeout: float, max_bytes: int
    ) -> Any:
        """Return records by partition, exceeding `max_bytes` by at most one record."""
        consumer = self._ensure_consumer()

        async def read_records() -> Any:
            records, total_bytes = defaultdict(list), 0
            for index in range(consumer._max_poll_records):
                # Only the first call can suspend, so all records are from one assignment.
                fetched = await self._fetch_records(
                    consumer, partitions or set(), timeout=0 if index else timeout, max_records=1
                )
                for partition, [record] in fetched.items():
                    records[partition].append(record)
                    total_bytes += get_message_size(record)
                if not fetched or total_bytes >= max_bytes:
                    break
            fetcher = consumer._fetcher
            fetcher._fetch_min_bytes, fetcher._fetch_max_wait_ms = (
                _BUSY_FETCH if records else _IDLE_FETCH
            )
            return dict(records)

        return await self.call_thread(read_records)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Also rewind a partition with no committed offset, which aiokafka omits.

        Faust discards what it fetches during a rebalance, and relies on this seek to read it again.
        """
        consumer = self._ensure_consumer()

        async def rewind_partitions() -> Any:
            committed = await consumer.seek_to_committed()
            for partition in consumer.assignment():
                if partition in committed and not committed[partition]:
                    consumer.seek(partition, 0)  # if offset 0 has expired, the earliest is used
            return committed

        return await self.call_thread(rewind_partitions)  # type: ignore[no-any-return]


class BoundedConsumer(driver.Consumer):
    """Applies MAX_PENDING_BYTES. Faust limits its buffers by message count only."""

    logger = _BoundedConsumerThread.logger
    _thread: _BoundedConsumerThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._messages: WeakSet[Message] = WeakSet()  # weak, as Faust discards some without an ack

    def get_committed_offsets(self) -> dict[TP, int | None]:
        return dict(self._committed_offset)

    def _new_consumer_thread(self) -> _BoundedConsumerThread:
        return _BoundedConsumerThread(self, loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: TP, record: Any) -> Any:
        message = super()._to_message(tp, record)
        self._messages.add(message)
        return message

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        available_bytes = MAX_PENDING_BYTES - sum(
            get_message_size(message)
            for message in self._messages
            if not message.acked and message.generation_id == self.app.consumer_generation_id
        )
        if available_bytes <= 0:
            await asyncio.sleep(_PAUSE_SECONDS)
            return {}
        return await self._thread.fetch_records(active_partitions, timeout, available_bytes)
