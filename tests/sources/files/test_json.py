import json
from datetime import UTC, datetime

import pytest

from adrwatch.core.post import Deletion
from adrwatch.sources.files.tweets import Includes, parse_v2_tweet


def test_v2_pages_events_and_flattened_tweets(read, sample):
    result = read(sample("twarc2.jsonl"))
    assert [(p.id, p.repost_of, p.author, p.text) for p in result.posts] == [
        ("11", None, "7", "Lexapro & no sleep for days"),
        ("12", "5", "9", "Ozempic made me sick"),
        ("13", None, None, "Zoloft rash, I meant"),
        ("15", "5", "9", "Ozempic made me sick"),
    ]
    edit = result.posts[2]
    assert (edit.edited_at, edit.lang) == (datetime(2024, 3, 26, 10, tzinfo=UTC), None)
    assert result.skipped == {"notice": 1}


def test_indented_or_large_page_is_read_and_an_invalid_tweet_affects_no_other(read):
    data = [{"id": str(n), "text": "word " * 500} for n in range(500)] + [{"id": "501"}, None]
    for indent in (None, 2):
        result = read(json.dumps({"data": data}, indent=indent))
        assert len(result.posts) == 500
        assert result.errors[0].startswith("1: The field `text` is missing")
        assert result.errors[1:] == ["1: Expected a JSON object"]


def test_v1_tweets_retweets_and_notices(read, sample):
    result = read(sample("v1.jsonl"))
    assert [(p.source, p.id, p.repost_of, p.text) for p in result.posts] == [
        ("twitter", "21", None, "Statins and sore legs > a month"),
        ("twitter", "22", "6", "Xanax wiped my memory"),
    ]
    assert result.posts[0].posted_at == datetime(2018, 10, 10, 20, 19, 24, tzinfo=UTC)
    assert result.deletions == [Deletion(source="twitter", id="21")]
    assert result.skipped == {"notice": 1}


def test_twitter_archive_is_read(read, sample):
    assert [(p.id, p.text) for p in read(sample("tweets.js")).posts] == [
        ("31", "Prednisone & 3am again")
    ]


def test_a_reddit_comment_and_submission_may_share_a_number(read, sample):
    result = read(sample("reddit.jsonl"))
    assert [(p.id, p.author, p.text) for p in result.posts] == [
        ("t1_a1", "someone", "Accutane split my lips"),
        ("t3_a1", None, "Wellbutrin tinnitus?"),
    ]
    assert result.posts[0].posted_at == result.posts[1].posted_at
    assert result.skipped == {"without text": 1}


def test_native_text_is_unchanged_and_blank_lines_are_counted(read):
    result = read('oops\n[1]\n\n{"text": "a &amp; b", "created_at": "whenever"}\n')
    assert (result.texts, result.skipped) == (["a &amp; b"], {"empty": 1})
    assert [error[0] for error in result.errors] == ["1", "2"]


def test_options_apply_to_json(read):
    line = '{"id": 1, "story": "itchy", "rating": 10}\n'
    assert "--text-column" in read(line).errors[0]
    (post,) = read(line, text_column="story", drug="aspirin", rating_scale=10, source="poll").posts
    assert (post.text, post.drug, post.rating, post.source) == ("itchy", "aspirin", 5, "poll")


def test_an_array_equals_its_lines_across_chunks(read):
    posts = [{"text": f'é ] "{n}" ' * 30} for n in range(9000)]
    lines = read("\n".join(map(json.dumps, posts)))
    assert len(lines.posts) == 9000
    assert read(json.dumps(posts, ensure_ascii=False, indent=1)).posts == lines.posts


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        ('{"text": oops}]', "2: Not valid JSON"),
        ("", "2: The array has no closing bracket"),
        ('{"a":' * 100_000, "2: The JSON is nested too deeply"),
        ("7]", "2: Expected a JSON object"),
    ],
    ids=["broken", "unclosed", "deep", "number"],
)
def test_invalid_array_yields_the_elements_before_the_error(read, rest, error):
    result = read('[{"text": "a"},\n' + rest)
    assert result.texts == ["a"]
    assert result.errors[0].startswith(error)


def test_deep_nesting_rejects_only_its_line(read):
    tweet = '{"id_str": "1", "text": "a"}\n'
    result = read(tweet + '{"a":' * 100_000 + "\n" + tweet)
    assert (result.texts, result.errors) == (["a", "a"], ["2: The JSON is nested too deeply"])


@pytest.mark.parametrize("unknown", ["conversation_id", "id_str", "public_metrics"])
@pytest.mark.parametrize("own", [{"source": "x"}, {"author": "bob"}, {"url": "https://a.test/1"}])
def test_unknown_field_does_not_change_the_detected_format(read, own, unknown):
    post = {"id": "1", "text": "nausea", **own}
    expected = read(json.dumps(post)).posts
    post[unknown] = "9"
    for content in (post, [post], {"data": [post]}):
        assert read(json.dumps(content)).posts == expected


def test_an_edit_under_the_post_field_names_keeps_the_first_id():
    tweet = {"id": "2", "text": "edited", "edit_history_post_ids": ["1", "2"]}
    assert parse_v2_tweet(tweet, Includes({}, {}))["id"] == "1"
