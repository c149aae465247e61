"""Converts the rows below a header to records, for CSV, xlsx and Parquet."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from adrwatch.core.post import UnreadableRecord
from adrwatch.sources.files.aliases import normalize_header
from adrwatch.sources.files.columns import Columns
from adrwatch.sources.files.context import (
    FileParseError,
    Item,
    ParseContext,
    SkipReason,
    check_text,
)
from adrwatch.sources.files.dates import describe_ambiguity, list_possible_orders
from adrwatch.sources.files.values import RatingScaleError, parse_rating

TableRow = tuple[int, list[str]]

SAMPLE_ROWS = 1000
_MAX_BUFFERED_CHARS = 20_000_000


def read_table(rows: Iterator[TableRow], columns: Columns, context: ParseContext) -> Iterator[Item]:
    """Parse a table that is available in full, so that sampling its rows cannot block."""
    sample = list(islice(rows, SAMPLE_ROWS))
    return TableParser(columns, sample, context).parse_rows(chain(sample, rows))


class TableParser:
    """Parses the rows of one table in order. `sample` is a copy of the first rows."""

    def __init__(self, columns: Columns, sample: Sequence[TableRow], context: ParseContext) -> None:
        self._columns, self._context = columns, context
        columns.inspect_sample([cells for _, cells in sample])
        columns.log_mapping(context)
        self._check_rating_scale(sample)

    def _check_rating_scale(self, sample: Sequence[TableRow]) -> None:
        """Reject a table with a larger scale, whose low ratings would be misread as stars."""
        scale = self._context.options.rating_scale or self._columns.layout.rating_scale
        ratings = self._columns.list_cells("rating", [cells for _, cells in sample])
        errors = []
        for (line, _), rating in zip(sample, ratings, strict=False):
            try:
                parse_rating(rating, scale)
            except RatingScaleError as error:
                errors.append(FileParseError(str(error), line))
            except ValueError:
                continue
        if len(errors) >= max(2, len(sample) / 5):
            raise errors[0]

    def parse_rows(self, rows: Iterator[TableRow | UnreadableRecord]) -> Iterator[Item]:
        """Buffer the rows from an ambiguous date until one such as 25/12/2024 gives the order."""
        for row in rows:
            if self._context.date_order or not (date := self._find_ambiguous_date(row)):
                yield self._parse_row(row)
                continue
            buffered, char_count = [row], 0
            for later_row in rows:
                buffered.append(later_row)
                char_count += _estimate_size(later_row)
                self._find_ambiguous_date(later_row)
                if self._context.date_order or char_count >= _MAX_BUFFERED_CHARS:
                    break
            self._context.date_order = self._context.date_order or self._columns.layout.date_order
            if not self._context.date_order and not isinstance(row, UnreadableRecord):
                raise FileParseError(describe_ambiguity(date), row[0])
            yield from map(self._parse_row, buffered)

    def _find_ambiguous_date(self, row: TableRow | UnreadableRecord) -> str | None:
        """If the row has a date that fits one order only, set the context's order instead."""
        if isinstance(row, UnreadableRecord):
            return None
        cells, ambiguous = row[1], None
        for index in self._columns.dates:
            orders = list_possible_orders(cells[index]) if index < len(cells) else ()
            if len(orders) == 1:
                self._context.date_order = orders[0]
                return None
            if orders:
                ambiguous = cells[index]
        return ambiguous

    def _parse_row(self, row: TableRow | UnreadableRecord) -> Item:
        if isinstance(row, UnreadableRecord):
            return row
        self._context.line, cells = row
        try:
            return self._parse_cells(cells)
        except ValueError as error:
            source = self._columns.get_row_source(cells, self._context.options)
            return self._context.build_unreadable("\t".join(cells), error, row[0], source)

    def _parse_cells(self, cells: list[str]) -> Item:
        width, joined = len(self._columns.names), "".join(cells)
        check_text(joined)
        if not joined.strip():
            return SkipReason.EMPTY
        if len(joined) < 40 * width and self._is_header(cells):
            return SkipReason.HEADING
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise ValueError(
                    f"The row has {len(cells)} cells and the header {width}. "
                    "Put quotes around text that holds the separator"
                )
            cells = cells + [""] * (width - len(cells))
        return self._columns.parse_row(cells, self._context)

    def _is_header(self, cells: list[str]) -> bool:
        """Concatenated files repeat their header."""
        names = self._columns.names
        return (
            not cells[0][:1].isdecimal()
            and normalize_header(cells[0]) == names[0]
            and list(map(normalize_header, cells)) == names
        )


def _estimate_size(row: TableRow | UnreadableRecord) -> int:
    if isinstance(row, UnreadableRecord):
        return 500 + len(row.raw)
    return 500 + sum(len(cell) + 8 for cell in row[1])
