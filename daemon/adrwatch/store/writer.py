"""The transactions that commit a batch."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime, time
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict

from adrwatch.core.outcome import Outcome, OutcomeCounts
from adrwatch.store.batch import PostRow, PostRows, WriteBatch
from adrwatch.store.bulk import select_matching
from adrwatch.store.collisions import (
    assign_keys,
    derive_content_key,
    get_id_key,
    is_same_text,
    list_erasure_tombstones,
    load_posts,
)
from adrwatch.store.database import Database, build_insert, split_chunks
from adrwatch.store.dead_letters import delete_dead_letters
from adrwatch.store.decisions import preserve_decisions
from adrwatch.store.hashing import seal_author
from adrwatch.store.outbox import enqueue_alerts
from adrwatch.store.post_rows import insert_post_rows
from adrwatch.store.scrub import request_scrub
from adrwatch.store.tables import dead_letters, posts, tombstones
from adrwatch.store.text_search import index_pending_posts
from adrwatch.store.versions import DELETED, ORIGINAL, VersionResolver

# The columns that a duplicate supplies if a post that is stored with its text lacks them.
_OPTIONAL_COLUMNS = (
    "posted_at",
    "author_hash",
    "url",
    "lang",
    "drug",
    "condition",
    "rating",
    "community",
)
# The cost of a transaction, in child rows, which bounds the time for which it holds the lock.
_MAX_COST = 20_000
_POST_COST = 3
_CHARS_PER_COST = 50  # of text to index


def write_batch(database: Database, batch: WriteBatch) -> OutcomeCounts:
    """Apply `batch`, and count its flagged posts and dead letters.

    A large batch takes several transactions. Each is idempotent, so a failed call can be repeated.
    """
    outcome_counts = OutcomeCounts()
    for part in _split_batch(batch):
        outcome_counts += _write_transaction(database, part)
        # The factor also clears the posts that a crashed worker left pending.
        index_pending_posts(database, 2 * len(part.findings))
    return outcome_counts


def _split_batch(batch: WriteBatch) -> Iterator[WriteBatch]:
    """Put the deletions in the first part, and the dead letters in the last.

    A retried letter is therefore deleted only once its post is stored.
    """
    part = WriteBatch(
        batch.at, [], batch.withdrawals, batch.deleted_authors, [], [], batch.expiry_by_key
    )
    total_cost = 0
    for rows in batch.findings:
        cost = _estimate_cost(rows)
        if part.findings and total_cost + cost > _MAX_COST:
            yield part
            part, total_cost = WriteBatch(batch.at, [], [], [], [], []), 0
        part.findings.append(rows)
        total_cost += cost
    part.dead_letters, part.retried = batch.dead_letters, batch.retried
    yield part


def _estimate_cost(rows: PostRows) -> int:
    child_count = len(rows.drugs) + len(rows.reactions) + len(rows.findings) + len(rows.alerts)
    return _POST_COST + child_count + len(rows.post.text or "") // _CHARS_PER_COST


def _write_transaction(database: Database, batch: WriteBatch) -> OutcomeCounts:
    outcome_counts = OutcomeCounts()
    with database.begin_write() as connection:
        resolver, current = resolve_withdrawals(connection, batch)
        admitted, duplicates = [], []
        for rows in batch.findings:
            outcome = resolver.resolve_version(rows.post.key, rows.post.version)
            outcome_counts[rows.source, outcome] += 1
            if outcome is Outcome.STORED:
                admitted.append(rows)
                current[rows.post.key] = rows.post
            elif outcome is Outcome.DUPLICATE and rows.post.key in current:
                duplicates.append(rows.post)
        letters = []
        for source, letter in batch.dead_letters:
            deleted = any(map(resolver.is_deleted, (letter.post_key, letter.author_hash)))
            outcome_counts[source, Outcome.DELETED if deleted else Outcome.DEAD_LETTERED] += 1
            if not deleted:
                letters.append(letter)

        with preserve_decisions(connection, admitted, resolver.rows_to_remove):
            apply_withdrawals(connection, resolver, batch)
            insert_post_rows(connection, admitted)
        _fill_missing_columns(connection, current, duplicates)
        if batch.retried:
            # A letter that failed again keeps its row, so a retry does not extend its retention.
            succeeded = dead_letters.c.key.not_in([letter.key for letter in letters])
            delete_dead_letters(connection, dead_letters.c.seq.in_(batch.retried), succeeded)
        if letters:
            connection.execute(
                build_insert(connection, dead_letters).on_conflict_do_nothing(),
                list(map(asdict, letters)),
            )
        enqueue_alerts(connection, [row for rows in admitted for row in rows.alerts])
    return outcome_counts


def resolve_withdrawals(
    connection: sa.Connection, batch: WriteBatch
) -> tuple[VersionResolver, dict[bytes, PostRow]]:
    """Assign the keys of the batch's posts, and resolve its deletions and unflagged edits.

    Return the resolver, and by key the stored posts that the batch concerns.
    """
    new_posts = [rows.post for rows in batch.findings]
    deleted_ids = {key for key, version in batch.withdrawals if version == DELETED}
    edited_ids = {get_id_key(post) for post in new_posts if post.version != ORIGINAL}
    keys = {key for key, _ in batch.withdrawals}
    keys.update(map(get_id_key, new_posts), map(derive_content_key, new_posts))
    deleted_authors = {author for author, _ in batch.deleted_authors}
    authored = find_author_posts(connection, deleted_authors)
    stored = load_posts(connection, posts.c.key, keys)
    stored |= load_posts(connection, posts.c.id_key, deleted_ids | edited_ids)
    stored |= {post.key: post for post, _, _ in authored}

    # A dead letter's identifiers are a guess, so they can remove the letter but never a post.
    named = {key for _, row in batch.dead_letters for key in (row.post_key, row.author_hash)}
    named.update(alias for rows in batch.findings for alias in rows.aliases)
    named.update(keys, stored, deleted_authors, (rows.author for rows in batch.findings))
    resolver = VersionResolver(
        stored={key: post.version for key, post in stored.items()},
        tombstones=load_tombstones(connection, set(filter(None, named))),
    )
    # The tombstone of a post that was stored, or of its author, keeps the full lifetime.
    for key in {*map(get_id_key, stored.values()), *(author for _, author, _ in authored)}:
        batch.expiry_by_key.pop(key or b"", None)
    resolver.add_tombstones(batch.withdrawals)
    resolver.add_tombstones(
        (key, DELETED) for key, post in stored.items() if post.id_key in deleted_ids
    )
    resolver.add_tombstones(batch.deleted_authors)
    assign_keys(batch.findings, stored, resolver.tombstones)
    # Each post of a deleted author gets its own tombstones, because a repost may omit it.
    authored += [(rows.post, rows.author, rows.posted_at) for rows in batch.findings]
    for post, author, posted_at in authored:
        if resolver.is_author_deleted(author, posted_at):
            resolver.add_tombstones(list_erasure_tombstones(post))
    for rows in batch.findings:
        if any(map(resolver.is_deleted, rows.aliases)):
            resolver.add_tombstones(list_erasure_tombstones(rows.post))
    return resolver, stored


def load_tombstones(connection: sa.Connection, keys: Collection[bytes]) -> dict[bytes, int]:
    query = sa.select(tombstones.c.key, tombstones.c.version)
    rows = select_matching(connection, query, tombstones.c.key, keys)
    return {row.key: row.version for row in rows}


def find_author_posts(
    connection: sa.Connection, authors: Collection[bytes]
) -> list[tuple[PostRow, bytes | None, datetime | None]]:
    """Return each stored post of `authors`, with its author and its time of posting."""
    signed = load_posts(connection, posts.c.author_hash, authors).values()
    found = [(post, post.author_hash, post.posted_at) for post in signed]
    for author in authors:
        has_prefix = posts.c.author_seal.between(author[:1], author[:1] + b"\xff" * 15)
        rows = connection.execute(sa.select(posts.c.key, posts.c.author_seal).where(has_prefix))
        keys = [key for key, seal in rows if seal == seal_author(author, key)]
        # A sealed row stores only its day, so the start of that day is used.
        found += [
            (post, author, datetime.combine(post.day, time.min, UTC))
            for post in load_posts(connection, posts.c.key, keys).values()
        ]
    return found


def apply_withdrawals(
    connection: sa.Connection, resolver: VersionResolver, batch: WriteBatch
) -> int:
    """Write the resolver's deletions and tombstones. Return the number of dead letters deleted."""
    for chunk in split_chunks(resolver.rows_to_remove):
        connection.execute(sa.delete(posts).where(posts.c.key.in_(chunk)))
        request_scrub(connection)
    if not resolver.tombstones_to_write:
        return 0
    deleted_authors = {author for author, _ in batch.deleted_authors}
    deleted_keys = [
        key
        for key in resolver.tombstones_to_write
        if resolver.is_deleted(key) or key in deleted_authors
    ]
    letter_count = sum(
        delete_dead_letters(connection, column.in_(chunk))
        for chunk in split_chunks(deleted_keys)
        for column in (dead_letters.c.post_key, dead_letters.c.author_hash)
    )
    statement = build_insert(connection, tombstones)
    newer = {name: statement.excluded[name] for name in ("version", "created_at")}
    # An update never shortens a lifetime.
    expiry = sa.case((tombstones.c.expires_at.is_not(None), statement.excluded.expires_at))
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=[tombstones.c.key], set_=newer | {"expires_at": expiry}
        ),
        [
            {
                "key": key,
                "version": version,
                "created_at": batch.at,
                "expires_at": batch.expiry_by_key.get(key),
            }
            for key, version in resolver.tombstones_to_write.items()
        ],
    )
    return letter_count


def _fill_missing_columns(
    connection: sa.Connection, current: dict[bytes, PostRow], duplicates: list[PostRow]
) -> None:
    """Copy to each current post the values that it lacks and that its duplicate has."""
    updates: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for duplicate in duplicates:
        post = current[duplicate.key]
        if duplicate.version != post.version or not is_same_text(post, duplicate):
            continue
        # A reload must not restore what retention or an earlier `keep` setting has withheld.
        names = _OPTIONAL_COLUMNS if post.text is not None else ("author_seal",)
        values = {
            name: getattr(duplicate, name)
            for name in names
            if getattr(post, name) is None and getattr(duplicate, name) is not None
        }
        if len(duplicate.alias_seals or b"") > len(post.alias_seals or b""):
            values["alias_seals"] = duplicate.alias_seals
        if duplicate.dated and not post.dated:
            values |= {"dated": True, "day": duplicate.day}
        if values:
            for name, value in values.items():
                setattr(post, name, value)
            updates.setdefault(tuple(values), []).append(values | {"target": post.key})
    for parameters in updates.values():
        statement = sa.update(posts).where(posts.c.key == sa.bindparam("target"))
        connection.execute(statement, parameters)
