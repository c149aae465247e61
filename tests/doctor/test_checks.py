"""`adrwatch doctor`, run in-process so that torch is imported once."""

import os
import socket
import sqlite3
import sys
from contextlib import closing
from importlib.util import module_from_spec, spec_from_file_location

import pytest
import sqlalchemy as sa
from kafka import KafkaAdminClient
from typer.testing import CliRunner

from adrwatch.cli import app
from adrwatch.cli import doctor as doctor_command
from adrwatch.store.database import Database
from adrwatch.store.migrate import get_revision, list_revisions, migrate_database
from support.services import FakeJetstream, FakeMastodon, FakeX
from support.stores import PipelineHarness
from support.system import find_free_port


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("adrwatch.cli.options.configure_logging", lambda *_: None)
    monkeypatch.setenv("ADRWATCH_HTTP", "127.0.0.1:0")

    def run(settings="", *arguments, status, with_models=False):
        (tmp_path / "adrwatch.toml").write_text(settings)
        with monkeypatch.context() as patch:
            if not with_models:
                patch.setattr(doctor_command, "check_models", lambda settings: ())
            result = CliRunner().invoke(app, ["doctor", *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    return run


def format_source_table(name, server, **changes):
    keys = server.settings | changes
    return f"[sources.{name}]\nenabled = true\n" + "".join(f'{k} = "{keys[k]}"\n' for k in keys)


def test_a_new_install_passes_and_no_file_is_created(doctor, tmp_path):
    report = doctor(status=0, with_models=True)
    assert "ok models" in report and "`accurate`, `train`." in report and "warn" not in report
    assert [path.name for path in tmp_path.iterdir()] == ["adrwatch.toml"]


def test_every_failure_is_reported_with_its_remediation(doctor):
    settings = f"""
        db = "postgresql://me:hunter2@127.0.0.1:{find_free_port()}/a"
        broker = "127.0.0.1:{find_free_port()}"
        watchlist = "absent.txt"
        sources.x.enabled = true
        alerts.channels.bus.type = "kafka"
        alerts.rules.rash = {{ channels = "bus", reactions = "nausae" }}
    """
    report = doctor(settings, status=1, with_models=True)
    assert all(f"fail {part}" in report for part in ("database", "broker", "models", "sources"))
    remediations = "PGPASSWORD", "advertises", "unset `watchlist`", "X__TOKEN", "mean 'nausea'"
    assert all(remediation in report for remediation in remediations)
    assert "hunter2" not in report


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("brokr = 'a'", "Did you mean `broker`"),
        ("db = 'sqlite:///absent/a.db'", "Create the directory"),
        ("db = 'sqlite:///adrwatch.toml'", "not a database"),
        ("db = 'a.db'", "must be a URL"),
    ],
)
def test_an_invalid_setting_fails(doctor, settings, expected):
    assert expected in doctor(settings, status=1)


def test_each_database_state_is_reported(doctor, db):
    database, previous_revision = Database(db), list_revisions()[-2]
    assert "has no tables" in doctor("", "--db", db, status=0)
    migrate_database(database, previous_revision)
    assert "Run `adrwatch migrate`" in doctor("", "--db", db, status=0)
    assert get_revision(database) == previous_revision

    PipelineHarness(db, hash_key="the original secret").send_records(b"broken")
    assert "Set it to the original key" in doctor("", "--db", db, status=1)
    key = "hash_key = 'the original secret'"
    assert "Dead letters waiting: 1" in doctor(key, "--db", db, status=0)
    with database.begin_write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert "Upgrade adrwatch" in doctor(key, "--db", db, status=1)


def overwrite_root_page(path, name, offset, content):
    """Write `content` at `offset` in the root page of the table or index `name`."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE filler (value TEXT); CREATE INDEX filler_index ON filler (value);"
            "INSERT INTO filler VALUES ('private text');"
        )
        [[page_size]] = connection.execute("PRAGMA page_size")
        [[page]] = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [name])
    with path.open("r+b") as file:
        file.seek((page - 1) * page_size + offset % page_size)
        file.write(content)


@pytest.mark.parametrize(
    "corrupt_file",
    [
        lambda path: overwrite_root_page(path, "posts", 0, b"\xff" * 100),
        lambda path: overwrite_root_page(path, "filler_index", -4, b"next"),
        lambda path: os.truncate(path, path.stat().st_size // 2),
    ],
    ids=["page header", "index entry", "truncated"],
)
def test_a_corrupt_sqlite_file_fails(doctor, tmp_path, corrupt_file):
    path = tmp_path / "adrwatch.db"
    with closing(Database(f"sqlite:///{path}")) as database:
        migrate_database(database)
    corrupt_file(path)
    report = doctor(status=1)
    assert "fail database adrwatch.db is corrupt" in report and "private" not in report


@pytest.mark.parametrize(("accurate", "level"), [(True, "fail"), (False, "warn")])
def test_a_broken_extra_is_reported_with_its_root_cause(
    doctor, tmp_path, monkeypatch, accurate, level
):
    (tmp_path / "transformers.py").write_text(
        "def __getattr__(name):\n"
        "    try:\n"
        "        from dataclasses import _REMOVED\n"
        "    except ImportError as error:\n"
        "        raise ModuleNotFoundError(f'Could not import module {name}') from error\n"
    )
    spec = spec_from_file_location("transformers", tmp_path / "transformers.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, "transformers", module)
    report = doctor(f"accurate = {str(accurate).lower()}", status=int(accurate))
    expected = "Cannot import the libraries for `accurate`: ImportError: cannot import name '_REM"
    assert f"{level} libraries {expected}" in report


def test_a_missing_library_fails_only_if_the_settings_use_it(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    report = doctor(status=0)
    assert "not required: accurate, train." in report and "warn libraries" in report
    assert 'pip install --upgrade ".[accurate]"' in doctor("accurate = true", status=1)
    assert "for PostgreSQL: ModuleNotFound" in doctor("db = 'postgresql:///a'", status=1)


def test_the_label_table_is_summarized(doctor, tmp_path):
    (tmp_path / "labels.csv").write_text("drug,reaction\nsertraline,nausea\nsertraline,xqzzy\n")
    report = doctor("labels = 'labels.csv'", status=0, with_models=True)
    assert "1 coded" in report and "1 unmatched" in report


def test_read_only_database_fails(doctor, postgres):
    PipelineHarness(db := postgres.create_database())
    replica = f"{db}?options=-cdefault_transaction_read_only%3Don"
    assert "read-only" in doctor("", "--db", replica, status=1)


def test_excessive_topic_retention_is_a_warning(doctor, kafka):
    admin = KafkaAdminClient(bootstrap_servers=kafka.address)
    options = {"num_partitions": 1, "replication_factor": 1, "configs": {"retention.ms": "-1"}}
    admin.create_topics({"hoard": options}, wait_for_metadata=True)
    report = doctor("kafka.topic = 'hoard'", "--broker", kafka.address, status=0)
    assert "for ever" in report and "retention.ms to 604800000" in report
    assert "hoard.x will be created" in report and "hoard.x" not in admin.list_topics()
    admin.close()


def test_sources_are_probed_without_writes_or_billed_requests(doctor):
    with FakeJetstream() as bluesky, FakeMastodon() as mastodon, FakeX() as x:
        bluesky.scripts = [[bluesky.make_post(1)], 503]
        servers = {"bluesky": bluesky, "mastodon": mastodon, "x": x}
        report = doctor("".join(format_source_table(*each) for each in servers.items()), status=0)
        assert report.count("is reachable") == 3

        invalid_tables = [
            format_source_table(name, servers[name], token="wrong-token")
            for name in ("mastodon", "x")
        ]
        report = doctor(format_source_table("bluesky", bluesky) + "".join(invalid_tables), status=1)
        assert "bluesky: HTTP 503" in report and report.count("Check its `token`") == 2
        assert "wrong-token" not in report
        assert not x.connections and not x.rule_writes


def test_a_port_in_use_is_only_a_warning(doctor):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        assert "warn http" in doctor(
            "", "--http", f"127.0.0.1:{occupied_socket.getsockname()[1]}", status=0
        )
