"""Measures how long an erasure delays a writer: `python erasure_stall.py URL [BATCH_SIZE]`.

URL is a SQLite database that fill_store.py has filled. Run it with tests/ on PYTHONPATH.
Another process commits BATCH_SIZE posts every 0.1 s, and records each wait for the write lock.
"""

import multiprocessing
import os
import random
import sys
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from write_lock import make_review, make_words

from adrwatch.config.settings import Settings
from adrwatch.store.erasure import erase_posts
from adrwatch.store.filters import PostFilter
from adrwatch.store.rows import DetectionBatch
from adrwatch.store.scrub import scrub_if_pending
from adrwatch.store.search import read_feed
from adrwatch.store.store import Store


def write_continuously(url, batch_size, longest_wait, longest_commit):
    store, rng = Store(Settings(db=url)), random.Random()
    begin_write, words = store.database.begin_write, make_words(rng)

    @contextmanager
    def begin_timed_write():
        start_time = time.perf_counter()
        with begin_write() as connection:
            longest_wait.value = max(longest_wait.value, time.perf_counter() - start_time)
            yield connection

    store.database.begin_write = begin_timed_write
    while True:
        reviews = [make_review(rng, words, 150, 1) for _ in range(batch_size)]
        batch = store.rows.build_write_batch(DetectionBatch(datetime.now(UTC), reviews))
        start_time = time.perf_counter()
        store.commit_batch(batch)
        longest_commit.value = max(longest_commit.value, time.perf_counter() - start_time)
        time.sleep(0.1)


def measure_erasures(url, batch_size):
    store = Store(Settings(db=url))
    maxima = [multiprocessing.Value("d") for _ in range(2)]
    writer = multiprocessing.Process(target=write_continuously, args=(url, batch_size, *maxima))
    writer.start()
    try:
        with closing(store.database):
            for after in range(100_000, 1_000_000, 200_000):
                time.sleep(3)
                [post] = read_feed(store.database, PostFilter(), after, 1).findings
                idle_commit = maxima[1].value
                maxima[0].value = maxima[1].value = 0
                start_time, start_cpu = time.perf_counter(), sum(os.times()[:4])
                assert erase_posts(store, post.source, [post.key], []).posts == 1
                scrub_if_pending(store.database)
                elapsed, cpu = time.perf_counter() - start_time, sum(os.times()[:4]) - start_cpu
                time.sleep(1)
                print(
                    f"erasure {elapsed:.2f} s, {cpu:.2f} s CPU; longest lock wait"
                    f" {maxima[0].value:.2f} s; longest commit {maxima[1].value:.2f} s"
                    f" ({idle_commit:.2f} s before)"
                )
                maxima[1].value = 0
    finally:
        writer.terminate()


if __name__ == "__main__":
    measure_erasures(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100)
