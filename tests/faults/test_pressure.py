"""One worker under a memory limit receives a backlog, oversized records and invalid input."""

import json
import resource
import time

import psutil
import psycopg

from adrwatch.broker.messages import MAX_MESSAGE_BYTES, MAX_MESSAGE_RECORDS
from adrwatch.core.post import MAX_LINE_BYTES, MAX_TEXT_CHARS
from support import workload
from support.failing_detector import POISON
from support.samples import FLAGGED, UNFLAGGED, encode_jsonl
from support.system import wait_until

MIB = 1 << 20
OUTCOMES = ("skipped", "not_flagged", "stored", "duplicate", "deleted", "dead_lettered")


def test_worker_processes_a_backlog_and_invalid_input_in_bounded_memory(
    cluster, topics, load_reference
):
    worker = cluster.start("run").wait_until_ready()
    process = psutil.Process(worker.process.pid)
    memory_limit = process.memory_info().data + 512 * MIB
    process.rlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
    url = cluster.env["ADRWATCH_DB"]

    sent = check_backlog_stays_in_topic(worker, topics, url, load_reference)
    check_oversized_records(cluster, worker, topics, sent)
    check_no_message_stops_the_worker(worker, topics)
    check_invalid_backlog_is_dead_lettered(worker, topics, url)


def check_backlog_stays_in_topic(worker, topics, url, load_reference):
    lines = list(workload.generate_lines(5_000, seed=2))
    bulk = encode_jsonl([{"text": UNFLAGGED, "padding": "." * 60_000}])
    with psycopg.connect(url) as blocker:
        blocker.execute("LOCK TABLE posts")
        topics.send_lines(lines)
        topics.send_raw([bulk] * 1_500)
        worker.wait_until_unready("store")
        initial_memory = worker.get_memory()
        topics.send_raw([bulk] * 2_500)
        uncommitted_count = topics.count_uncommitted()
        assert uncommitted_count > 4_000
        wait_until(
            lambda: worker.get_metric("adrwatch_consumer_lag") == uncommitted_count,
            "the lag metric",
        )
        time.sleep(2)
        print(
            f"150 MB more in the topic took {(worker.get_memory() - initial_memory) / MIB:.0f} MiB."
        )
        assert worker.get_memory() - initial_memory < 30 * MIB
    worker.wait_until_ready()
    wait_until(lambda: worker.get_metric("adrwatch_consumer_lag") == 0, "the lag to clear")

    outcome_counts = {
        name: worker.get_metric("adrwatch_posts_total", outcome=name) for name in OUTCOMES
    }
    assert sum(outcome_counts.values()) == worker.get_metric("adrwatch_received_total") == 9_000
    assert all(outcome_counts.values())
    workload.assert_same_contents(url, load_reference(lines))
    return 9_000


def check_oversized_records(cluster, worker, topics, sent):
    longest = f"{FLAGGED} " + "sertraline " * MAX_TEXT_CHARS
    values_by_reason = {
        "length <= 50000": encode_jsonl([{"text": longest[: MAX_TEXT_CHARS + 1]}]),
        "line is longer": encode_jsonl([{"text": "", "padding": "." * MAX_LINE_BYTES}]),
        "nested too deeply": b'{"text": "", "a": ' + b"[" * 800_000,
        "bytes or": b" " * MAX_MESSAGE_BYTES + b"{}",
        "records": b"x\n" * (MAX_MESSAGE_RECORDS + 1),
    }
    at_the_limit = [{"id": f"long{n}", "text": longest[:MAX_TEXT_CHARS]} for n in range(10)]
    values = [*values_by_reason.values(), encode_jsonl(at_the_limit)]
    topics.send_raw(values, compression_type="gzip", max_request_size=2 * MAX_MESSAGE_BYTES)
    worker.wait_for_records(sent + len(values_by_reason) + len(at_the_limit))
    letters = map(json.loads, cluster("dead-letters", "list").stdout.splitlines())
    reasons = [letter["reason"] for letter in letters if topics.name in letter["origin"]]
    assert len(reasons) == len(values_by_reason)
    assert all(any(expected in reason for reason in reasons) for expected in values_by_reason)
    assert "MemoryError" not in worker.log.read_text()


def check_no_message_stops_the_worker(worker, topics):
    def count_outcomes():
        names = ("stored", "not_flagged", "dead_lettered")
        return [worker.get_metric("adrwatch_posts_total", outcome=name) for name in names]

    stored_count, unflagged_count, dead_count = count_outcomes()
    topics.send_raw([b"\n".join(b"invalid %d" % index for index in range(1_200))])
    topics.send_record_batch([b"x" * 900 * MIB, encode_jsonl([{"text": FLAGGED}])], "zstd")
    padded = encode_jsonl([{"text": UNFLAGGED, "padding": "." * 830_000}] * 14)
    topics.send_record_batch([padded], "zstd", repeat_count=150)
    topics.send_raw([json.dumps([{"text": UNFLAGGED}] * 150, indent=2).encode()])
    expected = [stored_count + 1, unflagged_count + 150 * 14 + 150, dead_count + 1_201]
    wait_until(lambda: count_outcomes() == expected, f"the outcome counts {expected}")
    assert worker.get_peak_memory() < 1_536 * MIB
    assert "MemoryError" not in worker.log.read_text()


def check_invalid_backlog_is_dead_lettered(worker, topics, url):
    def get_flood_status():
        status, body = worker.get("/readyz")
        return (
            status,
            [*json.loads(body)["warnings"]],
            worker.get_metric("adrwatch_dead_letter_flood"),
        )

    initial_count = len(workload.load_contents(url)[1])
    lines = [f"{workload.PRIVATE} {number}".encode() for number in range(600)]
    poison = [{"id": f"poison{number}", "text": POISON} for number in range(600)]
    topics.send_raw([*[b"\n".join(lines)] * 8, *lines, encode_jsonl(poison)])
    wait_until(lambda: topics.count_uncommitted() == 0, "every offset to be committed")
    assert len(workload.load_contents(url)[1]) == initial_count + 6_000
    assert get_flood_status() == (200, ["dead_letters"], 1)
    log = worker.log.read_text()
    assert "records are dead letters" in log and workload.PRIVATE not in log

    topics.send_raw([encode_jsonl([{"text": UNFLAGGED}] * 600)])
    wait_until(lambda: get_flood_status() == (200, [], 0), "the warning to end")
