import pytest
from prometheus_client import REGISTRY

from adrwatch.sources.mastodon import polling, stream
from adrwatch.sources.mastodon.statuses import extract_text
from support.services import HOLD, FakeMastodon

post, make_status = FakeMastodon.make_post, FakeMastodon.make_status
make_deletion = FakeMastodon.make_deletion
DISABLED = {"local": "disabled", "remote": "disabled"}


@pytest.fixture(autouse=True)
def shorten_probe(monkeypatch):
    monkeypatch.setattr(stream, "SUBSCRIPTION_PROBE_SECONDS", 1)


def test_posts_edits_boosts_and_deletions(mastodon):
    script = [
        post(1, "body", spoiler_text="meds", language="en", account={"acct": "a@example.org"}),
        post(1, "edited", "status.update", edited_at="2026-01-02T03:04:05.000Z"),
        post(2, "", reblog={"id": "3", "content": "<p>boosted</p>"}),
        post(4, "for followers", visibility="private"),
        make_deletion(1),
    ]
    mastodon.run([*script, HOLD], until=lambda: mastodon.deletions)
    first, edit, boosted = mastodon.posts
    assert (first.text, first.lang, first.author) == ("meds\n\nbody", "en", "a@example.org")
    assert first.id == edit.id == mastodon.deletions[0].id == "127.0.0.1/1"
    assert edit.edited_at.day == 2
    assert (boosted.id, boosted.text) == ("127.0.0.1/3", "boosted")


def test_subscribes_on_the_streaming_host(mastodon):
    with FakeMastodon() as other:
        mastodon.server.streaming_host = other.address
        mastodon.run(until=lambda: len(other.received) == 2, timelines=["public:local", "#ssri"])
    assert other.received == [
        {"type": "subscribe", "stream": "public:local"},
        {"type": "subscribe", "stream": "hashtag", "tag": "ssri"},
    ]
    assert mastodon.server.connections == []


def test_every_reconnection_is_a_gap(mastodon):
    mastodon.run([post(1), 0.1], [post(2), HOLD], until=lambda: len(mastodon.posts) == 2)
    [gap] = mastodon.gaps
    assert gap.source == "mastodon"
    assert gap.start < gap.end


@pytest.mark.parametrize(("status", "remediation"), [(403, "`token`"), (400, "`timelines`")])
def test_rejected_subscription_stops_the_source(mastodon, caplog, status, remediation):
    assert mastodon.run([{"error": "No", "status": status}, HOLD])
    assert remediation in caplog.text


def test_a_disabled_feed_stops_the_source_and_fails_the_check(mastodon, caplog):
    mastodon.server.timelines_access["live_feeds"] = DISABLED
    assert mastodon.run([post(1), make_deletion(2), HOLD])
    assert "disabled the feed of `public`" in caplog.text
    assert REGISTRY.get_sample_value("adrwatch_source_stopped", {"source": "mastodon"}) == 1
    assert "`public`" in str(mastodon.check_access(timelines=["public", "#ssri"]))


def test_enabled_timelines_are_read_when_others_are_disabled(mastodon, caplog):
    mastodon.server.timelines_access["live_feeds"] = DISABLED
    script = [post(1, "filtered"), post(2, "tagged", stream="hashtag"), HOLD]
    mastodon.run(script, until=lambda: mastodon.posts, timelines=["public:local", "#ssri"])
    assert mastodon.texts == ["tagged"]
    assert "no local posts on `public:local`" in caplog.text


def test_deletions_without_posts_do_not_advance_the_position(mastodon, caplog):
    deletions = [make_deletion(key) for key in range(stream.MAX_CONSECUTIVE_DELETIONS)]
    script = [*deletions, 0.6, make_deletion("last"), HOLD]
    mastodon.run(script, until=lambda: len(mastodon.deletions) > len(deletions))
    [error] = [record for record in caplog.records if "deletions and no post" in record.message]
    assert mastodon.position <= error.created


def test_a_token_without_the_scope_fails_the_check_and_stops_the_source(mastodon, caplog):
    assert "is reachable" in str(mastodon.check_access())
    assert "read:statuses" in str(mastodon.check_access(token=FakeMastodon.WRONG_SCOPE_TOKEN))
    assert mastodon.run(token=FakeMastodon.WRONG_SCOPE_TOKEN)
    assert "read:statuses" in caplog.text


def test_revalidation_applies_the_deletions_and_edits_that_were_not_streamed(mastodon):
    mastodon.stored = [*(f"127.0.0.1/{key}" for key in range(1, 7)), "other.example/7", "8"]
    mastodon.server.statuses = {
        "1": 404,  # not from Mastodon
        "2": 503,
        "3": make_status(3),
        "4": make_status(4, "edited", edited_at="2026-01-02T03:04:05.000Z"),
        "5": make_status(5, visibility="private"),
    }
    mastodon.run(until=lambda: polling.STATE_KEY in mastodon.values)
    assert [deletion.id for deletion in mastodon.deletions] == ["127.0.0.1/5", "127.0.0.1/6"]
    assert mastodon.texts == ["edited"]

    mastodon.server.status_requests.clear()
    mastodon.run([0.1, post(9), HOLD], until=lambda: len(mastodon.posts) == 2)
    assert mastodon.server.status_requests == []


def test_replies_that_the_public_timeline_omits_are_fetched(mastodon, monkeypatch):
    monkeypatch.setattr(polling, "REPLY_DELAY_SECONDS", 0)
    reply = {"in_reply_to_id": "2", "in_reply_to_account_id": "another"}
    mastodon.server.statuses = {
        "3": make_status(3, "it gave me a rash", **reply),
        "4": make_status(4, "unlisted", visibility="unlisted", **reply),
    }
    script = [post(1, "no drug"), post(2, "anyone on zoloft?"), post(3, "omitted", **reply), HOLD]
    mastodon.run(script, until=lambda: len(mastodon.posts) == 3)
    assert {post.text: post.context for post in mastodon.posts} == {
        "no drug": None,
        "anyone on zoloft?": None,
        "it gave me a rash": "anyone on zoloft?",
    }
    assert mastodon.server.status_requests == ["2"]


def test_context_is_the_inline_quote_or_the_cached_parent(mastodon):
    def quote_status(text, **fields):
        return {"state": "accepted", "quoted_status": make_status(9, text, **fields)}

    script = [
        post(1, "starting zoloft"),
        post(2, in_reply_to_id="1"),
        post(3, in_reply_to_id="1", quote=quote_status("prozac &amp; me")),
        post(4, in_reply_to_id="1", quote=quote_status("no drug")),
        post(5, quote=quote_status("prozac", visibility="private")),
        post(6, quote={"state": "pending", "quoted_status": None}),
        make_deletion(1),
        post(7, in_reply_to_id="1"),
    ]
    mastodon.run([*script, HOLD], until=lambda: len(mastodon.posts) == 7)
    parent = "starting zoloft"
    assert mastodon.contexts == [None, parent, "prozac & me", parent, None, None, None]


def test_an_erased_parent_or_quote_is_not_a_context(mastodon):
    mastodon.erased_ids = {"127.0.0.1/1", "127.0.0.1/9"}
    quote = {"state": "accepted", "quoted_status": make_status(9, "prozac")}
    script = [post(1, "starting zoloft"), post(2, in_reply_to_id="1"), post(3, quote=quote)]
    mastodon.run([*script, HOLD], until=lambda: len(mastodon.posts) == 3)
    assert mastodon.contexts == [None] * 3


def test_html_is_converted_to_plain_text():
    html = (
        '<p>5 &lt; 10 &amp;amp; <a href="/t">#<span>zoloft</span></a><br />next</p><p>it&#39;s</p>'
    )
    assert extract_text(html) == "5 < 10 &amp; #zoloft\nnext\n\nit's"
