from datetime import date

import numpy as np
import pytest

from adrwatch.signals.timeline import build_timeline
from adrwatch.web.rendering import round_axis_limit

SUNDAY, MONDAY = date(2026, 3, 1), date(2026, 3, 2)


@pytest.mark.parametrize(
    ("first_day", "unit", "label", "last_counts"),
    [
        (date(2026, 2, 20), "day", "2 Mar", [1, 2]),
        (date(2025, 11, 1), "week", "2 Mar", [1, 2]),
        (date(2023, 1, 1), "month", "Mar 2026", [0, 3]),
        (date.min, "year", "2026", [0, 3]),
    ],
)
def test_each_report_is_counted_in_one_bar(first_day, unit, label, last_counts):
    days = np.array([day.toordinal() for day in (first_day, SUNDAY, MONDAY, date.max)], np.int32)
    timeline = build_timeline([days, days[:0]], MONDAY)
    assert (timeline.unit, timeline.labels[-1], timeline.counts[0][-2:]) == (
        unit,
        label,
        last_counts,
    )
    assert [sum(counts) for counts in timeline.counts] == [4, 0]


def test_axis_limit_is_rounded_up():
    assert [round_axis_limit(n) for n in (0, 3, 28, 100, 4_321)] == [2, 4, 30, 100, 5_000]
