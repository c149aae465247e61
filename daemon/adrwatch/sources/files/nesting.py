"""Finds the posts inside nested JSON, and flattens each to a row with dotted column names."""

from collections.abc import Iterator, Sequence
from typing import Any

from adrwatch.sources.files.aliases import FIELD_BY_ALIAS, normalize_header, normalize_path
from adrwatch.sources.files.context import SkipReason

type Json = dict[str, Any]

#: Keys under which APIs and archives list their posts.
COLLECTION_KEYS = (
    *("data", "children", "orderedItems", "feed", "posts", "statuses", "tweets", "comments"),
    *("reviews", "items", "results", "records", "messages"),
)
_MAX_DEPTH = 5


def iter_nested_posts(
    value: object, text_paths: Sequence[str], prefix: str = ""
) -> Iterator[tuple[str, object]]:
    """Yield each post in `value` with its dotted path, or why an entry is not a post."""
    if isinstance(value, list):
        if not value:
            yield prefix, SkipReason.NOTICE
        for element in value:
            yield from iter_nested_posts(element, text_paths, prefix)
    elif not isinstance(value, dict):
        yield prefix, value
    elif "actor" in value and "object" in value:  # an ActivityPub activity; a boost has only a URL
        note = value["object"]
        is_post = isinstance(note, dict) and "content" in note
        yield (
            f"{prefix}object.",
            {"attributedTo": value["actor"]} | note if is_post else SkipReason.NO_TEXT,
        )
    elif isinstance(value.get("reblog"), dict):
        yield prefix, value["reblog"]
    elif value.get("kind") == "more" and "data" in value:  # Reddit's link to further comments
        yield prefix, SkipReason.NOTICE
    elif key := _find_collection_key(value, text_paths, prefix):
        yield from iter_nested_posts(value[key], text_paths, f"{prefix}{key}.")
    else:
        yield prefix, value
        if replies := get_replies(value):
            yield from iter_nested_posts(replies, text_paths, prefix)


def _find_collection_key(value: Json, text_paths: Sequence[str], prefix: str) -> str | None:
    """Return the key of the posts that `value` wraps, or None if `value` is itself a post."""
    if "text" in value and not text_paths:
        return None
    for key, child in value.items():
        is_list = isinstance(child, list) and (not child or isinstance(child[0], dict))
        if not is_list and not (key == "data" and isinstance(child, dict)):
            continue
        if any(path.replace("[]", "").startswith(f"{prefix}{key}.") for path in text_paths):
            return key
        if key in COLLECTION_KEYS and not _has_text(value | {key: None}, text_paths):
            return key
    return None


def _has_text(value: Json, text_paths: Sequence[str]) -> bool:
    """Return whether `value` has a text field of its own. A status `message` is not one."""
    selected = set(map(normalize_path, text_paths))
    names = {normalize_header(key) for key, cell in flatten_object(value).items() if cell}
    names -= {"message"}
    is_submission = "title" in value and "selftext" in value
    return is_submission or any(n in selected or FIELD_BY_ALIAS.get(n) == "text" for n in names)


def get_replies(post: Json) -> object:
    """Return the replies that Reddit, YouTube and scrapers nest in a post."""
    replies = post.get("replies") or post.get("comments")
    if isinstance(replies, dict):
        replies = replies if replies.get("kind") == "Listing" else replies.get("comments")
    is_nested = isinstance(replies, dict) or (
        isinstance(replies, list) and replies and isinstance(replies[0], dict)
    )
    return replies if is_nested and "text" not in post else None


def flatten_object(value: Json, prefix: str = "", depth: int = 1) -> dict[str, str]:
    """Return the cells of `value` by dotted path. Lists of objects are omitted."""
    cells = {}
    for key, child in value.items():
        if isinstance(child, str):
            cells[prefix + key] = child
        elif isinstance(child, dict):
            if depth < _MAX_DEPTH:
                cells |= flatten_object(child, f"{prefix}{key}.", depth + 1)
        elif not isinstance(child, list) or (child and isinstance(child[0], str)):
            cells[prefix + key] = format_cell(child)
    return cells


def format_cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(element for element in value if isinstance(element, str))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
