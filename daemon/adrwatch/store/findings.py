"""The effective finding: a reviewer's values over the model's.

`reactions` and the `model_*` columns hold the model's output, and `posts.review` holds the
reviewer's. `apply_review` derives the `findings` table from both. Signals, alerts, filters, exports
and the dashboard views read only that result.
"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Literal

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from adrwatch.store.batch import FindingRow, PostRows, ReactionRow
from adrwatch.store.tables import findings, posts
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, DetailName

#: `recoded` is confirmed with corrected findings. A decision for `open` discards all corrections.
Status = Literal["open", "confirmed", "recoded", "rejected"]
ACCEPTED_STATUSES: tuple[Status, ...] = ("confirmed", "recoded")


class Coded(msgspec.Struct):
    """A reviewer's values for one reaction."""

    term: str | None
    drug: str | None
    listed: bool | None = None
    serious: bool | None = None  # None keeps the model's value
    cleared: bool = False  # not a reaction, so it forms no finding


class Review(msgspec.Struct, omit_defaults=True):
    """The reviewers' current values for one text. None keeps the model's value."""

    status: Status = "open"
    reactions: list[Coded] | None = None  # by position; further entries are added reactions
    serious: bool | None = None
    details: dict[DetailName, int | str | None] = {}  # None removes the model's detail


class StoredReaction(msgspec.Struct):
    """The effective values of one reaction. Offsets are None if a reviewer added it."""

    term: str | None
    start: int | None
    end: int | None
    drug: str | None
    listed: bool | None
    serious: bool = False
    cleared: bool = False


def decode_review(value: object) -> Review:
    """Convert the value of `posts.review`."""
    return Review() if value is None else msgspec.convert(value, Review)


def resolve_reactions(
    model_reactions: Sequence[ReactionRow], model_serious: bool, review: Review
) -> list[StoredReaction]:
    """Return the effective reactions of a post, including the cleared ones."""
    # If a post is serious and the model names no serious reaction, any of them may be the cause.
    is_all_serious = model_serious and not any(each.serious for each in model_reactions)
    resolved, inheriting = [], []
    for model, coded in zip_longest(model_reactions, review.reactions or ()):
        model = model or ReactionRow(None, None, None)
        # Beyond the reviewer's list are reactions that only this copy has, which nobody accepted.
        coded = coded or Coded(
            model.term, model.drug, model.listed, cleared=review.reactions is not None
        )
        serious = coded.serious
        if serious is None:
            serious = review.serious is not False and (model.serious or is_all_serious)
        reaction = StoredReaction(
            coded.term, model.start, model.end, coded.drug, coded.listed, serious, coded.cleared
        )
        resolved.append(reaction)
        if coded.serious is None:
            inheriting.append(reaction)
    if review.serious and not any(each.serious and not each.cleared for each in resolved):
        for reaction in inheriting:
            reaction.serious = True
    return resolved


def build_findings(
    reactions: Sequence[StoredReaction], drug_names: Iterable[str], serious: bool
) -> list[FindingRow]:
    """Return one finding per distinct drug and term, in the order of `reactions`.

    A post without a reaction, such as an exposure, gets one finding without a term for each of
    `drug_names`, so every post has a finding. Those take `serious`, the value of the post.
    """
    by_pair: dict[tuple[str | None, str | None], FindingRow] = {}
    for index, each in enumerate(reactions):
        if not each.cleared:
            finding = FindingRow(each.drug, each.term, each.serious, each.listed, index)
            by_pair.setdefault((each.drug, each.term), finding).serious |= each.serious
    names: list[str | None] = [*dict.fromkeys(drug_names)] or [None]
    return [*by_pair.values()] or [FindingRow(name, None, serious, None, None) for name in names]


def apply_review(rows: PostRows, review: Review) -> None:
    """Set `rows.findings` and the derived columns of `rows.post`. Model values do not change."""
    post = rows.post
    if post.text is None and review.details:
        review = replace(review, details={})
    rows.findings = build_findings(
        resolve_reactions(rows.reactions, post.model_serious, review),
        (drug.name for drug in rows.drugs),
        post.model_serious if review.serious is None else review.serious,
    )
    post.review = msgspec.to_builtins(review) or None
    post.status = review.status
    post.serious = any(finding.serious for finding in rows.findings)
    post.unlisted = any(finding.listed is False for finding in rows.findings)


def is_counted(adr: bool, status: str) -> bool:
    """Return whether the findings of a post count. A decision overrides the model's `adr`."""
    return status in ACCEPTED_STATUSES or (adr and status == "open")


def match_counted(table: sa.FromClause = posts) -> sa.ColumnElement[bool]:
    """Return `is_counted` as a condition on `posts` or an alias of it."""
    return table.c.status.in_(ACCEPTED_STATUSES) | (table.c.adr & (table.c.status == "open"))


def split_ingredients(drug: str | None) -> list[str]:
    return drug.split(INGREDIENT_SEPARATOR) if drug else []


def contains_drug(product: str | None, drug: str) -> bool:
    """Return whether `product` is `drug`, or a combination with all ingredients of `drug`."""
    return set(split_ingredients(drug)) <= set(split_ingredients(product))


def list_suspect_drugs(connection: sa.Connection) -> list[str]:
    """Return every distinct `findings.drug`, with one index lookup per name."""
    names = sa.select(sa.func.min(findings.c.drug).label("drug")).cte(recursive=True)
    following = sa.select(sa.func.min(findings.c.drug)).where(findings.c.drug > names.c.drug)
    names = names.union_all(sa.select(following.scalar_subquery()).where(names.c.drug.is_not(None)))
    return [name for name in connection.scalars(sa.select(names.c.drug)) if name]
