"""Fills the stream's gaps from recent search, concurrently with it and across restarts."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from adrwatch.sources.live.failures import (
    FatalSourceError,
    ReconnectBackoff,
    RetryableSourceError,
    SourcePausedError,
)
from adrwatch.sources.live.feed import FeedContext
from adrwatch.sources.x.api import MAX_COST_PER_POST, POLICY, XClient
from adrwatch.sources.x.budget import ReadBudget
from adrwatch.sources.x.responses import count_billed_posts, parse_page
from adrwatch.sources.x.rules import build_queries

log = logging.getLogger(__name__)

STATE_KEY = "x.backfill"
MAX_QUERY_LENGTH = 512
MIN_PAGE_SIZE, MAX_PAGE_SIZE = 10, 100
MAX_SEARCH_AGE_SECONDS = 7 * 86_400 - 60
MAX_WINDOW_AGE_SECONDS = MAX_SEARCH_AGE_SECONDS - 3_600  # leaves an hour to run the search
OVERLAP_SECONDS = 30  # the stream is unordered and delayed
INDEX_DELAY_SECONDS = 30  # before a new post is searchable
MAX_HTTP_ERRORS = 8  # consecutive errors, after which a window is recorded as a gap


class SearchWindow(msgspec.Struct):
    """An interval to search, and the progress of the search."""

    start: float
    end: float
    queries: list[str] | None = None  # those still to run; None before the first
    next_token: str | None = None


class Backfill:
    def __init__(
        self, api: XClient, context: FeedContext, budget: ReadBudget, names: Callable[[], list[str]]
    ):
        self._api = api
        self._context = context
        self._budget = budget
        self._names = names
        self._windows: list[SearchWindow] = []
        self._added = asyncio.Event()
        self._save_lock = asyncio.Lock()

    async def load_windows(self) -> None:
        self._windows = msgspec.convert(
            await self._context.state.load(STATE_KEY) or [], list[SearchWindow]
        )

    async def add_window(self, start: float, end: float) -> float:
        """Queue the searchable part of `start` to `end`, and return the start of that part."""
        earliest = max(start, time.time() - MAX_WINDOW_AGE_SECONDS)
        last = self._windows[-1] if self._windows else None
        if last and last.queries is None and earliest - OVERLAP_SECONDS <= last.end:
            last.end = end
        else:
            self._windows.append(SearchWindow(earliest - OVERLAP_SECONDS, end))
        await self._save_windows()
        self._added.set()
        return earliest

    async def run(self) -> None:
        while True:
            self._added.clear()
            while self._windows:
                await self._search_window(self._windows[0])
                del self._windows[0]
                await self._save_windows()
            await self._added.wait()

    async def _search_window(self, window: SearchWindow) -> None:
        if window.queries is None:
            window.queries = build_queries(self._names(), MAX_QUERY_LENGTH)
        await self._context.sleep(max(0, window.end + INDEX_DELAY_SECONDS - time.time()))
        backoff, errors = ReconnectBackoff(POLICY), 0
        while window.queries:
            if window.start < time.time() - MAX_SEARCH_AGE_SECONDS:  # expired in the queue
                earliest = min(window.end, time.time() - MAX_WINDOW_AGE_SECONDS)
                await self._context.gap_tracker.record_gap(window.start, earliest)
                window.start, window.next_token = earliest, None
                if earliest == window.end:
                    return
            try:
                await self._read_page(window, window.queries)
                backoff, errors = ReconnectBackoff(POLICY), 0
            except (RetryableSourceError, SourcePausedError, FatalSourceError) as failure:
                errors += isinstance(failure, RetryableSourceError) and failure.cause == "http"
                if isinstance(failure, RetryableSourceError) and errors < MAX_HTTP_ERRORS:
                    await self._context.sleep(backoff.get_next_delay(failure))
                    continue
                log.error("x: a gap could not be filled from search: %s", failure)
                await self._context.gap_tracker.record_gap(window.start, window.end)
                return

    async def _read_page(self, window: SearchWindow, remaining: list[str]) -> None:
        self._budget.require_posts(MIN_PAGE_SIZE * MAX_COST_PER_POST)
        page = await self._api.fetch_posts(
            "/2/tweets/search/recent",
            query=remaining[0],
            start_time=datetime.fromtimestamp(window.start, UTC),
            end_time=datetime.fromtimestamp(window.end + 1, UTC),
            max_results=min(MAX_PAGE_SIZE, self._budget.remaining // MAX_COST_PER_POST),
            next_token=window.next_token,
        )
        batch = parse_page(page)
        if batch:
            await self._budget.record_usage(count_billed_posts(page))
            await self._context.sink(batch)
        window.next_token = page.get("meta", {}).get("next_token")
        if not window.next_token:
            del remaining[0]
        if batch:  # repeating a request with no results costs nothing
            await self._save_windows()

    async def _save_windows(self) -> None:
        async with self._save_lock:
            await self._context.state.save(STATE_KEY, msgspec.to_builtins(self._windows))
