from types import SimpleNamespace

import pytest

from adrwatch.config.settings import WebSettings, load_settings
from adrwatch.core.errors import UsageError
from adrwatch.web.auth import COOKIE, AuthMiddleware
from support.site import make_flagged_post

TOKENS = {"kim": "a long token of kim's", "lee": "a long token of lee's"}
PRIVATE = ["/", "/signals", "/drugs/sertraline", "/api/v1/findings", "/api/v1/export"]


def make_listener(host):
    return SimpleNamespace(getsockname=lambda: (host, 8321))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_off_loopback_it_needs_tokens_or_no_pages(host):
    with pytest.raises(UsageError, match=r"web\.tokens"):
        AuthMiddleware(WebSettings(), make_listener(host))
    AuthMiddleware(WebSettings(tokens=TOKENS), make_listener(host))
    AuthMiddleware(WebSettings(enabled=False), make_listener(host))


def test_tokens_are_long_and_each_has_one_holder(monkeypatch):
    monkeypatch.setenv("ADRWATCH_WEB__TOKENS__KIM", "hunter2")
    with pytest.raises(UsageError, match="16") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)
    for name in ("KIM", "LEE"):
        monkeypatch.setenv(f"ADRWATCH_WEB__TOKENS__{name}", "1" * 20)
    with pytest.raises(UsageError, match="share"):
        load_settings()


def test_disabled_it_serves_only_probes(open_site):
    site = open_site(web={"enabled": False})
    assert {site.http.get(path).status_code for path in PRIVATE} == {404}
    assert site.http.get("/metrics").status_code == 200


def test_a_token_opens_everything_and_signs_decisions(open_site):
    site = open_site(web={"tokens": TOKENS})
    site.add_posts(make_flagged_post(id="1"))
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"{COOKIE}=99999999999.0"}):
        assert {site.http.get(path, headers=headers).status_code for path in PRIVATE} == {303, 401}
        assert site.post_decision("1", "rejected", headers).status_code == 401
    assert site.http.get("/healthz").status_code == 200
    lee = {"Authorization": f"Bearer {TOKENS['lee']}"}
    assert {site.http.get(path, headers=lee).status_code for path in PRIVATE} == {200}
    assert site.post_decision("1", "rejected", lee).json()["reviewed_by"] == "lee"


def test_a_session_ends_with_its_token_or_its_time(open_site):
    site = open_site(web={"tokens": TOKENS})
    signed_in = site.http.post("/login?next=//example.org", data={"token": TOKENS["kim"]})
    assert signed_in.headers["location"] == "/"
    cookie = signed_in.cookies[COOKIE]
    expired = AuthMiddleware(WebSettings(tokens=TOKENS), make_listener("::1")).sign_session(
        "kim", "1000"
    )
    for tokens, session, status in [
        (TOKENS, cookie, 200),
        (TOKENS, expired, 401),
        ({"lee": TOKENS["lee"]}, cookie, 401),
    ]:
        worker = open_site(web={"tokens": tokens}).http
        sent = {"Cookie": f"{COOKIE}={session}"}
        assert worker.get("/api/v1/gaps", headers=sent).status_code == status


def test_sign_out_ends_only_that_session_on_every_worker(open_site):
    first, second = (open_site(web={"tokens": TOKENS}).http for _ in range(2))
    logins = [first.post("/login", data={"token": TOKENS["kim"]}) for _ in range(2)]
    sessions = [{"Cookie": f"{COOKIE}={login.cookies[COOKIE]}"} for login in logins]
    assert first.post("/logout", headers=sessions[0]).status_code == 303
    assert [second.get("/api/v1/gaps", headers=each).status_code for each in sessions] == [401, 200]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:8321"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_website_is_refused(open_site, headers):
    site = open_site()
    site.add_posts(make_flagged_post(id="1"))
    assert site.http.get("/api/v1/findings", headers=headers).status_code == 403
    assert site.post_decision("1", "rejected", headers).status_code == 403
    assert site.get_post("1")["status"] == "open"
