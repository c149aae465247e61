"""The content of a report, which is also its JSON format. docs/report.md is the contract."""

from datetime import date, datetime
from typing import Literal

import msgspec

from adrwatch.core.gap import Gap
from adrwatch.signals.ranking import Pair
from adrwatch.signals.timeline import Timeline
from adrwatch.store.assessments import Assessment

SignalChange = Literal["new", "ended", "increased", "assessed", "unchanged"]


class Volume(msgspec.Struct):
    """Post counts. Copies and an author's repeats count once, except in `duplicate_count`."""

    post_count: int
    previous_post_count: int  # in the preceding period of the same length
    serious_count: int
    unlisted_count: int
    unknown_listedness_count: int
    duplicate_count: int
    undated_count: int  # in no period
    by_source: dict[str, int]


class ReactionCounts(msgspec.Struct):
    term: str | None
    post_count: int
    previous_post_count: int
    serious_count: int
    listed: bool | None


class SeriousFinding(msgspec.Struct):
    key: str  # of the post
    day: date
    source: str
    drug: str | None
    term: str | None
    listed: bool | None
    status: str
    excerpt: str | None  # None if the text is not stored


class ReportedSignal(msgspec.Struct):
    change: SignalChange
    previous_count: int  # before the period
    pair: Pair  # cumulative, to the end of the period
    assessments: list[Assessment]


class Trend(msgspec.Struct):
    terms: list[str]
    timeline: Timeline  # its first series is all posts, followed by one for each of `terms`


class ComparisonColumn(msgspec.Struct):
    name: str
    post_count: int
    serious_count: int
    term_counts: list[int]  # in the order of `Comparison.terms`


class Comparison(msgspec.Struct):
    terms: list[str]
    columns: list[ComparisonColumn]  # the first is the report's drug


class Report(msgspec.Struct):
    drug: str
    products: list[str]  # the stored products that `drug` includes
    since: date
    until: date
    sources: list[str]  # empty for all
    created_at: datetime
    volume: Volume
    gaps: list[Gap]
    reactions: list[ReactionCounts]
    serious_finding_count: int
    serious_findings: list[SeriousFinding]
    signals: list[ReportedSignal]
    trend: Trend
    comparison: Comparison
