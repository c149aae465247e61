import csv
import io
import json
import subprocess
import sys

import pytest

from support.samples import FLAGGED, UNFLAGGED, encode_jsonl, make_posts


def test_cli_import_loads_no_large_library():
    code = "import sys, adrwatch.cli; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "sqlalchemy", "faust", "pydantic"} & set(module_names)


def test_score_preserves_order_and_continues_after_an_invalid_line(adrwatch):
    lines = (
        encode_jsonl(make_posts(2))
        + b"\xff\n"
        + encode_jsonl([{"id": "0", "deleted": True}, *make_posts(1, start=2)])
    )
    result = adrwatch("score", "-", stdin=lines, status=1)
    verdicts = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(verdict["id"], verdict["adr"]) for verdict in verdicts] == [
        ("0", True),
        ("1", False),
        ("2", True),
    ]
    assert "stdin:3" in result.stderr
    assert list(adrwatch.directory.iterdir()) == []


def test_ingest_then_export(adrwatch):
    records = [{"id": "=1+1", "text": f"@ann {FLAGGED}"}, {"text": UNFLAGGED}]
    (adrwatch.directory / "posts.jsonl").write_bytes(encode_jsonl(records))
    summary = adrwatch("ingest", "posts.jsonl", "posts.jsonl").stderr
    assert "4 received: 0 skipped, 2 not flagged, 1 stored, 1 duplicate" in summary
    [post] = adrwatch.export_posts()
    assert (post["id"], post["adr"], post["text"]) == ("=1+1", True, f"@*** {FLAGGED}")
    assert post["model"] and post["received_at"]
    [row] = csv.DictReader(io.StringIO(adrwatch("export", "--format", "csv").stdout))
    assert (row["id"], row["text"][:2], row["drugs"]) == ("'=1+1", "'@", "sertraline")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "absent.jsonl"], "absent.jsonl"),
        (["score", "-", "--threshold", "2"], "threshold"),
        (["ingest", "-", "--db", "posts.db"], "must be a URL"),
        (["export"], "no database"),
        (["run", "--config", "absent.toml"], "absent.toml"),
    ],
)
def test_usage_error_exits_2_with_a_message(adrwatch, arguments, message):
    stderr = adrwatch(*arguments, status=2).stderr
    assert message in stderr and "Traceback" not in stderr


def test_the_demo_stores_its_sample_and_serves_metrics(adrwatch):
    adrwatch.env["ADRWATCH_DB"] = "sqlite:///real.db"
    demo = adrwatch.start("demo").wait_until_ready()
    demo.wait_for_records(1)
    stored = demo.get_metric("adrwatch_posts_total", source="synthetic", outcome="stored")
    assert stored == len(adrwatch.export_posts("--db", "sqlite:///adrwatch-demo.db")) > 10
    assert demo.get_metric("adrwatch_received_total") == demo.get_metric("adrwatch_posts_total")
    for name in ("batch_size_count", "stage_seconds_count", "delay_seconds_count", "score_count"):
        assert demo.get_metric(f"adrwatch_{name}") > 0
    assert demo.get_metric("adrwatch_model_info") == 1
    assert "--http" in adrwatch("run", "--http", f"127.0.0.1:{demo.port}", status=1).stderr
    assert demo.stop() == 0
    assert demo.url in demo.log.read_text()
    assert not (adrwatch.directory / "real.db").exists()
