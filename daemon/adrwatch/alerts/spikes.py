"""Detects spikes by comparing each pair's count in a recent window with its history."""

from datetime import date, timedelta

import numpy as np
from scipy.special import bdtrc

from adrwatch.alerts.schema import PairData
from adrwatch.config.alerts import SpikeRule
from adrwatch.signals.contingency import deduplicate_reports, encode_pairs, mark_complete_pairs
from adrwatch.signals.statistics import compute_q_values
from adrwatch.store.reports import Reports, Scope

FALSE_DISCOVERY_RATE = 0.01  # stricter than a signal's, because the test is repeated daily
MIN_HISTORY_DAYS = 7


def find_spikes(reports: Reports, rule: SpikeRule, today: date) -> list[PairData]:
    """If a pair's rate is steady, the window's share of its posts is binomial."""
    start = today - timedelta(days=rule.window_days - 1)
    reports = reports.select_scope(
        Scope(start - timedelta(days=rule.history_days), today, rule.sources)
    )
    # A quiet post counts in the history, but not in the window.
    reports = deduplicate_reports(
        reports.select_rows((reports.day < start.toordinal()) | ~reports.quiet)
    )
    is_history = reports.day < start.toordinal()
    # A day without any post had no coverage.
    history_day_count = len(np.unique(reports.day[is_history]))
    if history_day_count < MIN_HISTORY_DAYS:
        return []
    codes, inverse = np.unique(encode_pairs(reports), return_inverse=True)
    window_counts, history_counts = (
        np.bincount(inverse[mask], minlength=len(codes)) for mask in (~is_history, is_history)
    )
    p = bdtrc(
        window_counts - 1,
        window_counts + history_counts,
        rule.window_days / (rule.window_days + history_day_count),
    )
    q = compute_q_values(p, len(p))
    expected = history_counts * rule.window_days / history_day_count
    drug, term = np.divmod(codes, len(reports.names))
    is_spike = (window_counts >= np.maximum(rule.min_count, rule.factor * expected)) & (
        (q <= FALSE_DISCOVERY_RATE) & mark_complete_pairs(reports, drug, term)
    )
    return [
        PairData(
            reports.names[drug[i]],
            reports.names[term[i]],
            count=int(window_counts[i]),
            expected=float(expected[i]),
            q=float(q[i]),
            days=rule.window_days,
        )
        for i in np.flatnonzero(is_spike)
    ]
