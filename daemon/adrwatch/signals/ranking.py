"""Each drug-reaction pair with its 2x2 table, statistics and assessment."""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from adrwatch.signals import statistics
from adrwatch.signals.contingency import build_tables
from adrwatch.store.assessments import AssessmentStatus, PairKey, Trails
from adrwatch.store.reports import Reports

MIN_COUNT = 3
FALSE_DISCOVERY_RATE = 0.05
_PAGE_SIZE = 1_000


class Pair(msgspec.Struct, gc=False):
    """Intervals are 95 %. A statistic is None where an empty cell makes it undefined."""

    drug: str
    reaction: str
    count: int  # equal to a
    a: int  # posts that attribute the reaction to the drug
    b: int  # the drug is suspect, but not for this reaction
    c: int  # the reaction, not attributed to the drug
    d: int  # neither
    expected: float
    prr: float | None
    prr_low: float | None
    prr_high: float | None
    ror: float | None
    ror_low: float | None
    ror_high: float | None
    ic: float
    ic025: float
    ic975: float
    chi2: float | None
    p: float
    q: float
    signal: bool
    listed: bool | None
    serious_count: int
    is_class: bool
    is_group: bool
    status: AssessmentStatus | None  # None unless it is a signal or has been assessed
    first_seen: date | None
    assessor: str | None
    note: str | None

    @property
    def key(self) -> PairKey:
        return PairKey(self.drug, self.reaction, self.is_class, self.is_group)


@dataclass
class PairList:
    """An ordered selection. Creating `Pair` objects is slow, so it is done on demand."""

    _columns: list[NDArray[Any]]
    _rows: NDArray[np.intp]
    signal_count: int

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Pair]:
        return chain.from_iterable(self.iter_pages())

    def __getitem__(self, page: slice) -> list[Pair]:
        return list(map(Pair, *self._convert_columns(page), strict=True))

    def iter_pages(self, limit: int | None = None) -> Iterator[list[Pair]]:
        return map(self.__getitem__, self._iter_slices(limit))

    def iter_column_pages(self, limit: int | None = None) -> Iterator[list[list[Any]]]:
        """Yield each page as one list of values per field of `Pair`."""
        return map(self._convert_columns, self._iter_slices(limit))

    def _iter_slices(self, limit: int | None) -> Iterator[slice]:
        end = len(self._rows[:limit])
        return (slice(start, min(start + _PAGE_SIZE, end)) for start in range(0, end, _PAGE_SIZE))

    def _convert_columns(self, page: slice) -> list[list[Any]]:
        return [_convert_column(column.take(self._rows[page])) for column in self._columns]


class Ranking:
    """The pairs of deduplicated `reports`. `classes` and `groups` are the names of roll-ups."""

    def __init__(
        self, reports: Reports, classes: Container[str] = (), groups: Container[str] = ()
    ) -> None:
        self._reports = reports
        self._tables = tables = build_tables(reports)
        cells = tables.cells
        ic = statistics.compute_ic(*cells)
        p = statistics.compute_exact_p(*cells)
        q = statistics.compute_q_values(p, tables.possible_pair_count)
        self._ic025 = ic.low
        self._signal = (cells[0] >= MIN_COUNT) & (ic.low > 0) & (q <= FALSE_DISCOVERY_RATE)
        names = np.array(reports.names, dtype=object)
        self._name_ranks = np.argsort(np.argsort(names))
        self._key_columns: list[NDArray[Any]] = [
            names[tables.drug],
            names[tables.term],
            reports.mark_names(classes)[tables.drug],
            reports.mark_names(groups)[tables.term],
        ]
        self._columns: list[NDArray[Any]] = [
            *self._key_columns[:2],
            *(cell.astype(np.int64) for cell in (cells[0], *cells)),
            statistics.compute_expected(*cells),
            *statistics.compute_prr(*cells),
            *statistics.compute_ror(*cells),
            *ic,
            statistics.compute_chi_squared(*cells),
            p,
            q,
            self._signal,
            np.array([False, True, None])[tables.listed],
            tables.serious_count,
            *self._key_columns[2:],
        ]
        self.set_trails({})

    def list_signal_keys(self) -> list[PairKey]:
        values = (column[self._signal].tolist() for column in self._key_columns)
        return list(map(PairKey, *values, strict=True))

    def set_trails(self, trails: Trails) -> None:
        """Fill in `status`, `first_seen`, `assessor` and `note` of each pair."""
        columns = np.full((4, len(self._signal)), None)
        size, get_index = len(self._reports.names), self._reports.get_index
        codes = self._tables.drug * size + self._tables.term  # sorted
        rows = codes.searchsorted(
            [get_index(k.drug) * size + get_index(k.reaction) for k in trails]
        )
        for row, (key, trail) in zip(rows.tolist(), trails.items(), strict=True):
            if row < len(codes) and key == tuple(column[row] for column in self._key_columns):
                last = trail[-1]
                status = last.status if self._signal[row] or last.post_count else None
                first_seen = trail[0].assessed_at.date()
                columns[:, row] = status, first_seen, last.assessor, last.note or None
        self._assessment_columns = columns

    def select_pairs(
        self,
        drugs: Collection[str] | None = None,
        reactions: Collection[str] | None = None,
        *,
        signals_only: bool = False,
        status: AssessmentStatus | None = None,
    ) -> PairList:
        """Return signals first, then by descending IC025. `signals_only` omits refuted ones."""
        tables, assessment_columns = self._tables, self._assessment_columns
        selected = self._signal | (not signals_only)
        for names, column in ((drugs, tables.drug), (reactions, tables.term)):
            if names is not None:
                selected &= self._reports.mark_names(names)[column]
        rows = np.flatnonzero(selected)
        if status:
            rows = rows[assessment_columns[0][rows] == status]
        elif signals_only:
            rows = rows[assessment_columns[0][rows] != "refuted"]
        ranks, signal = self._name_ranks, self._signal[rows]
        name_order = ranks[tables.drug[rows]] * len(ranks) + ranks[tables.term[rows]]
        rows = rows[np.lexsort([name_order, -self._ic025[rows], ~signal])]
        return PairList([*self._columns, *assessment_columns], rows, int(signal.sum()))


def _convert_column(column: NDArray[Any]) -> list[Any]:
    values: list[Any] = column.tolist()
    if column.dtype == np.float64:
        for index in np.flatnonzero(~np.isfinite(column)).tolist():
            values[index] = None
    return values
