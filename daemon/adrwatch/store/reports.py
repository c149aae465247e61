"""The findings of the counted posts, as arrays with one row per finding."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from adrwatch.store.findings import match_counted
from adrwatch.store.tables import findings, posts

NO_NAME = 0  # the index of a null drug or term

#: Stored blocks have this layout, so a change needs a revision that empties `report_blocks`.
COLUMNS: dict[str, Any] = {
    "post": "<i8",
    "text": "<u8",
    "author": "<u8",
    "day": "<i4",
    "source": "<i4",
    "drug": "<i4",
    "term": "<i4",
    "quiet": "?",
    "dated": "?",
    "serious": "?",
    "listed": "i1",
}
_NAME_COLUMNS = ("source", "drug", "term")


@dataclass(frozen=True)
class Scope:
    """The days (inclusive) and sources of the posts to count. An empty field selects all."""

    since: date | None = None
    until: date | None = None
    sources: tuple[str, ...] = ()


@dataclass
class Reports:
    """Rows are in the order stored. `source`, `drug` and `term` are indexes into `names`."""

    names: list[str]
    post: NDArray[np.int64]  # its `seq`
    text: NDArray[np.uint64]  # the first 8 bytes of its hash
    author: NDArray[np.uint64]  # likewise, or 0 if unknown
    day: NDArray[np.int32]  # an ordinal
    source: NDArray[np.int32]
    drug: NDArray[np.int32]
    term: NDArray[np.int32]
    quiet: NDArray[np.bool_]
    dated: NDArray[np.bool_]  # if false, `day` is the day received and belongs to no period
    serious: NDArray[np.bool_]
    listed: NDArray[np.int8]  # 1, 0, or -1 if unknown

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def get_index(self, name: str) -> int:
        """Return the index of `name` in `names`, or -1."""
        return self._index_by_name.get(name, -1)

    def mark_names(self, names: Container[str]) -> NDArray[np.bool_]:
        """Return a mask over `self.names`, to be indexed with `source`, `drug` or `term`."""
        return np.array([name in names for name in self.names])

    def list_names(self, column: NDArray[np.int32]) -> list[str]:
        """Return the distinct names in `column`, sorted."""
        indexes = np.flatnonzero(np.bincount(column))
        return sorted(self.names[index] for index in indexes if index != NO_NAME)

    def select_pair(self, drug: str, term: str) -> Self:
        is_drug = self.drug == self.get_index(drug)
        return self.select_rows(is_drug & (self.term == self.get_index(term)))

    def select_rows(self, mask: NDArray[np.bool_]) -> Self:
        return self.take_rows(np.flatnonzero(mask))

    def take_rows(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(self.names, *(getattr(self, name).take(rows) for name in COLUMNS))

    def select_scope(self, scope: Scope) -> Self:
        if scope == Scope():
            return self
        since, until = scope.since or date.min, scope.until or date.max
        mask = (self.day >= since.toordinal()) & (self.day <= until.toordinal())
        if scope.since or scope.until:
            mask &= self.dated
        if scope.sources:
            mask &= self.mark_names(scope.sources)[self.source]
        return self.select_rows(mask)


def read_reports(connection: sa.Connection, first: int, last: int) -> Reports:
    """Read the findings of the counted posts with a `seq` from `first` to `last`."""
    query = (
        sa.select(*posts.c["seq", "text_hash", "author_hash", "day", "quiet", "dated"])
        .add_columns(findings.c.serious, findings.c.listed)
        .add_columns(posts.c.source, findings.c.drug, findings.c.term)
        .join_from(posts, findings)
        # PostgreSQL does not propagate a range across a join, and would scan each table.
        .where(posts.c.seq.between(first, last), findings.c.post.between(first, last))
        .where(match_counted())
        .order_by(posts.c.seq)
    )
    indexes = {"": NO_NAME}
    result = connection.execute(query).all()
    rows = [
        (
            seq,
            int.from_bytes(text[:8]),
            int.from_bytes(author[:8]) if author else 0,
            day.toordinal(),
            *[indexes.setdefault(name or "", len(indexes)) for name in names],
            quiet,
            dated,
            serious,
            -1 if listed is None else listed,
        )
        for seq, text, author, day, quiet, dated, serious, listed, *names in result
    ]
    table = np.array(rows, dtype=list(COLUMNS.items()))
    return Reports(list(indexes), *(table[name] for name in COLUMNS))


def concatenate_reports(parts: Sequence[Reports]) -> Reports:
    """Concatenate one or more `parts`, merging their `names`."""
    indexes = defaultdict(count(NO_NAME + 1).__next__, {"": NO_NAME})
    columns: dict[str, list[NDArray[Any]]] = {name: [] for name in COLUMNS}
    for part in parts:
        new_indexes = np.fromiter(map(indexes.__getitem__, part.names), np.int32)
        for name, arrays in columns.items():
            array = getattr(part, name)
            arrays.append(new_indexes.take(array) if name in _NAME_COLUMNS else array)
    return Reports(list(indexes), *map(np.concatenate, columns.values()))
