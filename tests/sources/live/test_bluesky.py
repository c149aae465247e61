import time
from datetime import UTC, datetime

import pytest

from adrwatch.config.sources import BlueskySettings
from adrwatch.sources import bluesky as jetstream
from adrwatch_models.text.language import is_english_post
from support.services import HOLD, PING, FakeJetstream

post, account = FakeJetstream.make_post, FakeJetstream.make_account_event
URI = "at://did:plc:a/app.bsky.feed.post/"


def get_v1_url(server):
    return f"ws://{server.address}"


def list_cursors(server):
    return [query.get("cursor") for query in server.connections]


@pytest.mark.parametrize("is_v1", [False, True])
def test_posts_edits_and_deletions(bluesky, is_v1):
    script = [
        post("k", "hello", langs=["de", "en-GB"]),
        post("k", "changed", "update"),
        post("k", operation="delete"),
        *(account(f"did:{s}", s) for s in (None, "throttled", "deleted", "takendown")),
    ]
    table = {"url": get_v1_url(bluesky.server)} if is_v1 else {}
    bluesky.run([*script, HOLD], until=lambda: len(bluesky.deletions) == 3, **table)
    first, edit = bluesky.posts
    assert (first.id, first.author, first.lang) == (URI + "k", "did:plc:a", "en-GB")
    assert first.url == "https://bsky.app/profile/did:plc:a/post/k"
    assert (first.edited_at, edit.id, bool(edit.edited_at)) == (None, first.id, True)
    assert [d.id or d.author for d in bluesky.deletions] == [
        URI + "k",
        "did:deleted",
        "did:takendown",
    ]
    assert [bool(d.posted_before) for d in bluesky.deletions] == [False, False, True]
    assert bluesky.server.connections == [
        {"wantedCollections" if is_v1 else "collections": "app.bsky.feed.post"}
    ]


def test_a_v1_position_resumes_on_v2_without_a_gap(bluesky):
    past_time = int(time.time()) - 3_600
    bluesky.run(
        [post(1, at=past_time), HOLD], until=lambda: bluesky.posts, url=get_v1_url(bluesky.server)
    )
    bluesky.run(503, [post(2, at=past_time + 1), HOLD], until=lambda: len(bluesky.posts) == 2)
    assert bluesky.server.connections[-1]["cursor"] == f"{past_time - 60}000000"
    assert bluesky.gaps == []


def test_a_silently_clamped_cursor_is_a_gap(bluesky):
    now = int(time.time())
    bluesky.set_position(now - 40 * 3_600)
    bluesky.run([post(1, at=now - 36 * 3_600), HOLD], until=lambda: bluesky.posts)
    [gap] = bluesky.gaps
    assert (gap.start.timestamp(), gap.end.timestamp()) == (now - 40 * 3_600, now - 36 * 3_600)


def test_host_that_only_pings_times_out(bluesky):
    bluesky.run([PING, 0.2] * 1_000, [post(1), HOLD], until=lambda: bluesky.posts, silence=1)
    assert len(bluesky.server.connections) >= 2


@pytest.mark.parametrize("too_old", [False, True])
def test_v2_resumes_by_seq_or_after_cursor_too_old_by_timestamp(bluesky, too_old):
    past_time = int(time.time()) - 30
    bluesky.server.next_seq, bluesky.server.oldest_seq = 41, 42 * too_old
    first = [post(1, at=past_time), {"$type": "error", "error": "ConsumerTooSlow"}, 0.1]
    bluesky.run(first, [post(2, at=past_time + 1), HOLD], until=lambda: len(bluesky.posts) == 2)
    assert list_cursors(bluesky.server) == [None, "41", *[f"{past_time - 60}000000"] * too_old]
    assert bluesky.gaps == bluesky.unreadable == bluesky.server.received == []


def test_http_400_never_discards_the_cursor(bluesky):
    bluesky.set_position(past_time := int(time.time()) - 30)
    bluesky.run(400, [post(1), HOLD], until=lambda: bluesky.posts)
    assert list_cursors(bluesky.server) == [f"{past_time - 60}000000"] * 2


@pytest.mark.parametrize("failure", [503, [HOLD]], ids=["http", "silence"])
def test_the_default_urls_fail_over_with_a_timestamp_cursor(bluesky, failure):
    defaults = BlueskySettings().url
    hosts = [f"jetstream.us-{region}.bsky.network" for region in ("east", "west")]
    assert [(url.scheme, url.host) for url in defaults] == [("wss", host) for host in hosts]
    past_time = int(time.time()) - 30
    with FakeJetstream() as second:
        servers = zip((bluesky.server, second), defaults, strict=True)
        urls = [f"ws://{server.address}{url.path}" for server, url in servers]
        second.scripts = [[post(2, at=past_time + 1), HOLD]]
        scripts = [post(1, at=past_time), 0.1], failure
        bluesky.run(*scripts, until=lambda: len(bluesky.posts) == 2, url=urls, silence=1)
    assert list_cursors(bluesky.server)[:2] == [None, "1"]
    assert list_cursors(second)[0] == f"{past_time - 60}000000"
    assert bluesky.gaps == []


def test_the_check_passes_if_the_second_host_delivers(bluesky, monkeypatch):
    monkeypatch.setattr(jetstream, "HOST_PROBE_SECONDS", 0.2)
    with FakeJetstream() as second:
        second.scripts = [[post(1), HOLD]]
        result = bluesky.check_access(url=[bluesky.server.settings["url"], second.settings["url"]])
    assert "is reachable" in str(result)


def test_posted_at_is_the_earlier_of_a_valid_created_at_and_the_time_seen(bluesky):
    seen_at = datetime.now(UTC).replace(microsecond=0)
    ignored = [
        "2999-01-01T00:00:00Z",
        "1970-01-01T00:00:00Z",
        "0001-01-01T00:00:00+01:00",
        "",
        None,
    ]
    values = ["2019-05-01T14:00:00.000+02:00", *ignored]
    script = [post(1, at=seen_at.timestamp(), createdAt=value) for value in values]
    bluesky.run([*script, HOLD], until=lambda: len(bluesky.posts) == len(values))
    expected = [datetime(2019, 5, 1, 12, tzinfo=UTC), *[seen_at] * len(ignored)]
    assert [each.posted_at for each in bluesky.posts] == expected
    assert bluesky.position == seen_at.timestamp()


def test_an_english_post_with_a_default_language_tag_is_read_as_english(bluesky):
    script = [post(1, "zoloft gave me a rash and it still itches", langs=["ja"]), HOLD]
    bluesky.run(script, until=lambda: bluesky.posts)
    assert is_english_post(bluesky.posts[0].text, bluesky.posts[0].lang)


def test_context_is_the_cached_quote_parent_or_root(bluesky):
    def reply_to(parent, root="absent"):
        return {"parent": {"uri": URI + parent}, "root": {"uri": URI + root}}

    quoted = {"record": {"uri": URI + "p"}}
    cases = [
        (post("z", "starting zoloft"), None),
        (post("p", "prozac day one"), None),
        (post("n", "no drug"), None),
        (post(1, reply=reply_to("z", root="p")), "starting zoloft"),
        (post(2, reply=reply_to("n", root="p")), "prozac day one"),
        (post(3, reply=reply_to("n")), None),
        (post(4, embed=quoted, reply=reply_to("z")), "prozac day one"),
        (post(5, embed={"record": quoted, "media": {}}), "prozac day one"),
        (post(6, embed={"record": "malformed"}, reply=[]), None),
    ]
    script = [
        *(event for event, _ in cases),
        post("z", operation="delete"),
        post(7, reply=reply_to("z")),
        account("did:plc:a", "deleted"),
        post(8, embed=quoted, did="did:plc:b"),
    ]
    bluesky.run([*script, HOLD], until=lambda: len(bluesky.posts) == len(cases) + 2)
    assert bluesky.contexts == [*(expected for _, expected in cases), None, None]
