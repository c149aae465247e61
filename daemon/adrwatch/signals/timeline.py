"""Counts reports into days, weeks, months or years, for the charts."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

_EPOCH = date(1970, 1, 1).toordinal()
_MONDAY_OFFSET = 4  # days after the epoch, a Thursday, on which numpy's weeks begin
_MIN_BARS = 14
_MAX_BARS = 60
_UNITS = {
    "day": ("D", "%d %b"),
    "week": ("W", "%d %b"),
    "month": ("M", "%b %Y"),
    "year": ("Y", "%Y"),
}


@dataclass
class Timeline:
    unit: str
    labels: list[str]  # one for each bar
    counts: list[list[int]]  # for each series, one for each bar


def build_timeline(
    series: list[NDArray[np.int32]], last_day: date, first_day: date | None = None
) -> Timeline:
    """Each series holds day ordinals. A day outside the chart counts in the nearest bar.

    Without `first_day`, the chart starts at the earliest day of `series`.
    """
    last = last_day.toordinal()
    first = min((int(days.min()) for days in series if len(days)), default=last)
    first = first_day.toordinal() if first_day else min(first, last - _MIN_BARS)
    span = np.array([first, last], np.int32)
    candidate_units = (unit for unit in _UNITS if np.ptp(_get_bar_indexes(span, unit)) < _MAX_BARS)
    unit = next(candidate_units, "year")
    numpy_unit, date_format = _UNITS[unit]
    low, high = _get_bar_indexes(span, unit).tolist()
    bars = np.arange(max(low, high - _MAX_BARS + 1), high + 1)
    starts = bars.astype(f"datetime64[{numpy_unit}]").astype("datetime64[D]")
    starts += np.timedelta64(_get_day_offset(unit), "D")
    edges = starts.astype(np.int64)[1:] + _EPOCH
    counts = [np.bincount(np.digitize(days, edges), minlength=len(bars)) for days in series]
    labels = [start.strftime(date_format).lstrip("0") for start in starts.tolist()]
    return Timeline(unit, labels, [each.tolist() for each in counts])


def _get_day_offset(unit: str) -> int:
    return _MONDAY_OFFSET if unit == "week" else 0


def _get_bar_indexes(days: NDArray[np.int32], unit: str) -> NDArray[np.int64]:
    dates = (days.astype(np.int64) - _EPOCH - _get_day_offset(unit)).astype("datetime64[D]")
    return dates.astype(f"datetime64[{_UNITS[unit][0]}]").astype(np.int64)
