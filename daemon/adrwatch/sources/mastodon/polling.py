"""Fetches what the stream omits: deletions of old or suspended accounts' posts, and replies."""

import asyncio
import json
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from yarl import URL

from adrwatch.core.post import Batch
from adrwatch.sources.live.failures import (
    FatalSourceError,
    ReconnectBackoff,
    ReconnectPolicy,
    RetryableSourceError,
    translate_network_errors,
)
from adrwatch.sources.live.feed import FeedContext
from adrwatch.sources.live.supervisor import build_unreadable_record
from adrwatch.sources.mastodon.statuses import SOURCE, Status, StatusParser, is_private

log = logging.getLogger(__name__)

STATE_KEY = "mastodon.revalidated_at"
REVALIDATION_INTERVAL_SECONDS = 20 * 3_600
REPLY_DELAY_SECONDS = 6 * 3_600
MAX_PENDING_THREADS = 10_000
REQUEST_INTERVAL_SECONDS = 2.5  # two loops at this rate stay under 300 requests in 5 minutes
MAX_ATTEMPTS = 8


class StatusPoller:
    def __init__(
        self, server: URL, headers: Mapping[str, str], parser: StatusParser, context: FeedContext
    ) -> None:
        self._statuses_url = server.with_path("/api/v1/statuses")
        self._headers = headers
        self._parser = parser
        self._context = context
        self._threads: deque[tuple[float, str]] = deque(maxlen=MAX_PENDING_THREADS)
        self._thread_added = asyncio.Event()

    async def revalidate_periodically(self) -> None:
        """Request each stored post again, and apply its deletion or edit."""
        state, prefix = self._context.state, self._parser.id_prefix
        started_at = await state.load(STATE_KEY) or 0
        while True:
            await self._sleep_until(started_at + REVALIDATION_INTERVAL_SECONDS)
            started_at = time.time()
            for post_id in await state.list_stored_ids(SOURCE):
                status_id = post_id.removeprefix(prefix)
                if post_id.startswith(prefix) and status_id.isalnum():
                    await self._revalidate_status(status_id)
            await state.save(STATE_KEY, started_at)

    async def _revalidate_status(self, status_id: str) -> None:
        try:
            status = await self._fetch_object(status_id)
        except (RetryableSourceError, FatalSourceError) as error:
            log.error("mastodon: a stored post could not be revalidated: %s", error)
            return
        if status is None or is_private(status):
            batch = Batch()
            batch.add_record(self._parser.parse_deletion(status_id))
            await self._context.sink(batch)
        elif status.get("edited_at"):
            await self._send_statuses([status])

    def schedule_replies(self, status_id: str) -> None:
        self._threads.append((time.time() + REPLY_DELAY_SECONDS, status_id))
        self._thread_added.set()

    async def fetch_scheduled_replies(self) -> None:
        """Send the public replies to each scheduled status, REPLY_DELAY_SECONDS after it."""
        while True:
            self._thread_added.clear()
            while self._threads:
                due_at, status_id = self._threads.popleft()
                await self._sleep_until(due_at)
                if self._parser.is_cached(status_id):
                    await self._fetch_replies(status_id)
            await self._thread_added.wait()

    async def _fetch_replies(self, status_id: str) -> None:
        try:
            thread = await self._fetch_object(status_id, "context") or {}
            replies = [each for each in thread.get("descendants", ()) if _is_public(each)]
        except (RetryableSourceError, FatalSourceError, TypeError) as error:
            log.error("mastodon: the replies to a post could not be fetched: %s", error)
        else:
            await self._send_statuses(replies)

    async def _send_statuses(self, statuses: list[Status]) -> None:
        batch = Batch()
        for status in statuses:
            try:
                batch.add_record(self._parser.parse_status(status))
            except Exception as error:
                raw = json.dumps(status).encode()
                batch.add_record(build_unreadable_record(SOURCE, raw, error))
        if batch:
            await self._context.sink(batch)

    async def _fetch_object(self, *path: str) -> dict[str, Any] | None:
        """GET `path` under /api/v1/statuses, with retries. Return None if it does not exist."""
        url, backoff = self._statuses_url.joinpath(*path), ReconnectBackoff(ReconnectPolicy())
        await self._context.sleep(REQUEST_INTERVAL_SECONDS)
        for _ in range(MAX_ATTEMPTS - 1):
            try:
                return await self._request_object(url)
            except RetryableSourceError as error:
                await self._context.sleep(backoff.get_next_delay(error))
        return await self._request_object(url)

    async def _request_object(self, url: URL) -> dict[str, Any] | None:
        with suppress(ValueError), translate_network_errors():
            async with self._context.http.get(url, headers=self._headers) as response:
                # Mastodon's own 404 is JSON. A proxy's error page must not delete a post.
                if response.status in (404, 410) and response.content_type == "application/json":
                    return None
                response.raise_for_status()
                if isinstance(body := json.loads(await response.read()), dict):
                    return body
        raise RetryableSourceError("http", "the response is not a JSON object")

    async def _sleep_until(self, timestamp: float) -> None:
        if (delay := timestamp - time.time()) > 0:
            await self._context.sleep(delay)


def _is_public(status: object) -> bool:
    return isinstance(status, dict) and status.get("visibility") == "public"
