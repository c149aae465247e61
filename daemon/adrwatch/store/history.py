"""The audit trail of decisions, as it is read."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from adrwatch.store.findings import Coded, Status
from adrwatch.store.tables import decision_notes, decisions

Action = Literal["decide", "comment", "undo"]


class Change(msgspec.Struct):
    """One effective value that a decision changed."""

    field: str  # `status`, `serious`, a detail's name, or a field of the reaction
    reaction: int | None  # an index into the post's `reactions`; None for a field of the post
    before: bool | int | str | None
    after: bool | int | str | None


class Decision(msgspec.Struct):
    """The fields from `comment` on are None after their post is erased."""

    seq: int
    action: Action
    status: Status  # of the post after this decision
    reviewer: str
    decided_at: datetime
    model: str
    undoes: int | None  # the `seq` of the decision that this one reverts
    comment: str | None
    serious: bool | None  # the reviewer's value for the post, if this decision set it
    changes: list[Change] | None
    before: list[Coded] | None  # the reactions, if this decision changed them
    after: list[Coded] | None


def load_decision_history(
    connection: sa.Connection, rows: Collection[sa.Row[Any]]
) -> dict[int, list[Decision]]:
    """Return by `seq` the decisions on each `posts` row, its copies and its earlier versions."""
    notes = decision_notes.c
    query = (
        sa.select(decisions, notes.comment, notes.serious, notes.changes, notes.before, notes.after)
        .outerjoin(decision_notes, notes.decision == decisions.c.seq)
        .where(
            decisions.c.key.in_([row.key for row in rows])
            | decisions.c.text_hash.in_([row.text_hash for row in rows])
        )
    )
    by_hash: dict[bytes, dict[int, Decision]] = defaultdict(dict)
    for entry in connection.execute(query):
        decision = msgspec.convert(entry, Decision, from_attributes=True)
        by_hash[entry.key][entry.seq] = by_hash[entry.text_hash][entry.seq] = decision
    return {
        row.seq: [each for _, each in sorted((by_hash[row.key] | by_hash[row.text_hash]).items())]
        for row in rows
    }
