"""Crash counts by record, for the embedded worker, whose input has no offsets.

A source replays records in different batches, so a record is identified by its keyed hash. The
hashes of each attempt overwrite those of the previous one, which costs one write per batch. An exit
between batches therefore counts once against the last batch, which has no effect.
"""

import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from adrwatch.core.crashes import SPLIT_CRASH_COUNT, build_crash_letter, revert_on_shutdown
from adrwatch.core.post import Batch, Record, encode_record
from adrwatch.store.hashing import Hasher
from adrwatch.stream.crash_state import CrashState

#: The counts are discarded this long after the last crash, so a corrected release tries again.
COUNT_LIFETIME_SECONDS = 86_400
_DIGEST_BYTES = 8
_ATTEMPT_KEY, _COUNTS_KEY, _TIME_KEY = "embedded:attempt", "embedded:counts", "embedded:time"

log = logging.getLogger(__name__)


class RecordGuard:
    def __init__(
        self, state: CrashState, hasher: Hasher, process: Callable[[Batch], Awaitable[None]]
    ) -> None:
        self._state = state
        self._hasher = hasher
        self._process = process
        self._crash_counts: Counter[str] = Counter()

    async def load_counts(self) -> None:
        """Count a crash against each record of the attempt that the previous process left."""
        last_crash_time = await self._state.load_value(_TIME_KEY) or 0
        if time.time() - last_crash_time < COUNT_LIFETIME_SECONDS:
            self._crash_counts.update(await self._state.load_value(_COUNTS_KEY))
        if digests := await self._state.load_value(_ATTEMPT_KEY):
            self._crash_counts.update(set(digests))
            last_crash_time = time.time()
        await self._state.save_values(
            {_ATTEMPT_KEY: [], _COUNTS_KEY: dict(self._crash_counts), _TIME_KEY: last_crash_time}
        )

    async def process_batch(self, batch: Batch) -> None:
        """Process a record of two crashed attempts alone, and dead-letter one of three."""
        remainder, digests = Batch(unreadable=list(batch.unreadable)), []
        previous_size = len(self._crash_counts)
        records: list[Record] = [*batch.deletions, *batch.posts]
        for record in records:
            digest = self._hasher.hash_bytes(encode_record(record))[:_DIGEST_BYTES].hex()
            crash_count = self._crash_counts.get(digest, 0)
            if crash_count > SPLIT_CRASH_COUNT:
                log.error("The worker crashed %d times on a record.", crash_count)
                remainder.add_record(build_crash_letter(record, f"{record.source}:worker"))
            elif crash_count == SPLIT_CRASH_COUNT:
                (single := Batch()).add_record(record)
                await self._run_attempt(single, [digest])
            else:
                remainder.add_record(record)
                digests.append(digest)
        await self._run_attempt(remainder, digests)
        if len(self._crash_counts) != previous_size:
            await self._state.save_values({_COUNTS_KEY: dict(self._crash_counts)})

    async def _run_attempt(self, batch: Batch, digests: list[str]) -> None:
        async with revert_on_shutdown(lambda: self._state.save_values({_ATTEMPT_KEY: []})):
            await self._state.save_values({_ATTEMPT_KEY: digests})
            await self._process(batch)
        for digest in digests:
            self._crash_counts.pop(digest, None)
