"""The automatic entries of the assessment trail: first detection, and return after refutation."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from adrwatch.core.errors import UserError
from adrwatch.store.assessments import (
    Assessment,
    PairKey,
    Trails,
    append_automatic_entries,
    load_trails,
)
from adrwatch.store.database import Database

RETURN_FACTOR = 2


def update_trails(
    database: Database,
    signals: Iterable[PairKey],
    count_posts: Callable[[Sequence[PairKey]], dict[PairKey, int]],
) -> Trails:
    """Append the automatic entries that are due, and return all trails.

    `count_posts` returns the counts over all days and sources, for the pairs that it can count.
    """
    now = datetime.now(UTC)
    trails = load_trails(database)
    entries = {key: Assessment("new", "", None, now, None) for key in signals if key not in trails}
    refuted = [key for key, trail in trails.items() if trail[-1].status == "refuted"]
    for key, post_count in count_posts(refuted).items() if refuted else ():
        previous_count = trails[key][-1].post_count
        if previous_count and post_count >= RETURN_FACTOR * previous_count:
            note = f"Refuted at {previous_count:,} posts; returned at {post_count:,}."
            entries[key] = Assessment("new", note, None, now, post_count)
    if entries:
        with suppress(UserError):  # a read-only user gets the same result, without saving it
            append_automatic_entries(database, entries, trails)
            return load_trails(database)
    return trails | {key: [*trails.get(key, ()), entry] for key, entry in entries.items()}


def count_returns(trail: Sequence[Assessment]) -> int:
    """Return how often a signal has returned after a refutation."""
    return sum(entry.assessor is None and entry.post_count is not None for entry in trail)
