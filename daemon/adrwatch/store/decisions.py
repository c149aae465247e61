"""Records reviewers' decisions. A decision applies to every copy of the post's text."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from adrwatch.core.errors import UsageError, UserError
from adrwatch.store.batch import PostRows
from adrwatch.store.bulk import select_matching
from adrwatch.store.database import Database, split_chunks
from adrwatch.store.findings import (
    Coded,
    Review,
    Status,
    StoredReaction,
    apply_review,
    decode_review,
)
from adrwatch.store.history import Action, Change, Decision
from adrwatch.store.masking import mask_text, sanitize_text
from adrwatch.store.post_rows import load_post_rows, update_post_rows
from adrwatch.store.reader import StoredPost, assemble_posts
from adrwatch.store.tables import REVIEWED, decision_notes, decisions, posts
from adrwatch_models.verdict import DetailName

_REACTION_FIELDS = ("term", "drug", "serious", "cleared")


class StaleDecisionError(UserError):
    """The post changed after the reviewer read it. The message states what changed."""

    def __init__(self, causes: list[str], post: StoredPost, later: list[Decision]) -> None:
        super().__init__(f"The post has changed since you read it: {'; '.join(causes)}.")
        self.post = post
        self.decisions = later


def save_decision(
    database: Database,
    key: bytes,
    status: Status | None,
    reviewer: str,
    comment: str = "",
    coding: Sequence[Coded] | None = None,
    *,
    serious: bool | None = None,
    details: Mapping[DetailName, int | str | None] | None = None,
    revision: str | None = None,
) -> bool:
    """Record a decision on a post and its copies. Return False if the post does not exist.

    An argument that is None keeps its current value, and `status="open"` first discards all
    corrections. `coding` replaces the reactions by position; further entries add reactions.
    Raises StaleDecisionError if `revision` is not the post's, except for a comment alone.
    """
    with database.begin_write() as connection:
        if (row := _find_post_row(connection, key)) is None:
            return False
        post = assemble_posts(connection, [row])[0]
        if status is None and coding is None and serious is None and not details:
            _insert_decision(connection, row, "comment", post.status, reviewer, comment)
            return True
        _check_revision(post, revision)
        if details and post.text is None:
            raise UsageError("`details` cannot be stored for a post whose text is not stored.")
        review = Review() if status == "open" else decode_review(row.review)
        review.status = status or review.status
        if serious is not None:
            review.serious = serious
            review.reactions = review.reactions and [
                replace(coded, serious=None) for coded in review.reactions
            ]
        if coding is not None:
            review.reactions = list(coding)
        review.details = review.details | {
            name: mask_text(value) if isinstance(value, str) else value
            for name, value in (details or {}).items()
        }
        note = _apply_to_copies(connection, row, post, review) | {"serious": serious}
        _insert_decision(connection, row, "decide", review.status, reviewer, comment, note)
    return True


def undo_decision(
    database: Database, key: bytes, reviewer: str, comment: str = "", *, revision: str | None = None
) -> bool:
    """Restore the state before the latest decision that is not yet undone.

    Return False if the post does not exist. Raises UsageError if there is no state to restore, and
    StaleDecisionError if `revision` is not the post's.
    """
    with database.begin_write() as connection:
        if (row := _find_post_row(connection, key)) is None:
            return False
        post = assemble_posts(connection, [row])[0]
        _check_revision(post, revision)
        undone = [each.undoes for each in post.decisions if each.undoes]
        target = connection.execute(
            sa.select(decisions.c.seq, decision_notes.c.previous)
            .outerjoin(decision_notes)
            .where(decisions.c.text_hash == row.text_hash, decisions.c.action == "decide")
            .where(decisions.c.seq.not_in(undone))
            .order_by(decisions.c.seq.desc())
        ).first()
        if target is None:
            raise UsageError("This text has no decision to undo.")
        if target.previous is None:
            raise UsageError(
                "The state before the latest decision was erased with its post. "
                "Record a new decision, or reopen the post."
            )
        review = decode_review(target.previous)
        note = _apply_to_copies(connection, row, post, review)
        _insert_decision(
            connection, row, "undo", review.status, reviewer, comment, note, undoes=target.seq
        )
    return True


def describe_change(change: Change) -> str:
    """Return a phrase such as `term of reaction 1 from nausea to vomiting`."""
    subject = change.field
    if change.reaction is not None:
        subject += f" of reaction {change.reaction + 1}"
    before, after = (
        value if isinstance(value, str) else str(value).lower()
        for value in (change.before, change.after)
    )
    return f"{subject} from {before} to {after}"


def _find_post_row(connection: sa.Connection, key: bytes) -> sa.Row[Any] | None:
    return connection.execute(sa.select(posts).where(posts.c.key == key)).first()


def _check_revision(post: StoredPost, revision: str | None) -> None:
    if revision in (None, post.revision):
        return
    try:
        seq, decision_seq, _ = map(int, str(revision).split("-"))
    except ValueError:
        raise UsageError("`revision` must be the `revision` of a stored post.") from None
    later = [each for each in post.decisions if each.seq > decision_seq]
    causes = ["its author edited it"] if seq != post.seq else []
    for decision in later:
        if decision.changes:
            changes = ", ".join(map(describe_change, decision.changes))
            causes.append(f"{decision.reviewer} changed {changes}")
        elif decision.action != "comment":
            causes.append(f"{decision.reviewer} set the status {decision.status}")
    raise StaleDecisionError(causes or ["a rescore changed its findings"], post, later)


def _apply_to_copies(
    connection: sa.Connection, row: sa.Row[Any], before: StoredPost, review: Review
) -> dict[str, Any]:
    """Store `review` on each copy of `row`, and return the values for `decision_notes`."""
    copies = load_post_rows(connection, sa.select(posts).where(posts.c.text_hash == row.text_hash))
    for rows in copies.values():
        apply_review(rows, review)
    update_post_rows(connection, copies)
    updated = connection.execute(sa.select(posts).where(posts.c.seq == row.seq)).all()
    after = assemble_posts(connection, updated)[0]
    note = {"previous": row.review or {}, "changes": list(_iter_changes(before, after))}
    if review.reactions != decode_review(row.review).reactions:
        for name, post in (("before", before), ("after", after)):
            note[name] = msgspec.convert(post.reactions, list[Coded], from_attributes=True)
    return dict(msgspec.to_builtins(note))


def _iter_changes(before: StoredPost, after: StoredPost) -> Iterator[Change]:
    old_values, new_values = _flatten_post(before), _flatten_post(after)
    for field in old_values | new_values:
        if old_values.get(field) != new_values.get(field):
            yield Change(field, None, old_values.get(field), new_values.get(field))
    absent = StoredReaction(None, None, None, None, None)
    pairs = zip_longest(before.reactions, after.reactions, fillvalue=absent)
    for index, (old, new) in enumerate(pairs):
        for field in _REACTION_FIELDS:
            if getattr(old, field) != getattr(new, field):
                yield Change(field, index, getattr(old, field), getattr(new, field))


def _flatten_post(post: StoredPost) -> dict[str, bool | int | str]:
    values: dict[str, bool | int | str] = {"status": post.status, "serious": post.serious}
    values.update((name, detail.value) for name, detail in (post.details or {}).items())
    return values


def _insert_decision(
    connection: sa.Connection,
    row: sa.Row[Any],
    action: Action,
    status: Status,
    reviewer: str,
    comment: str,
    note: Mapping[str, Any] | None = None,
    undoes: int | None = None,
) -> None:
    statement = sa.insert(decisions).values(
        key=row.key,
        text_hash=row.text_hash,
        action=action,
        undoes=undoes,
        status=status,
        reviewer=sanitize_text(reviewer),
        decided_at=datetime.now(UTC),
        model=row.model,
    )
    seq = connection.scalar(statement.returning(decisions.c.seq))
    values = {"decision": seq, "key": row.key, "comment": sanitize_text(comment), "changes": []}
    connection.execute(sa.insert(decision_notes), {**values, **(note or {})})


@contextmanager
def preserve_decisions(
    connection: sa.Connection, new_rows: Sequence[PostRows], removed: Set[bytes]
) -> Iterator[None]:
    """Wrap the removal of the posts with the keys `removed` and the insertion of `new_rows`.

    A copy of a reviewed text inherits its review. An edit that changes the words is open again,
    and keeps the notes that the cascade would delete with the old row.
    """
    _inherit_reviews(connection, new_rows)
    replaced = [rows.post.key for rows in new_rows if rows.post.key in removed]
    notes = [
        note._asdict()
        for keys in split_chunks(replaced)
        for note in connection.execute(
            sa.select(decision_notes).where(decision_notes.c.key.in_(keys))
        )
    ]
    yield
    if notes:
        connection.execute(sa.insert(decision_notes), notes)


def _inherit_reviews(connection: sa.Connection, new_rows: Sequence[PostRows]) -> None:
    first_copies = sa.select(sa.func.min(posts.c.seq)).where(sa.text(REVIEWED))
    hashes = {rows.post.text_hash for rows in new_rows}
    found = select_matching(
        connection, first_copies.group_by(posts.c.text_hash), posts.c.text_hash, hashes
    )
    query = sa.select(posts.c.text_hash, posts.c.review)
    reviews = {
        text_hash: review
        for seqs in split_chunks([seq for (seq,) in found])
        for text_hash, review in connection.execute(query.where(posts.c.seq.in_(seqs)))
    }
    for rows in new_rows:
        if (review := reviews.get(rows.post.text_hash)) != rows.post.review:
            apply_review(rows, decode_review(review))
