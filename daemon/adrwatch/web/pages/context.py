"""Template values that several pages share."""

from datetime import UTC, datetime, timedelta

from adrwatch.core.gap import Gap
from adrwatch.store.database import Database
from adrwatch.store.filters import PostFilter
from adrwatch.store.search import count_posts
from adrwatch.store.sources import read_gaps


def list_gaps(database: Database, max_age: timedelta = timedelta.max) -> list[Gap]:
    """Return the open gaps, then those that ended within `max_age`, latest first."""
    now = datetime.now(UTC)
    gaps = sorted(read_gaps(database), key=lambda gap: gap.end or now, reverse=True)
    return [gap for gap in gaps if now - (gap.end or now) < max_age]


def is_database_empty(database: Database) -> bool:
    return count_posts(database, PostFilter(), max_count=1) == 0
