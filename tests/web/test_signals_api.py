from adrwatch.signals import cache
from support.site import make_flagged_post

PAIR = {"drug": "Zoloft", "reaction": "nausea and vomiting", "by_group": True}


def test_assessment_is_visible_in_a_cached_snapshot(open_site, monkeypatch):
    site = open_site()
    site.add_posts(make_flagged_post(term="nausea"), make_flagged_post(term="vomiting"))
    assert site.get_json("signals/posts", **PAIR)["total"] == 2
    monkeypatch.setattr(cache, "MAX_UNCACHED_REPORTS", 0)
    body = PAIR | {"status": "under_review", "note": "Read the posts."}
    response = site.http.post("/api/v1/signals/assessments", json=body)
    assert response.status_code == 201
    assert response.json() == site.get_json("signals/assessments", **PAIR)
    [pair] = site.get_json("signals", by_group=True, status="under_review")["pairs"]
    assert (pair["count"], pair["note"]) == (2, "Read the posts.") and pair["assessor"]
    assert site.http.get("/api/v1/signals?all=true&format=csv").text.count("sertraline") == 2

    response = site.http.post("/api/v1/signals/assessments", json=body | {"by_group": False})
    assert response.status_code == 422 and "by_group" in response.text
    response = site.http.get("/api/v1/signals?drug=sertralin")
    assert response.status_code == 422 and "Did you mean 'sertraline'" in response.text


def test_report_on_an_empty_database_allows_its_inline_style(open_site):
    site = open_site()
    response = site.http.get("/api/v1/report?drug=Zoloft&since=&compare=&compare=Prozac")
    assert response.status_code == 200 and "No dated post" in response.text
    policy = response.headers["Content-Security-Policy"]
    assert "style-src 'unsafe-inline'" in policy and "script-src" not in policy
    assert site.get_json("report", drug="Zoloft", format="json")["drug"] == "sertraline"
