"""Real workers on Apache Kafka and PostgreSQL."""

from importlib.resources import files

from kafka.admin import ConfigResource

from support.kafka_server import PASSWORD, USER
from support.samples import FLAGGED, encode_jsonl


def normalize_rows(rows):
    rows = [{**row, "received_at": None, "day": None, "seq": None} for row in rows]
    return sorted(rows, key=lambda row: (row["source"], row["id"]))


def test_kafka_and_postgres_match_sqlite_and_a_replay_adds_nothing(
    cluster, kafka, postgres, topics
):
    """Both connections use TLS, and Kafka's uses SASL."""
    cluster.env["ADRWATCH_DB"] += f"?sslmode=verify-full&sslrootcert={postgres.certificate}"
    cluster.env |= {
        "ADRWATCH_BROKER": kafka.secure_address,
        "ADRWATCH_KAFKA__CA_FILE": str(kafka.certificate),
        "ADRWATCH_KAFKA__CERT_FILE": str(kafka.certificate),
        "ADRWATCH_KAFKA__SASL_MECHANISM": "SCRAM-SHA-512",
        "ADRWATCH_KAFKA__USERNAME": USER,
        "ADRWATCH_KAFKA__PASSWORD": PASSWORD,
        "ADRWATCH_LOG_LEVEL": "debug",
    }
    sample = (files("adrwatch.sources.demo") / "synthetic.jsonl").read_bytes()
    sample += encode_jsonl([{"source": "x", "id": "1", "text": FLAGGED}]) + b"\xff broken\n"
    count = sample.count(b"\n")
    cluster.env["ADRWATCH_HASH_KEY"] = "the same on both databases"
    worker = cluster.start("run")
    cluster("ingest", "-", "--broker", "", "--db", "sqlite:///a.db", stdin=sample, status=1)
    expected = normalize_rows(cluster.export_posts("--db", "sqlite:///a.db"))
    assert len(expected) > 10

    for send_count in (1, 2):
        cluster("ingest", "-", stdin=sample, status=1)
        worker.wait_for_records(send_count * count)
        rows = normalize_rows(cluster.export_posts())
        for row, expected_row in zip(rows, expected, strict=True):
            assert abs(row["score"] - expected_row["score"]) < 1e-3
            assert row | {"score": 0} == expected_row | {"score": 0}
    assert worker.get_metric("adrwatch_posts_total", outcome="duplicate") == len(expected)

    topics.send_raw([None, b"", b"\x00\xff", encode_jsonl([{"text": FLAGGED}])])
    worker.wait_for_records(2 * count + 2)
    assert worker.get_metric("adrwatch_posts_total", outcome="dead_lettered") == 3
    assert worker.get_metric("adrwatch_posts_total", outcome="stored") == len(expected) + 1
    assert worker.stop() == 0
    assert PASSWORD not in worker.log.read_text()


def test_topics_are_created_with_a_bounded_retention(topics):
    with topics.open_admin() as admin:
        for name, days in ((topics.name, 7), (f"{topics.name}.x", 1)):
            [described] = admin.describe_configs([ConfigResource("TOPIC", name)])["topic"].values()
            assert described["retention.ms"]["value"] == str(days * 86_400_000)


def test_invalid_file_rows_stop_no_worker_and_keep_their_source(cluster):
    worker = cluster.start("run")
    row_with_overlong_id = b"rash," + b"a" * 600 + b"\n"
    table = b"text,id\n" + row_with_overlong_id * 600
    cluster("ingest", "-", "--source", "x", stdin=table, status=1)
    worker.wait_for_records(600)
    assert cluster("dead-letters", "list").stdout.count('"source": "x"') == 600
    assert worker.process.poll() is None
