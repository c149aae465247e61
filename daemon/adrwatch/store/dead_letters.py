"""Dead letters: records that could not be processed, encrypted, each with the reason."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken

from adrwatch.core.errors import UserError
from adrwatch.store.database import Database
from adrwatch.store.scrub import request_scrub
from adrwatch.store.tables import dead_letters

_PAGE_SIZE = 100  # a letter has up to 900 kB


class DeadLetter(msgspec.Struct):
    seq: int
    source: str
    origin: str
    reason: str
    received_at: datetime
    expires_at: datetime
    raw: bytes


def read_dead_letters(
    database: Database, cipher: Fernet, seqs: Sequence[int] = ()
) -> Iterator[list[DeadLetter]]:
    """Yield decrypted pages of the letters in `seqs`, or of all current letters, oldest first."""
    seq = dead_letters.c.seq
    with database.begin_read() as connection:
        last = connection.scalar(sa.select(sa.func.max(seq))) or 0
    query = sa.select(dead_letters)
    query = query.where(seq.in_(seqs) if seqs else seq <= last).order_by(seq).limit(_PAGE_SIZE)
    after = 0
    while True:
        with database.begin_read() as connection:
            rows = connection.execute(query.where(seq > after)).all()
        if not rows:
            return
        yield [_convert_row(cipher, row) for row in rows]
        after = rows[-1].seq


def _convert_row(cipher: Fernet, row: sa.Row[Any]) -> DeadLetter:
    fields = {name: getattr(row, name) for name in DeadLetter.__struct_fields__}
    fields["raw"] = decrypt_raw(cipher, row)
    return DeadLetter(**fields)


def decrypt_raw(cipher: Fernet, row: sa.Row[Any]) -> bytes:
    """Return the record in a row of `dead_letters`."""
    try:
        return cipher.decrypt(row.raw) if row.encrypted else bytes(row.raw)
    except InvalidToken:
        raise UserError(f"Dead letter {row.seq} is corrupt and cannot be decrypted.") from None


def has_plaintext_letters(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(~dead_letters.c.encrypted))))


def encrypt_dead_letters(database: Database, cipher: Fernet) -> int:
    """Encrypt the letters that an earlier release stored in plaintext. Return their count."""
    seq, letter_count, after = dead_letters.c.seq, 0, 0
    query = sa.select(seq, dead_letters.c.raw).where(~dead_letters.c.encrypted)
    query = query.order_by(seq).limit(_PAGE_SIZE)
    while True:
        with database.begin_read() as connection:
            rows = connection.execute(query.where(seq > after)).all()
        if not rows:
            return letter_count
        values = [{"target": row.seq, "raw": cipher.encrypt(row.raw)} for row in rows]
        statement = sa.update(dead_letters).where(seq == sa.bindparam("target"))
        with database.begin_write() as connection:
            connection.execute(statement.values(encrypted=True), values)
            request_scrub(connection)
        letter_count, after = letter_count + len(rows), rows[-1].seq


def discard_dead_letters(database: Database, seqs: Sequence[int]) -> int:
    with database.begin_write() as connection:
        return delete_dead_letters(connection, dead_letters.c.seq.in_(seqs))


def delete_dead_letters(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
    row_count = connection.execute(sa.delete(dead_letters).where(*conditions)).rowcount
    if row_count:
        request_scrub(connection)
    return row_count


# Not a parser, because the JSON may be truncated, too long or too deeply nested.
_IDENTIFIER_FIELD = re.compile(
    rb'"(source|id|repost_of|author|author_id)"\s{0,9}:\s{0,9}("(?:[^"\\]|\\.){1,2048}+"|\d{1,64})'
)


def extract_identifiers(raw: bytes) -> dict[str, str]:
    """Return the first `source`, `id`, `repost_of`, `author` and `author_id` in `raw`."""
    names: dict[str, str] = {}
    for match in _IDENTIFIER_FIELD.finditer(raw):
        if (field := match[1].decode()) not in names:
            with suppress(ValueError):
                names[field] = str(json.loads(match[2]))
    return names


def compile_field_pattern(name: str, flags: re.RegexFlag = re.NOFLAG) -> re.Pattern[bytes]:
    """Match `name` as a whole JSON value or table cell, but not as a word in a text."""
    spellings = (re.escape(s.encode(errors="replace")) for s in (name, json.dumps(name)[1:-1]))
    return re.compile(
        rb'(?:^|["\t,;|]|": ?)(?:%b)(?=["\t,;|}\r\n]|$)' % b"|".join(spellings), flags
    )
