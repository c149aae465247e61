from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from adrwatch.store import rescore
from adrwatch.store.decisions import save_decision
from adrwatch.store.findings import Coded
from adrwatch.store.tables import posts
from adrwatch_models.verdict import Drug
from support.reporting import commit_reports, delete_post, hash_post_id, make_report
from support.samples import FLAGGED, encode_jsonl

LABELS = SimpleNamespace(is_listed=lambda drug, term: term == "nausea")


def detect_rash(batch):
    return [make_report(terms="rash")[1] for _ in batch]


def run_rescore(harness, detect=detect_rash, fingerprint="new", **options):
    database = harness.store.database
    return list(rescore.rescore_posts(database, detect, LABELS, fingerprint, **options))[-1]


def get_findings(harness):
    return {
        post.id: [(each.drug, each.term, each.listed) for each in post.findings]
        for post in harness.list_posts()
        if post.text
    }


def test_rescore_updates_model_values_and_keeps_decisions(harness):
    store = harness.store
    names = ("open", "confirmed", "recoded", "rejected")
    commit_reports(store, *(make_report(id=name) for name in names), make_report(source="x"))
    for name in names[1:]:
        coding = [Coded("tremor", "lithium")] if name == "recoded" else None
        save_decision(store.database, hash_post_id(store, name), name, "kim", coding=coding)
    before = harness.list_posts()
    preview = run_rescore(harness, dry_run=True)
    assert harness.list_posts() == before

    summary = run_rescore(harness)
    assert summary == preview
    assert (summary.posts, summary.without_text, summary.reviewed_kept) == (5, 1, 1)
    assert (summary.findings_added, summary.findings_removed) == (1, 1)
    assert get_findings(harness) == {
        "open": [("sertraline", "rash", False)],
        "confirmed": [("sertraline", "nausea", True)],
        "recoded": [("lithium", "tremor", False)],
        "rejected": [("sertraline", "rash", False)],
    }
    after = harness.list_posts()
    assert [(p.seq, p.status, p.decisions) for p in after] == [
        (p.seq, p.status, p.decisions) for p in before
    ]
    assert after[2].model_reactions[0].term == "rash" and after[4].findings[0].listed
    assert [row.id for row in harness.list_rows(posts) if row.quiet] == ["open"]
    assert run_rescore(harness).changed == 0


@pytest.mark.parametrize(("fingerprint", "expected_count"), [("new", 2), ("newer", 3)])
def test_an_interrupted_rescore_resumes_with_the_same_model(
    harness, monkeypatch, fingerprint, expected_count
):
    monkeypatch.setattr(rescore, "BATCH_SIZE", 1)
    commit_reports(harness.store, *(make_report() for _ in range(3)))
    for summary in rescore.rescore_posts(harness.store.database, detect_rash, LABELS, "new"):
        if summary.posts:
            break
    seen = []
    summary = run_rescore(
        harness, lambda batch: seen.extend(batch) or detect_rash(batch), fingerprint
    )
    assert (len(seen), summary.posts) == (expected_count, 3)


def test_a_decision_or_deletion_during_detection_is_kept(harness):
    store = harness.store
    commit_reports(store, make_report(id="confirmed"), make_report(id="deleted"))

    def detect_while_writing(batch):
        save_decision(store.database, hash_post_id(store, "confirmed"), "confirmed", "kim")
        delete_post(store, "deleted")
        return detect_rash(batch)

    run_rescore(harness, detect_while_writing)
    assert get_findings(harness) == {"confirmed": [("sertraline", "nausea", True)]}


def test_a_drug_from_the_context_survives(harness):
    names = ["acetaminophen", "oxycodone"]
    post, verdict = make_report(id="1", findings=[(" + ".join(names), "nausea")], context="private")
    drugs = [Drug(name, None, None, "suspect") for name in names]
    commit_reports(harness.store, (post, replace(verdict, drugs=drugs)))
    assert "private" not in repr(harness.list_rows(posts))

    def detect_from_context(batch):
        assert all(name in batch[0].context for name in names)
        return [replace(make_report("oxycodone", "rash")[1], drugs=drugs)]

    for detect in (detect_from_context, lambda _: [make_report("", findings=[], adr=False)[1]]):
        run_rescore(harness, detect)
        assert get_findings(harness) == {"1": [("acetaminophen + oxycodone", "rash", False)]}


def test_the_command_applies_a_new_label_table(adrwatch):
    adrwatch("ingest", "-", stdin=encode_jsonl([{"id": "1", "text": FLAGGED}]))
    (adrwatch.directory / "labels.csv").write_text("drug,reaction\nsertraline,nausea\n")
    (adrwatch.directory / "adrwatch.toml").write_text('labels = "labels.csv"\n')
    assert "Posts changed: 1" in adrwatch("rescore").stdout
    filters = ("--drug", "sertraline", "--no-unlisted", "--q", "headache")
    table = adrwatch("export", "--format", "findings", *filters).stdout
    assert ",sertraline,nausea," in table and ",sertraline,headache," not in table
