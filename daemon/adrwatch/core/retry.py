"""The retry policy, backoff schedules and periodic execution."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import tenacity

from adrwatch.core import metrics
from adrwatch.core.errors import UnavailableError

log = logging.getLogger(__name__)


async def retry_while_unavailable[T](
    operation: Callable[[], Awaitable[T]], timeout_seconds: float = math.inf
) -> T:
    """Retry `operation` with exponential backoff, re-raising after `timeout_seconds`."""

    async def call_operation() -> T:  # tenacity awaits only coroutine functions
        return await operation()

    return await tenacity.AsyncRetrying(stop=tenacity.stop_after_delay(timeout_seconds), **_POLICY)(
        call_operation
    )


def call_when_available[T](operation: Callable[[], T]) -> T:
    """The blocking form of `retry_while_unavailable`, with no timeout."""
    return tenacity.Retrying(**_POLICY)(operation)


async def run_periodically(interval_seconds: float, job: Callable[[datetime], object]) -> None:
    """Call the blocking `job` with the current time in a thread, repeatedly until cancelled."""
    while True:
        await retry_while_unavailable(lambda: asyncio.to_thread(job, datetime.now(UTC)))
        await asyncio.sleep(interval_seconds)


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the delay in seconds that a Retry-After header asks for, or None if it has none."""
    value = headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


def _record_retry(state: tenacity.RetryCallState) -> None:
    metrics.RETRIES.inc()
    error = state.outcome and state.outcome.exception()
    log.warning("%s. Trying again in %.1f s.", error, state.upcoming_sleep)


_POLICY: dict[str, Any] = {
    "retry": tenacity.retry_if_exception_type(UnavailableError),
    "wait": tenacity.wait_exponential(multiplier=0.1, max=5),
    "before_sleep": _record_retry,
    "reraise": True,
}


@dataclass(frozen=True)
class BackoffSchedule:
    """Seconds that start at `initial` and grow by `step`, or else double, up to `maximum`."""

    initial: float
    maximum: float
    step: float = 0

    def get_delay(self, failure_count: int) -> float:
        if self.step:
            return min(self.initial + self.step * failure_count, self.maximum)
        return min(self.initial * 2.0 ** min(failure_count, 30), self.maximum)
