import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from importlib.resources import files
from pathlib import Path
from threading import Barrier

import psycopg
import pytest
import sqlalchemy as sa
from alembic.runtime.migration import HeadMaintainer

from adrwatch.core.errors import UserError
from adrwatch.store.database import Database
from adrwatch.store.decisions import save_decision, undo_decision
from adrwatch.store.filters import PostFilter
from adrwatch.store.migrate import get_sqlite_path, migrate_database, open_database
from adrwatch.store.post_rows import load_post_rows
from adrwatch.store.search import count_posts
from adrwatch.store.tables import decisions, posts
from support.samples import FLAGGED
from support.stores import PipelineHarness

SCRIPTS = (files("adrwatch_migrations") / "versions").iterdir()
REVISIONS = sorted(script.name[:4] for script in SCRIPTS if script.name.endswith(".py"))


def reflect_tables(connection):
    schema = sa.MetaData()
    schema.reflect(connection)
    return schema.sorted_tables


def read_rows(connection, tables):
    return {
        table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
        for table in tables
    }


def make_value(column, number):
    """Columns of one type get equal values, which satisfies every foreign key."""
    if isinstance(column.type, sa.JSON):
        return {"number": number}
    return {
        int: 100 + number,
        float: number / 4,
        bool: True,
        str: f"value {number}",
        bytes: bytes([number]) * 16,
        date: date(2024, 1, number),
        datetime: datetime(2024, 1, number, tzinfo=UTC),
    }[column.type.python_type]


@pytest.mark.parametrize("revision", REVISIONS[:-1])
def test_every_row_of_an_earlier_revision_is_found(db, revision):
    with closing(Database(db)) as database:
        migrate_database(database, revision)
        with database.begin_write() as connection:
            derived = "alembic_version", "post_search"  # triggers fill the full-text index
            tables = [t for t in reflect_tables(connection) if not t.name.startswith(derived)]
            for table in tables:
                rows = [{c.name: make_value(c, number) for c in table.c} for number in (1, 2, 3)]
                connection.execute(table.insert(), rows)
            tables = [table for table in tables if table.name != "report_blocks"]  # a cache
            before = read_rows(connection, tables)
        migrate_database(database)
        with database.begin_read() as connection:
            assert read_rows(connection, tables) == before
    harness = PipelineHarness(db)
    assert harness.send_records({"text": FLAGGED}) == {"stored": 1}
    assert len(harness.list_rows(sa.table("posts", sa.column("seq")))) == 4


def restore_released_database(url):
    directory = Path(__file__).parent / "released"
    if path := get_sqlite_path(url):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript((directory / "sqlite.sql").read_text())
    else:
        with psycopg.connect(url) as connection:
            connection.execute((directory / "postgresql.sql").read_text())


def test_a_database_of_the_released_version_keeps_every_post_and_decision(db):
    def get_pairs(post_id):
        [post] = [post for post in harness.list_posts() if post.id == post_id]
        return post.status, [(each.drug, each.term) for each in post.findings]

    restore_released_database(db)
    harness = PipelineHarness(db, hash_key="the key of the released database")
    database, by_id = harness.store.database, {post.id: post for post in harness.list_posts()}
    assert (len(by_id), len(harness.list_rows(decisions))) == (10, 8)
    original = [("sertraline", "nausea"), ("sertraline", "headache")]
    tremor = [("sertraline", "tremor"), ("sertraline", "headache")]
    vomiting = [("sertraline", "vomiting"), ("aspirin", "rash")]
    expected = {
        "confirmed": ("confirmed", original),
        "rejected": ("rejected", original),
        "reopened": ("open", original),
        "recoded": ("recoded", vomiting),
        "copy": ("recoded", vomiting),
        "orphan": ("recoded", tremor),
        "exposure": ("recoded", tremor[:1]),
        "combination": ("open", [("acetaminophen + oxycodone", term) for _, term in original]),
    }
    assert {name: get_pairs(name) for name in expected} == expected
    assert [each.comment for each in by_id["copy"].decisions] == ["recoded recoded"] * 2
    assert [name for name, post in by_id.items() if not post.dated] == ["undated"]
    assert by_id["undated"].findings[0].serious and by_id["exposure"].counted
    with database.begin_read() as connection:
        stored = load_post_rows(connection, sa.select(posts))
    assert all(stored[post.seq].findings == post.findings for post in by_id.values())
    assert count_posts(database, PostFilter(q="aspirin nausea")) == 9

    undo_decision(database, bytes.fromhex(by_id["recoded"].key), "lee")
    assert get_pairs("copy") == ("recoded", tremor)
    save_decision(database, bytes.fromhex(by_id["copy"].key), "open", "lee")
    assert get_pairs("recoded") == ("open", original)
    assert harness.send_records({"id": "erased", "text": FLAGGED}) == {"deleted": 1}


def test_workers_starting_together_migrate_once(db, monkeypatch):
    steps, take_step, together = [], HeadMaintainer.update_to_step, Barrier(4)
    monkeypatch.setattr(
        HeadMaintainer, "update_to_step", lambda *step: (steps.append(step), take_step(*step))
    )

    def start_worker(_):
        together.wait()
        return PipelineHarness(db).store.hasher.hash_author("source", "ann")

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start_worker, range(4)))) == 1
    assert len(steps) == len(REVISIONS)


def test_a_newer_database_is_refused_untouched(harness, db, tmp_path):
    def take_snapshot():
        with harness.store.database.begin_read() as connection:
            rows = read_rows(connection, reflect_tables(connection))
        return rows, [path.read_bytes() for path in sorted(tmp_path.glob("*.db"))]

    harness.send_records({"text": FLAGGED}, b"broken")
    with harness.store.database.begin_write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    before = take_snapshot()
    with pytest.raises(UserError, match="newer release"):
        PipelineHarness(db)
    assert take_snapshot() == before


def test_a_running_worker_stops_writing_after_a_later_migration(harness):
    with harness.store.database.begin_write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="revision 9999"):
        harness.send_records({"text": FLAGGED})
    assert harness.list_posts() == []


@pytest.mark.parametrize("create", [False, True])
def test_an_unrelated_sqlite_file_is_rejected_unchanged(tmp_path, create):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE posts (title)")
    content = path.read_bytes()
    with pytest.raises(UserError, match="not an adrwatch database"):
        open_database(f"sqlite:///{path}", create=create)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content]
