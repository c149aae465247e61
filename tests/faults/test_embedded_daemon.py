"""The embedded daemon on SQLite, with a watched directory as a replayable source."""

import random
import resource
import signal
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from support import workload
from support.failing_detector import CRASH_ENABLED, FATAL
from support.faults import STOP_TIMEOUT_SECONDS
from support.samples import FLAGGED, encode_jsonl
from support.system import wait_until


def test_no_post_is_lost_with_a_replayable_source(adrwatch, load_reference):
    inbox, file = adrwatch.directory / "inbox", adrwatch.directory / "adrwatch.db"
    inbox.mkdir()
    adrwatch.env |= {
        "ADRWATCH_SOURCES__FOLDER__PATH": str(inbox),
        "ADRWATCH_SOURCES__FOLDER__SETTLE_SECONDS": "0.2",
        "ADRWATCH_BATCH_SIZE": "100",
    }
    lines = list(workload.generate_lines(8_000, seed=3))

    def write_file(number):
        (inbox / f"{number}.jsonl").write_bytes(b"\n".join(lines[number::4]))

    def start_daemon():
        return adrwatch.start("run", "--source", "folder").wait_until_ready()

    def wait_for_file(name):
        wait_until(lambda: f"{name}.jsonl: " in daemon.log.read_text(), f"{name}.jsonl")

    def wait_until_blocked():
        """The source and the worker both write, and either may be the first to block."""
        wait_until(lambda: "waiting to" in daemon.get("/readyz")[1], "a blocked write")
        assert (daemon.get("/readyz")[0], daemon.get("/healthz")[0]) == (503, 200)

    daemon = start_daemon()
    write_file(0)
    daemon.wait_for_records(1)
    time.sleep(random.Random(3).uniform(0, 0.2))
    daemon.kill()

    daemon = start_daemon()
    with closing(sqlite3.connect(file, timeout=60)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        write_file(1)
        wait_until_blocked()
        start_time = time.monotonic()
        assert daemon.stop() == 0 and time.monotonic() - start_time < STOP_TIMEOUT_SECONDS

    daemon = start_daemon()
    wait_for_file(1)
    process = psutil.Process(daemon.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))  # as on a full disk
    write_file(2)
    write_file(3)
    wait_until_blocked()
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_for_file(3)
    daemon.wait_until_ready()
    workload.assert_same_contents(f"sqlite:///{file}", load_reference(lines))
    assert not any(workload.PRIVATE in each.log.read_text() for each in adrwatch.daemons)

    def is_readable():
        return any(b"zqerased" in path.read_bytes() for path in file.parent.glob(f"{file.name}*"))

    (inbox / "post.jsonl").write_bytes(encode_jsonl([{"id": "1", "text": f"{FLAGGED} zqerased"}]))
    wait_until(is_readable, "the post")
    (inbox / "deletion.jsonl").write_bytes(encode_jsonl([{"id": "1", "deleted": True}]))
    wait_until(lambda: not is_readable(), "the running daemon to scrub its files")


@pytest.mark.soak
def test_a_post_that_kills_the_process_is_dead_lettered(adrwatch):
    (inbox := adrwatch.directory / "inbox").mkdir()
    (adrwatch.directory / CRASH_ENABLED).touch()
    adrwatch.env |= {
        "ADRWATCH_SOURCES__FOLDER__PATH": str(inbox),
        "ADRWATCH_SOURCES__FOLDER__SETTLE_SECONDS": "0.2",
    }
    posts = [{"id": str(n), "text": FATAL if n == 1_000 else FLAGGED} for n in range(2_000)]
    (inbox / "posts.jsonl").write_bytes(encode_jsonl(posts))
    for _ in range(3):
        assert adrwatch.start("run", "--source", "folder").process.wait(300) == -signal.SIGKILL
    daemon = adrwatch.start("run", "--source", "folder")
    wait_until(lambda: "posts.jsonl: 2000 records" in daemon.log.read_text(), "the file", 300)
    stored, [letter] = workload.load_contents(f"sqlite:///{adrwatch.directory}/adrwatch.db")
    assert len(stored) == 1_999 and FATAL.encode() in letter
