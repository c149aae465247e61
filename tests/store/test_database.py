import asyncio
from contextlib import ExitStack

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from adrwatch.core.errors import UserError
from adrwatch.store.database import Database
from adrwatch.store.filters import PostFilter
from adrwatch.store.migrate import migrate_database
from adrwatch.store.search import count_posts
from adrwatch.store.sources import SqlSourceState
from adrwatch.store.tables import metadata
from support.certificates import create_certificate
from support.samples import FLAGGED
from support.stores import PipelineHarness
from support.system import find_free_port


def test_the_migrations_build_the_declared_schema(harness):
    with harness.store.database.begin_read() as connection:
        # The full-text index differs by engine, and is declared only in its revision.
        options = {"include_name": lambda name, *_: "search" not in (name or "")}
        differences = compare_metadata(
            MigrationContext.configure(connection, opts=options), metadata
        )
    # On PostgreSQL a trigger replaces these foreign keys.
    replaced = [] if harness.store.database.path else ["drugs", "findings", "reactions"]
    assert sorted((action, item.name) for action, item in differences) == [
        ("add_fk", f"fk_{table}_post") for table in replaced
    ]


def test_postgres_is_checked_against_the_given_authority(postgres, tmp_path):
    url = f"{postgres.create_database()}?sslmode=verify-full&sslrootcert="
    with Database(f"{url}{postgres.certificate}").begin_read() as connection:
        assert connection.scalar(
            sa.text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
        )
    with pytest.raises(UserError, match="certificate verify failed"):
        Database(f"{url}{create_certificate(tmp_path / 'another.pem')}").ping()


def test_opening_a_current_database_waits_for_no_writer(harness, db):
    with harness.store.database.begin_write():
        reader = Database(db)
        migrate_database(reader)
        assert count_posts(reader, PostFilter()) == 0


def test_readers_cannot_starve_the_writer(harness):
    with ExitStack() as readers:
        for _ in range(15):  # the capacity of a connection pool
            readers.enter_context(harness.store.database.begin_read())
        assert harness.send_records({"text": FLAGGED}) == {"stored": 1}


def test_a_sources_state_survives_a_restart(harness, db):
    async def run_scenario():
        first = SqlSourceState(harness.store.database)
        assert await first.load("cursor") is None
        await first.save("cursor", 1)
        await first.save("cursor", 1_700_000_000_000_001)
        return await SqlSourceState(Database(db)).load("cursor")

    assert asyncio.run(run_scenario()) == 1_700_000_000_000_001


@pytest.mark.parametrize(
    "start", ["postgresql://me:hunter2", "postgresql://me:a@hunter2", "nonsense://me:hunter2"]
)
def test_an_error_never_shows_the_password(start):
    with pytest.raises(UserError) as raised:
        PipelineHarness(f"{start}@127.0.0.1:{find_free_port()}/a")
    assert "hunter2" not in str(raised.value)
