"""Converts the comments and submissions of Reddit dumps and listings to the post format."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from adrwatch.sources.files.markup import unescape_entities

SOURCE = "reddit"
HEADERS = {"title": "`title`", "text": "`selftext` or `body`", "id": "`id`"}
HEADERS |= {"posted_at": "`created_utc`", "author": "`author`"}
REMOVED_TEXTS = frozenset({"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"})
_MISSING = REMOVED_TEXTS | {None, ""}


def parse_reddit_item(item: dict[str, Any]) -> dict[str, Any]:
    """Return no fields if all of the text was deleted or removed."""
    title, text = item.get("title"), item.get("selftext") or item.get("body")
    if title in _MISSING and text in _MISSING:
        return {}
    author, edited = item.get("author"), item.get("edited")
    fields = {
        "id": item["id"],
        "text": "" if text in _MISSING else unescape_entities(str.strip(text or "")),
        "kind": "tweet",
        "author": None if author in _MISSING else author,
        "url": item.get("permalink"),
        "community": item.get("subreddit"),
        "context": item.get("link_title"),
        "posted_at": _parse_timestamp(item["created_utc"]),
    }
    if title and title not in _MISSING:
        fields["title"] = unescape_entities(title.strip())
    if edited and edited not in (True, "False", "True"):
        fields["edited_at"] = _parse_timestamp(edited)
    qualify_fields(fields, is_submission=bool(title) or "body" not in item)
    return fields


def qualify_fields(fields: dict[str, Any], is_submission: bool) -> None:
    """Make the URL absolute, and prefix the id: comments and submissions share numbers."""
    if "id" in fields and (post_id := str(fields["id"]))[:3] not in ("t1_", "t3_"):
        fields["id"] = ("t3_" if is_submission else "t1_") + post_id
    if (url := fields.get("url")) and url[0] == "/":
        fields["url"] = f"https://www.reddit.com{url}"


def _parse_timestamp(seconds: Any) -> object:
    """Return any other value than Unix seconds as a string, for `ParseContext` to parse."""
    with suppress(ValueError, TypeError, OverflowError, OSError):
        return datetime.fromtimestamp(float(seconds), UTC)
    return seconds and str(seconds)
