"""An in-memory cache of recent posts that name a drug, which supplies `Post.context`."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from adrwatch.core.post import Deletion, Post, PostIdentity, Record
from adrwatch.sources.base import SourceState
from adrwatch.sources.live.context_text import ContextText, build_context_text
from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.lexicon.watchlist import read_watchlist

MAX_ENTRIES = 10_000
MAX_ENTRY_CHARS = 2_000
TTL_SECONDS = 24 * 3_600
PURGE_INTERVAL_SECONDS = 60


class _Entry(NamedTuple):
    text: ContextText
    expires_at: float


def load_drug_matcher(watchlist: Path | None) -> DrugMatcher:
    return DrugMatcher(read_watchlist(watchlist) if watchlist else ())


class RecentPostCache:
    """Holds the posts of one source by id, and evicts the oldest first."""

    def __init__(self, watchlist: Path | None) -> None:
        self._drugs = load_drug_matcher(watchlist)
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    def __contains__(self, post_id: str) -> bool:
        return post_id in self._entries

    def apply_record(self, record: Record, related_ids: Iterable[str] = ()) -> None:
        """Update the cache with `record`, and set a post's `context` in place.

        The context is the first cached post of `related_ids`, unless the post already has a
        context that names a drug.
        """
        self._evict_entries()
        if isinstance(record, Deletion):
            self._remove_entries(record)
            return
        if not (record.context and self._drugs.may_contain_drug(record.context)):
            texts = (self._entries[each].text for each in related_ids if each in self._entries)
            record.context = next(texts, record.context)
        self._store_post(record)

    async def purge_periodically(self, state: SourceState) -> None:
        """Remove the entries that have expired, or that another process has erased."""
        while True:
            await asyncio.sleep(PURGE_INTERVAL_SECONDS)
            self._evict_entries()
            for identity in await state.find_erased_posts(self._list_identities()):
                self._entries.pop(identity.id, None)

    def _store_post(self, post: Post) -> None:
        self._entries.pop(post.id, None)  # an edit may have removed the drug
        if self._drugs.may_contain_drug(post.text[:MAX_ENTRY_CHARS]):
            text = build_context_text(post, MAX_ENTRY_CHARS)
            self._entries[post.id] = _Entry(text, time.monotonic() + TTL_SECONDS)
            self._evict_entries()

    def _remove_entries(self, deletion: Deletion) -> None:
        if deletion.id:
            self._entries.pop(deletion.id, None)
            return
        for identity in self._list_identities():
            if identity.author == deletion.author:
                del self._entries[identity.id]

    def _list_identities(self) -> list[PostIdentity]:
        return [entry.text.identity for entry in self._entries.values()]

    def _evict_entries(self) -> None:
        entries, now = self._entries, time.monotonic()
        while entries and (
            len(entries) > MAX_ENTRIES or next(iter(entries.values())).expires_at <= now
        ):
            entries.popitem(last=False)
