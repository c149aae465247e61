"""The filtered stream, and its background tasks."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncGenerator, Coroutine, Sequence
from contextlib import aclosing
from pathlib import Path

from adrwatch.config.sources import X_SOURCE, XSettings
from adrwatch.core.errors import UsageError
from adrwatch.sources.live.failures import FatalSourceError, RetryableSourceError
from adrwatch.sources.live.feed import KEEP_ALIVE, Feed, FeedContext, FeedEvent, Position
from adrwatch.sources.x.api import POLICY, XClient, read_lines
from adrwatch.sources.x.backfill import Backfill
from adrwatch.sources.x.budget import ReadBudget
from adrwatch.sources.x.compliance import ComplianceJob
from adrwatch.sources.x.responses import count_billed_posts, parse_post
from adrwatch.sources.x.rules import list_watched_names, sync_rules
from adrwatch_models.errors import ModelError

log = logging.getLogger(__name__)

RULE_SYNC_SECONDS = 300


class FilteredStream(Feed):
    name = X_SOURCE
    policy = POLICY

    def __init__(self, settings: XSettings, watchlist: Path | None, keeps_posts: bool):
        """The compliance job runs only if `keeps_posts` is true."""
        if not settings.token:
            raise UsageError(
                "X needs an app's bearer token: set ADRWATCH_SOURCES__X__TOKEN, "
                "or `token` under [sources.x]."
            )
        self.silence = settings.silence
        self._settings = settings
        self._token = settings.token.get_secret_value()
        self._watchlist = watchlist
        self._names = list_watched_names(watchlist)
        self._keeps_posts = keeps_posts
        self._sync_lock = asyncio.Lock()

    async def start(self, context: FeedContext) -> Sequence[Coroutine[None, None, None]]:
        self._api = XClient(context.http, str(self._settings.url), self._token)
        self._budget = ReadBudget(self._settings.monthly_cap, context.state)
        self._backfill = Backfill(self._api, context, self._budget, lambda: self._names)
        await self._budget.load_usage()
        await self._backfill.load_windows()
        background_tasks = [self._sync_rules_periodically(context), self._backfill.run()]
        if self._keeps_posts:
            background_tasks.append(ComplianceJob(self._api, context, self._budget).run())
        return background_tasks

    async def connect(self, saved: Position | None) -> AsyncGenerator[bytes]:
        self._budget.require_posts()
        await self._sync_rules()
        response = await self._api.open_stream()
        async with response, aclosing(read_lines(response)) as chunks:
            yield KEEP_ALIVE
            async for lines in chunks:
                await self._budget.record_usage(sum(map(_count_line_posts, lines)))
                for line in lines:
                    yield line
                self._budget.require_posts()

    def parse(self, message: bytes) -> FeedEvent:
        event = json.loads(message) if message.strip() else {}
        if "data" in event:
            return FeedEvent([parse_post(event["data"], event)], Position(time.time()))
        # X sends an error message before it closes a stream, and may add message types.
        return FeedEvent() if event else FeedEvent((), Position(time.time()))

    async def check_access(self, context: FeedContext) -> None:
        await XClient(context.http, str(self._settings.url), self._token).get_rules()

    async def recover_gap(self, start: float, end: float) -> float:
        return await self._backfill.add_window(start, end) if self._settings.backfill else end

    async def _sync_rules(self) -> None:
        async with self._sync_lock:
            await sync_rules(self._api, self._names, self._settings)

    async def _sync_rules_periodically(self, context: FeedContext) -> None:
        while True:
            await context.sleep(RULE_SYNC_SECONDS)
            try:
                names = await asyncio.to_thread(list_watched_names, self._watchlist)
                if names and names != self._names:  # an editor may empty the file for a moment
                    self._names = names
                    log.warning("x: the watchlist changed. The detector reloads it on a restart")
                await self._sync_rules()
            except (RetryableSourceError, FatalSourceError, ModelError) as failure:
                log.warning("x: the rules were not updated: %s", failure)


def _count_line_posts(line: bytes) -> int:
    try:
        return count_billed_posts(json.loads(line))
    except ValueError, AttributeError, RecursionError:
        return int(b'"data"' in line)  # X also charges for a post that cannot be parsed
