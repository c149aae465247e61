"""Opens a database, migrates it to this release's schema, and reports its revision."""

from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
lazy from alembic import command
lazy from alembic.config import Config
lazy from alembic.migration import MigrationContext
lazy from alembic.script import ScriptDirectory

from adrwatch.config.settings import Settings
from adrwatch.core.errors import UsageError, UserError
from adrwatch.store.database import Database
from adrwatch.store.keys import verify_hash_key
from adrwatch.store.tables import dead_letters, state


def open_database(url: str, *, create: bool = True) -> Database:
    """Return the database at `url`, migrated to this release's schema. The caller closes it."""
    with ExitStack() as on_error:
        database = on_error.enter_context(closing(Database(url, create=create)))
        if database.path or not create:  # a PostgreSQL database may be shared on purpose
            _reject_unrelated(database)
        migrate_database(database)
        database.expected_revision = list_revisions()[-1]
        on_error.pop_all()
    return database


def _reject_unrelated(database: Database) -> None:
    with database.begin_read() as connection:
        names = set(sa.inspect(connection).get_table_names())
    if names and not {"alembic_version", state.name} <= names:
        raise UsageError(
            f"{database.path or 'The database'} is not an adrwatch database: it has the tables of "
            "another program. Check `db` or --db. Nothing was changed."
        )


def migrate_database(database: Database, revision: str = "head") -> None:
    """Upgrade in one transaction. The write lock lets only one of several workers do it."""
    if get_revision(database) == list_revisions()[-1]:
        return

    config = Config()
    config.set_main_option("script_location", "adrwatch_migrations:.")
    scripts = ScriptDirectory.from_config(config)
    known = {script.revision for script in scripts.walk_revisions()}
    with database.begin_write() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise UserError(
                f"The database is at schema revision {current}, from a newer release or another "
                "program. Upgrade adrwatch, or choose another database. Nothing was changed."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, revision)


def list_revisions() -> list[str]:
    """Return the revisions, oldest first, from the file names: importing Alembic is slow."""
    names = [file.name for file in (files("adrwatch_migrations") / "versions").iterdir()]
    return sorted(name.partition("_")[0] for name in names if name.endswith(".py"))


def get_revision(database: Database) -> str | None:
    """Return the schema revision. This needs neither the write lock nor write permission."""
    with database.begin_read() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalars(sa.text("SELECT version_num FROM alembic_version")).first()


class DatabaseStatus(NamedTuple):
    revision: str | None  # None if the database has no tables
    dead_letters: int = 0


def get_sqlite_path(url: str) -> Path | None:
    """Return the file of a SQLite `url`, or None for another URL."""
    name = sa.make_url(url).database if url.startswith("sqlite:///") else None
    return Path(name) if name and name != ":memory:" else None


def inspect_database(database: Database, settings: Settings) -> DatabaseStatus:
    """Raise UserError if `database` is unreachable or read-only, or has another hash key."""
    revision = get_revision(database)
    if revision not in list_revisions():
        return DatabaseStatus(revision)
    with database.begin_read() as connection:
        verify_hash_key(connection, database, settings)
        letter_count = connection.scalar(sa.select(sa.func.count()).select_from(dead_letters))
    with database.begin_write() as connection:
        connection.execute(sa.delete(state).where(sa.false()))  # checks the permission
    return DatabaseStatus(revision, letter_count or 0)
