"""The dashboards' views, and the role that reads them."""

import uuid

import psycopg
import pytest
import sqlalchemy as sa

from adrwatch.core.errors import UsageError
from adrwatch.store.dashboards import grant_reader_role
from adrwatch.store.decisions import save_decision
from adrwatch.store.tables import metadata, posts
from support.samples import FLAGGED
from support.stores import PipelineHarness

PASSWORD = "it's 100% :secret"


@pytest.fixture
def db(postgres):
    return postgres.create_database()


@pytest.fixture
def role():
    return f"reader%{uuid.uuid4().hex}"


def test_reader_role_can_read_only_the_count_views(harness, db, role):
    repeated_text = f"{FLAGGED} again"
    harness.send_records(
        *(
            {"id": f"zq{n}", "text": text, "posted_at": "2026-03-01"}
            for n, text in enumerate([FLAGGED, repeated_text, repeated_text])
        )
    )
    save_decision(harness.store.database, harness.list_rows(posts)[0].key, "rejected", "someone")
    grant_reader_role(harness.store.database, role, PASSWORD)

    with psycopg.connect(db, user=role, autocommit=True) as reader:
        pairs = reader.execute("SELECT drug, reaction, posts FROM dashboard_pairs").fetchall()
        assert pairs == [("sertraline", "nausea", 2)]
        assert reader.execute("SELECT posts FROM dashboard_backlog").fetchone() == (2,)
        column_query = (
            "SELECT column_name FROM information_schema.columns WHERE table_schema = 'public'"
        )
        names = "day source status drug reaction posts serious oldest"
        assert {name for (name,) in reader.execute(column_query)} == set(names.split())
        reader.execute("SET default_transaction_read_only = off")
        for table in metadata.tables:
            for statement in ("SELECT * FROM", "DELETE FROM"):
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    reader.execute(f"{statement} {table}")


def test_the_password_can_be_changed(harness, db, postgres, role):
    hba_file = postgres.directory / "data/pg_hba.conf"
    hba_file.write_text(f'host all "{role}" 127.0.0.1/32 scram-sha-256\n{hba_file.read_text()}')
    postgres.stop()
    postgres.start()
    for password in ("the first", PASSWORD, None):
        grant_reader_role(harness.store.database, role, password)
    psycopg.connect(db, user=role, password=PASSWORD).close()
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(db, user=role, password="the first")


def test_role_with_table_access_is_rejected_and_not_modified(harness):
    with pytest.raises(UsageError, match="can reach the table"):
        grant_reader_role(harness.store.database, "adrwatch", PASSWORD)
    with harness.store.database.begin_read() as connection:
        query = "SELECT rolpassword FROM pg_authid WHERE rolname = 'adrwatch'"
        assert connection.scalar(sa.text(query)) is None


def test_a_new_role_needs_a_password_and_postgresql(harness, role, tmp_path):
    with pytest.raises(UsageError, match="READER_PASSWORD"):
        grant_reader_role(harness.store.database, role, None)
    with pytest.raises(UsageError, match="SQLite has no roles"):
        grant_reader_role(
            PipelineHarness(f"sqlite:///{tmp_path}/a.db").store.database, role, PASSWORD
        )
