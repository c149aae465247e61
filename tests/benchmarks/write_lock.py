"""Measures how long a batch holds PostgreSQL's write lock, on a temporary server.

Run it with tests/ on PYTHONPATH. The reviews are synthetic and their verdicts are hand-built.
"""

import random
import shutil
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import psutil

from adrwatch.config.settings import Settings
from adrwatch.core.post import Post
from adrwatch.store.rows import DetectionBatch
from adrwatch.store.store import Store
from adrwatch_models.verdict import Drug, Reaction, Verdict
from support.postgres_server import PostgresServer

#: Posts per batch, characters per post, and reactions per post.
WORKLOADS = [(2_000, 500, 3)] * 2 + [(40, 50_000, 1_000)]


def make_words(rng):
    return ["".join(rng.choices("abcdeilmnorstu", k=rng.randint(2, 9))) for _ in range(3_000)]


def make_review(rng, words, char_count, reaction_count):
    text = " ".join(rng.choices(words, k=char_count // 6))[:char_count]
    post = Post(text=text, kind="review", drug="sertraline", author=str(rng.random()))
    drugs = [Drug("sertraline", 0, 5)]
    reactions = [
        Reaction(words[n % 50], n, n + 5, "sertraline", None) for n in range(reaction_count)
    ]
    return post, Verdict(post.id, True, 0.9, False, [], None, "benchmark", drugs, reactions)


def record_lock_times(database):
    """Return a list that receives the wall time and CPU time of each write transaction.

    The CPU time is that of client and server, and does not depend on other load.
    """
    durations, begin_write = [], database.begin_write

    @contextmanager
    def begin_timed_write():
        with begin_write() as connection:
            backend = psutil.Process(connection.connection.driver_connection.info.backend_pid)

            def read_clocks():
                return time.perf_counter(), time.process_time() + sum(backend.cpu_times()[:2])

            start_times = read_clocks()
            yield connection
        durations.append(
            [end - start for start, end in zip(start_times, read_clocks(), strict=True)]
        )

    database.begin_write = begin_timed_write
    return durations


def measure_workloads(url):
    rng = random.Random(1)
    words = make_words(rng)
    store = Store(Settings(db=url, hash_key="the key of this benchmark"))
    durations = record_lock_times(store.database)
    with closing(store.database):
        for post_count, char_count, reaction_count in WORKLOADS:
            reviews = [
                make_review(rng, words, char_count, reaction_count) for _ in range(post_count)
            ]
            batch = store.rows.build_write_batch(DetectionBatch(datetime.now(UTC), reviews))
            durations.clear()
            store.commit_batch(batch)
            print(f"{post_count:,} x {char_count:,} characters, {len(durations)} transactions")
            for name, times in zip(("wall", "CPU"), zip(*durations, strict=True), strict=True):
                print(f"  {name}: {sum(times):.2f} s locked, longest {max(times):.2f} s")


if __name__ == "__main__":
    server = PostgresServer()
    server.start()
    try:
        measure_workloads(server.create_database())
    finally:
        server.stop()
        shutil.rmtree(server.directory)
