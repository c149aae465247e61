"""Builds a report from one snapshot of the findings."""

from collections.abc import Sequence
from datetime import UTC, date, datetime

import numpy as np

from adrwatch.core.errors import UsageError
from adrwatch.report import counts
from adrwatch.report.comparison import MAX_COMPARATORS, build_comparison
from adrwatch.report.schema import ReactionCounts, Report, SeriousFinding, Trend, Volume
from adrwatch.report.signal_changes import list_signal_changes
from adrwatch.signals.contingency import deduplicate_reports
from adrwatch.signals.evidence import load_posts_by_seq
from adrwatch.signals.names import resolve_drug, select_products, validate_scope
from adrwatch.signals.timeline import build_timeline
from adrwatch.store.batch import FindingRow
from adrwatch.store.database import Database
from adrwatch.store.reader import StoredPost
from adrwatch.store.report_cache import load_reports
from adrwatch.store.reports import Reports, Scope
from adrwatch.store.sources import read_gaps
from adrwatch_models.lexicon import Lexicon

DEFAULT_PERIOD_DAYS = 90
MAX_SERIOUS_FINDINGS = 50
_TREND_TERM_COUNT = 6
_EXCERPT_CONTEXT_CHARS = 120


def build_report(
    database: Database, lexicon: Lexicon, drug: str, scope: Scope, compare: Sequence[str] = ()
) -> Report:
    """`drug` and `compare` are as a user types them. An invalid argument raises UsageError."""
    now = datetime.now(UTC)
    until = scope.until or now.date()
    since = scope.since or _subtract_days(until, DEFAULT_PERIOD_DAYS - 1)
    scope = Scope(since, until, scope.sources)
    if len(compare) > MAX_COMPARATORS:
        raise UsageError(f"`compare` takes at most {MAX_COMPARATORS} drugs, not {len(compare)}.")
    stored = load_reports(database, Scope())
    validate_scope(scope, stored.list_names(stored.source))
    stored_drugs = stored.list_names(stored.drug)
    drug, *comparators = (resolve_drug(lexicon, name, stored_drugs) for name in (drug, *compare))
    products = select_products(lexicon, drug, stored_drugs)

    previous_day = _subtract_days(since, 1)
    previous_since = _subtract_days(since, (until - since).days + 1)
    all_time = counts.select_product_rows(stored, products).select_scope(
        Scope(sources=scope.sources)
    )
    period = all_time.select_scope(scope)
    current = counts.merge_products(period)
    previous = counts.merge_products(all_time.select_scope(Scope(previous_since, previous_day)))
    deduplicated = deduplicate_reports(period)
    cumulative_scopes = Scope(None, previous_day, scope.sources), Scope(None, until, scope.sources)
    return Report(
        drug=drug,
        products=sorted(products),
        since=since,
        until=until,
        sources=list(scope.sources),
        created_at=now,
        volume=_build_volume(all_time, period, current, previous),
        gaps=[
            gap
            for gap in read_gaps(database)
            if gap.start.date() <= until and (gap.end or now).date() >= since
            if not scope.sources or gap.source in scope.sources
        ],
        reactions=_count_reactions(current, previous),
        serious_finding_count=int(deduplicated.serious.sum()),
        serious_findings=_load_serious_findings(database, deduplicated),
        signals=list_signal_changes(database, lexicon, stored, drug, cumulative_scopes),
        trend=_build_trend(current, since, until),
        comparison=build_comparison(stored.select_scope(scope), lexicon, drug, comparators),
    )


def _subtract_days(day: date, day_count: int) -> date:
    return date.fromordinal(max(day.toordinal() - day_count, 1))


def _build_volume(
    all_time: Reports, period: Reports, current: Reports, previous: Reports
) -> Volume:
    posts = counts.select_first_rows(current)
    return Volume(
        post_count=len(posts.post),
        previous_post_count=counts.count_posts(previous),
        serious_count=counts.count_posts(current, current.serious),
        unlisted_count=counts.count_posts(current, current.listed == 0),
        unknown_listedness_count=counts.count_posts(current, current.listed == -1),
        duplicate_count=counts.count_posts(period) - len(posts.post),
        undated_count=counts.count_posts(
            counts.merge_products(all_time.select_rows(~all_time.dated))
        ),
        by_source=dict(counts.count_names(posts, posts.source).most_common()),
    )


def _count_reactions(current: Reports, previous: Reports) -> list[ReactionCounts]:
    """Return every term of the period, by descending serious count and post count."""
    previous_counts = counts.count_names(previous, previous.term)
    serious, unlisted, unknown = (
        counts.count_names(current, current.term[mask])
        for mask in (current.serious, current.listed == 0, current.listed == -1)
    )
    reactions = [
        ReactionCounts(
            term or None,
            post_count,
            previous_counts[term],
            serious[term],
            listed=False if unlisted[term] else None if unknown[term] else True,
        )
        for term, post_count in counts.count_names(current, current.term).items()
    ]
    return sorted(reactions, key=lambda each: (-each.serious_count, -each.post_count))


def _load_serious_findings(database: Database, reports: Reports) -> list[SeriousFinding]:
    """Return up to MAX_SERIOUS_FINDINGS: those that are not listed first, then the latest."""
    serious = reports.select_rows(reports.serious)
    order = np.lexsort((-serious.post, -serious.day, serious.listed == 1))
    rows = serious.take_rows(order[:MAX_SERIOUS_FINDINGS])
    posts = load_posts_by_seq(database, rows.post.tolist())
    return [
        SeriousFinding(
            post.key,
            post.day,
            post.source,
            finding.drug,
            finding.term,
            finding.listed,
            post.status,
            _extract_excerpt(post, finding),
        )
        for seq, drug, term in zip(rows.post.tolist(), rows.drug, rows.term, strict=True)
        if (post := posts.get(seq))
        for finding in post.findings
        if (finding.drug, finding.term or "") == (rows.names[drug], rows.names[term])
    ]


def _extract_excerpt(post: StoredPost, finding: FindingRow) -> str | None:
    if not post.text:
        return None
    reaction = None if finding.reaction is None else post.reactions[finding.reaction]
    start, end = (reaction.start or 0, reaction.end or 0) if reaction else (0, 0)
    start, end = max(start - _EXCERPT_CONTEXT_CHARS, 0), end + _EXCERPT_CONTEXT_CHARS
    return "…" * (start > 0) + post.text[start:end] + "…" * (end < len(post.text))


def _build_trend(current: Reports, since: date, until: date) -> Trend:
    terms = counts.list_top_terms(counts.count_names(current, current.term), _TREND_TERM_COUNT)
    series = [current.day[current.term == current.get_index(term)] for term in terms]
    all_days = counts.select_first_rows(current).day
    return Trend(terms, build_timeline([all_days, *series], until, since))
