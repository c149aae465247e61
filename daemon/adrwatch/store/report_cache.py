"""Reports packed a few thousand posts to a row, since reading a million rows takes many seconds.

Blocks are only a cache. Posts that no block covers are read from the tables, and a trigger removes
a block in the transaction that deletes or updates one of its posts.
"""

import secrets
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa

from adrwatch.core.errors import UserError
from adrwatch.store.database import Database, build_insert
from adrwatch.store.reports import COLUMNS, Reports, Scope, concatenate_reports, read_reports
from adrwatch.store.tables import posts, report_blocks

BLOCK_SIZE = 4096  # as in the trigger

_PACKED = report_blocks.c.data.is_not(None)
_decode = msgspec.msgpack.Decoder(tuple[list[str], list[memoryview]]).decode


def load_reports(database: Database, scope: Scope) -> Reports:
    """One snapshot of the scope's reports."""
    with suppress(UserError):  # without write permission, the tables are read instead
        pack_blocks(database)
    with database.begin_read() as connection:
        first, last = get_seq_range(connection)
        packed = dict(_fetch_packed_blocks(connection))
        parts = [
            _unpack_block(packed[number]) if number in packed else _read_block(connection, number)
            for number in range(first // BLOCK_SIZE, last // BLOCK_SIZE + 1)
        ]
    return concatenate_reports(parts).select_scope(scope)


def pack_blocks(database: Database, max_count: int | None = None) -> int:
    """Pack the full blocks that are missing, at most `max_count`, and return their count.

    The slow part blocks no writer. A block is reserved with a ticket first, and saved only if the
    trigger has not deleted the ticket since its posts were read.
    """
    with database.begin_read() as connection:
        first, last = get_seq_range(connection)
        present = set(connection.scalars(sa.select(report_blocks.c.number).where(_PACKED)))
    missing = [n for n in range(first // BLOCK_SIZE, (last + 1) // BLOCK_SIZE) if n not in present][
        :max_count
    ]
    if missing:
        tickets = [{"number": number, "ticket": secrets.token_hex(8)} for number in missing]
        with database.begin_write() as connection:
            connection.execute(
                build_insert(connection, report_blocks).on_conflict_do_nothing(), tickets
            )
    for number in missing:
        unpacked = (report_blocks.c.number == number) & ~_PACKED
        with database.begin_read() as connection:
            ticket = connection.scalar(sa.select(report_blocks.c.ticket).where(unpacked))
            if ticket is None:
                continue
            data = _pack_block(_read_block(connection, number))
        with database.begin_write() as connection:
            connection.execute(
                sa.update(report_blocks)
                .where(unpacked, report_blocks.c.ticket == ticket)
                .values(data=data)
            )
    return len(missing)


def get_seq_range(connection: sa.Connection) -> tuple[int, int]:
    """The first and last `seq` stored, or zeros."""
    first, last = (connection.scalar(sa.select(f(posts.c.seq))) for f in (sa.func.min, sa.func.max))
    return first or 0, last or 0


def _fetch_packed_blocks(connection: sa.Connection) -> list[tuple[int, bytes]]:
    query = sa.select(report_blocks.c.number, report_blocks.c.data).where(_PACKED)
    if connection.dialect.name == "postgresql":
        sa.event.listen(connection, "before_cursor_execute", _set_binary_format, once=True)
    return [(number, data) for number, data in connection.execute(query)]


def _set_binary_format(connection: sa.Connection, cursor: Any, *_: object) -> None:
    """By default psycopg fetches bytes as hexadecimal text, which takes twice as long."""
    cursor.format = 1


def _read_block(connection: sa.Connection, number: int) -> Reports:
    return read_reports(connection, number * BLOCK_SIZE, (number + 1) * BLOCK_SIZE - 1)


def _pack_block(reports: Reports) -> bytes:
    columns = [getattr(reports, name).tobytes() for name in COLUMNS]
    return msgspec.msgpack.encode((reports.names, columns))


def _unpack_block(data: bytes) -> Reports:
    names, columns = _decode(data)
    arrays: list[Any] = list(map(np.frombuffer, columns, COLUMNS.values(), strict=True))
    return Reports(names, *arrays)
