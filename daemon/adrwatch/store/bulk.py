"""Statements over thousands of rows, in the form that is fastest on each engine."""

from collections.abc import Collection, Iterator, Sequence
from itertools import batched, chain
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
lazy import psycopg

from adrwatch.store.database import split_chunks
from adrwatch.store.tables import UtcTime

# FTS5 writes an index segment after each statement, so `executemany` would write one per row.
_SQLITE_ROWS_PER_INSERT = 500


def select_matching(
    connection: sa.Connection,
    query: sa.Select[Any],
    column: sa.Column[bytes],
    values: Collection[bytes],
) -> Iterator[sa.Row[Any]]:
    """Yield the rows of `query` whose `column` is one of `values`."""
    if connection.dialect.name == "sqlite":
        query = query.where(column.in_(sa.bindparam("values")))
        for chunk in split_chunks(values):
            yield from connection.execute(query, {"values": chunk})
    elif values:
        # psycopg adapts one string much faster than a list. The subquery hides the array from the
        # planner, which would estimate the selectivity of each element.
        array_type = ARRAY(column.type)
        literal = "{" + ",".join([rf"\\x{value.hex()}" for value in values]) + "}"
        array = sa.select(sa.cast(sa.literal(literal), array_type)).scalar_subquery()
        yield from connection.execute(query.where(column == sa.any_(sa.cast(array, array_type))))


def insert_rows(
    connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Insert `rows`, whose values are in the order of the column `names`."""
    if not rows:
        return
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, names))})"
    rows = _encode_rows(connection.dialect, [table.c[name] for name in names], rows)
    if connection.dialect.name == "sqlite":
        placeholders = f"({','.join('?' * len(names))})"
        for chunk in batched(rows, _SQLITE_ROWS_PER_INSERT, strict=False):
            statement = f"INSERT INTO {target} VALUES {','.join([placeholders] * len(chunk))}"
            connection.exec_driver_sql(statement, tuple(chain.from_iterable(chunk)))
        return
    driver: Any = connection.connection.driver_connection
    statement = f"COPY {target} FROM STDIN"
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:  # SQLAlchemy has no COPY, so it does not wrap this error
        raise sa.exc.DBAPIError.instance(statement, None, error, psycopg.Error) from None


def _encode_rows(
    dialect: sa.Dialect, columns: Sequence[sa.Column[Any]], rows: Sequence[Sequence[Any]]
) -> Sequence[Sequence[Any]]:
    """Convert the values that the driver does not adapt: JSON and, on SQLite, dates and times."""
    encoders: dict[int, Any] = {}
    for index, column in enumerate(columns):
        if isinstance(column.type, sa.JSON):
            encoders[index] = lambda value: msgspec.json.encode(value).decode()
        elif dialect.name == "sqlite" and isinstance(column.type, sa.Date | UtcTime):
            encoders[index] = column.type.dialect_impl(dialect).bind_processor(dialect)
    if not encoders:
        return rows
    encoded = list(map(list, rows))
    for index, encode in encoders.items():
        for row in encoded:
            if row[index] is not None:
                row[index] = encode(row[index])
    return encoded
