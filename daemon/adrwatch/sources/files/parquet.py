"""Reads Parquet files, one record batch at a time. Requires the `parquet` extra."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

lazy import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
lazy import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

from adrwatch.sources.files.columns import find_columns
from adrwatch.sources.files.content import open_seekable_copy
from adrwatch.sources.files.context import FileParseError, Item, ParseContext
from adrwatch.sources.files.header import build_header_error
from adrwatch.sources.files.nesting import format_cell
from adrwatch.sources.files.table import TableRow, read_table

_BATCH_ROWS = 2048


def read_parquet(chunks: Iterator[bytes], context: ParseContext) -> Iterator[Item]:
    if not find_spec("pyarrow"):
        raise FileParseError(
            'Parquet requires pyarrow. In the adrwatch checkout, run: pip install ".[parquet]"'
        )
    with open_seekable_copy(chunks) as copy:
        try:
            file = pq.ParquetFile(copy)
            header = _flatten_table(file.schema_arrow.empty_table()).column_names
            if not (columns := find_columns(header, context.options)):
                raise build_header_error(context.options)
            yield from read_table(_read_rows(file), columns, context)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise FileParseError(f"Not a readable Parquet file ({type(error).__name__})") from None


def _flatten_table(table: Any) -> Any:
    """Replace each struct column with one column per member, named by its dotted path."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _read_rows(file: Any) -> Iterator[TableRow]:
    row_count = 0
    for batch in file.iter_batches(_BATCH_ROWS):
        table = _flatten_table(pa.Table.from_batches([batch]))
        rows = zip(*map(_format_column, table.columns), strict=True)
        yield from enumerate(map(list, rows), row_count + 1)
        row_count += batch.num_rows


def _format_column(column: Any) -> list[str]:
    if pa.types.is_timestamp(column.type):  # `datetime` has no nanoseconds
        column = column.cast(pa.timestamp("us"), safe=False)
    return list(map(format_cell, column.to_pylist()))
