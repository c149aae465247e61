"""Distinguishes posts that share a source and an id, as rows of two files numbered from 1 do.

The first such post has the hash of the id as its key. Each further text has a content key, derived
from that hash and the text, and keeps the hash of the id in `id_key`.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b

import sqlalchemy as sa

from adrwatch.store.batch import PostRow, PostRows
from adrwatch.store.bulk import select_matching
from adrwatch.store.hashing import seal_author
from adrwatch.store.outbox import build_outbox_rows
from adrwatch.store.post_rows import convert_post_row
from adrwatch.store.tables import posts
from adrwatch.store.versions import DELETED, FORGOTTEN, ORIGINAL, REPOST


def get_id_key(post: PostRow) -> bytes:
    return post.id_key or post.key


def derive_content_key(post: PostRow) -> bytes:
    return blake2b(post.text_hash, key=get_id_key(post), digest_size=16).digest()


def list_erasure_tombstones(post: PostRow) -> list[tuple[bytes, int]]:
    """Return tombstones that exclude every version of `post`, but no other post with its id."""
    # The original text of an edit or a repost is unknown, so its whole id is excluded.
    if post.id_key or post.version != ORIGINAL:
        return [(post.key, DELETED)]
    return [(post.key, FORGOTTEN), (derive_content_key(post), DELETED)]


def load_posts(
    connection: sa.Connection, column: sa.Column[bytes], values: Collection[bytes]
) -> dict[bytes, PostRow]:
    """Return by key the posts whose `column` is one of `values`."""
    rows = select_matching(connection, sa.select(posts), column, values)
    return {row.key: convert_post_row(row) for row in rows}


def assign_keys(
    new_rows: Sequence[PostRows], stored: Mapping[bytes, PostRow], tombstones: Mapping[bytes, int]
) -> None:
    """Give each of `new_rows` the key of the post that it is a version of, or an unused key.

    `stored` has the posts at their id keys and content keys and, for an edit or a repost, all posts
    with its id.
    """
    by_id: dict[bytes, dict[bytes, PostRow]] = defaultdict(dict)
    for post in stored.values():
        by_id[get_id_key(post)][post.key] = post
    for rows in new_rows:
        id_key = get_id_key(rows.post)
        key = _select_key(rows, by_id[id_key], tombstones)
        if key != rows.post.key:
            _replace_key(rows, key)
        by_id[id_key].setdefault(key, rows.post)


def is_same_text(first: PostRow, second: PostRow) -> bool:
    if first.text_hash == second.text_hash:
        return True
    # The hash also covers `drug` and the author of a short review, which either row may lack.
    return (
        first.text is not None
        and first.text == second.text
        and not _are_conflicting(first.drug, second.drug)
        and not _are_conflicting(first.author_hash, second.author_hash)
    )


def _select_key(
    rows: PostRows, same_id: Mapping[bytes, PostRow], tombstones: Mapping[bytes, int]
) -> bytes:
    post, id_key = rows.post, get_id_key(rows.post)
    tombstone = tombstones.get(id_key)
    first = None if tombstone == FORGOTTEN else same_id.get(id_key)
    if tombstone == DELETED or (first and is_same_text(first, post)):
        return id_key
    content_key = derive_content_key(post)
    if content_key in same_id or content_key in tombstones:
        return content_key
    if post.version == ORIGINAL:
        if first and first.version != ORIGINAL and _may_be_same_post(rows, first):
            return id_key
        return content_key if first or tombstone == FORGOTTEN else id_key
    candidates = [other for other in same_id.values() if _may_be_same_post(rows, other)]
    if own := [other for other in candidates if _is_same_author(rows, other)]:
        return own[0].key
    if candidates and tombstone != FORGOTTEN:
        return min(candidates, key=lambda other: other.key != id_key).key
    return content_key if first else id_key


def _may_be_same_post(rows: PostRows, other: PostRow) -> bool:
    """Return False if the authors or, without authors, the times of posting differ."""
    if REPOST in (rows.post.version, other.version):
        return True
    if rows.author and (other.author_hash or other.author_seal):
        return _is_same_author(rows, other)
    return not _are_conflicting(rows.posted_at, other.posted_at)


def _is_same_author(rows: PostRows, other: PostRow) -> bool:
    return rows.author is not None and (
        rows.author == other.author_hash or seal_author(rows.author, other.key) == other.author_seal
    )


def _are_conflicting(first: object, second: object) -> bool:
    return first is not None and second is not None and first != second


def _replace_key(rows: PostRows, key: bytes) -> None:
    post, id_key = rows.post, get_id_key(rows.post)
    post.key, post.id_key = key, None if key == id_key else id_key
    if post.author_seal and rows.author:
        post.author_seal = seal_author(rows.author, key)
    rows.alerts = [
        row
        for old in rows.alerts
        for row in build_outbox_rows("post", old.rule, [old.channel], key, old.created_at, key=key)
    ]
