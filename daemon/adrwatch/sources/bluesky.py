"""Reads every public Bluesky post from Jetstream v2 or v1, with failover between hosts."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, Coroutine, Iterator, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from adrwatch.config.sources import BlueskySettings
from adrwatch.core.post import STREAMED_DELETION, Record, convert_to_utc, parse_record
from adrwatch.sources.live.failures import RetryableSourceError, translate_network_errors
from adrwatch.sources.live.feed import KEEP_ALIVE, Feed, FeedContext, FeedEvent, Position
from adrwatch.sources.live.recent_posts import RecentPostCache
from adrwatch.sources.live.supervisor import Supervisor
from adrwatch.sources.live.websocket import read_websocket
from adrwatch.sources.registry import SourceContext

log = logging.getLogger(__name__)

POST_COLLECTION = "app.bsky.feed.post"
REWIND_SECONDS = 60  # each host timestamps an event when it receives it
MAX_REPLAY_DELAY_SECONDS = 60  # a replay that starts later than this was clamped by the host
HOST_PROBE_SECONDS = 5
TRANSIENT_STATUSES = ("desynchronized", "throttled")  # faults of the account's own server
_UNIX_EPOCH_YEAR = 1970
_RELATED_URI_PATHS = (
    ("embed", "record", "uri"),
    ("embed", "record", "record", "uri"),  # a quote with media
    ("reply", "parent", "uri"),
    ("reply", "root", "uri"),
)


class JetstreamFeed(Feed):
    name = "bluesky"

    def __init__(self, settings: BlueskySettings, recent_posts: RecentPostCache) -> None:
        self.silence = settings.silence
        urls = (URL(str(url)) for url in settings.url)
        self._urls = [url.with_path("/subscribe") if url.path == "/" else url for url in urls]
        self._recent_posts = recent_posts
        self._has_connected = False
        self._previous_start: Position | None = None

    @property
    def _host(self) -> str | None:
        return self._urls[0].host_port_subcomponent

    async def start(self, context: FeedContext) -> Sequence[Coroutine[None, None, None]]:
        self.context = context
        return [self._recent_posts.purge_periodically(context.state)]

    async def connect(self, saved: Position | None) -> AsyncGenerator[bytes]:
        self._select_host(saved)
        url = self._urls[0]
        is_v2 = url.path.startswith("/xrpc/")
        # No `kinds` filter, which would hide account events.
        url = url.update_query({"collections" if is_v2 else "wantedCollections": POST_COLLECTION})
        attempts = [url.update_query(cursor=each) for each in self._list_cursors(saved, is_v2)]
        for attempt in attempts or [url]:
            try:
                async with aclosing(read_websocket(self.context.http, str(attempt))) as messages:
                    async for message in messages:
                        if message != KEEP_ALIVE:  # a host that only pings must time out
                            yield message
                return
            except aiohttp.WSServerHandshakeError as error:
                if error.status == 400 and attempt in attempts[:-1]:  # CursorTooOld
                    continue
                # Never fatal: Jetstream has no credentials that a user could correct.
                if error.status in (401, 402, 403):
                    raise RetryableSourceError("http", f"HTTP {error.status}") from None
                raise

    def _select_host(self, saved: Position | None) -> None:
        """Rotate `_urls` unless the previous connection advanced the position."""
        previous, self._previous_start = self._previous_start, saved
        has_advanced = saved and (not previous or saved.time > previous.time)
        if self._has_connected and not has_advanced and len(self._urls) > 1:
            self._urls.append(self._urls.pop(0))
            log.warning("%s: failing over to %s", self.name, self._host)
        self._has_connected = True

    def _list_cursors(self, saved: Position | None, is_v2: bool) -> Iterator[int]:
        """Yield the cursors that resume at `saved`, the most exact first."""
        if saved:
            host, seq = saved.cursor or (None, None)
            if is_v2 and seq is not None and host == self._host:  # each host assigns its own seq
                yield seq
            yield int((saved.time - REWIND_SECONDS) * 1e6)

    async def check_access(self, context: FeedContext) -> None:
        """Return if any host delivers an event."""
        for _ in self._urls[1:]:
            with suppress(RetryableSourceError), translate_network_errors():
                async with asyncio.timeout(HOST_PROBE_SECONDS):
                    return await super().check_access(context)
        await super().check_access(context)

    def parse(self, message: bytes) -> FeedEvent:
        event = json.loads(message)
        if "time_us" in event:
            commit = event.get("commit")
            position = Position(event["time_us"] / 1e6)
        elif "seq" in event.get("payload", {}):
            event = commit = event["payload"]
            time = msgspec.convert(event["time"], datetime).timestamp()
            position = Position(time, [self._host, msgspec.convert(event["seq"], int)])
        else:
            return FeedEvent()  # a notice, such as #info or ConsumerTooSlow before a close
        seen_at = datetime.fromtimestamp(position.time, UTC)
        if commit and commit.get("collection") == POST_COLLECTION:
            record = self._parse_commit(event["did"], commit, seen_at)
            self._recent_posts.apply_record(record, _list_related_uris(commit.get("record")))
            return FeedEvent([record], position)
        account = event.get("account", event)
        if account.get("active") is False and account.get("status") not in TRANSIENT_STATUSES:
            fields = {"source": self.name, "author": event["did"]} | STREAMED_DELETION
            if account.get("status") != "deleted":  # it can be reactivated and post again
                fields["posted_before"] = seen_at
            self._recent_posts.apply_record(record := parse_record(fields))
            return FeedEvent([record], position)
        return FeedEvent((), position)

    def _parse_commit(self, did: str, commit: dict[str, Any], seen_at: datetime) -> Record:
        identity = {"source": self.name, "id": f"at://{did}/{POST_COLLECTION}/{commit['rkey']}"}
        if commit["operation"] == "delete":
            return parse_record(identity | STREAMED_DELETION)
        record = commit["record"]
        langs = record.get("langs") or [None]
        return parse_record(
            {
                **identity,
                "text": record["text"],
                "author": did,
                "url": f"https://bsky.app/profile/{did}/post/{commit['rkey']}",
                "lang": next((x for x in langs if str(x).split("-")[0] == "en"), langs[0]),
                "posted_at": _get_post_time(record, seen_at),
                "edited_at": seen_at if commit["operation"] == "update" else None,
            }
        )

    async def recover_gap(self, start: float, end: float) -> float:
        return end if end - start > MAX_REPLAY_DELAY_SECONDS else start


def _get_post_time(record: dict[str, Any], seen_at: datetime) -> datetime:
    """Return the earlier of `seen_at` and a valid `createdAt`.

    Imports and resyncs emit old records as new commits, and a client can set a future time.
    """
    with suppress(KeyError, TypeError, ValueError):
        created_at = convert_to_utc(datetime.fromisoformat(record["createdAt"]))
        if created_at.year > _UNIX_EPOCH_YEAR:  # otherwise it is an uninitialized timestamp
            return min(created_at, seen_at)
    return seen_at


def _list_related_uris(record: Any) -> Iterator[str]:
    """Yield the URIs of the quoted post, the parent and the thread root that `record` has."""
    for path in _RELATED_URI_PATHS:
        value = record
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str):
            yield value


def build(settings: BlueskySettings, context: SourceContext) -> Supervisor:
    return Supervisor(JetstreamFeed(settings, RecentPostCache(context.settings.watchlist)))
