"""Permanent erasure at an operator's request."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from adrwatch.store.batch import PostRow, WriteBatch
from adrwatch.store.collisions import get_id_key, list_erasure_tombstones, load_posts
from adrwatch.store.database import split_chunks
from adrwatch.store.dead_letters import compile_field_pattern, decrypt_raw, delete_dead_letters
from adrwatch.store.hashing import Hasher, seal_aliases, strip_account_prefix
from adrwatch.store.redaction import Redactor, redact_notes
from adrwatch.store.store import Store
from adrwatch.store.tables import dead_letters, posts, tombstones
from adrwatch.store.versions import DELETED, FORGOTTEN
from adrwatch.store.writer import (
    apply_withdrawals,
    find_author_posts,
    load_tombstones,
    resolve_withdrawals,
)

_HASH = re.compile("[0-9a-f]{32}")
_MIN_DISTINCTIVE_CHARS = 8  # a shorter name could be another record's rating or date


class ErasureResult(NamedTuple):
    posts: int
    dead_letters: int
    unmatched: list[int]  # the indices in `[*ids, *authors]` of the names that matched nothing
    redacted_notes: int


@dataclass
class _Target:
    """One id or author: the hashes that it may have, and the rows that it matches."""

    pattern: re.Pattern[bytes]
    is_distinctive: bool
    post_keys: set[bytes] = field(default_factory=set)
    id_key: bytes | None = None
    author_hashes: set[bytes] = field(default_factory=set)
    alias: bytes | None = None
    letter_seqs: list[int] = field(default_factory=list)


def erase_posts(
    store: Store, source: str, ids: Sequence[str], authors: Sequence[str]
) -> ErasureResult:
    """Delete these posts and authors and their dead letters, and exclude them permanently.

    An author is an account id or a handle, in any case. A name may also be the keyed hash that
    `export` shows for it. Reviewers' notes that quote or name them are redacted.
    """
    targets = [_build_post_target(store.hasher, source, name) for name in ids]
    targets += [_build_author_target(store.hasher, source, name) for name in authors]
    # The scans run outside the write lock, which then covers only the rows added since.
    with store.database.begin_read() as connection:
        last_post = _match_aliases(connection, source, targets, 0)
        last_letter = _match_dead_letters(connection, store, targets, 0)
        matched = [post for target in targets for post in _load_target_posts(connection, target)]
        for target in targets:
            matched += [post for post, *_ in find_author_posts(connection, target.author_hashes)]
    # Redaction needs the texts, so it precedes the deletion in case this call is interrupted.
    redactor = Redactor(
        (post.text for post in matched if post.text),
        filter(None, (*ids, *(name for post in matched for name in (post.id, post.url)))),
        [strip_account_prefix(name) or name for name in authors],
    )
    note_count = redact_notes(store.database, redactor, {post.key for post in matched})
    batch = WriteBatch(datetime.now(UTC), [], [], [], [], [])
    unmatched = []
    with store.database.begin_write() as connection:
        _match_aliases(connection, source, targets, last_post)
        _match_dead_letters(connection, store, targets, last_letter)
        for index, target in enumerate(targets):
            if not _add_withdrawals(connection, target, batch) and not target.letter_seqs:
                unmatched.append(index)
        resolver, _ = resolve_withdrawals(connection, batch)
        letter_count = apply_withdrawals(connection, resolver, batch)
        for seqs in split_chunks(seq for target in targets for seq in target.letter_seqs):
            letter_count += delete_dead_letters(connection, dead_letters.c.seq.in_(seqs))
        for keys in split_chunks(resolver.withdrawn_keys):
            statement = sa.update(tombstones).where(tombstones.c.key.in_(keys))
            connection.execute(statement.values(permanent=True, expires_at=None))
    return ErasureResult(len(resolver.rows_to_remove), letter_count, unmatched, note_count)


def _build_post_target(hasher: Hasher, source: str, post_id: str) -> _Target:
    id_key = hasher.hash_post(source, post_id)
    is_distinctive = len(post_id) >= _MIN_DISTINCTIVE_CHARS
    keys = {id_key, *_parse_hash(post_id)}
    return _Target(compile_field_pattern(post_id), is_distinctive, keys, id_key)


def _build_author_target(hasher: Hasher, source: str, name: str) -> _Target:
    bare = name.removeprefix("@") or name
    # Dead letters, and posts stored before schema revision 0009, have only a case-sensitive hash.
    spellings = {name, bare, bare.lower(), bare.upper(), bare.capitalize(), bare.title()}
    return _Target(
        compile_field_pattern(bare, re.IGNORECASE),
        len(bare) >= _MIN_DISTINCTIVE_CHARS,
        author_hashes={*(hasher.hash_author(source, s) for s in spellings), *_parse_hash(name)},
        alias=hasher.hash_alias(source, name),
    )


def _parse_hash(name: str) -> list[bytes]:
    return [bytes.fromhex(name)] if _HASH.fullmatch(name) else []


def _match_aliases(
    connection: sa.Connection, source: str, targets: Sequence[_Target], after: int
) -> int:
    """Add to each target the posts above `after` that have its alias. Return the highest `seq`."""
    if aliased := [(target.alias, target) for target in targets if target.alias]:
        id_key = sa.func.coalesce(posts.c.id_key, posts.c.key)
        query = sa.select(posts.c.key, id_key, posts.c.alias_seals, posts.c.author_hash).where(
            posts.c.seq > after, posts.c.source == source, posts.c.alias_seals.is_not(None)
        )
        for key, salt, seals, author in connection.execute(query.execution_options(yield_per=5000)):
            for alias, target in aliased:
                if seal_aliases([alias], salt) in seals:
                    target.post_keys.add(key)
                    if author:  # finds the account's posts that came without the handle
                        target.author_hashes.add(author)
    return connection.scalar(sa.select(sa.func.max(posts.c.seq))) or 0


def _match_dead_letters(
    connection: sa.Connection, store: Store, targets: Sequence[_Target], after: int
) -> int:
    """Add to each target the letters above `after` that name it. Return the highest `seq`."""
    query = sa.select(dead_letters).where(dead_letters.c.seq > after)
    for row in connection.execute(query.execution_options(yield_per=100)):
        after, raw = max(after, row.seq), decrypt_raw(store.cipher, row)
        # A letter in another format, such as a table row, has no keys.
        is_anonymous = row.post_key is None and row.author_hash is None
        for target in targets:
            if (
                row.post_key in target.post_keys
                or row.author_hash in target.author_hashes
                or ((is_anonymous or target.is_distinctive) and target.pattern.search(raw))
            ):
                target.letter_seqs.append(row.seq)
    return after


def _load_target_posts(connection: sa.Connection, target: _Target) -> list[PostRow]:
    stored = load_posts(connection, posts.c.key, target.post_keys)
    if target.id_key:
        stored |= load_posts(connection, posts.c.id_key, [target.id_key])
    return list(stored.values())


def _add_withdrawals(connection: sa.Connection, target: _Target, batch: WriteBatch) -> bool:
    """Add the tombstones of `target` to `batch`. Return whether it matches a stored post."""
    stored = _load_target_posts(connection, target)
    batch.withdrawals += _list_tombstones(connection, target.post_keys, stored)
    if target.alias:
        batch.withdrawals.append((target.alias, DELETED))
    batch.deleted_authors += [(author, DELETED) for author in target.author_hashes]
    return bool(stored or find_author_posts(connection, target.author_hashes))


def _list_tombstones(
    connection: sa.Connection, keys: Collection[bytes], stored: Collection[PostRow]
) -> list[tuple[bytes, int]]:
    """Return the tombstones of the `stored` posts, and of each of `keys` that matches no post."""
    unknown = set(keys).difference((post.key for post in stored), map(get_id_key, stored))
    existing = load_tombstones(connection, unknown)
    # An id that an earlier `forget` erased must remain usable for other texts.
    entries = [(key, FORGOTTEN if existing.get(key) == FORGOTTEN else DELETED) for key in unknown]
    return entries + [each for post in stored for each in list_erasure_tombstones(post)]
