"""Times real workers between Apache Kafka and PostgreSQL."""

import json
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager

import psutil
from kafka import KafkaProducer

from support.kafka_server import KafkaServer
from support.postgres_server import PostgresServer
from support.processes import CommandRunner
from support.system import wait_until
from support.topics import TopicClient

_DELAYS = 0.025, 0.05, 0.1, 0.25, 0.5, 1.0


def encode_lines(posts):
    return [json.dumps(post).encode() for post in posts]


def get_cpu_seconds(workers):
    return sum(sum(psutil.Process(each.process.pid).cpu_times()[:2]) for each in workers)


def wait_until_received(workers, count):
    def has_received():
        time.sleep(0.2)  # each request costs the worker CPU time
        return sum(each.get_metric("adrwatch_received_total") for each in workers) >= count

    wait_until(has_received, f"{count} posts", timeout=600)


class Cluster(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self._directory = directory
        self._kafka, self._postgres = KafkaServer(directory), PostgresServer()
        self.callback(shutil.rmtree, self._postgres.directory)
        for server in self._kafka, self._postgres:
            server.start()
            self.callback(server.stop)

    @contextmanager
    def _run_workers(self, count):
        """Workers on a new topic and database."""
        name, adrwatch = uuid.uuid4().hex, CommandRunner(self._directory)
        adrwatch.env = {
            "ADRWATCH_BROKER": self._kafka.address,
            "ADRWATCH_DB": self._postgres.create_database(),
            "ADRWATCH_HASH_KEY": name,  # otherwise a key file is created in the home directory
            "ADRWATCH_KAFKA__TOPIC": name,
            "ADRWATCH_KAFKA__GROUP": name,
            "ADRWATCH_KAFKA__PARTITIONS": "6",
        }
        with closing(TopicClient(adrwatch.env)) as topics, ExitStack() as running:
            for _ in range(count):
                running.callback(adrwatch.start("run").stop)
            for _ in range(2):  # each new member causes a rebalance
                for worker in adrwatch.daemons:
                    worker.wait_until_ready()
                time.sleep(2)
            yield adrwatch, topics

    def measure_throughput(self, posts, *, workers=1, batched=True):
        """Posts a second from a backlog, by the workers' CPU time and by the clock."""
        with self._run_workers(workers) as (adrwatch, topics):
            processes = [psutil.Process(each.process.pid) for each in adrwatch.daemons]
            for process in processes:
                process.suspend()
            (topics.send_lines if batched else topics.send_raw)(encode_lines(posts))
            cpu, start = get_cpu_seconds(adrwatch.daemons), time.time()
            for process in processes:
                process.resume()
            wait_until_received(adrwatch.daemons, len(posts))
            cpu = get_cpu_seconds(adrwatch.daemons) - cpu
            end = max(
                w.get_metric("adrwatch_last_batch_timestamp_seconds") for w in adrwatch.daemons
            )
            return len(posts) / cpu, len(posts) / (end - start)

    def measure_plain_agent(self, posts):
        with self._run_workers(0) as (adrwatch, topics):
            topics.send_raw(encode_lines(posts))
            adrwatch.module = "benchmarks.plain_agent"
            return float(adrwatch(len(posts) - 1).stdout)

    def measure_delays(self, posts, per_second):
        """The share of messages, of one post each, that were committed within each bound."""
        with self._run_workers(1) as (adrwatch, topics):
            with closing(KafkaProducer(bootstrap_servers=self._kafka.address)) as producer:
                producer.partitions_for(topics.name)
                start = time.perf_counter()
                for number, line in enumerate(encode_lines(posts)):
                    time.sleep(max(0, start + number / per_second - time.perf_counter()))
                    producer.send(topics.name, line)
                producer.flush()
            [worker] = adrwatch.daemons
            wait_until_received([worker], len(posts))
            return {
                bound: worker.get_metric("adrwatch_delay_seconds_bucket", le=str(bound))
                / len(posts)
                for bound in _DELAYS
            }

    def measure_memory(self, *post_groups):
        """A worker's resident megabytes beyond importing torch, after each group of posts."""
        probe = "import psutil, torch; print(psutil.Process().memory_info().rss)"
        torch_alone = int(subprocess.check_output([sys.executable, "-c", probe]))
        with self._run_workers(1) as (adrwatch, topics):
            [worker], sent = adrwatch.daemons, 0
            for posts in post_groups:
                topics.send_lines(encode_lines(posts))
                wait_until_received([worker], sent := sent + len(posts))
                yield sent, (worker.get_memory() - torch_alone) / 1e6
