from datetime import UTC, date, datetime

import pytest
import sqlalchemy as sa

from adrwatch.signals.rollup import Rollup
from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.assessments import PairKey
from adrwatch.store.reports import Scope
from adrwatch.store.tables import assessments
from adrwatch_models.lexicon import Lexicon
from support.reporting import commit_reports, make_report, make_reports

LEXICON = Lexicon()
KEY = PairKey("sertraline", "nausea")


def create_snapshot(harness, scope=None, **rollup):
    return SignalSnapshot(harness.store.database, LEXICON, scope, Rollup(**rollup))


def get_counts(snapshot, drug=None, reaction=None):
    return {(p.drug, p.reaction): p.a for p in snapshot.select_pairs(drug, reaction, True)}


def test_only_attributed_specific_pairs_are_counted(harness):
    assert get_counts(create_snapshot(harness, by_class=True)) == {}
    commit_reports(
        harness.store,
        make_report("lactulose", findings=[("acetaminophen + oxycodone", "constipation")]),
        make_report("oxycodone", "constipation+unspecified+"),
    )
    snapshot = create_snapshot(harness)
    combination = {("acetaminophen + oxycodone", "constipation"): 1}
    assert get_counts(snapshot) == combination | {("oxycodone", "constipation"): 1}
    assert get_counts(snapshot, "oxycodone") == get_counts(snapshot)
    assert get_counts(snapshot, "Percocet") == combination


def test_rollup_counts_each_post_and_author_once(harness):
    gambling, shopping = "compulsive gambling", "compulsive shopping"
    commit_reports(
        harness.store,
        make_report(
            findings=[("aripiprazole", gambling, False, True), ("aripiprazole", shopping, True)]
        ),
        make_report(findings=[("aripiprazole", "impulsivity", False, True)], author="bo"),
        make_report(findings=[("aripiprazole", gambling, True, True)], author="bo"),
        make_report("sertraline+fluoxetine", "rash", listed=False),
        make_report("ssri", "rash", listed=True),
    )
    [pair] = create_snapshot(harness, by_group=True).select_pairs("Abilify", gambling, True)
    assert pair.key == ("aripiprazole", "impulse control", False, True)
    assert (pair.a, pair.b, pair.c, pair.d) == (2, 0, 0, 2)
    assert (pair.serious_count, pair.listed) == (2, None)
    [pair] = create_snapshot(harness, by_class=True).select_pairs("ssri", None, True)
    assert (pair.key, pair.a, pair.listed) == (("ssri", "rash", True, False), 2, False)
    assert len(get_counts(create_snapshot(harness), "ssri")) == 3


def test_posts_equal_cell_a_and_undated_posts_are_in_no_period(harness):
    may = {"posted_at": datetime(2026, 5, 2, tzinfo=UTC)}
    commit_reports(
        harness.store,
        make_report(id="first", text="so sick today", author="bo", **may),
        make_report(id="copy", text="So sick today!", **may),
        make_report(id="repeat", author="bo", **may),
        make_report(id="undated", posted_at=None),
        make_report(id="other", source="forum", **may),
    )
    snapshot = create_snapshot(harness, Scope(date(2026, 5, 1), None, ("default",)))
    result = snapshot.load_posts(KEY)
    [group] = result.groups
    assert result.total == result.pair.a == 1
    assert [p.id for p in (group.post, *group.copies, *group.repeats)] == [
        "first",
        "copy",
        "repeat",
    ]
    snapshot = create_snapshot(harness)
    assert [g.post.id for g in snapshot.load_posts(KEY).groups] == ["other", "first", "undated"]
    assert len(snapshot.get_report_days("sertraline", [])[0]) == 2
    assert snapshot.last_day == date(2026, 5, 2)


def test_refuted_signal_returns_when_its_count_has_doubled(harness):
    commit_reports(harness.store, *make_reports(8), *make_reports(90, "ibuprofen", "rash"))
    snapshot = create_snapshot(harness)
    pair = snapshot.find_pair(KEY)
    assert (pair.status, pair.first_seen) == ("new", snapshot.at.date())
    snapshot.assess_pair(KEY, "refuted", "The indication.", "kim")
    commit_reports(harness.store, *make_reports(7, source="forum"))
    assert not create_snapshot(harness).select_pairs("sertraline")

    commit_reports(harness.store, make_report(source="forum"))
    [pair] = create_snapshot(harness, Scope(sources=("default",))).select_pairs("sertraline")
    assert (pair.a, pair.status) == (8, "new")
    trail = create_snapshot(harness).trails[KEY]
    assert [(entry.status, entry.assessor, entry.post_count) for entry in trail] == [
        ("new", None, None),
        ("refuted", "kim", 8),
        ("new", None, 16),
    ]
    for statement in (sa.delete(assessments), sa.update(assessments).values(note="")):
        with (
            pytest.raises(Exception, match="append-only"),
            harness.store.database.begin_write() as connection,
        ):
            connection.execute(statement)
