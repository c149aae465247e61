"""Times adrwatch beside its peers, on one thread.

    PYTHONPATH=tests python -m benchmarks.speed DATA [ingest] [interfaces] [kafka] [workers]

DATA holds recent/, tweets/, reviews/ and background/ as docs/models.md describes.
With no part named, all of them run.
"""

import contextlib
import os
import sys
import tempfile
import uuid
from functools import cached_property
from pathlib import Path

import torch

from adrwatch_models.training.labelled_posts import read_labelled_posts
from benchmarks import peers
from benchmarks.commands import (
    FORMATS,
    run_in_subprocess,
    time_api,
    time_command,
    time_first_line,
    write_posts,
)
from benchmarks.posts import Posts
from benchmarks.streams import Cluster


def print_result(name, value, note=""):
    print(f"{name:<46}{value:>12}  {note}", flush=True)


class Benchmark:
    def __init__(self, posts, directory):
        self._posts, self._directory = posts, directory

    @cached_property
    def _tf_idf(self):
        return peers.fit_tf_idf(read_labelled_posts(self._posts.data / "tweets/train.jsonl"))

    def _print_rate(self, name, posts, rate):
        baseline = peers.measure_tf_idf(self._tf_idf, [post["text"] for post in posts[:3000]])
        note = f"{rate / baseline:5.2f} x TF-IDF's {baseline:,.0f}/s  ({len(posts):,} posts)"
        print_result(name, f"{rate:,.0f}/s", note)

    def _time_command(self, name, arguments, posts, suffix="jsonl"):
        """Leaves the database that it used in ADRWATCH_DB."""
        os.environ["ADRWATCH_DB"] = f"sqlite:///{self._directory}/{uuid.uuid4().hex}.db"
        path = write_posts(posts, self._directory / f"posts.{suffix}")
        rate = len(posts) / run_in_subprocess(time_command, *arguments, path)
        self._print_rate(name, posts, rate)
        return rate

    @cached_property
    def _ingest_rate(self):
        return self._time_command(
            "ingest, tweets that all name a drug", ["ingest"], self._posts.tweets
        )

    def measure_ingest(self):
        assert self._ingest_rate
        self._time_command("ingest, 1 % name a drug", ["ingest"], self._posts.general)
        self._time_command("ingest, Reddit posts", ["ingest"], self._posts.reddit)
        self._time_command("ingest, reviews", ["ingest"], self._posts.reviews)

    def measure_interfaces(self):
        tweets, reviews = self._posts.tweets, self._posts.reviews
        self._time_command("ingest --accurate", ["ingest", "--accurate"], tweets[:1500])
        self._time_command("ingest, a small file", ["ingest"], tweets[-200:])
        self._time_command(
            "ingest, a large file", ["ingest"], self._posts.generate_tweets(10 * len(tweets))
        )
        for form in "jsonl", "csv":
            seconds = run_in_subprocess(time_command, "export", "--format", form)
            print_result(f"export of what that stored, as {form}", f"{seconds:.2f} s")
        for suffix in FORMATS:
            self._time_command(f"score, .{suffix}", ["score"], tweets, suffix)
        self._time_command("score, reviews", ["score"], reviews[:4000])
        longest = {"text": " ".join(post["text"] for post in self._posts.reddit[:500])[:50_000]}
        for name, posts, at_once in [
            ("Detector.detect, all tweets at once", tweets, len(tweets)),
            ("Detector.detect, one tweet at a time", tweets[:3000], 1),
            ("Detector.detect, one review at a time", reviews[:1000], 1),
            ("Detector.detect, 50,000 characters", [longest] * 5, 1),
        ]:
            self._print_rate(name, posts, len(posts) / run_in_subprocess(time_api, posts, at_once))
        self._time_startup()
        self._time_training()

    def _time_startup(self):
        one = write_posts(self._posts.tweets[:1], self._directory / "one.jsonl")
        torch_alone = time_first_line("-uc", "import torch; print()")
        verdict = time_first_line("-m", "adrwatch", "score", one) - torch_alone
        print_result("adrwatch --help", f"{time_first_line('-m', 'adrwatch', '--help'):.2f} s")
        print_result(
            "first verdict from score", f"{verdict:.2f} s", f"beyond torch's {torch_alone:.2f} s"
        )

    def _time_training(self):
        labelled = (self._posts.data / "tweets/train.jsonl").read_bytes().splitlines(True)
        for count in 500, len(labelled):
            (path := self._directory / "labelled.jsonl").write_bytes(b"".join(labelled[:count]))
            folders = "--out", self._directory / "model", "--work", self._directory / "work"
            options = "--from", "shipped", "--epochs", 1, *folders
            seconds = run_in_subprocess(time_command, "train", path, *options)
            print_result(f"train --from shipped, 1 epoch, {count:,} tweets", f"{seconds:.0f} s")

    def measure_kafka(self):
        tweets, ingest = self._posts.tweets, self._ingest_rate
        with Cluster(Path(tempfile.mkdtemp(dir=self._directory))) as cluster:
            plain = cluster.measure_plain_agent(tweets[:3000])
            self._print_rate("a plain Faust agent", tweets[:3000], plain)
            for name, batched in ("Kafka, batched", True), ("Kafka, one post a message", False):
                rate = cluster.measure_throughput(tweets, batched=batched)[0]
                self._print_rate(name, tweets, rate)
                print_result(
                    "", "", f"{rate / ingest:5.2f} x ingest {rate / plain:7.1f} x the plain agent"
                )
            reviews = self._posts.reviews
            self._print_rate(
                "Kafka, batched reviews", reviews, cluster.measure_throughput(reviews)[0]
            )
            for bound, share in cluster.measure_delays(tweets[:20_000], 1000).items():
                print_result(f"committed within {bound * 1000:.0f} ms, at 1,000/s", f"{share:.2%}")

    def measure_workers(self):
        tweets = self._posts.tweets
        many = self._posts.generate_tweets(9 * len(tweets))
        with Cluster(Path(tempfile.mkdtemp(dir=self._directory))) as cluster:
            (cpu_1, clock_1), (cpu_2, clock_2) = (
                cluster.measure_throughput(many, workers=n) for n in (1, 2)
            )
            for name, cpu, clock in ("one worker", cpu_1, clock_1), ("two", cpu_2, clock_2):
                print_result(
                    f"{name}, by the clock", f"{clock:,.0f}/s", f"on {clock / cpu:.2f} CPUs"
                )
            print_result("two workers against one", f"{clock_2 / clock_1:.2f} x", "by the clock")
            print_result("", f"{2 * cpu_2 / cpu_1:.2f} x", "if each had a whole CPU")
            for count, megabytes in cluster.measure_memory(tweets, many):
                print_result(f"memory beyond torch, after {count:,} posts", f"{megabytes:.0f} MB")


def main(data, *parts):
    # No setting of the user's may reach a command, least of all a broker.
    for name in [name for name in os.environ if name.startswith("ADRWATCH_")]:
        del os.environ[name]
    os.environ |= {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    torch.set_num_threads(1)
    posts = Posts(Path(data).resolve())
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        benchmark = Benchmark(posts, Path(directory))
        for part in parts or ("ingest", "interfaces", "kafka", "workers"):
            getattr(benchmark, f"measure_{part}")()


if __name__ == "__main__":
    main(*sys.argv[1:])
