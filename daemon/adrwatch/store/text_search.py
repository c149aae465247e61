"""Full-text search: `post_search` is an FTS5 table on SQLite, and holds tsvectors on PostgreSQL.

Revision 0007 creates both, with triggers on `posts.text`, so erasure and retention reach them.
On PostgreSQL a new row is pending (`words` is null) until `index_pending_posts` has run.
"""

import re
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from adrwatch.core.errors import UnavailableError, UsageError
from adrwatch.store.database import Database
from adrwatch.store.tables import posts

_WORD = re.compile(r"[^\W_]+")
_FTS_TABLE = sa.table("post_search", sa.column("rowid"), sa.column("post_search"))
FTS_ROWID = _FTS_TABLE.c.rowid
_VECTORS = sa.table("post_search", sa.column("post"), sa.column("words"))
_IS_PENDING = _VECTORS.c.words.is_(None)
_SEARCHED = posts.alias("searched")
_COMPUTED_WORDS = (
    sa.select(sa.func.extract_search_words(_SEARCHED.c.text))
    .where(_SEARCHED.c.seq == _VECTORS.c.post)
    .scalar_subquery()
)


def select_text_matches(connection: sa.Connection, text_query: str) -> sa.Select[Any]:
    """Select the `seq` of each post that has every word of `text_query`, in any inflection."""
    if not (words := _WORD.findall(text_query)):
        raise UsageError("`q` must contain a letter or a digit.")
    if connection.dialect.name == "sqlite":
        quoted = " ".join(f'"{word}"' for word in words)  # so that AND, OR and NEAR are words
        return sa.select(FTS_ROWID).where(_FTS_TABLE.c.post_search.match(quoted))
    query = sa.func.plainto_tsquery(sa.literal_column("'adrwatch_english'"), " ".join(words))
    return sa.select(_VECTORS.c.post).where(
        _VECTORS.c.words.bool_op("@@")(query) | (_IS_PENDING & _COMPUTED_WORDS.bool_op("@@")(query))
    )


def index_pending_posts(database: Database, max_count: int) -> None:
    """Index up to `max_count` pending posts, outside the write lock and in parallel with others.

    A search also matches pending posts, so an outage only postpones this work to a later call.
    """
    if database.path or not max_count:
        return
    pending = sa.select(_VECTORS.c.post).where(_IS_PENDING).order_by(_VECTORS.c.post)
    pending = pending.limit(max_count).with_for_update(skip_locked=True).correlate(None)
    is_selected = _VECTORS.c.post == sa.any_(sa.func.array(pending.scalar_subquery()))
    with suppress(UnavailableError):
        database.execute_unlocked(
            sa.update(_VECTORS).where(is_selected).values(words=_COMPUTED_WORDS)
        )
