"""Attempt counts that survive a crash, to identify the Kafka message and the post that cause it.

A count is incremented before processing and restored afterwards, so a nonzero count at startup
means that the process died during that message. Only the first batches after a partition is
assigned are counted: a message that crashes the worker is among them at the next start.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

import msgspec
from faust.types import TP, Message

from adrwatch.core.crashes import revert_on_shutdown
from adrwatch.stream.crash_state import CrashState

TRACKED_BATCH_COUNT = 32  # more than a worker processes between two offset commits of a backlog


class CrashHistory(msgspec.Struct, omit_defaults=True):
    """The crashes that occurred during one message."""

    timestamp: float  # the message's, because a recreated topic reuses offsets
    crash_count: int = 0
    crashed_post_indexes: list[int] = []  # the post in progress at each crash, where known


@dataclass
class _PartitionState:
    generation_id: int | None
    histories: dict[int, CrashHistory]  # by offset
    batch_count: int = 0


class CrashGuard:
    def __init__(self, state: CrashState, group: str) -> None:
        self._state = state
        self._group = group
        self._partitions: dict[TP, _PartitionState] = {}

    async def load_histories(self, messages: Sequence[Message]) -> None:
        """Read the state of each partition of `messages`, once per consumer group generation."""
        for message in messages:
            state = self._partitions.get(message.tp)
            if state is None or state.generation_id != message.generation_id:
                histories = await self._read_histories(message)
                self._partitions[message.tp] = _PartitionState(message.generation_id, histories)

    def get_history(self, message: Message) -> CrashHistory:
        history = self._partitions[message.tp].histories.get(message.offset)
        if history and history.timestamp == message.timestamp:
            return history
        return CrashHistory(message.timestamp)

    @asynccontextmanager
    async def track_batch(self, messages: Sequence[Message]) -> AsyncIterator[None]:
        """Count a crash in the block against each of `messages` in a newly assigned partition."""
        for partition in {message.tp for message in messages}:
            self._partitions[partition].batch_count += 1
        async with self.track_attempt(
            [m for m in messages if self._partitions[m.tp].batch_count <= TRACKED_BATCH_COUNT]
        ):
            yield

    @asynccontextmanager
    async def track_attempt(
        self, messages: Sequence[Message], post_index: int | None = None
    ) -> AsyncIterator[None]:
        """Count a crash in the block against `messages`, and against `post_index` if given."""
        previous = {message: self.get_history(message) for message in messages}
        indexes = [] if post_index is None else [post_index]
        incremented = {
            message: CrashHistory(
                history.timestamp, history.crash_count + 1, history.crashed_post_indexes + indexes
            )
            for message, history in previous.items()
        }
        async with revert_on_shutdown(lambda: self._save_histories(previous)):
            await self._save_histories(incremented)
            yield
        await self._save_histories(previous)

    async def _save_histories(self, histories: dict[Message, CrashHistory]) -> None:
        for message, history in histories.items():
            by_offset = self._partitions[message.tp].histories
            by_offset[message.offset] = history
            if not history.crash_count:
                del by_offset[message.offset]
        values = {
            self._get_key(partition): msgspec.to_builtins(
                self._partitions[partition].histories, str_keys=True
            )
            for partition in {message.tp for message in histories}
        }
        await self._state.save_values(values)

    async def _read_histories(self, first_message: Message) -> dict[int, CrashHistory]:
        """Return the histories from `first_message` on. Earlier offsets are committed."""
        value = await self._state.load_value(self._get_key(first_message.tp)) or {}
        histories = msgspec.convert(value, dict[int, CrashHistory], str_keys=True)
        return {offset: h for offset, h in histories.items() if offset >= first_message.offset}

    def _get_key(self, partition: TP) -> str:
        return f"{self._group}:{partition.topic}/{partition.partition}"
