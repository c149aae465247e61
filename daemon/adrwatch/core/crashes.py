"""What the crash counters of the workers and the watched directory share.

An attempt is saved before it starts, so one that is still saved at the next start has crashed.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import msgspec

from adrwatch.core.errors import UserError
from adrwatch.core.health import STUCK_AFTER_SECONDS
from adrwatch.core.post import Post, Record, UnreadableRecord, encode_record

#: After this many crashes, the records of a message or batch are processed one at a time.
SPLIT_CRASH_COUNT = 2
CRASH_REASON = "The process crashed repeatedly on this input"
REVERT_TIMEOUT_SECONDS = 1


@asynccontextmanager
async def revert_on_shutdown(revert: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Call `revert` if the block is interrupted by something other than a crash.

    An unexpected exception is a crash. A UserError is not, nor is a shutdown, unless the block had
    run long enough to fail the liveness probe.
    """
    start_time = time.monotonic()
    try:
        yield
    except UserError, asyncio.CancelledError:
        if time.monotonic() - start_time < STUCK_AFTER_SECONDS:
            with suppress(TimeoutError, UserError):
                async with asyncio.timeout(REVERT_TIMEOUT_SECONDS):
                    await revert()
        raise


def build_crash_letter(record: Record, origin: str) -> UnreadableRecord:
    """Return the dead letter of `record`, without its `context`, which is never stored."""
    if isinstance(record, Post):
        record = msgspec.structs.replace(record, context=None)
    return UnreadableRecord(encode_record(record), CRASH_REASON, origin, record.source)
