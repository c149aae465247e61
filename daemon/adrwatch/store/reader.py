"""Stored posts with their effective values: a verdict, the post's fields and its decisions."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from adrwatch.store.batch import DrugRow, FindingRow, ReactionRow
from adrwatch.store.database import Database
from adrwatch.store.findings import (
    Review,
    Status,
    StoredReaction,
    build_findings,
    decode_review,
    is_counted,
    resolve_reactions,
    split_ingredients,
)
from adrwatch.store.history import Decision, load_decision_history
from adrwatch.store.post_rows import load_child_rows
from adrwatch.store.tables import drugs, posts, reactions
from adrwatch_models.verdict import Criterion, DetailName, Drug

_PAGE_SIZE = 2_000


class StoredDetail(msgspec.Struct):
    """A case detail. Offsets are None if a reviewer supplied the value."""

    value: int | str
    start: int | None = None
    end: int | None = None
    reviewed: bool = False  # a reviewer submitted this value, which may equal the model's


class StoredPost(msgspec.Struct, omit_defaults=True):
    """Under keep = "findings" there is no text, and `id` is the keyed hash of the post's id."""

    id: str
    source: str
    adr: bool  # the model's value; `counted` includes the reviewer's decision
    score: float
    serious: bool
    marks: list[str]
    sentiment: str | None
    model: str
    drugs: list[Drug]
    reactions: list[StoredReaction]
    text: str | None
    kind: str
    author: str | None  # a keyed hash
    url: str | None
    lang: str | None
    drug: str | None
    condition: str | None
    rating: float | None
    day: date  # the day received if `dated` is false
    posted_at: datetime | None
    edited_at: datetime | None
    received_at: datetime
    reviewed_at: datetime | None  # these two are None while the status is open
    reviewed_by: str | None
    status: Status
    unlisted: bool
    key: str  # stable across edits
    seq: int  # increases with each post or edit stored
    decisions: list[Decision]
    findings: list[FindingRow]
    counted: bool
    dated: bool
    community: str | None
    seriousness: list[Criterion]
    revision: str  # changes with each edit, decision, or rescore that changes a reaction
    meddra: dict[str, Any] | None = None
    details: dict[DetailName, StoredDetail] | None = None
    model_reactions: list[StoredReaction] | None = None  # only if they differ from `reactions`

    def get_reaction_text(self, reaction: StoredReaction) -> str:
        """Return the author's words for `reaction`, or "" if they are not stored."""
        return "" if reaction.start is None else (self.text or "")[reaction.start : reaction.end]

    def get_reaction_name(self, reaction: StoredReaction) -> str:
        return reaction.term or self.get_reaction_text(reaction)


_COLUMNS = [name for name in StoredPost.__struct_fields__ if name in posts.c]


def iter_post_pages(
    database: Database,
    build_conditions: Callable[[sa.Connection], list[sa.ColumnElement[bool]]] = lambda _: [],
) -> Iterator[list[StoredPost]]:
    """Yield pages of the posts that match at the first call, in their order at that time.

    No transaction is open between pages, so a slow or abandoned consumer holds no connection.
    A post that changes meanwhile is yielded once in its current state, unless it is deleted.
    """
    with database.begin_read() as connection:
        query = sa.select(posts.c.key).where(*build_conditions(connection)).order_by(posts.c.seq)
        result = connection.scalars(query.execution_options(yield_per=_PAGE_SIZE))
        # Encoded, a million keys take 18 MB.
        encoded_pages = [msgspec.msgpack.encode(keys) for keys in result.partitions()]
    for encoded in encoded_pages:
        keys = msgspec.msgpack.decode(encoded)
        with database.begin_read() as connection:
            rows = connection.execute(sa.select(posts).where(posts.c.key.in_(keys)))
            by_key = {row.key: row for row in rows}
            page = assemble_posts(connection, [by_key[key] for key in keys if key in by_key])
        if page:
            yield page


def assemble_posts(connection: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[StoredPost]:
    """Join a page of `posts` rows with their drugs, reactions and decisions, in the same order."""
    seqs = [row.seq for row in rows]
    drug_rows = load_child_rows(connection, drugs, DrugRow, seqs)
    reaction_rows = load_child_rows(connection, reactions, ReactionRow, seqs)
    history = load_decision_history(connection, rows)
    return [
        _assemble_post(row, drug_rows[row.seq], reaction_rows[row.seq], history[row.seq])
        for row in rows
    ]


def _assemble_post(
    row: sa.Row[Any],
    drug_rows: list[DrugRow],
    reaction_rows: list[ReactionRow],
    history: list[Decision],
) -> StoredPost:
    review = decode_review(row.review)
    effective = resolve_reactions(reaction_rows, row.model_serious, review)
    last = next((each for each in reversed(history) if each.action != "comment"), None)
    checksum = zlib.crc32(msgspec.json.encode(effective))
    values = row._mapping
    fields: dict[str, Any] = {name: values[name] for name in _COLUMNS} | {
        "id": row.id or row.key.hex(),
        "key": row.key.hex(),
        "author": row.author_hash and row.author_hash.hex(),
        "marks": row.marks.split(),
        "drugs": _resolve_drugs(drug_rows, effective, review),
        "reactions": effective,
        "findings": build_findings(effective, (drug.name for drug in drug_rows), row.serious),
        "counted": is_counted(row.adr, row.status),
        "seriousness": _resolve_seriousness(row),
        "details": _resolve_details(row.details, review),
        "decisions": history,
        "reviewed_at": last.decided_at if last and row.status != "open" else None,
        "reviewed_by": last.reviewer if last and row.status != "open" else None,
        "revision": f"{row.seq}-{last.seq if last else 0}-{checksum}",
    }
    post = StoredPost(**fields)
    if row.review:
        original = resolve_reactions(reaction_rows, row.model_serious, Review())
        post.model_reactions = original if original != effective else None
    return post


def _resolve_drugs(
    drug_rows: list[DrugRow], effective: list[StoredReaction], review: Review
) -> list[Drug]:
    """Return the drugs with their effective roles, then the suspect drugs that reviewers added."""
    suspects = [
        name for each in effective if not each.cleared for name in split_ingredients(each.drug)
    ]
    if review.reactions is None:
        suspects += [row.name for row in drug_rows if row.role == "suspect"]
    named = {row.name for row in drug_rows}
    added = [DrugRow(name) for name in dict.fromkeys(suspects) if name not in named]
    return [
        Drug(row.name, row.start, row.end, "suspect" if row.name in suspects else "concomitant")
        for row in drug_rows + added
    ]


def _resolve_seriousness(row: sa.Row[Any]) -> list[str]:
    if row.serious and not row.model_serious:
        return ["medically_important"]
    return list(row.seriousness.split()) if row.serious else []


def _resolve_details(stored: object, review: Review) -> dict[DetailName, StoredDetail] | None:
    details = msgspec.convert(stored, dict[DetailName, StoredDetail]) if stored else {}
    for name, value in review.details.items():
        if value is None:
            details.pop(name, None)
        elif name not in details or details[name].value != value:
            details[name] = StoredDetail(value, reviewed=True)
        else:
            details[name].reviewed = True
    return details or None
