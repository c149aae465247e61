import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from adrwatch.store import filters
from adrwatch.store.tables import posts, reactions
from adrwatch_models.verdict import Detail
from support.reporting import commit_reports, delete_post, make_report
from support.stores import PipelineHarness

COMBINATION = "acetaminophen + oxycodone"
FINDINGS = [("lithium", "tremor", False, False), (COMBINATION, "seizure", True, True)]
DETAILS = {"age_years": Detail(34, 0, 2), "dose": Detail("50 mg", 3, 8)}


def get_findings(post):
    return [(each["drug"], each["term"], each["serious"]) for each in post["findings"]]


def export_findings(site, **query):
    response = site.http.get("/api/v1/export", params={"format": "findings", **query})
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def post_undo(site, post_id, **body):
    return site.http.post(f"/api/v1/findings/{site.get_key(post_id)}/undo", json=body)


@pytest.mark.parametrize("max_candidates", [0, 5_000])
def test_filters_hold_on_the_same_finding(site, monkeypatch, max_candidates):
    monkeypatch.setattr(filters, "_MAX_CANDIDATES", max_candidates)
    text = "Not again: headaches/nausea"
    site.add_posts(
        make_report("aspirin", id="1", findings=FINDINGS, text=text),
        make_report("lamotrigine", id="2", findings=[], adr=False, posted_at=None),
    )
    for query, expected in [
        ({"drug": "oxycodone", "reaction": "seizure", "serious": True, "unlisted": False}, ["1"]),
        ({"drug": "Percocet"}, ["1"]),
        ({"drug": "opioids"}, ["1"]),
        ({"drug": "lithium", "serious": False, "unlisted": True}, ["1"]),
        ({"drug": "lithium", "reaction": "seizure"}, []),
        ({"drug": "lithium", "serious": True}, []),
        ({"serious": True, "unlisted": True}, []),
        ({"drug": "aspirin"}, []),
        ({"mentions": "aspirin"}, ["1"]),
        ({"drug": "lamotrigine"}, ["2"]),
        ({"since": "2000-01-01"}, ["1"]),
        ({"q": 'HEADACHE "NOT nausea*', "drug": "lithium", "fold": True}, ["1"]),
        ({"q": "headache OR wording"}, []),
    ]:
        assert site.list_ids(**query) == expected, query


def test_a_confirmed_exposure_counts(site):
    site.add_posts(make_report("lamotrigine", id="1", findings=[], adr=False))
    post = site.post_decision("1", "recoded", reactions=[{"term": "tremor"}]).json()
    assert (post["adr"], post["counted"]) == (False, True)
    pairs = site.get_json("signals", all=True, drug="lamotrigine")["pairs"]
    assert ("tremor", 1) in [(pair["reaction"], pair["a"]) for pair in pairs]


def test_corrections_are_in_the_trail_and_undo_reverts_one_at_a_time(site):
    site.add_posts(make_report("", id="1", findings=FINDINGS, details=DETAILS))
    model_rows, states = site.harness.list_rows(reactions), [site.get_post("1")]
    for body in [
        {"reactions": [{"drug": "Zoloft", "serious": True}, {"drug": None}]},
        {"reactions": [{}, {"term": None}, {"term": "rash", "drug": "percocet"}]},
        {"serious": False, "details": {"age_years": 43, "dose": None, "sex": "female"}},
    ]:
        states.append(site.post_decision("1", None, **body).raise_for_status().json())
    assert [get_findings(state) for state in states[1:]] == [
        [("sertraline", "tremor", True), (None, "seizure", True)],
        [("sertraline", "tremor", True), (COMBINATION, "rash", False)],
        [("sertraline", "tremor", False), (COMBINATION, "rash", False)],
    ]
    assert {name: each["value"] for name, each in states[3]["details"].items()} == {
        "age_years": 43,
        "sex": "female",
    }
    roles = {drug["name"]: drug["role"] for drug in states[1]["drugs"]}
    assert (roles["lithium"], roles["sertraline"]) == ("concomitant", "suspect")
    change = {"field": "drug", "reaction": 0, "before": "lithium", "after": "sertraline"}
    assert change in states[1]["decisions"][0]["changes"]
    assert site.list_ids(drug="sertraline", reaction="tremor", serious=False) == ["1"]
    assert site.harness.list_rows(reactions) == model_rows

    commented = site.post_decision("1", None, comment="Asked for more.").json()
    assert (commented["status"], commented["revision"]) == ("recoded", states[3]["revision"])
    for expected in reversed(states[:3]):
        restored = post_undo(site, "1").json()
        for name in ("status", "serious", "reactions", "findings", "details"):
            assert restored[name] == expected[name]
    assert post_undo(site, "1").status_code == 422


def test_a_stale_decision_is_refused_with_what_changed(site):
    site.add_posts(make_report(id="1"))
    revision = site.get_post("1")["revision"]
    site.post_decision("1", "recoded", reactions=[{"term": "vomiting"}], revision=revision)
    for response in (
        site.post_decision("1", "rejected", revision=revision),
        post_undo(site, "1", revision=revision),
    ):
        assert response.status_code == 409
        assert "term of reaction 1 from nausea to vomiting" in response.json()["detail"]
    assert site.post_decision("1", None, comment="Seen.", revision=revision).status_code == 201
    assert site.get_post("1")["status"] == "recoded"


def test_reopening_a_copy_restores_the_model_term_after_the_original_is_deleted(site):
    site.add_posts(make_report(id="1", text="same words"), make_report(id="2", text="Same words!"))
    site.post_decision("1", "recoded", reactions=[{"term": "vomiting"}])
    delete_post(site.harness.store, "1")
    assert get_findings(site.post_decision("2", "open").json()) == [("sertraline", "nausea", False)]


def test_exports_keep_the_pairing_and_omit_cleared_reactions(site):
    findings = [*FINDINGS, ("lithium", "rash")]
    site.add_posts(
        make_report("aspirin", id="1", findings=findings, details=DETAILS, posted_at=None)
    )
    site.post_decision("1", "recoded", reactions=[{}, {}, {"term": None}])
    names = ("drug", "term", "concomitant_drugs", "age_years", "day")
    assert [tuple(row[name] for name in names) for row in export_findings(site)] == [
        ("lithium", "tremor", "aspirin", "34", ""),
        (COMBINATION, "seizure", "aspirin", "34", ""),
    ]
    assert [row["term"] for row in export_findings(site, serious=True)] == ["seizure"]
    example = json.loads(site.http.get("/api/v1/export?format=training").text)
    assert [(r["drug"], r["term"], r["serious"]) for r in example["reactions"]] == [
        finding[:3] for finding in FINDINGS
    ]


def test_details_and_the_search_index_follow_the_text(site, db):
    site.add_posts(*(make_report(id=name, text=f"zebra {name}", details=DETAILS) for name in "ab"))
    site.post_decision("b", "confirmed", details={"dose": "75 mg"})
    commit_reports(site.harness.store, make_report(source="x", text="zebra b", details=DETAILS))
    assert " mg" not in repr([row for row in site.harness.list_rows(posts) if row.source == "x"])
    delete_post(site.harness.store, "a")
    assert site.list_ids(q="zebra") == ["b"]
    PipelineHarness(db, retention_days=1).store.delete_expired(
        datetime.now(UTC) + timedelta(days=2)
    )
    assert site.list_ids(q="zebra") == [] and " mg" not in repr(site.harness.list_rows(posts))
