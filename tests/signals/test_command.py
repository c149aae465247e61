import csv
import io
import json

import pytest
from typer.testing import CliRunner

from adrwatch.cli import app
from adrwatch.core.errors import UsageError
from support.reporting import commit_reports, make_report, make_reports
from support.stores import PipelineHarness

TYPED = '=cmd|"x",\x1b[2J'


@pytest.fixture
def signals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = PipelineHarness("sqlite:///adrwatch.db").store
    commit_reports(
        store, *make_reports(12), *make_reports(90, "ibuprofen", "rash"), make_report(TYPED, "rash")
    )
    commit_reports(
        store, make_report("ibuprofen", source="forum"), make_report("sertraline", "rash")
    )
    store.database.close()
    return lambda *flags: CliRunner().invoke(app, ["signals", *flags], catch_exceptions=False)


def test_json_lines_put_signals_first(signals):
    first, *rest = map(json.loads, signals("--format", "jsonl").stdout.splitlines())
    expected = {"drug": "sertraline", "reaction": "nausea", "count": 12, "signal": True}
    assert first.items() >= (expected | {"ror": 12 * 91}).items()
    assert first["prr"] > 2 and first["ic025"] > 0
    assert [pair["signal"] for pair in rest] == [False] * 4


def test_csv_matches_json_and_runs_no_formula(signals):
    rows = list(csv.DictReader(io.StringIO(signals("--format", "csv").stdout)))
    pairs = list(map(json.loads, signals("--format", "jsonl").stdout.splitlines()))
    assert [json.loads(row["ror"] or "null") for row in rows] == [pair["ror"] for pair in pairs]
    assert "'" + TYPED in [row["drug"] for row in rows]


def test_table_output_contains_no_terminal_escape(signals):
    assert "\x1b" not in signals().stdout
    process = signals("--limit", "1")
    assert process.stdout.splitlines()[1].endswith("signal")
    assert "Pairs: 5. Signals: 1. The first 1 are shown" in process.stderr


def test_filters(signals):
    assert "Pairs: 2. Signals: 1." in signals("--drug", "Zoloft").stderr
    assert "Pairs: 1. Signals: 1." in signals("--only-signals").stderr
    assert "Pairs: 1. Signals: 0." in signals("--source", "forum").stderr
    assert "Pairs: 0." in signals("--until", "2020-01-01").stderr
    assert "Pairs: 2. Signals: 1." in signals("--drug", "SSRIs").stderr
    assert "Pairs: 0." in signals("--drug", "warfarin").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--source forun", "'forun'. Did you mean 'forum'"),
        ("--drug sertralin", "'sertralin' is not a known drug.*Did you mean 'sertraline'"),
        ("--reaction nausae", "'nausae' is not a known reaction.*Did you mean 'nausea'"),
        ("--since 2026-02-01 --until 2026-01-01", "mean since 2026-01-01 until 2026-02-01"),
    ],
)
def test_invalid_value_gets_a_suggestion(signals, flags, message):
    with pytest.raises(UsageError, match=message):
        signals(*flags.split())


def test_assess_appends_to_the_trail(signals):
    flags = "--status", "refuted", "--note", "=known,\nnull", "--assessor", "kim"
    result = CliRunner().invoke(app, ["assess", "Zoloft", "nausea", *flags], catch_exceptions=False)
    assert [line.split()[3] for line in result.stdout.splitlines()] == ["new", "refuted"]
    assert "Pairs: 0." in signals("--only-signals").stderr
    [row] = csv.DictReader(io.StringIO(signals("--status", "refuted", "--format", "csv").stdout))
    assert (row["status"], row["assessor"], row["note"]) == ("refuted", "kim", "'=known,\nnull")
