"""Deletes the data whose retention period has ended."""

import time
from datetime import datetime, timedelta

import sqlalchemy as sa

from adrwatch.config.settings import Settings
from adrwatch.store.database import Database
from adrwatch.store.dead_letters import delete_dead_letters
from adrwatch.store.findings import apply_review, decode_review
from adrwatch.store.post_rows import load_post_rows, update_post_rows
from adrwatch.store.scrub import request_scrub
from adrwatch.store.tables import (
    REVIEWED,
    dead_letters,
    decision_notes,
    drugs,
    posts,
    reactions,
    tombstones,
)

# The hashes of text and author stay, because counts fold copies and one author's repeats.
_READABLE = ("id", "text", "url", "drug", "condition", "community", "details")
# These bound the time for which the write lock is held. FTS5 erases a short text in about 1 ms.
_TOMBSTONE_BATCH_SIZE = 5_000
_TEXT_BATCH_SIZE = 250
_SQLITE_PAUSE_SECONDS = 0.1  # SQLite has no lock queue: a waiting writer polls at this interval


def delete_expired(database: Database, settings: Settings, now: datetime) -> None:
    expired = dead_letters.c.expires_at < now
    if settings.retention_days:
        cutoff = now - timedelta(days=settings.retention_days)
        expired |= dead_letters.c.received_at < cutoff
        _expire_text(database, cutoff)
    with database.begin_write() as connection:
        delete_dead_letters(connection, expired)
    oldest = now - timedelta(days=settings.tombstone_days)
    _delete_tombstones(database, tombstones.c.created_at < oldest)
    _delete_tombstones(database, tombstones.c.expires_at < now)


def _delete_tombstones(database: Database, is_expired: sa.ColumnElement[bool]) -> None:
    keys = sa.select(tombstones.c.key).where(is_expired, ~tombstones.c.permanent)
    keys = keys.limit(_TOMBSTONE_BATCH_SIZE)
    statement = sa.delete(tombstones).where(tombstones.c.key.in_(keys.correlate(None)))
    row_count = _TOMBSTONE_BATCH_SIZE
    while row_count == _TOMBSTONE_BATCH_SIZE:
        with database.begin_write() as connection:
            row_count = connection.execute(statement).rowcount


def _expire_text(database: Database, cutoff: datetime) -> None:
    expired = sa.select(posts.c.seq).where(posts.c.received_at < cutoff, posts.c.text.is_not(None))
    expired = expired.order_by(posts.c.seq).limit(_TEXT_BATCH_SIZE)
    after = 0
    while True:
        with database.begin_read() as connection:
            seqs = connection.scalars(expired.where(posts.c.seq > after)).all()
        if not seqs:
            return
        if after and database.path:
            time.sleep(_SQLITE_PAUSE_SECONDS)
        after = seqs[-1]
        in_batch = posts.c.seq.in_(seqs)
        keys = sa.select(posts.c.key).where(in_batch)
        with database.begin_write() as connection:
            connection.execute(sa.update(posts).where(in_batch).values(dict.fromkeys(_READABLE)))
            for table in (drugs, reactions):
                of_batch = table.c.post.in_(seqs)
                connection.execute(sa.update(table).where(of_batch).values(start=None, end=None))
            reviewed = load_post_rows(
                connection, sa.select(posts).where(in_batch, sa.text(REVIEWED))
            )
            for rows in reviewed.values():  # drops the reviewers' details, since the text is gone
                apply_review(rows, decode_review(rows.post.review))
            update_post_rows(connection, reviewed)
            connection.execute(sa.delete(decision_notes).where(decision_notes.c.key.in_(keys)))
            request_scrub(connection)
