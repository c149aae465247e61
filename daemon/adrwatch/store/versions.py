"""Selects the current version of a post. The result never depends on the order of arrival.

A post's versions are ranked on one scale: a repost, the original, each edit by its time, deleted.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from adrwatch.core.outcome import Outcome
from adrwatch.core.post import Post

_NOTHING = -2
REPOST = -1
ORIGINAL = 0
DELETED = 2**63 - 1
#: Like DELETED, except that another text with the same id is stored: see collisions.py.
FORGOTTEN = DELETED - 1

_YEAR_ONE = datetime.min.replace(tzinfo=UTC)


def get_version(post: Post) -> int:
    return REPOST if post.repost_of else rank_time(post.edited_at)


def rank_time(time: datetime | None) -> int:
    """No time at all ranks below every time."""
    return ORIGINAL if time is None else (time - _YEAR_ONE) // timedelta(microseconds=1) + 1


@dataclass
class VersionResolver:
    """The stored versions and tombstones that concern one batch, and the resulting changes."""

    stored: dict[bytes, int]
    tombstones: dict[bytes, int]
    rows_to_remove: set[bytes] = field(default_factory=set)
    tombstones_to_write: dict[bytes, int] = field(default_factory=dict)
    withdrawn_keys: set[bytes] = field(default_factory=set)  # including those already stored

    def add_tombstones(self, withdrawals: Iterable[tuple[bytes, int]]) -> None:
        """For each key and version, remove and exclude every older version."""
        for key, version in withdrawals:
            self.withdrawn_keys.add(key)
            if version > self.tombstones.get(key, _NOTHING):
                self.tombstones[key] = self.tombstones_to_write[key] = version
            if self.stored.get(key, version) < version:
                self.rows_to_remove.add(key)

    def is_deleted(self, key: bytes | None) -> bool:
        return key is not None and self.tombstones.get(key, _NOTHING) >= FORGOTTEN

    def is_author_deleted(self, author: bytes | None, posted_at: datetime | None) -> bool:
        """Return True if `author` has a tombstone whose cutoff is later than `posted_at`."""
        return author in self.tombstones and rank_time(posted_at) < self.tombstones[author]

    def resolve_version(self, key: bytes, version: int) -> Outcome:
        """Return the outcome of a flagged version. Call after `add_tombstones`, newest first."""
        if self.is_deleted(key):
            return Outcome.DELETED
        if version <= self.stored.get(key, _NOTHING) or version < self.tombstones.get(
            key, _NOTHING
        ):
            return Outcome.DUPLICATE
        if key in self.stored:
            self.rows_to_remove.add(key)
        self.stored[key] = version
        return Outcome.STORED
