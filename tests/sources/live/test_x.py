import json
import time
from datetime import UTC, datetime

import pytest

from adrwatch.sources.x import budget, compliance
from support.services import HOLD, FakeX

post, tweet = FakeX.make_post, FakeX.make_tweet


def count_posts_read(x):
    return sum(json.loads(x.values["x.posts_read"]).values())


def build_search_condition(x):
    return lambda: x.server.searches and x.values["x.backfill"] == "[]"


def test_long_posts_edits_and_retweets(x):
    retweet = post(4, "RT @a: cut…", referenced_tweets=[{"type": "retweeted", "id": "3"}])
    script = [
        post(1, "cut…", note_tweet={"text": "whole &amp; long"}),
        post(2, "edited", edit_history_tweet_ids=["1", "2"]),
        retweet | {"includes": {"tweets": [tweet(3, "the original")]}},
    ]
    x.run([*script, HOLD], until=lambda: len(x.posts) == 3)
    assert x.texts == ["whole & long", "edited", "the original"]
    assert [(p.source, p.repost_of or p.id) for p in x.posts] == [
        ("x", "1"),
        ("x", "1"),
        ("x", "3"),
    ]
    assert [bool(p.edited_at) for p in x.posts] == [False, True, False]
    assert "note_tweet" in x.server.connections[0]["tweet.fields"]
    assert x.server.connections[0]["expansions"] == "referenced_tweets.id"


def test_a_gap_is_filled_page_by_page(x):
    x.set_position(past_time := int(time.time()) - 600)
    x.server.pages = [
        {"data": [tweet(3, "cut", note_tweet={"text": "three"}), {}], "meta": {"next_token": "n"}},
        429,
        {"data": [tweet(2, "two")], "meta": {}},
    ]
    x.run(until=build_search_condition(x))
    first, _, last = x.server.searches[:3]
    assert datetime.fromisoformat(first["start_time"]).timestamp() == past_time - 30
    assert last == first | {"next_token": "n"}
    assert (x.texts, len(x.unreadable), count_posts_read(x)) == (["three", "two"], 1, 3)
    assert 60 in x.delays
    assert x.gaps == []


def test_a_search_resumes_after_a_restart(x):
    x.set_position(time.time() - 600)
    x.server.pages = [{"data": [tweet(3, "three")], "meta": {"next_token": "n"}}, 429]
    x.should_block = lambda seconds: seconds >= 60
    x.run(until=lambda: len(x.server.searches) == 2)
    x.server.pages = [{"data": [tweet(2, "two")]}]
    x.run(until=lambda: "two" in x.texts)
    assert x.server.searches[2]["next_token"] == "n"


def test_an_interval_before_the_search_window_is_a_gap(x):
    x.set_position(time.time() - 9 * 86_400)
    x.run(until=build_search_condition(x))
    [gap] = x.gaps
    assert (gap.end - gap.start).days == 2


@pytest.mark.parametrize("pages", [[403], [500] * 8])
def test_failed_search_is_a_gap_and_the_stream_continues(x, pages):
    x.set_position(time.time() - 600)
    x.server.pages = list(pages)
    assert not x.run([0.5, post(1), HOLD], until=lambda: x.gaps and x.posts)
    assert (x.gaps[0].end - x.gaps[0].start).total_seconds() >= 600


def test_monthly_usage_persists_across_restarts_and_resets_each_month(x, caplog, monkeypatch):
    monkeypatch.setattr(budget, "_get_current_time", lambda: datetime(2026, 12, 31, tzinfo=UTC))
    table = {"monthly_cap": 3, "backfill": False}
    x.run([post(1), post(2), HOLD], until=lambda: len(x.posts) == 2, **table)
    x.run([post(3), HOLD], until=lambda: "paused" in caplog.text, **table)
    assert (len(x.posts), count_posts_read(x), x.gaps[-1].end) == (3, 3, None)
    assert "resumes on 2027-01-01" in caplog.text

    x.run(until=lambda: caplog.text.count("paused") == 2, **table)
    assert len(x.server.connections) == 2

    monkeypatch.setattr(budget, "_get_current_time", lambda: datetime(2027, 1, 1, tzinfo=UTC))
    x.run([post(4), HOLD], until=lambda: len(x.posts) == 4, **table)
    assert count_posts_read(x) == 1


def test_search_stays_within_the_cap(x):
    x.set_position(time.time() - 600)
    x.server.pages = [{"data": [tweet(n) for n in range(12)], "meta": {"next_token": "n"}}]
    x.run(until=build_search_condition(x), monthly_cap=38)
    assert [search["max_results"] for search in x.server.searches] == ["12"]
    assert len(x.gaps) == 1


def make_quote_page():
    references = [{"type": "quoted", "id": "1"}, {"type": "replied_to", "id": "2"}]
    quoted = tweet(1, "truncated", note_tweet={"text": "zoloft &amp; me"})
    quote = tweet(4, "same here", referenced_tweets=references, edit_history_tweet_ids=["3", "4"])
    return {"data": [quote], "includes": {"tweets": [quoted, tweet(2, "parent")]}}


def test_the_stream_supplies_context_and_counts_expansions(x):
    page = make_quote_page()
    reply = post(5, referenced_tweets=[{"type": "replied_to", "id": "2"}])
    script = [
        page | {"data": page["data"][0]},
        reply | {"includes": {"tweets": [tweet(2, "parent")]}},
    ]
    x.run([*script, reply, HOLD], until=lambda: len(x.posts) == 3)
    assert x.contexts == ["zoloft & me", "parent", None]
    assert count_posts_read(x) == 6


@pytest.mark.parametrize("uses_post_names", [True, False])
def test_search_reads_edits_and_expansions_under_either_field_names(x, uses_post_names, caplog):
    x.set_position(time.time() - 600)
    x.server.uses_post_names, x.server.pages = uses_post_names, [make_quote_page()]
    x.run(until=build_search_condition(x))
    [edit] = x.posts
    assert (edit.id, edit.context, bool(edit.edited_at)) == ("3", "zoloft & me", True)
    assert count_posts_read(x) == 3
    assert "Unexpected parameter" not in caplog.text


def test_a_slow_compliance_job_is_resumed_after_an_error_and_a_restart(x, monkeypatch):
    monkeypatch.setattr(compliance, "POLL_SECONDS", 3_600)
    x.stored, x.server.results = ["1"], [{"id": "1", "action": "delete", "reason": "deleted"}]
    x.server.job_statuses = [*["in_progress"] * 30, 503]
    x.should_block = lambda seconds: seconds != 3_600
    x.run(until=lambda: not x.server.job_statuses, keep="posts")
    assert (x.delays, x.deletions) == ([3_600] * 30, [])

    x.run(until=lambda: x.deletions, keep="posts")
    assert (len(x.server.jobs), x.server.uploads) == (1, [["1"]])


def test_a_compliance_job_waits_for_another_active_job(x, caplog):
    x.stored, x.server.jobs = ["1"], {"1": {"status": "in_progress"}}

    def finish_other_job():
        if "another active job" in caplog.text:
            x.server.jobs["1"]["status"] = "complete"
        return x.server.uploads

    x.run(until=finish_other_job, keep="posts")
    assert x.server.uploads == [["1"]]


@pytest.mark.parametrize("saved_job_exists", [True, False])
def test_a_saved_job_without_an_upload_is_completed_or_replaced(x, saved_job_exists):
    x.stored, x.values["x.compliance"] = ["1"], json.dumps({"active_job_id": "7"})
    if saved_job_exists:
        url = f"http://{x.server.address}/signed/7?signature=a%2Fb"
        x.server.jobs["7"] = {"status": "created", "upload_url": url, "download_url": url}
    x.run(until=lambda: x.server.uploads, keep="posts")
    assert ("7" in x.server.jobs, len(x.server.jobs)) == (saved_job_exists, 1)


def test_the_compliance_job_applies_deletions_and_edits_once_a_day(x):
    x.stored = ["1", "2", "3", "4"]
    x.server.job_statuses = ["failed", "in_progress"]
    x.server.results = [
        {"id": "1", "action": "delete", "reason": "protected"},
        {"id": "2", "action": "delete", "reason": "scrub_geo"},
        {"id": "3", "action": "rehydrate", "reason": "tweet_edited"},
    ]
    history = {"edit_history_tweet_ids": ["3", "5"]}
    x.server.tweets = {"3": tweet(3, "old", **history), "5": tweet(5, "new", **history)}
    x.run(until=lambda: json.loads(x.values.get("x.compliance", "{}")).get("at"), keep="posts")
    assert x.server.uploads == [x.stored] * 2
    assert [(d.source, d.id) for d in x.deletions] == [("x", "1")]
    assert [(p.id, p.text) for p in x.posts] == [("3", "new")]

    x.run([0.5, post(6), HOLD], until=lambda: len(x.posts) == 2, keep="posts")
    assert len(x.server.uploads) == 2


def test_findings_need_no_compliance_job(x):
    x.stored = ["1"]
    x.run([0.5, post(1), HOLD], until=lambda: x.posts)
    assert x.server.uploads == []
