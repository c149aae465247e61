"""Faults for workers on Kafka and PostgreSQL. Each method injects one fault and removes it."""

import json
import random
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg

from adrwatch.core.post import MAX_LINE_BYTES, MAX_TEXT_CHARS
from support.failing_detector import CRASH_ENABLED, FATAL, LOW_MEMORY
from support.samples import FLAGGED, UNFLAGGED, encode_jsonl
from support.system import wait_until

STOP_TIMEOUT_SECONDS = 10


class FaultInjector:
    INFRASTRUCTURE_FAULTS = (
        "kill_worker",
        "kill_during_commit",
        "terminate_worker",
        "terminate_during_outage",
        "stop_database",
        "delay_inserts",
        "lock_database",
        "fill_disk",
        "restart_broker",
        "scale_workers",
        "exhaust_memory",
        "stall_exports",
    )
    MESSAGE_FAULTS = (
        "send_indented_array",
        "send_invalid_messages",
        "send_compressed_backlog",
        "send_oversized_message",
        "send_fatal_post",
        "send_long_reviews",
    )
    ALL = INFRASTRUCTURE_FAULTS + MESSAGE_FAULTS

    def __init__(self, cluster, kafka, postgres, topics, seed):
        self._cluster, self._kafka, self._postgres, self._topics = cluster, kafka, postgres, topics
        self._rng = random.Random(seed)
        self.worker = cluster.start("run").wait_until_ready()
        self.stop_seconds = []
        self.extra_lines = []  # what the message faults add to the reference input

    def inject_fault(self, name, lines):
        """Send a third of `lines` at once, more slowly during fault `name`, then the rest."""
        fault_ended = threading.Event()

        def send_lines():
            sent = 0
            while sent < len(lines):
                is_burst = sent < len(lines) // 3 or fault_ended.wait(0.15)
                size = 500 if is_burst else max((len(lines) - sent) // 100, 2)
                self._topics.send_lines(lines[sent : sent + size])
                sent += size

        with ThreadPoolExecutor(1) as pool:
            sender = pool.submit(send_lines)
            try:
                self._sleep_randomly()
                getattr(self, name)()
                self.worker.wait_until_ready()
            finally:
                fault_ended.set()
            sender.result()

    def kill_worker(self):
        self.worker.kill()
        self.worker = self._cluster.start("run")

    def kill_during_commit(self):
        """The posts are inserted, and their reactions are not."""
        with self._lock_table("reactions"):
            self.worker.kill()
        self.worker = self._cluster.start("run")

    def terminate_worker(self):
        self._stop_worker(self.worker)
        self.worker = self._cluster.start("run")

    def terminate_during_outage(self):
        with self._stop_service(self._postgres):
            self._stop_worker(self.worker)
            self.worker = self._cluster.start("run")
            self.worker.wait_until_unready("database")

    def stop_database(self):
        with self._stop_service(self._postgres):
            self._sleep_randomly()

    def delay_inserts(self):
        with self._install_trigger("PERFORM pg_sleep(1.5)"):
            self._wait_for_writer("Timeout")
            self._sleep_randomly()

    def lock_database(self):
        with self._lock_table("posts"):
            self.worker.wait_until_unready("store")

    def fill_disk(self):
        with self._install_trigger("RAISE disk_full USING MESSAGE = 'No space left on device'"):
            self.worker.wait_until_unready("store")

    def restart_broker(self):
        with self._stop_service(self._kafka):
            self._sleep_randomly()

    def scale_workers(self):
        """Add two workers. Suspend one past its session timeout, resume it, then kill it."""
        graceful, frozen = self._cluster.start("run"), self._cluster.start("run")
        for joined in (graceful, frozen):
            joined.wait_until_ready()
        frozen.process.send_signal(signal.SIGSTOP)
        time.sleep(float(self._cluster.env["ADRWATCH_KAFKA__SESSION_TIMEOUT"]) + 1)
        frozen.process.send_signal(signal.SIGCONT)
        self._sleep_randomly()
        self._stop_worker(self.worker)
        self._sleep_randomly()
        assert frozen.process.poll() is None, frozen.log.read_text()
        frozen.kill()
        self.worker = graceful

    def exhaust_memory(self):
        flag_file = self._cluster.directory / LOW_MEMORY
        flag_file.touch()
        wait_until(lambda: flag_file.stat().st_size > 2, "batches to be split")
        self._sleep_randomly()
        flag_file.unlink()

    def stall_exports(self):
        """Fifteen clients request an export and never read it, while batches must commit."""
        with ExitStack() as clients:
            for _ in range(15):
                client = clients.enter_context(socket.socket())
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
                client.connect(("127.0.0.1", self.worker.port))
                client.sendall(b"GET /api/v1/export HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            time.sleep(2)
            self._wait_for_commit()

    def send_long_reviews(self):
        text = f"{FLAGGED} " * (MAX_TEXT_CHARS // (len(FLAGGED) + 1))
        posts = self._create_posts([text] * 12, drug="sertraline", rating=1)
        self._topics.send_raw([encode_jsonl(posts)])

    def send_indented_array(self):
        posts = self._create_posts([FLAGGED] * 150)
        self._topics.send_raw([json.dumps(posts, indent=2).encode()])

    def send_invalid_messages(self):
        messages = [self._create_posts([FLAGGED] * 600, kind="poem") for _ in range(8)]
        self._topics.send_raw(map(encode_jsonl, messages))

    def send_compressed_backlog(self):
        """150 messages of 11.6 MB each."""
        value = encode_jsonl([{"text": UNFLAGGED, "padding": "." * 58_000}] * 200)
        self._topics.send_record_batch([value], "gzip", repeat_count=150)

    def send_oversized_message(self):
        value = (b"oversized %d" % len(self.extra_lines)).ljust(900 << 20, b"x")
        self.extra_lines.append(value[: MAX_LINE_BYTES + 1])
        self._topics.send_record_batch([value], self._rng.choice(["gzip", "zstd"]))

    def send_fatal_post(self):
        """Restart the worker after each SIGKILL, until it dead-letters the post."""
        flag_file = self._cluster.directory / CRASH_ENABLED
        flag_file.touch()
        self._topics.send_raw([encode_jsonl(self._create_posts([FLAGGED, FATAL, FLAGGED]))])
        assert self.worker.process.wait(300) == -signal.SIGKILL
        for _ in range(5):
            worker = self.worker = self._cluster.start("run")
            wait_until(
                lambda w=worker: w.process.poll() or "The worker crashed" in w.log.read_text(),
                "a crash or a dead letter",
            )
            if worker.process.poll() is None:
                break
        flag_file.unlink()

    def _create_posts(self, texts, **fields):
        posts = [
            {"id": f"extra{index}", "text": text, "posted_at": "2024-03-01T12:00:00Z", **fields}
            for index, text in enumerate(texts, len(self.extra_lines))
        ]
        self.extra_lines += encode_jsonl(posts).splitlines()
        return posts

    def _wait_for_commit(self):
        def count_stored():
            return self.worker.get_metric("adrwatch_posts_total", outcome="stored")

        initial_count = count_stored()
        self._topics.send_raw([encode_jsonl(self._create_posts([FLAGGED]))])
        wait_until(lambda: count_stored() > initial_count, "a commit")

    def _sleep_randomly(self):
        time.sleep(self._rng.uniform(0, 1))

    def _stop_worker(self, worker):
        start_time = time.monotonic()
        assert worker.stop() == 0, worker.log.read_text()
        self.stop_seconds.append(time.monotonic() - start_time)
        assert self.stop_seconds[-1] < STOP_TIMEOUT_SECONDS

    @contextmanager
    def _stop_service(self, service):
        service.stop()
        try:
            self.worker.wait_until_unready("stream" if service is self._kafka else "database")
            yield
        finally:
            service.start()

    def _connect(self, **options):
        return psycopg.connect(self._cluster.env["ADRWATCH_DB"], **options)

    @contextmanager
    def _lock_table(self, table):
        with self._connect() as connection:
            connection.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
            self._wait_for_writer("Lock")
            yield

    @contextmanager
    def _install_trigger(self, action):
        """Run `action` once per transaction, after the insert into `reactions`."""
        with self._connect(autocommit=True) as connection:
            connection.execute(
                "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
                " IF current_setting('fault.met', true) = 'yes' THEN RETURN NULL; END IF;"
                f" SET LOCAL fault.met = 'yes'; {action}; RETURN NULL; END $$;"
                "CREATE TRIGGER fault AFTER INSERT ON reactions EXECUTE FUNCTION fault()"
            )
            yield
            connection.execute("DROP FUNCTION fault CASCADE")

    def _wait_for_writer(self, wait_event_type):
        query = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        query += " AND wait_event_type = %s"
        with self._connect(autocommit=True) as connection:
            wait_until(
                lambda: connection.execute(query, [wait_event_type]).fetchone(), "a stalled write"
            )
