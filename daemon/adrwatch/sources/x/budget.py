"""The monthly cap on posts read, since X charges for each."""

import asyncio
from datetime import UTC, datetime, timedelta

from adrwatch.core import metrics
from adrwatch.sources.base import SourceState
from adrwatch.sources.live.failures import SourcePausedError

STATE_KEY = "x.posts_read"


def _get_current_time() -> datetime:
    return datetime.now(UTC)


class ReadBudget:
    """Counts by calendar month, in UTC."""

    def __init__(self, cap: int, state: SourceState) -> None:
        self._cap = cap
        self._state = state
        self._counts_by_month: dict[str, int] = {}
        self._save_lock = asyncio.Lock()
        metrics.X_MONTHLY_CAP.set(cap)
        metrics.X_POSTS_READ.set_function(lambda: self._cap - self.remaining)

    async def load_usage(self) -> None:
        self._counts_by_month = await self._state.load(STATE_KEY) or {}

    @property
    def remaining(self) -> int:
        return self._cap - self._counts_by_month.get(f"{_get_current_time():%Y-%m}", 0)

    def require_posts(self, post_count: int = 1) -> None:
        """Raise SourcePausedError, until next month, if fewer than `post_count` reads remain."""
        if self.remaining < post_count:
            now = _get_current_time()
            next_month = now.replace(day=1) + timedelta(days=32)
            reset = datetime(next_month.year, next_month.month, 1, tzinfo=UTC)
            raise SourcePausedError(
                f"this month's {self._cap:,} posts have been read. It resumes on {reset:%Y-%m-%d}, "
                "or raise `monthly_cap` and restart",
                (reset - now).total_seconds(),
            )

    async def record_usage(self, post_count: int) -> None:
        if post_count:
            self._counts_by_month = {
                f"{_get_current_time():%Y-%m}": self._cap - self.remaining + post_count
            }
            async with self._save_lock:
                await self._state.save(STATE_KEY, self._counts_by_month)
