"""Reads CSV and TSV. The header determines the separator."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from adrwatch.core.post import MAX_LINE_BYTES, UnreadableRecord
from adrwatch.sources.files.aliases import FIELD_BY_ALIAS, normalize_header
from adrwatch.sources.files.content import FileContent
from adrwatch.sources.files.context import Item, ParseContext, SkipReason, decode_text
from adrwatch.sources.files.header import MAX_TITLE_ROWS, Header, RowReadings, select_header
from adrwatch.sources.files.table import SAMPLE_ROWS, TableParser, TableRow

_NO_SEPARATOR = "\x1f"  # for a single column, whose commas are text
_COLUMN_NAME = re.compile(r"(?:[^\W\d][\w./#()-]*(?: [\w./#()-]+){0,2})?")


def _split_by_separators(line: bytes) -> RowReadings:
    readings: RowReadings = {}
    text = decode_text(line[:20_000]).strip("\r")
    for separator in (_NO_SEPARATOR, ",", ";", "\t", "|"):
        if separator in text or separator == _NO_SEPARATOR:
            with suppress(csv.Error):
                readings[separator] = next(csv.reader([text], delimiter=separator))
    return readings


def _split_first_lines(head: bytes, newline: bytes, count: int) -> Iterator[RowReadings]:
    return map(_split_by_separators, head.split(newline, count)[:count])


def find_header(content: FileContent, context: ParseContext, is_table: bool) -> Header | None:
    """`is_table` is true if the file name or the options rule out plain text."""
    rows = _split_first_lines(content.head, content.newline, MAX_TITLE_ROWS)
    return select_header(rows, context.options, is_table)


def begins_with_header(content: FileContent) -> bool:
    """Return whether the first line names columns, even if none is a known text column."""
    first, *others = _split_first_lines(content.head.strip(), content.newline, 3)
    for separator, cells in first.items():
        if len(FIELD_BY_ALIAS.keys() & set(map(normalize_header, cells))) > 1:
            return True
        is_rectangular = {len(row.get(separator, ())) for row in others} == {len(cells)}
        if len(cells) > 1 and is_rectangular and all(map(_COLUMN_NAME.fullmatch, cells)):
            return True
    return False


def read_delimited(content: FileContent, header: Header, context: ParseContext) -> Iterator[Item]:
    first_rows = islice(
        _parse_rows(FileContent(iter([content.head])), header, context), SAMPLE_ROWS
    )
    sample = [row for row in first_rows if not isinstance(row, UnreadableRecord)]
    table = TableParser(header.columns, sample, context)
    yield from [SkipReason.HEADING] * header.line
    yield from table.parse_rows(_parse_rows(content, header, context))


def _parse_rows(
    content: FileContent, header: Header, context: ParseContext
) -> Iterator[TableRow | UnreadableRecord]:
    """After an unbalanced quote, parse the lines that it enclosed again."""
    row_lines: list[tuple[int, bytes]] = []
    width, may_be_unquoted = len(header.columns.names), header.separator in "\t|"

    def iter_row_lines() -> Iterator[str]:
        size = 0
        for number, line in content.iter_lines():
            if number > header.line:
                size = len(line) + (size if row_lines else 0)
                row_lines.append((number, line))
                if size > MAX_LINE_BYTES:
                    raise csv.Error(f"the row is longer than {MAX_LINE_BYTES:,} bytes")
                yield decode_text(line).rstrip("\r") + "\n"

    while True:
        try:
            for cells in csv.reader(
                iter_row_lines(), delimiter=header.separator, strict=True, skipinitialspace=True
            ):
                is_suspect = may_be_unquoted and (len(row_lines) > 1 or len(cells) < width)
                if is_suspect and (rows := _split_unquoted_rows(row_lines, header)):
                    yield from rows
                else:
                    yield row_lines[0][0], cells
                row_lines.clear()
            return
        except csv.Error as error:
            (number, line), *enclosed = row_lines
            content.pending_lines.extendleft(reversed(enclosed))
            row_lines.clear()
            cells = _split_unquoted(line[:MAX_LINE_BYTES], header)
            if len(line) <= MAX_LINE_BYTES and len(cells) == width:
                yield number, cells
            else:
                reason = f"Not valid CSV ({error}). Check its quotes"
                source = header.columns.get_row_source([], context.options)
                yield context.build_unreadable(line, reason, number, source)


def _split_unquoted(line: bytes, header: Header) -> list[str]:
    return decode_text(line).rstrip("\r").split(header.separator)


def _split_unquoted_rows(lines: list[tuple[int, bytes]], header: Header) -> list[TableRow] | None:
    """Return `lines` as separate rows if each is a complete row, so that the quotes are text.

    A quoted cell can contain the separator too, so the first column other than the text must also
    be consistent: it has a digit in every line or in none.
    """
    columns = header.columns
    rows = [(number, _split_unquoted(line, header)) for number, line in lines]
    filled = [cells for _, cells in rows if cells != [""]]
    key_index = next((i for i in range(len(columns.names)) if i not in columns.text_indices), None)
    if key_index is None or any(len(cells) != len(columns.names) for cells in filled):
        return None
    has_digit = {any(map(str.isdecimal, cells[key_index])) for cells in filled}
    return rows if len(has_digit) == 1 else None
