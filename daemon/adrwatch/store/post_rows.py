"""Loads, inserts and updates `PostRows`: a row of `posts` with its child rows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import astuple

from adrwatch.store.batch import DrugRow, FindingRow, PostRow, PostRows, ReactionRow
from adrwatch.store.bulk import insert_rows
from adrwatch.store.database import split_chunks
from adrwatch.store.tables import drugs, findings, posts, reactions

#: The columns of `posts` that `apply_review` sets.
DERIVED_COLUMNS = ("review", "status", "serious", "unlisted")

_CHILD_TYPES: dict[sa.Table, type[msgspec.Struct]] = {
    drugs: DrugRow,
    reactions: ReactionRow,
    findings: FindingRow,
}
_SQLITE_LAST_SEQ = sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'posts'")
_POSTGRES_ADVANCE_SEQ = sa.text(
    "SELECT setval('posts_seq_seq', nextval('posts_seq_seq') + :row_count - 1)"
)


def load_child_rows[T: msgspec.Struct](
    connection: sa.Connection, table: sa.Table, row_type: type[T], seqs: Collection[int]
) -> dict[int, list[T]]:
    """Return the rows of `drugs`, `reactions` or `findings` by `posts.seq`, in position order."""
    query = sa.select(table.c.post, *(table.c[name] for name in row_type.__struct_fields__))
    query = query.order_by(table.c.post, table.c.position)
    children = defaultdict(list)
    for chunk in split_chunks(seqs):
        for seq, *values in connection.execute(query.where(table.c.post.in_(chunk))):
            children[seq].append(row_type(*values))
    return children


def convert_post_row(row: sa.Row[Any]) -> PostRow:
    values = row._asdict()
    del values["seq"]
    return PostRow(**values)


def load_post_rows(connection: sa.Connection, query: sa.Select[Any]) -> dict[int, PostRows]:
    """Run `query`, which selects all columns of `posts`, and return the result by `seq`."""
    found = {row.seq: convert_post_row(row) for row in connection.execute(query)}
    drug_rows = load_child_rows(connection, drugs, DrugRow, found)
    reaction_rows = load_child_rows(connection, reactions, ReactionRow, found)
    finding_rows = load_child_rows(connection, findings, FindingRow, found)
    return {
        seq: PostRows(
            source=post.source,
            author=post.author_hash,
            posted_at=post.posted_at,
            post=post,
            drugs=drug_rows[seq],
            reactions=reaction_rows[seq],
            findings=finding_rows[seq],
        )
        for seq, post in found.items()
    }


def insert_post_rows(connection: sa.Connection, new_rows: Sequence[PostRows]) -> None:
    if not new_rows:
        return
    by_seq = dict(zip(_allocate_seqs(connection, len(new_rows)), new_rows, strict=True))
    values = [(seq, *astuple(rows.post)) for seq, rows in by_seq.items()]
    insert_rows(connection, posts, ("seq", *PostRow.__struct_fields__), values)
    for table in _CHILD_TYPES:
        _insert_child_rows(connection, table, by_seq)


def update_post_rows(
    connection: sa.Connection,
    by_seq: Mapping[int, PostRows],
    columns: Sequence[str] = DERIVED_COLUMNS,
    tables: Sequence[sa.Table] = (findings,),
) -> None:
    """Write `columns` of each post and replace its rows in `tables`. `seq` does not change."""
    if not by_seq:
        return
    connection.execute(
        sa.update(posts).where(posts.c.seq == sa.bindparam("target")),
        [
            {"target": seq} | {name: getattr(rows.post, name) for name in columns}
            for seq, rows in by_seq.items()
        ],
    )
    for table in tables:
        for chunk in split_chunks(by_seq):
            connection.execute(sa.delete(table).where(table.c.post.in_(chunk)))
        _insert_child_rows(connection, table, by_seq)


def _allocate_seqs(connection: sa.Connection, row_count: int) -> range:
    """Return unused `seq` values. The caller holds the write lock, so they are in commit order."""
    if connection.dialect.name == "sqlite":  # the INSERT updates `sqlite_sequence`
        last = (connection.scalar(_SQLITE_LAST_SEQ) or 0) + row_count
    else:
        last = connection.scalar(_POSTGRES_ADVANCE_SEQ, {"row_count": row_count})
    return range(last - row_count + 1, last + 1)


def _insert_child_rows(
    connection: sa.Connection, table: sa.Table, by_seq: Mapping[int, PostRows]
) -> None:
    values = [
        (seq, position, *astuple(row))
        for seq, rows in by_seq.items()
        for position, row in enumerate(getattr(rows, table.name))
    ]
    names = ("post", "position", *_CHILD_TYPES[table].__struct_fields__)
    insert_rows(connection, table, names, values)
