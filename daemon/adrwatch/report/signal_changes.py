"""Compares a drug's cumulative signals before and at the end of a period."""

from collections.abc import Iterator
from datetime import date
from typing import get_args

from adrwatch.report.schema import ReportedSignal, SignalChange
from adrwatch.signals.ranking import Pair
from adrwatch.signals.rollup import Rollup
from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.database import Database
from adrwatch.store.reports import Reports, Scope
from adrwatch_models.lexicon import Lexicon


def list_signal_changes(
    database: Database, lexicon: Lexicon, stored: Reports, drug: str, scopes: tuple[Scope, Scope]
) -> list[ReportedSignal]:
    """`scopes` end on the day before the period and on its last day."""
    signals: list[ReportedSignal] = []
    for rollup in (Rollup(), Rollup(bool(lexicon.get_class_members(drug)), by_group=True)):
        before, after = (SignalSnapshot(database, lexicon, each, rollup, stored) for each in scopes)
        signals += (
            signal
            for signal in _compare_snapshots(before, after, drug)
            if rollup == Rollup() or signal.pair.is_class or signal.pair.is_group
        )
    return sorted(signals, key=lambda s: (get_args(SignalChange).index(s.change), -s.pair.ic025))


def _compare_snapshots(
    before: SignalSnapshot, after: SignalSnapshot, drug: str
) -> Iterator[ReportedSignal]:
    previous_pairs = {pair.key: pair for pair in before.select_pairs(drug, include_all=True)}
    start, end = before.scope.until or date.min, after.scope.until or date.max
    for pair in after.select_pairs(drug, include_all=True):
        previous, trail = previous_pairs.get(pair.key), after.trails.get(pair.key, [])
        is_assessed = any(
            each.assessor and start < each.assessed_at.date() <= end for each in trail
        )
        if change := _classify_change(previous, pair, is_assessed):
            yield ReportedSignal(change, previous.count if previous else 0, pair, trail)


def _classify_change(previous: Pair | None, pair: Pair, is_assessed: bool) -> SignalChange | None:
    if not (previous and previous.signal):
        return "new" if pair.signal else "assessed" if is_assessed else None
    if not pair.signal:
        return "ended"
    if pair.count > previous.count:
        return "increased"
    return "assessed" if is_assessed else "unchanged"
