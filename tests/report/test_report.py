import json
from datetime import UTC, date, datetime

import pytest
from typer.testing import CliRunner

from adrwatch.cli import app
from adrwatch.core.errors import UsageError
from adrwatch.core.gap import get_gaps_key
from adrwatch.report.builder import build_report
from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.assessments import PairKey
from adrwatch.store.reports import Scope
from adrwatch.store.state import set_value
from adrwatch_models.lexicon import Lexicon
from support.reporting import commit_reports, make_report, make_reports
from support.stores import PipelineHarness

LEXICON = Lexicon()
MARKUP = "<script>alert(1)</script>"
APRIL, MAY, JUNE = ({"posted_at": datetime(2026, month, 9, tzinfo=UTC)} for month in (4, 5, 6))
SCOPE = Scope(date(2026, 5, 1), date(2026, 5, 31))


@pytest.fixture(scope="module")
def db_url(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('report')}/report.db"


@pytest.fixture(scope="module")
def database(db_url):
    store = PipelineHarness(db_url).store
    commit_reports(
        store,
        *make_reports(300, "ibuprofen", "rash", **APRIL),
        *make_reports(8, listed=True, **APRIL),
        *make_reports(2, listed=True, text="the same text", **MAY),
        *make_reports(8, terms="compulsive gambling", listed=False, **MAY),
        make_report(findings=[("sertraline", None, True)], text=MARKUP, source=MARKUP, **MAY),
        make_report("sertraline", findings=[("fluoxetine", "tremor")], **MAY),
        *make_reports(9, terms="seizure", **JUNE),
        make_report(posted_at=None),
    )
    gaps = [
        {"source": "x", "start": f"2026-{month}-03T00:00:00Z", "end": f"2026-{month}-04T00:00:00Z"}
        for month in ("04", "05")
    ]
    with store.database.begin_write() as connection:
        set_value(connection, f"source:{get_gaps_key('x')}", gaps)
    snapshot = SignalSnapshot(store.database, LEXICON)
    snapshot.assess_pair(PairKey("sertraline", "nausea"), "validated", MARKUP, "kim")
    yield store.database
    store.database.close()


def run_report(db_url, *flags):
    period = "--since", "2026-05-01", "--until", "2026-05-31"
    arguments = ["report", "--db", db_url, "--drug", "Zoloft", *period, *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_json_report_counts_only_the_period(database, db_url):
    report = json.loads(run_report(db_url, "--format", "json"))
    assert report["volume"] == {
        "post_count": 10,
        "previous_post_count": 8,
        "serious_count": 1,
        "unlisted_count": 8,
        "unknown_listedness_count": 1,
        "duplicate_count": 1,
        "undated_count": 1,
        "by_source": {"default": 9, MARKUP: 1},
    }
    assert [gap["start"][:10] for gap in report["gaps"]] == ["2026-05-03"]
    assert [finding["excerpt"] for finding in report["serious_findings"]] == [MARKUP]
    all_posts = report["trend"]["timeline"]["counts"][0]
    assert (len(all_posts), all_posts[8]) == (31, 10)
    assert {
        s["pair"]["reaction"]: (s["change"], s["previous_count"], s["pair"]["count"])
        for s in report["signals"]
    } == {
        "compulsive gambling": ("new", 0, 8),
        "impulse control": ("new", 0, 8),
        "nausea": ("increased", 8, 9),
        "nausea and vomiting": ("increased", 8, 9),
    }


@pytest.mark.parametrize(
    ("drug", "compare", "expected"),
    [
        ("Zoloft", [], {"sertraline": 10, "rest of ssri": 1}),
        ("Zoloft", ["Prozac", "nsaid"], {"sertraline": 10, "fluoxetine": 1, "nsaid": 0}),
        ("SSRIs", [], {"ssri": 11, "sertraline": 10, "fluoxetine": 1}),
    ],
)
def test_comparison_columns(database, drug, compare, expected):
    comparison = build_report(database, LEXICON, drug, SCOPE, compare).comparison
    assert {column.name: column.post_count for column in comparison.columns} == expected


def test_html_is_self_contained_and_escaped(database, db_url):
    page = run_report(db_url)
    assert "<svg" in page and "kim: validated. &lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "src=", "href=", "url("))


def test_unknown_comparator_gets_a_suggestion(database):
    with pytest.raises(UsageError, match="Did you mean 'fluoxetine'"):
        build_report(database, LEXICON, "sertraline", SCOPE, ["fluoxetin"])
