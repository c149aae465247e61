from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch.signals.contingency import _mark_first_occurrences, deduplicate_reports
from adrwatch.signals.ranking import Ranking
from adrwatch.store import report_cache
from adrwatch.store.decisions import save_decision
from adrwatch.store.findings import Coded
from adrwatch.store.reports import Reports, Scope
from adrwatch.store.tables import report_blocks
from support.reporting import commit_reports, delete_post, hash_post_id, make_report, make_reports


def load_tables(harness, scope=None, drug=None):
    stored = report_cache.load_reports(harness.store.database, scope or Scope())
    pairs = Ranking(deduplicate_reports(stored)).select_pairs(drug and [drug])
    return {f"{pair.drug} {pair.reaction}": (pair.a, pair.b, pair.c, pair.d) for pair in pairs}


def test_a_table_counts_flagged_posts(harness):
    assert load_tables(harness) == {}
    commit_reports(
        harness.store,
        make_report("x+x", "nausea+nausea"),
        make_report("x+y", "nausea+rash"),
        make_report("x", ""),
        make_report("", "nausea"),
        make_report("y", "rash"),
        make_report("x", "nausea", adr=False),
    )
    assert load_tables(harness) == {
        "x nausea": (2, 1, 1, 1),
        "x rash": (1, 2, 1, 1),
        "y nausea": (1, 1, 2, 1),
        "y rash": (2, 0, 0, 3),
    }


def test_reposts_copies_and_an_authors_repeats_count_once(harness):
    commit_reports(
        harness.store,
        make_report(id="1", text="So sick!"),
        make_report(text="RT @ann so sick https://t/1"),
    )
    commit_reports(harness.store, make_report(repost_of="1"), *make_reports(3, author="bo"))
    commit_reports(harness.store, make_report("sertraline", "nausea+rash", author="bo"))
    assert load_tables(harness) == {
        "sertraline nausea": (2, 1, 0, 0),
        "sertraline rash": (1, 2, 0, 0),
    }


def test_period_and_source_select_posts_and_drug_selects_only_pairs(harness):
    for day, source in ((1, "a"), (2, "a"), (2, "b"), (3, "a")):
        fields = {"posted_at": datetime(2026, 5, day, 23, 59, tzinfo=UTC), "source": source}
        commit_reports(
            harness.store, make_report("x", **fields), make_report("y", "rash", **fields)
        )
    assert load_tables(harness, Scope(since=date(2026, 5, 2)), "x") == {"x nausea": (3, 0, 0, 3)}
    assert load_tables(harness, Scope(None, date(2026, 5, 2), ("a",)), "x") == {
        "x nausea": (2, 0, 0, 2)
    }
    assert load_tables(harness, Scope(sources=("c",))) == {}


def test_decisions_and_deletions_invalidate_packed_blocks(harness, monkeypatch):
    store = harness.store
    commit_reports(
        store,
        *(make_report(id=name) for name in "abcd"),
        *make_reports(report_cache.BLOCK_SIZE, "y", "rash"),
    )
    assert load_tables(harness)["sertraline nausea"] == (4, 0, 0, report_cache.BLOCK_SIZE)
    assert [row.data is not None for row in harness.list_rows(report_blocks)] == [True]

    save_decision(store.database, hash_post_id(store, "a"), "rejected", "ann")
    assert load_tables(harness)["sertraline nausea"][0] == 3
    save_decision(
        store.database,
        hash_post_id(store, "b"),
        "recoded",
        "ann",
        coding=[Coded("tremor", "sertraline")],
    )
    assert load_tables(harness)["sertraline tremor"][:2] == (1, 2)
    delete_post(store, "c")
    assert harness.list_rows(report_blocks) == [], "no block may contain a deleted post"

    pack = report_cache._pack_block
    monkeypatch.setattr(
        report_cache, "_pack_block", lambda reports: (delete_post(store, "d"), pack(reports))[1]
    )
    assert "sertraline nausea" not in load_tables(harness), (
        "a block invalidated during packing must not be saved"
    )


@given(st.lists(st.sampled_from([0, 1, 2, 2**63, 2**63 + 1, 2**64 - 1])))
def test_first_occurrences_are_exact_even_where_keys_nearly_collide(keys):
    expected = [key not in keys[:index] for index, key in enumerate(keys)]
    assert _mark_first_occurrences(np.array(keys, np.uint64)).tolist() == expected


def generate_reports(seed, size, planted=0):
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(1, 201)
    drug, term = rng.choice(200, (2, size), p=weights / weights.sum()) + 1
    drug[:planted], term[:planted] = 60, 70
    unused = np.zeros(size, np.int32)
    names = ["", *map(str, range(1, 201))]
    return Reports(names, np.arange(size), *[unused] * 4, drug, term, *[unused] * 4)


@pytest.mark.parametrize("size", [2_000, 50_000])
def test_only_an_injected_association_is_a_signal(size):
    for seed in range(5):
        pairs = Ranking(generate_reports(seed, size)).select_pairs()
        assert not any(pair.signal for pair in pairs)
        assert any(pair.count >= 3 and pair.ic025 > 0 for pair in pairs), "IC alone would fire"
        pairs = Ranking(generate_reports(seed, size, planted=15)).select_pairs()
        assert [(pair.drug, pair.reaction) for pair in pairs if pair.signal] == [("60", "70")]


def test_short_reviews_are_deduplicated_only_per_author(harness):
    short_review = {"text": "Weight gain.", "drug": "sertraline"}
    long_review = {**short_review, "text": "I put on ten pounds in the first month."}
    commit_reports(
        harness.store,
        *make_reports(3, **short_review),
        *make_reports(3, **short_review, author="bo"),
    )
    commit_reports(
        harness.store, make_report(**short_review, author="cy"), *make_reports(3, **long_review)
    )
    assert load_tables(harness)["sertraline nausea"][0] == 3 + 1 + 1 + 1
    save_decision(
        harness.store.database, bytes.fromhex(harness.list_posts()[0].key), "rejected", "ann"
    )
    assert [post.status for post in harness.list_posts()].count("rejected") == 1
