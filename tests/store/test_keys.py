import asyncio
from contextlib import closing
from datetime import UTC, datetime

import pytest

from adrwatch.core.errors import UsageError
from adrwatch.store.database import Database
from adrwatch.store.hashing import Hasher
from adrwatch.store.keys import get_key_path
from adrwatch.store.migrate import migrate_database
from adrwatch.store.state import set_value
from adrwatch.store.tables import dead_letters, state
from support.samples import FLAGGED, encode_jsonl
from support.stores import PipelineHarness

OLD_SECRET = "zq" * 32


@pytest.fixture(autouse=True)
def _empty_state_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def dump_database(harness):
    rows = repr(harness.list_rows(state) + harness.list_rows(dead_letters))
    path = harness.store.database.path
    files = path.parent.glob(f"{path.name}*") if path else []
    return rows.encode() + b"".join(file.read_bytes() for file in files)


def test_a_generated_key_is_shared_and_stays_outside_the_database(harness, db):
    harness.send_records({"id": "1", "text": FLAGGED}, b"zqprivate")
    assert PipelineHarness(db).send_records({"id": "1", "text": FLAGGED}) == {"duplicate": 1}
    path = get_key_path(harness.store.database)
    key, dump = path.read_text().strip(), dump_database(harness)
    assert key.encode() not in dump and b"zqprivate" not in dump
    assert path.stat().st_mode & 0o777 == 0o600

    path.unlink()
    with pytest.raises(UsageError, match="does not exist"):
        PipelineHarness(db)
    path.write_text("the key of another database")
    with pytest.raises(UsageError, match="another database"):
        PipelineHarness(db)
    [letter] = PipelineHarness(db, hash_key=key).list_dead_letters()
    assert letter.raw == b"zqprivate"


def test_a_given_key_is_not_stored_and_cannot_change(db):
    harness = PipelineHarness(db, hash_key="the original secret")
    assert b"original secret" not in dump_database(harness)
    for other in (None, "some other long secret"):
        with pytest.raises(UsageError, match="original key"):
            PipelineHarness(db, hash_key=other)


def test_the_stored_key_and_letters_of_an_earlier_release_are_encrypted(db):
    hasher, now = Hasher(OLD_SECRET), datetime.now(UTC)
    raw = encode_jsonl([{"id": "1", "author": "zqprivate", "text": FLAGGED}])
    letter = {"key": b"k", "raw": raw, "reason": "r", "origin": "o", "received_at": now}
    with closing(Database(db)) as database:
        migrate_database(database, "0006")
        with database.begin_write() as connection:
            saved = {"secret": OLD_SECRET, "check": hasher.hash_bytes(b"").hex()}
            set_value(connection, "hash_key", saved)
            connection.execute(dead_letters.insert(), letter | {"expires_at": now})
    settings = {}
    if not database.path:
        with pytest.raises(UsageError, match="ADRWATCH_HASH_KEY"):
            PipelineHarness(db)
        settings["hash_key"] = "a new secret for all workers"

    dump = dump_database(PipelineHarness(db, **settings))
    assert OLD_SECRET.encode() not in dump and b"zqprivate" not in dump
    harness = PipelineHarness(db, **settings)
    asyncio.run(harness.pipeline.retry_dead_letters(harness.list_dead_letters()))
    assert [post.key for post in harness.list_posts()] == [hasher.hash_post("default", "1").hex()]
