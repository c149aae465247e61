"""Keyset pagination over the stored posts."""

from collections.abc import Iterator
from typing import Any, Literal, get_args

import msgspec
import sqlalchemy as sa

from adrwatch.core.errors import UsageError
from adrwatch.store.database import Database
from adrwatch.store.filters import (
    Condition,
    PostFilter,
    build_conditions,
    build_count_conditions,
    count_rows,
    match_first_copy,
    match_seqs,
)
from adrwatch.store.findings import Status
from adrwatch.store.reader import StoredPost, assemble_posts, iter_post_pages
from adrwatch.store.tables import QUEUE_ORDER, posts

Order = Literal["newest", "oldest", "priority"]


class Page(msgspec.Struct):
    findings: list[StoredPost]
    copies: dict[str, int]  # by key, how many other posts have the same words, where any do
    next: str | None  # the cursor of the next page, if there is one


class Feed(msgspec.Struct):
    findings: list[StoredPost]
    cursor: int
    more: bool


def search_posts(
    database: Database,
    post_filter: PostFilter,
    order: Order,
    cursor: str | None = None,
    limit: int = 50,
) -> Page:
    """`priority` is serious first, then unlisted, then by score. A `status` uses an index."""
    columns = [posts.c[name] for name in (QUEUE_ORDER if order == "priority" else ["seq"])]
    ranking = [column if order == "oldest" else column.desc() for column in columns]
    sort_key, last = sa.tuple_(*columns), _parse_cursor(cursor, order) if cursor else None
    rows: list[sa.Row[Any]] = []
    with database.begin_read() as connection:
        conditions = build_conditions(post_filter, connection)
        if order == "priority" and post_filter.q and not post_filter.status:
            # SQLite then reads only the head of the queue index for each status.
            conditions.append(posts.c.status.in_(get_args(Status)))
        ranked = sa.select(*columns).where(*conditions).order_by(*ranking)
        fold_conditions = _build_fold_conditions(post_filter, connection)
        # Folding is expensive, so it is applied to windows of increasing size.
        size = (limit + 1) * (2 if post_filter.fold else 1)
        while len(rows) <= limit:
            rest = (
                [] if last is None else [sort_key > last if order == "oldest" else sort_key < last]
            )
            window = connection.execute(ranked.where(*rest).limit(size)).all()
            query = sa.select(posts).where(
                match_seqs([row.seq for row in window]), *fold_conditions
            )
            rows += connection.execute(query.order_by(*ranking))
            if len(window) < size:
                break
            last, size = tuple(window[-1]), min(4 * size, 10_000)
        shown = rows[:limit]
        page = Page(assemble_posts(connection, shown), _count_copies(connection, shown), None)
    if len(rows) > limit:
        page.next = "_".join(repr(shown[-1]._mapping[column] + 0) for column in columns)
    return page


def read_feed(database: Database, post_filter: PostFilter, after: int, limit: int) -> Feed:
    """Return posts with a `seq` above `after`. Rows commit in `seq` order, so none is skipped."""
    with database.begin_read() as connection:
        newest = connection.scalar(sa.select(sa.func.max(posts.c.seq))) or 0
        query = sa.select(posts).where(
            posts.c.seq > after, *build_conditions(post_filter, connection)
        )
        rows = connection.execute(query.order_by(posts.c.seq).limit(limit)).all()
        cursor = rows[-1].seq if len(rows) == limit else max(after, newest)
        return Feed(assemble_posts(connection, rows), cursor, cursor < newest)


def iter_matching_pages(database: Database, post_filter: PostFilter) -> Iterator[list[StoredPost]]:
    return iter_post_pages(
        database,
        lambda connection: (
            build_conditions(post_filter, connection)
            + _build_fold_conditions(post_filter, connection)
        ),
    )


def count_posts(database: Database, post_filter: PostFilter, max_count: int | None = None) -> int:
    """Count the matching posts, including copies, up to `max_count`."""
    with database.begin_read() as connection:
        found = (
            sa.select(posts.c.seq)
            .where(*build_conditions(post_filter, connection))
            .limit(max_count)
        )
        return count_rows(connection, found)


def count_texts(database: Database, post_filter: PostFilter, max_count: int) -> tuple[int, int]:
    """Return the numbers of distinct texts and of posts, among at most `max_count` matches."""
    with database.begin_read() as connection:
        conditions = build_count_conditions(post_filter, connection)
        matches = sa.select(posts.c.text_hash).where(*conditions).limit(max_count).subquery()
        query = sa.select(sa.func.count(matches.c.text_hash.distinct()), sa.func.count())
        text_count, post_count = connection.execute(query).one()
        return text_count, post_count


def find_copies(database: Database, seqs: list[int]) -> dict[int, tuple[str, int]]:
    """Return, for each of `seqs` that has copies, the first copy's key and the number of others."""
    copy, first = posts.alias(), posts.alias()
    texts = (
        sa.select(
            copy.c.text_hash, sa.func.min(copy.c.seq).label("seq"), sa.func.count().label("n")
        )
        .where(copy.c.text_hash.in_(sa.select(posts.c.text_hash).where(match_seqs(seqs))))
        .group_by(copy.c.text_hash)
        .having(sa.func.count() > 1)
        .subquery()
    )
    query = (
        sa.select(posts.c.seq, first.c.key, texts.c.n)
        .join_from(posts, texts, texts.c.text_hash == posts.c.text_hash)
        .join(first, first.c.seq == texts.c.seq)
        .where(match_seqs(seqs))
    )
    with database.begin_read() as connection:
        return {seq: (key.hex(), count - 1) for seq, key, count in connection.execute(query)}


def find_post(database: Database, key: bytes) -> StoredPost | None:
    with database.begin_read() as connection:
        rows = connection.execute(sa.select(posts).where(posts.c.key == key)).all()
        return assemble_posts(connection, rows)[0] if rows else None


def _build_fold_conditions(post_filter: PostFilter, connection: sa.Connection) -> list[Condition]:
    return [match_first_copy(post_filter, connection)] if post_filter.fold else []


def _parse_cursor(cursor: str, order: Order) -> tuple[Any, ...]:
    try:
        *rank, seq = cursor.split("_")
        if 0 <= int(seq) < 2**63:
            if order == "priority":
                serious, unlisted, score = rank
                return serious == "1", unlisted == "1", float(score), int(seq)
            if not rank:
                return (int(seq),)
    except ValueError:
        pass
    raise UsageError(f"`cursor` must be the `next` value of a page with the order `{order}`.")


def _count_copies(connection: sa.Connection, rows: list[sa.Row[Any]]) -> dict[str, int]:
    query = sa.select(posts.c.text_hash, sa.func.count().label("posts")).group_by(posts.c.text_hash)
    query = query.where(posts.c.text_hash.in_([row.text_hash for row in rows]))
    alike = {row.text_hash: row.posts for row in connection.execute(query)}
    return {row.key.hex(): alike[row.text_hash] - 1 for row in rows if alike[row.text_hash] > 1}
