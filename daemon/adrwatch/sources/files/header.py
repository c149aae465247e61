"""Finds the header among the first rows of a table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from adrwatch.config.sources import FileOptions
from adrwatch.sources.files.columns import Columns, find_columns
from adrwatch.sources.files.context import FileParseError

MAX_TITLE_ROWS = 50


class Header(NamedTuple):
    line: int
    columns: Columns
    separator: str = ""


type RowReadings = dict[str, Sequence[str]]
"""The cells of one row, for each candidate separator."""


def select_header(
    rows: Iterable[RowReadings], options: FileOptions, is_table: bool
) -> Header | None:
    """Return the first row that names a text column and another field.

    Failing that, return the widest row that names only a text column. A data row such as
    `7,comment` does too, so such a row must be wider than all rows above it. Unless `is_table`, it
    must also be the first non-empty row.
    """
    fallback, max_width = None, 0
    for line, readings in enumerate(rows, 1):
        headers = [
            Header(line, columns, separator)
            for separator, cells in readings.items()
            if (columns := find_columns(cells, options))
        ]
        if header := max(headers, key=lambda each: len(each.columns.names), default=None):
            cells = readings[header.separator]
            is_prose = any(cell.startswith(" ") for cell in cells[1:])
            is_explicit = bool(options.text_column) or "text" in header.columns.names
            is_widest = len(cells) > max_width
            if header.columns.fields and (
                is_widest or is_explicit or len(header.columns.fields) > 1
            ):
                return header
            if (is_table and (is_widest or (is_explicit and not fallback))) or (
                not max_width and not is_prose
            ):
                fallback = header
        max_width = max(max_width, *map(_count_filled_cells, readings.values()), 0)
    return fallback


def _count_filled_cells(cells: Sequence[str]) -> int:
    """A cell that starts with a space continues the previous one, as in a title with a comma."""
    return sum(
        bool(cell.strip()) and not (index and cell[0] == " ") for index, cell in enumerate(cells)
    )


def build_header_error(options: FileOptions) -> FileParseError:
    if names := options.text_column:
        return FileParseError(f"No header has `{'` and `'.join(names)}`. Check --text-column", 1)
    return FileParseError("No header has a known text column. Name it with --text-column", 1)
