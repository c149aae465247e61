"""Times commands and the Python API. Each runs in a new process, so its caches start empty."""

import contextlib
import csv
import gzip
import io
import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from openpyxl import Workbook

from adrwatch.cli import app
from adrwatch.pipeline import detection

FORMATS = "jsonl", "jsonl.gz", "json", "csv", "xlsx", "txt"


def write_posts(posts, path):
    lines = "".join(json.dumps(post) + "\n" for post in posts)
    table = [("id", "text"), *((post["id"], post["text"]) for post in posts)]
    match path.suffix:
        case ".jsonl":
            path.write_text(lines)
        case ".gz":
            path.write_bytes(gzip.compress(lines.encode()))
        case ".json":
            path.write_text(json.dumps(posts))
        case ".txt":
            path.write_text("".join(" ".join(post["text"].split()) + "\n" for post in posts))
        case ".csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows(table)
        case ".xlsx":
            book = Workbook()
            for row in table:
                book.active.append([" ".join(filter(str.isprintable, c.split())) for c in row])
            book.save(path)
    return path


def run_in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def time_command(*arguments):
    """CPU time from the moment the detector has loaded, or for all of a command that has none."""
    load, started = detection.load_detector, [time.process_time()]

    def load_and_record(*arguments):
        detector = load(*arguments)
        started.append(time.process_time())
        return detector

    detection.load_detector = load_and_record
    with (
        open(os.devnull, "w") as quiet,
        contextlib.redirect_stdout(quiet),
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        status = app(list(map(str, arguments)), standalone_mode=False)
    assert not status, errors.getvalue()
    return time.process_time() - started[-1]


def time_api(posts, at_once):
    detector = detection.Detector.load()
    start = time.process_time()
    for first in range(0, len(posts), at_once):
        detector.detect(posts[first : first + at_once])
    return time.process_time() - start


def time_first_line(*arguments):
    """By the clock, for a Python command line: the best of three."""

    def time_run():
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            seconds = time.perf_counter() - start
            process.stdout.read()
        return seconds

    return min(time_run() for _ in range(3))
