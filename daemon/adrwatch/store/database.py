"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import tenacity
from sqlalchemy.dialects import postgresql, sqlite

from adrwatch.core.errors import UnavailableError, UsageError, UserError

_WRITE_LOCK = int.from_bytes(b"adrwatch")
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError)
# A dead peer is detected within about 30 seconds, instead of the kernel's two hours.
_POSTGRES_OPTIONS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}


class Database:
    """Both kinds of transaction raise UnavailableError if a retry may succeed.

    Readers and writers have separate connection pools, so readers cannot starve a writer.
    """

    def __init__(self, url: str, *, create: bool = True) -> None:
        #: If set, a write transaction fails unless the schema has this revision.
        self.expected_revision: str | None = None
        #: The file of a SQLite database, or None for PostgreSQL.
        self.path: Path | None = None
        try:
            parsed = sa.make_url(url)
            if parsed.get_backend_name() == "sqlite":
                self.path = _prepare_sqlite_file(parsed, create)
            create_engine = _create_sqlite_engine if self.path else _create_postgres_engine
            self.engine, self._read_engine = create_engine(parsed), create_engine(parsed)
        except sa.exc.ArgumentError, ImportError, ValueError:
            raise UsageError(
                "`db` must be a URL like sqlite:///adrwatch.db or postgresql://user@host/name."
            ) from None
        if self.path:  # only for writers, because it modifies the file
            sa.event.listen(self.engine, "connect", _enable_wal)
            sa.event.listen(self.engine, "connect", _enlarge_page_cache)

    @contextmanager
    def begin_read(self) -> Iterator[sa.Connection]:
        """Open a consistent snapshot. It blocks no writer, but delays a scrub: keep it short."""
        with _open_connection(self._read_engine) as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
            yield connection

    @contextmanager
    def begin_write(self) -> Iterator[sa.Connection]:
        """Open a transaction under the global write lock. It commits unless the block raises.

        Serializing writers prevents deadlocks and races between a post and its deletion, and makes
        row numbers increase in commit order. Do slow work before entering.
        """
        with _open_connection(self.engine) as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # The timeouts release the lock of a frozen worker, and report a long wait.
                connection.exec_driver_sql(
                    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
                    "SET LOCAL TIME ZONE 'UTC';"
                    "SET LOCAL idle_in_transaction_session_timeout = '30s';"
                    "SET LOCAL lock_timeout = '10s';"
                    f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
                )
            self._check_revision(connection)
            yield connection
            connection.commit()

    def execute_unlocked(self, statement: sa.Executable) -> None:
        """Commit `statement` without the write lock. It must never wait for a row lock."""
        with _open_connection(self.engine) as connection:
            # With autocommit, a frozen process cannot keep the statement's row locks.
            connection.execution_options(isolation_level="AUTOCOMMIT").execute(statement)

    def ping(self) -> None:
        with self.begin_read() as connection:
            connection.execute(sa.select(1))

    def close(self) -> None:
        self.engine.dispose()
        self._read_engine.dispose()

    def _check_revision(self, connection: sa.Connection) -> None:
        if self.expected_revision is None:
            return
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if revision != self.expected_revision:
            raise UserError(
                f"The database was migrated to schema revision {revision} while this process, "
                f"which writes revision {self.expected_revision}, was running. Upgrade adrwatch."
            )


@contextmanager
def _open_connection(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.connect() as connection:
            yield connection
    except sa.exc.TimeoutError:
        raise UnavailableError("The database is unavailable: no connection is free") from None
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]  # later lines can quote a row
        if isinstance(error, _OUTAGES) or error.connection_invalidated:
            raise UnavailableError(f"The database is unavailable: {cause}") from None
        raise UserError(f"The database refused a statement: {cause}") from None


def build_insert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT that supports `on_conflict_do_*`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def split_chunks[T](values: Iterable[T]) -> Iterator[tuple[T, ...]]:
    """Split `values` into tuples that are short enough for an IN list."""
    return batched(values, 5_000, strict=False)


def _create_postgres_engine(url: sa.URL) -> sa.Engine:
    if url.drivername not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise ValueError(url.drivername)
    if "@" in f"{url.host}{url.database}":  # an error would quote that part of the password
        raise UsageError("`db` has more than one @. In a password, write it as %40.")
    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_OPTIONS, **url.query})
    return sa.create_engine(
        url, hide_parameters=True, pool_pre_ping=True, connect_args={"prepare_threshold": None}
    )


def _prepare_sqlite_file(url: sa.URL, create: bool) -> Path:
    if not url.database or url.database == ":memory:":
        raise UsageError("An in-memory database would lose every post. Give `db` a file.")
    path = Path(url.database)
    if not path.exists():
        if not create:
            raise UsageError(f"There is no database at {path}. Name yours with --db.")
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise UsageError(f"Cannot create the database {path}: {error.strerror}") from None
    return path


def _create_sqlite_engine(url: sa.URL) -> sa.Engine:
    # The connection that was used last has the valid page cache.
    engine = sa.create_engine(url, hide_parameters=True, pool_use_lifo=True)

    @sa.event.listens_for(engine, "connect")
    def configure_connection(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # we issue BEGIN ourselves, so it covers DDL too
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        )

    return engine


def _enlarge_page_cache(connection: sqlite3.Connection, _: Any) -> None:
    """With the default 2 MB, a batch writes the same index page to the WAL several times."""
    connection.executescript("PRAGMA cache_size = -24000")


def _is_busy(error: BaseException) -> bool:
    return (
        isinstance(error, sqlite3.OperationalError)
        and error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    )


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_busy),
    wait=tenacity.wait_fixed(0.01),
    stop=tenacity.stop_after_delay(5),
    reraise=True,
)
def _enable_wal(connection: sqlite3.Connection, _: Any) -> None:
    """When two processes switch a new file at once, SQLite fails one instead of making it wait."""
    connection.executescript("PRAGMA journal_mode = WAL")
