"""Post filters, as SQL conditions that force an efficient query plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from adrwatch.store.batch import FindingRow
from adrwatch.store.findings import Status, contains_drug, list_suspect_drugs, match_counted
from adrwatch.store.tables import drugs, findings, posts
from adrwatch.store.text_search import FTS_ROWID, select_text_matches
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import INGREDIENT_SEPARATOR

Condition = sa.ColumnElement[bool]

# Up to this many posts with a drug, reaction or word are fetched and sorted. If more match, a scan
# in the requested order fills a page quickly.
_MAX_CANDIDATES = 5_000


@dataclass(frozen=True)
class PostFilter:
    """`drugs`, `reaction`, `serious` and `unlisted` must hold on the same finding."""

    drugs: tuple[str, ...] = ()  # any of these suspect drugs, alone or in a combination
    reaction: str | tuple[str, ...] | None = None  # a term, or any of several
    source: str | None = None
    status: Status | None = None
    serious: bool | None = None
    unlisted: bool | None = None
    mark: str | None = None
    min_score: float | None = None
    since: date | None = None  # either bound excludes undated posts
    until: date | None = None
    copy_of: bytes | None = None  # a post's key
    counted: bool = False  # only those that signals count
    decided: bool = False
    readable: bool = False  # only those stored with their text
    fold: bool = False  # of the matching copies of a text, only the first
    flagged: bool = False  # omit open posts that a rescore left with no reaction and no mark
    mentions: tuple[str, ...] = ()  # any of these drugs, in any role
    q: str | None = None  # words in the text

    @property
    def terms(self) -> tuple[str, ...]:
        return (self.reaction,) if isinstance(self.reaction, str) else self.reaction or ()

    def matches_finding(self, finding: FindingRow) -> bool:
        """Apply the conditions on a finding to one that is already loaded."""
        return (
            (not self.drugs or any(contains_drug(finding.drug, drug) for drug in self.drugs))
            and (not self.terms or finding.term in self.terms)
            and self.serious in (None, finding.serious)
            and self.unlisted in (None, finding.listed is False)
        )


def build_post_filter(
    lexicon: Lexicon,
    drug: str | None = None,
    reaction: str | None = None,
    mentions: str | None = None,
    **fields: Any,
) -> PostFilter:
    """Return the filter for names as a user types them, such as a brand, a class or a group."""
    product = resolve_product(lexicon, drug)
    return PostFilter(
        drugs=lexicon.expand_drug(product) if product else (),
        reaction=lexicon.resolve_terms(reaction) or None,
        mentions=tuple(
            name for each in lexicon.resolve_drugs(mentions) for name in lexicon.expand_drug(each)
        ),
        **fields,
    )


def resolve_product(lexicon: Lexicon, name: str | None) -> str | None:
    """Return `name` as a finding stores it: an ingredient, or a combination of several."""
    parts = (name or "").split(INGREDIENT_SEPARATOR)
    ingredients = {each for part in parts for each in lexicon.resolve_drugs(part)}
    return INGREDIENT_SEPARATOR.join(sorted(ingredients)) or None


def build_conditions(post_filter: PostFilter, connection: sa.Connection) -> list[Condition]:
    """Return the conditions on `posts` for every field of `post_filter` except `fold`."""
    conditions = _build_column_conditions(post_filter, posts)
    if post_filter.copy_of:
        original = posts.alias()
        text_hash = sa.select(original.c.text_hash).where(original.c.key == post_filter.copy_of)
        conditions.append(posts.c.text_hash == text_hash.scalar_subquery())
    subqueries = _build_subqueries(post_filter, connection)
    for subquery in subqueries:
        seqs = connection.scalars(subquery.limit(_MAX_CANDIDATES + 1)).all()
        if len(seqs) <= _MAX_CANDIDATES:
            others = [_probe_post(each, posts) for each in subqueries if each is not subquery]
            return [match_seqs(seqs), _disable_indexes(conditions + others)]
    return conditions + [_probe_post(each, posts) for each in subqueries]


def build_count_conditions(post_filter: PostFilter, connection: sa.Connection) -> list[Condition]:
    """Return `build_conditions` as set operations, which are faster when all matches are read."""
    subqueries = _build_subqueries(post_filter, connection)
    return [*_build_column_conditions(post_filter, posts), *map(posts.c.seq.in_, subqueries)]


def match_seqs(seqs: Sequence[int]) -> Condition:
    listed = ",".join(str(int(seq)) for seq in seqs)  # far quicker than thousands of parameters
    return posts.c.seq.op("IN", is_comparison=True)(sa.literal_column(f"({listed or 'NULL'})"))


def match_first_copy(post_filter: PostFilter, connection: sa.Connection) -> Condition:
    copy = posts.alias()
    # Copies have the same words, but their findings can differ.
    subqueries = _build_subqueries(replace(post_filter, q=None), connection)
    conditions = _build_column_conditions(post_filter, copy)
    conditions += [_probe_post(each, copy) for each in subqueries]
    earlier = sa.select(copy.c.seq).where(
        copy.c.text_hash == posts.c.text_hash,
        _disable_indexes([copy.c.seq < posts.c.seq, *conditions]),
    )
    return earlier.limit(1).scalar_subquery().is_(None)


def count_rows(connection: sa.Connection, found: sa.Select[Any]) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(found.subquery())).scalar_one()


def _build_subqueries(post_filter: PostFilter, connection: sa.Connection) -> list[sa.Select[Any]]:
    """Return one query of matching `seq` values for each condition that needs another index."""
    subqueries = []
    if _needs_findings(post_filter):
        subqueries.append(_select_finding_matches(post_filter, connection))
    if post_filter.mentions:
        subqueries.append(sa.select(drugs.c.post).where(drugs.c.name.in_(post_filter.mentions)))
    if post_filter.q:
        subqueries.append(select_text_matches(connection, post_filter.q))
    return subqueries


def _needs_findings(post_filter: PostFilter) -> bool:
    """Return False if the columns of `posts` suffice."""
    has_both_flags = post_filter.serious and post_filter.unlisted
    return bool(post_filter.drugs or post_filter.terms or has_both_flags)


def _select_finding_matches(post_filter: PostFilter, connection: sa.Connection) -> sa.Select[Any]:
    query = sa.select(findings.c.post)
    if post_filter.drugs:
        products = [
            product
            for product in list_suspect_drugs(connection)
            if any(contains_drug(product, drug) for drug in post_filter.drugs)
        ]
        query = query.where(findings.c.drug.in_(products))
    if post_filter.terms:
        query = query.where(findings.c.term.in_(post_filter.terms))
    if post_filter.serious is not None:
        query = query.where(findings.c.serious == post_filter.serious)
    if post_filter.unlisted is not None:
        is_unlisted = findings.c.listed.is_(False)
        query = query.where(is_unlisted if post_filter.unlisted else ~is_unlisted)
    return query


def _probe_post(subquery: sa.Select[Any], table: sa.FromClause) -> Condition:
    """Test each row separately. PostgreSQL would turn EXISTS into a full join, and sort that."""
    seq = subquery.selected_columns[0]
    if seq is FTS_ROWID:  # FTS5 lists a thousand matches in the time that it takes to test one row
        return _disable_indexes([table.c.seq.in_(subquery)])
    if seq is findings.c.post and subquery.whereclause is not None:
        # SQLite would scan the drug's whole index range for each row instead of the primary key.
        subquery = sa.select(seq).where(_disable_indexes([subquery.whereclause]))
    return subquery.where(seq == table.c.seq).limit(1).scalar_subquery().is_not(None)


def _disable_indexes(conditions: list[Condition]) -> Condition:
    return sa.func.coalesce(sa.and_(sa.true(), *conditions), sa.false())


def _build_column_conditions(post_filter: PostFilter, table: sa.FromClause) -> list[Condition]:
    column = table.c
    equal: dict[str, object] = {"source": post_filter.source, "status": post_filter.status}
    for name, value in (("serious", post_filter.serious), ("unlisted", post_filter.unlisted)):
        # A post can be serious while the finding that matches is not.
        if value or not _needs_findings(post_filter):
            equal[name] = value
    conditions = [column[name] == value for name, value in equal.items() if value is not None]
    if post_filter.mark:
        marked = column.marks != sa.literal_column("''")  # as the partial index has it
        conditions += [marked, column.marks.contains(post_filter.mark, autoescape=True)]
    if post_filter.min_score is not None:
        conditions.append(column.score >= post_filter.min_score)
    if post_filter.since or post_filter.until:
        conditions.append(column.dated)
    if post_filter.since:
        conditions.append(column.day >= post_filter.since)
    if post_filter.until:
        conditions.append(column.day <= post_filter.until)
    if post_filter.counted:
        conditions.append(match_counted(table))
    if post_filter.flagged:
        conditions.append(column.adr | (column.marks != "") | (column.status != "open"))
    if post_filter.decided:
        conditions.append(column.status != sa.literal_column("'open'"))
    if post_filter.readable or post_filter.q:  # also lets a search use the partial queue index
        conditions.append(column.text.is_not(None))
    return conditions
