import random
import re
import sqlite3
import string
import subprocess
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import partialmethod

import pytest

from adrwatch.core.errors import UnavailableError
from adrwatch.store.file_scrubber import FileScrubber
from adrwatch.store.filters import PostFilter
from adrwatch.store.integrity import find_corruption
from adrwatch.store.scrub import scrub_if_pending
from adrwatch.store.search import count_posts
from adrwatch.store.tables import posts
from support.samples import FLAGGED
from support.stores import PipelineHarness

POST_COUNT = 3_000


def make_record(rng, number):
    """The marker ends its word, so the prefix compression of the search index preserves it."""
    word = "".join(rng.choices(string.ascii_lowercase, k=10)) + f"zq{number}qz"
    return {"id": str(number), "text": f"{word} {FLAGGED}" + " a" * rng.randrange(30)}


def find_markers(directory):
    """Read in another process, because closing a file would release SQLite's locks in this one."""
    paths = list(directory.glob("a.db*"))
    content = subprocess.run(["cat", *paths], capture_output=True, check=True).stdout
    return {int(number) for number in re.findall(rb"zq(\d+)qz", content)}


def fill_and_delete(directory):
    """Return the harness and the numbers of the posts that remain."""
    harness = PipelineHarness(f"sqlite:///{directory}/a.db", retention_days=1, hash_key="k" * 32)
    rng = random.Random(1)
    harness.send_records(*(make_record(rng, number) for number in range(POST_COUNT)))
    with harness.store.database.begin_write() as connection:  # rows that grow split their pages
        for _ in range(3):
            connection.exec_driver_sql(
                "UPDATE posts SET url = ?, rating = 0.5 WHERE seq = ?",
                [
                    ("u" * rng.randrange(600), seq + 1)
                    for seq in rng.sample(range(POST_COUNT), POST_COUNT)
                ],
            )
    deleted = rng.sample(range(POST_COUNT), POST_COUNT * 3 // 4)
    harness.send_records(*({"id": str(number), "deleted": True} for number in deleted))
    return harness, set(range(POST_COUNT)) - set(deleted)


@pytest.mark.parametrize("auto_vacuum", ["NONE", "FULL"])
def test_erased_text_is_not_in_the_files(tmp_path, auto_vacuum):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(f"PRAGMA auto_vacuum = {auto_vacuum}; VACUUM")
    harness, remaining = fill_and_delete(tmp_path)
    database = harness.store.database
    with database.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    assert find_markers(tmp_path) > remaining, "`secure_delete` alone must leave some text"

    scrub_if_pending(database)
    assert find_markers(tmp_path) == remaining
    assert count_posts(database, PostFilter(q="nausea")) == len(remaining)

    harness.store.delete_expired(datetime.now(UTC) + timedelta(2))
    scrub_if_pending(database)
    assert find_markers(tmp_path) == set() and len(harness.list_rows(posts)) == len(remaining)
    assert find_corruption(database) is None


def test_a_concurrent_writer_does_not_restore_erased_text(tmp_path, monkeypatch):
    """Between steps, a writer copies each page of `posts` from the file or its cache to the WAL."""
    harness, remaining = fill_and_delete(tmp_path)
    database, ratings = harness.store.database, [0.5]

    def write_and_run_step(scrubber, run_step, *arguments):
        if not scrubber._writer.in_transaction:
            ratings.append(ratings[-1] + 1)
            writer.execute("UPDATE posts SET rating = ?", ratings[-1:])
        return run_step(scrubber, *arguments)

    for step in ("_zero_pages", "_try_truncate_wal"):
        wrapped = partialmethod(write_and_run_step, getattr(FileScrubber, step))
        monkeypatch.setattr(FileScrubber, step, wrapped)
    with ExitStack() as resources:
        writer = resources.enter_context(closing(sqlite3.connect(database.path, autocommit=True)))
        writer.executescript("PRAGMA cache_size = 100000; PRAGMA secure_delete = ON")
        FileScrubber(database.path, 5, resources).scrub_files()
    assert find_markers(tmp_path) == remaining
    assert {row.rating for row in harness.list_rows(posts)} == {ratings[-1]} != {0.5}
    assert find_corruption(database) is None


def test_a_scrub_that_a_reader_blocks_remains_pending(tmp_path):
    harness = PipelineHarness(f"sqlite:///{tmp_path}/a.db")
    database = harness.store.database
    harness.send_records(make_record(random.Random(1), 1))
    with database.begin_read() as connection:
        connection.execute(posts.select()).all()
        harness.send_records({"id": "1", "deleted": True})
        with pytest.raises(UnavailableError, match="another transaction"):
            scrub_if_pending(database, timeout=0.1)
    assert find_markers(tmp_path) == {1}
    scrub_if_pending(database)
    assert find_markers(tmp_path) == set()
