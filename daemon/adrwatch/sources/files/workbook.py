"""Reads every sheet that has a header from an Excel workbook (xlsx)."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from adrwatch.sources.files.content import open_seekable_copy
from adrwatch.sources.files.context import FileParseError, Item, ParseContext, SkipReason
from adrwatch.sources.files.header import (
    MAX_TITLE_ROWS,
    RowReadings,
    build_header_error,
    select_header,
)
from adrwatch.sources.files.table import TableRow, read_table

# A workbook keeps its strings in one part, which must be loaded into memory.
MAX_WORKBOOK_BYTES = 500_000_000
_TOO_LARGE = f"The workbook unpacks to more than {MAX_WORKBOOK_BYTES // 10**6} MB. Save it as CSV"

warnings.filterwarnings(
    "ignore", module="openpyxl"
)  # about styles and extensions, which are not read


def read_workbook(chunks: Iterator[bytes], context: ParseContext) -> Iterator[Item]:
    with open_seekable_copy(_limit_size(chunks)) as copy:
        try:
            yield from _read_sheets(copy, context)
        except FileParseError:
            raise
        except Exception as error:  # openpyxl propagates any exception of its parsers
            raise FileParseError(
                f"Not a readable xlsx workbook ({type(error).__name__}). Unpack it if it is a zip"
            ) from None


def _limit_size(chunks: Iterator[bytes]) -> Iterator[bytes]:
    byte_count = 0
    for chunk in chunks:
        if (byte_count := byte_count + len(chunk)) > MAX_WORKBOOK_BYTES:
            raise FileParseError(_TOO_LARGE)
        yield chunk


def _read_sheets(file: IO[bytes], context: ParseContext) -> Iterator[Item]:
    with ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise FileParseError(_TOO_LARGE)
    found = False
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        in_sheet = replace(context, name=f"{context.name}[{sheet.title}]")
        rows = _read_rows(sheet)
        first_rows = list(islice(rows, MAX_TITLE_ROWS))
        readings: list[RowReadings] = [{"": cells} for _, cells in first_rows]
        if header := select_header(readings, context.options, is_table=True):
            found = True
            yield from [SkipReason.HEADING] * header.line
            yield from read_table(chain(first_rows[header.line :], rows), header.columns, in_sheet)
        else:
            yield from repeat(SkipReason.OTHER_SHEET, len(first_rows) + sum(1 for _ in rows))
    if not found:
        raise build_header_error(context.options)


def _read_rows(sheet: Any) -> Iterator[TableRow]:
    sheet.reset_dimensions()  # some programs declare too few rows
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [_format_cell(value) for value in values]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else unescape(str(value))
