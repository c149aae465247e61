"""The state that the sources of a daemon or collector use, including the erasure lookup."""

import asyncio
import logging
from collections.abc import Collection
from functools import cached_property
from typing import Any

from adrwatch.config.settings import Settings
from adrwatch.core.errors import UsageError
from adrwatch.core.health import Health
from adrwatch.core.post import PostIdentity
from adrwatch.core.retry import retry_while_unavailable
from adrwatch.store.database import Database
from adrwatch.store.hashing import Hasher
from adrwatch.store.keys import has_registered_key, load_keys
from adrwatch.store.sources import SqlSourceState
from adrwatch.store.versions import VersionResolver
from adrwatch.store.writer import load_tombstones

log = logging.getLogger(__name__)

BLOCKED_WRITE_SECONDS = 5


class DaemonSourceState(SqlSourceState):
    def __init__(self, database: Database, settings: Settings, health: Health) -> None:
        super().__init__(database)
        self._settings = settings
        self._health = health

    async def save(self, name: str, value: Any) -> None:
        """Also fail the readiness probe while the write is blocked."""
        timer = asyncio.get_running_loop().call_later(
            BLOCKED_WRITE_SECONDS, self._health.set_problem, "source", "waiting to save its state"
        )
        try:
            await super().save(name, value)
        finally:
            timer.cancel()
            self._health.set_problem("source", None)

    async def find_erased_posts(self, posts: Collection[PostIdentity]) -> set[PostIdentity]:
        return await retry_while_unavailable(
            lambda: asyncio.to_thread(self._match_tombstones, posts)
        )

    @cached_property
    def _hasher(self) -> Hasher | None:
        try:
            return load_keys(self._database, self._settings).hasher
        except UsageError as error:
            log.error("Erasures cannot be checked, so no post gets a `context`. %s", error)
            return None

    def _match_tombstones(self, posts: Collection[PostIdentity]) -> set[PostIdentity]:
        # A collector must not generate the key. Until a worker registers one, nothing is erased.
        if not has_registered_key(self._database):
            return set()
        if (hasher := self._hasher) is None:
            return set(posts)
        keys = {post: _list_keys(hasher, post) for post in posts}
        authors = {p: hasher.hash_author(p.source, p.author) for p in posts if p.author}
        with self._database.begin_read() as connection:
            found = load_tombstones(connection, set(authors.values()).union(*keys.values()))
        resolver = VersionResolver({}, found)
        return {
            post
            for post in posts
            if any(map(resolver.is_deleted, keys[post]))
            or resolver.is_author_deleted(authors.get(post), post.posted_at)
        }


def _list_keys(hasher: Hasher, post: PostIdentity) -> list[bytes]:
    """Return the hashes of the id and the author's aliases."""
    names = filter(None, (post.author, post.author_handle))
    aliases = [hasher.hash_alias(post.source, name) for name in names]
    return [hasher.hash_post(post.source, post.id), *aliases]
