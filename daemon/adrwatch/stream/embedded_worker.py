"""The agent on an in-process channel, for a daemon with no broker."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from adrwatch.config.settings import Settings
from adrwatch.core import metrics
from adrwatch.core.health import Health
from adrwatch.core.post import Batch
from adrwatch.pipeline.processor import Pipeline
from adrwatch.store.store import Store
from adrwatch.stream.crash_state import CrashState
from adrwatch.stream.record_guard import RecordGuard
from adrwatch.stream.worker import Worker


@dataclass(repr=False)  # Faust may log an event's value
class _PendingBatch:
    batch: Batch
    committed: asyncio.Event


class EmbeddedWorker(Worker):
    def __init__(
        self, settings: Settings, pipeline: Pipeline, health: Health, store: Store
    ) -> None:
        super().__init__(settings, pipeline, health)
        state = CrashState(store.database, health)
        self._record_guard = RecordGuard(state, store.hasher, super()._process_batch)
        self._app = self._create_app()
        self._channel = self._app.channel()
        self._started = asyncio.Event()

    async def run(self) -> None:
        await self._record_guard.load_counts()
        # Starting the app would dial a broker, so start the agent alone.
        agent = self._app.agent(self._channel, name="detect")(self._consume_stream)
        self._app.finalize()
        self._app.flow_control.resume()
        await agent.start()
        self._started.set()
        self._health.set_problem("stream", None)
        try:
            await self._failure
        finally:
            await agent.stop()

    async def send(self, batch: Batch) -> None:
        await self._started.wait()
        delivery: Any = _PendingBatch(batch, asyncio.Event())
        with metrics.CONSUMER_LAG.track_inprogress():
            await self._channel.send(value=delivery, timestamp=time.time())
            await delivery.committed.wait()

    async def _process_batch(self, batch: Batch) -> None:
        await self._record_guard.process_batch(batch)

    def _unpack_event(self, event: Any) -> Batch:
        pending: _PendingBatch = event.value
        return pending.batch

    def _on_committed(self, event: Any) -> None:
        event.value.committed.set()
