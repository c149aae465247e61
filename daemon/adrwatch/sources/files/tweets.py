"""Converts tweets from X's APIs, twarc2 and account archives to the post format."""

from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from adrwatch.sources.files.markup import separate_links, unescape_entities

Json = dict[str, Any]

# Not "x": that is the live source, which by default keeps no text.
SOURCE = "twitter"
V2_HEADERS = {"text": "`note_tweet` or `text`", "id": "`id`"}
V2_HEADERS |= {"posted_at": "`created_at`", "author": "`author_id`"}
V1_HEADERS = {"text": "`full_text` or `text`", "id": "`id_str`"}
V1_HEADERS |= {"posted_at": "`created_at`", "author": "`user.id_str`"}
_NO_LANGUAGE = frozenset({"und", "zxx", "qam", "qct", "qht", "qme", "qst"})


class Includes(NamedTuple):
    """The objects that a page or stream event includes by reference, keyed by id."""

    tweets: dict[str, Json]
    handles: dict[str, str]


def format_url(tweet_id: str) -> str:
    return f"https://x.com/i/status/{tweet_id}"


def index_included_tweets(response: Json) -> dict[str, Json]:
    """Return the tweets that a page or stream event includes by reference, keyed by id."""
    try:
        includes = response["includes"]
        return {tweet["id"]: tweet for tweet in includes.get("tweets") or includes["posts"]}
    except AttributeError, KeyError, TypeError:
        return {}


def list_references(tweet: Json) -> list[Json]:
    """The stream says "tweets" in its field names where search and lookup say "posts"."""
    return tweet.get("referenced_tweets") or tweet.get("referenced_posts") or []


def list_version_ids(tweet: Json) -> list[str]:
    history = tweet.get("edit_history_tweet_ids") or tweet.get("edit_history_post_ids")
    return history or [tweet["id"]]


def index_includes(response: Json) -> Includes:
    handles = {}
    with suppress(KeyError, TypeError):
        handles = {user["id"]: user["username"] for user in response["includes"]["users"]}
    return Includes(index_included_tweets(response), handles)


def parse_v2_tweet(tweet: Json, includes: Includes) -> Json:
    included, handles = includes
    for reference in list_references(tweet):
        if reference["type"] == "retweeted":
            # twarc2's flattened form holds the original in the reference itself.
            original = {"text": tweet["text"]} | included.get(reference["id"], reference)
            original = {"created_at": tweet.get("created_at")} | original
            return _build_retweet(tweet["id"], _parse_v2_fields(original, handles))
    fields = _parse_v2_fields(tweet, handles)
    for reference in list_references(tweet):  # the parent or the quoted tweet
        if text := included.get(reference["id"], reference).get("text"):
            fields["context"] = unescape_entities(text)
    return fields


def _parse_v2_fields(tweet: Json, handles: dict[str, str]) -> Json:
    long_form = tweet.get("note_tweet") or tweet.get("note_post") or tweet
    first_id = list_version_ids(tweet)[0]
    fields = _build_fields(first_id, long_form["text"], tweet.get("author_id"), tweet.get("lang"))
    fields["posted_at"] = tweet.get("created_at")
    author = tweet.get("author")  # twarc2's flattened form
    handle = author.get("username") if isinstance(author, dict) else None
    fields["author_handle"] = handle or handles.get(str(fields["author"]))
    if first_id != tweet["id"]:
        fields["edited_at"] = tweet.get("created_at")
    return fields


def parse_v1_tweet(tweet: Json) -> Json:
    if original := tweet.get("retweeted_status"):
        return _build_retweet(tweet["id_str"], parse_v1_tweet(original))
    long_form = tweet.get("extended_tweet") or tweet
    text = long_form.get("full_text") or long_form["text"]
    user = tweet.get("user") or {}
    fields = _build_fields(tweet["id_str"], text, user.get("id_str"), tweet.get("lang"))
    fields["author_handle"] = user.get("screen_name")
    if quoted := tweet.get("quoted_status"):
        fields["context"] = quoted.get("full_text") or quoted.get("text")
    if created := tweet.get("created_at"):
        try:
            fields["posted_at"] = parsedate_to_datetime(created)
        except ValueError:
            fields["posted_at"] = created  # newer archives write ISO 8601
    return fields


def parse_v1_deletion(notice: Json) -> Json:
    status = notice["delete"]["status"]
    return {"id": status.get("id_str") or status["id"], "deleted": True}


def _build_retweet(retweet_id: str, original: Json) -> Json:
    return original | {
        "id": retweet_id,
        "repost_of": original["id"],
        "original_author": original["author"],
    }


def _build_fields(tweet_id: str, text: str, author: str | None, lang: str | None) -> Json:
    return {
        "id": tweet_id,
        "text": separate_links(unescape_entities(text)),
        "kind": "tweet",
        "author": author,
        "url": format_url(tweet_id),
        "lang": None if lang in _NO_LANGUAGE else lang,
    }
