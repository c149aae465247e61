"""The WebSocket stream of a Mastodon server."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncGenerator, Coroutine, Sequence
from contextlib import aclosing, suppress
from typing import Any

from yarl import URL

from adrwatch.config.sources import MastodonSettings
from adrwatch.core.errors import UsageError
from adrwatch.core.post import Record
from adrwatch.sources.live.failures import (
    FatalSourceError,
    RetryableSourceError,
    classify_http_error,
)
from adrwatch.sources.live.feed import KEEP_ALIVE, Feed, FeedContext, FeedEvent, Position
from adrwatch.sources.live.recent_posts import RecentPostCache
from adrwatch.sources.live.websocket import read_websocket
from adrwatch.sources.mastodon.instance import Instance, fetch_instance, list_origins
from adrwatch.sources.mastodon.polling import StatusPoller
from adrwatch.sources.mastodon.statuses import SOURCE, StatusParser, is_private

log = logging.getLogger(__name__)

SUBSCRIPTION_PROBE_SECONDS = 3.0  # a subscription is never acknowledged, only rejected
MAX_CONSECUTIVE_DELETIONS = 200  # after these the server is assumed to be filtering every post


class MastodonFeed(Feed):
    name = SOURCE

    def __init__(self, settings: MastodonSettings, recent_posts: RecentPostCache) -> None:
        if not (settings.url and settings.token):
            raise UsageError(
                "Mastodon needs `url` and `token` under [sources.mastodon]. "
                "The token can also be given as ADRWATCH_SOURCES__MASTODON__TOKEN."
            )
        self.silence = settings.silence
        self._server = URL(str(settings.url))
        self._headers = {"Authorization": f"Bearer {settings.token.get_secret_value()}"}
        self._timelines = settings.timelines
        self._recent_posts = recent_posts
        self._parser = StatusParser(str(self._server.host), recent_posts)
        self._consecutive_deletions = 0

    async def start(self, context: FeedContext) -> Sequence[Coroutine[None, None, None]]:
        self.context = context
        self._poller = StatusPoller(self._server, self._headers, self._parser, context)
        return [
            self._poller.revalidate_periodically(),
            self._poller.fetch_scheduled_replies(),
            self._recent_posts.purge_periodically(context.state),
        ]

    async def connect(self, saved: Position | None) -> AsyncGenerator[bytes]:
        instance = await fetch_instance(self.context.http, self._server, self._headers)
        disabled = self._list_disabled_timelines(instance)
        if len(disabled) == len(self._timelines):
            raise _build_disabled_error(disabled)
        for timeline in self._timelines:
            if origins := " or ".join(instance.list_disabled_origins(timeline)):
                log.warning("mastodon: the server streams no %s posts on `%s`", origins, timeline)
        async with aclosing(self._subscribe_timelines(instance)) as messages:
            async for message in messages:
                yield message

    async def check_access(self, context: FeedContext) -> None:
        """Return if no timeline is disabled, and none is rejected after the socket opens."""
        self.context = context
        instance = await fetch_instance(context.http, self._server, self._headers)
        if disabled := self._list_disabled_timelines(instance):
            raise _build_disabled_error(disabled)
        async with aclosing(self._subscribe_timelines(instance)) as messages:
            await anext(messages)  # the socket is open
            with suppress(TimeoutError):
                async with asyncio.timeout(SUBSCRIPTION_PROBE_SECONDS):
                    async for message in messages:
                        with suppress(ValueError, TypeError):
                            _decode_frame(message)
                    raise RetryableSourceError("closed", "the service closed the connection")

    def _list_disabled_timelines(self, instance: Instance) -> list[str]:
        return [t for t in self._timelines if instance.list_disabled_origins(t) == list_origins(t)]

    def _subscribe_timelines(self, instance: Instance) -> AsyncGenerator[bytes]:
        subscriptions = [
            {"type": "subscribe", "stream": "hashtag", "tag": timeline[1:]}
            if timeline.startswith("#")
            else {"type": "subscribe", "stream": timeline}
            for timeline in self._timelines
        ]
        url = instance.get_streaming_url()
        return read_websocket(self.context.http, url, self._headers, subscriptions)

    def parse(self, message: bytes) -> FeedEvent:
        frame = _decode_frame(message)
        records: list[Record] = []
        if frame.get("event") == "delete":
            records.append(self._parser.parse_deletion(frame["payload"]))
            self._consecutive_deletions += 1
            if self._consecutive_deletions == MAX_CONSECUTIVE_DELETIONS:
                log.error(
                    "mastodon: the server sent %d deletions and no post. Check that it enables "
                    "the `timelines`, and that the token's account has no language filter",
                    MAX_CONSECUTIVE_DELETIONS,
                )
        elif frame.get("event") in ("update", "status.update"):
            self._consecutive_deletions = 0
            status = json.loads(frame["payload"])
            status = status.get("reblog") or status
            if not is_private(status):
                was_cached = self._parser.is_cached(status["id"])
                records.append(self._parser.parse_status(status))
                if not was_cached and self._parser.is_cached(status["id"]):
                    self._poller.schedule_replies(str(status["id"]))
        if self._consecutive_deletions >= MAX_CONSECUTIVE_DELETIONS:
            return FeedEvent(records)  # a stale position triggers the freshness alert
        return FeedEvent(records, Position(time.time()))


def _decode_frame(message: bytes) -> dict[str, Any]:
    """Return the frame's JSON, or raise the source error that corresponds to an error frame."""
    frame: dict[str, Any] = json.loads(message) if message != KEEP_ALIVE else {}
    if "error" not in frame:
        return frame
    if frame.get("status") == 400:
        raise FatalSourceError("the server does not offer one of the `timelines`. Remove it")
    if frame.get("status") == 401:
        raise FatalSourceError(
            "the server rejected the subscription (status 401). "
            "Check that its `token` has the scope read:statuses"
        )
    raise classify_http_error(frame.get("status", 500), {})


def _build_disabled_error(timelines: list[str]) -> FatalSourceError:
    names = ", ".join(f"`{timeline}`" for timeline in timelines)
    return FatalSourceError(
        f"the server has disabled the feed of {names} (`timelines_access`), and streams no posts "
        "on it. Choose other `timelines` or another `url`"
    )
