import csv
import io
import json
import re
import threading

import pytest

from adrwatch.signals import cache
from adrwatch.store import filters
from adrwatch_models.training.labelled_posts import read_labelled_posts
from support.site import make_flagged_post
from support.system import wait_until

COPIED = "sertraline gave me nausea"


def list_all_ids(site, **query):
    ids, cursor = [], ""
    while cursor is not None:
        page = site.get_json("findings", **query, limit=2, cursor=cursor)
        ids += [post["id"] for post in page["findings"]]
        cursor = page["next"]
    return ids


@pytest.mark.parametrize("few", [0, 5_000])
def test_filters_by_either_plan(site, monkeypatch, few):
    monkeypatch.setattr(filters, "_MAX_CANDIDATES", few)
    pregnant = make_flagged_post("metformin", "nausea", id="3", score=0.6, listed=False)
    pregnant[1].marks = ["pregnancy"]
    site.add_posts(
        make_flagged_post(id="1", posted_at="2026-01-01T23:00:00Z", source="forum"),
        make_flagged_post(
            "sertraline", "rash", id="2", serious=True, posted_at="2026-01-02T01:00:00Z"
        ),
        pregnant,
    )
    for query, expected in [
        ({"drug": "Zoloft"}, "21"),
        ({"reaction": "nauseous"}, "31"),
        ({"drug": "sertraline", "reaction": "nausea"}, "1"),
        ({"drug": "metformin", "reaction": "rash"}, ""),
        ({"drug": "sertraline", "serious": False}, "1"),
        ({"source": "forum"}, "1"),
        ({"unlisted": True, "mark": "pregnancy"}, "3"),
        ({"min_score": 0.7}, "21"),
        ({"since": "2026-01-02", "until": "2026-01-02"}, "2"),
        ({"status": "rejected", "drug": ""}, ""),
    ]:
        assert "".join(site.list_ids(**query)) == expected, query


def test_pages_follow_the_order_and_fold_copies(site):
    site.add_posts(
        make_flagged_post(id="low", score=0.6),
        make_flagged_post(id="tied", score=0.6),
        make_flagged_post(id="unlisted", score=0.55, listed=False),
        make_flagged_post(id="serious", score=0.5, serious=True),
        make_flagged_post(id="first", text=COPIED, score=0.7),
    )
    site.add_posts(
        *(make_flagged_post(id=f"c{n}", text=f"RT @a: {COPIED}", source="b") for n in range(40))
    )
    queue = {"order": "priority", "status": "open", "fold": True}
    assert list_all_ids(site, **queue) == ["serious", "unlisted", "first", "tied", "low"]
    assert list_all_ids(site, **queue, source="b") == ["c0"]
    assert site.get_json("findings", **queue)["copies"] == {site.get_key("first"): 40}
    assert list_all_ids(site, order="oldest", source="default")[::-1] == site.list_ids(
        source="default"
    )


def test_the_feed_misses_nothing_while_workers_write(site):
    def run_worker(worker):
        for number in range(15):
            site.add_posts(
                make_flagged_post(id=f"{worker}-{number}"), make_flagged_post("metformin")
            )

    workers = [threading.Thread(target=run_worker, args=(worker,)) for worker in range(3)]
    for worker in workers:
        worker.start()
    seen, cursor, more = [], 0, True
    while more:
        writing = any(worker.is_alive() for worker in workers)
        feed = site.get_json("feed", after=cursor, drug="sertraline", limit=4)
        seen += [post["id"] for post in feed["findings"]]
        cursor, more = feed["cursor"], feed["more"] or writing
    assert sorted(seen) == sorted(f"{w}-{n}" for w in range(3) for n in range(15))
    site.add_posts(make_flagged_post(id="0-0", edited_at="2026-01-01T00:00:00Z"))
    assert [post["id"] for post in site.get_json("feed", after=cursor)["findings"]] == ["0-0"]


def test_decisions_move_the_counts(site):
    def get_counts():
        return {pair["reaction"]: pair["a"] for pair in site.get_json("signals", all=True)["pairs"]}

    site.add_posts(*(make_flagged_post(id=name) for name in "123"))
    assert site.post_decision("1", "rejected", comment="a joke").status_code == 201
    recoded = site.post_decision(
        "2", "recoded", reactions=[{"term": "Throwing up"}, {"term": "rash"}]
    )
    assert recoded.json()["reviewed_at"] and recoded.json()["reviewed_by"]
    assert get_counts() == {"nausea": 1, "vomiting": 1, "rash": 1}
    for name in "12":
        assert site.post_decision(name, "open").json()["reviewed_at"] is None
    assert get_counts() == {"nausea": 3}
    trail = site.get_post("1")["decisions"]
    assert [(each["status"], each["comment"]) for each in trail] == [
        ("rejected", "a joke"),
        ("open", ""),
    ]


def test_a_recoding_is_checked_against_the_labels(open_site, tmp_path):
    (tmp_path / "labels.csv").write_text("drug,reaction\nsertraline,nausea\n")
    site = open_site(labels=tmp_path / "labels.csv")
    site.add_posts(make_flagged_post(id="1", listed=True))
    assert site.post_decision("1", "recoded", reactions=[{"term": "rash"}]).json()["unlisted"]


def test_a_large_store_is_recounted_behind_the_requests(open_site, monkeypatch):
    monkeypatch.setattr(cache, "MAX_UNCACHED_REPORTS", 0)
    site = open_site()
    for expected, term in enumerate(("nausea", "rash"), 1):
        site.add_posts(make_flagged_post(term=term))
        wait_until(
            lambda total=expected: site.get_json("signals", all=True)["total"] == total, "a count"
        )


def test_signals_by_drug_and_period(open_site):
    site = open_site()
    site.add_posts(
        *(make_flagged_post("lisinopril", "cough", posted_at="2026-03-01") for _ in range(12))
    )
    site.add_posts(*(make_flagged_post(term=term) for term in ("nausea", "rash") * 20))
    [pair] = site.get_json("signals", drug="Zestril")["pairs"]
    assert [pair[cell] for cell in "abcd"] == [12, 0, 0, 40] and pair["signal"]
    assert site.get_json("signals", drug="lisinopril", since="2026-03-02", all=True)["pairs"] == []


def test_bad_requests_name_their_cause_and_change_nothing(site):
    site.add_posts(make_flagged_post(id="1"))
    get = site.http.get
    for response, status, cause in [
        (get("/api/v1/findings?durg=x"), 422, "durg"),
        (get("/api/v1/findings?since=yesterday"), 422, "since"),
        (get("/api/v1/findings?source=%00"), 422, "source"),
        (get("/api/v1/findings?cursor=1_0_0.5_9"), 422, "cursor"),
        (get(f"/api/v1/findings?cursor={2**70}"), 422, "cursor"),
        (get("/api/v1/findings/zz"), 404, "no such post"),
        (get("/posts/00"), 404, "no such post"),
        (site.post_decision("1", "maybe"), 422, "status"),
        (site.post_decision("1", "recoded"), 422, "reactions"),
        (site.post_decision("1", "recoded", reactions=[]), 422, "all 1"),
        (site.post_decision("1", "recoded", reactions=[{"term": "qqq"}]), 422, "vocabulary"),
        (site.post_decision("1", None), 422, "comment"),
        (site.post_decision("1", None, details={"age_years": "old"}), 422, "age_years"),
        (get("/api/v1/findings?q=%22"), 422, "`q`"),
        (get("/api/v1/export?q=%22"), 422, "`q`"),
        (site.post_decision("1", "confirmed", seq=99), 409, "changed"),
        (site.post_decision("1", "confirmed", comment="x" * 200_000), 413, "bytes"),
    ]:
        assert (response.status_code, cause in response.text) == (status, True), response.text
    assert site.get_post("1")["decisions"] == []


def test_the_description_is_whole_and_true(open_site):
    site = open_site()
    site.add_posts(make_flagged_post(id="1"))
    description = site.get_json("openapi.json")
    schemas = description["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(description))) <= set(schemas)
    assert "/api/v1/findings/{key}/decisions" in description["paths"]
    assert set(site.get_post("1")) == set(schemas["StoredPost"]["required"])


def test_exports(site, tmp_path):
    formula = f"=1+1 {COPIED} é"
    site.add_posts(
        make_flagged_post(id="1", text=formula, posted_at="2026-01-01T10:00:00+02:00"),
        make_flagged_post(id="copy", text=f"{formula}!"),
        make_flagged_post(id="2"),
        make_flagged_post(id="unread"),
    )
    site.post_decision("1", "confirmed", comment="@risk")
    site.post_decision("2", "rejected")

    def export_posts(**query):
        return site.http.get("/api/v1/export", params=query).raise_for_status().content

    row, _ = csv.DictReader(io.StringIO(export_posts(status="confirmed").decode("utf-8-sig")))
    assert (row["text"], row["comment"]) == (f"'{formula}", "'@risk")
    assert row["posted_at"] == "2026-01-01T08:00:00Z" and row["received_at"] < row["reviewed_at"]
    assert json.loads(export_posts(format="jsonl").splitlines()[0]) == site.get_post("1")
    (tmp_path / "training.jsonl").write_bytes(export_posts(format="training"))
    yes, no = read_labelled_posts(tmp_path / "training.jsonl")
    assert [yes.text[span.start : span.end] for span in yes.reactions] == ["nausea"]
    assert (yes.adr, no.adr, no.reactions) == (True, False, [])


@pytest.mark.parametrize("few", [0, 5_000])
def test_a_combination_brand_finds_only_its_combination(site, monkeypatch, few):
    monkeypatch.setattr(filters, "_MAX_CANDIDATES", few)
    site.add_posts(
        make_flagged_post("amphetamine + dextroamphetamine", id="1"),
        make_flagged_post("dextroamphetamine", id="2"),
        make_flagged_post(),
    )
    assert site.list_ids(drug="Adderall") == ["1"]
    assert site.list_ids(drug="dextroamphetamine") == ["2", "1"]
    exported = site.http.get("/api/v1/export?drug=dextroamphetamine&format=jsonl").text
    assert [json.loads(line)["id"] for line in exported.splitlines()] == ["1", "2"]
    assert "dextroamphetamine" in site.http.get("/?drug=adderall").text
