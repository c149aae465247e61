"""Converts Mastodon statuses to posts and deletions."""

from contextlib import suppress
from html.parser import HTMLParser
from typing import Any, cast

from adrwatch.core.post import STREAMED_DELETION, Post, Record, parse_record
from adrwatch.sources.live.context_text import build_context_text
from adrwatch.sources.live.recent_posts import RecentPostCache

SOURCE = "mastodon"

type Status = dict[str, Any]


class StatusParser:
    """Parses the statuses of the server `host`, and applies each result to `recent_posts`."""

    def __init__(self, host: str, recent_posts: RecentPostCache) -> None:
        # A post's id is not the global `uri`, because a deletion has only the server's own id.
        self.id_prefix = f"{host}/"
        self._recent_posts = recent_posts

    def parse_deletion(self, status_id: str) -> Record:
        fields = {"source": SOURCE, "id": f"{self.id_prefix}{status_id}"} | STREAMED_DELETION
        self._recent_posts.apply_record(deletion := parse_record(fields))
        return deletion

    def parse_status(self, status: Status) -> Post:
        post = self._build_post(status)
        quoted = (status.get("quote") or {}).get("quoted_status")
        if quoted and not is_private(quoted):
            with suppress(ValueError):  # an invalid quoted post does not invalidate this one
                post.context = build_context_text(self._build_post(quoted))
        parent_id = status.get("in_reply_to_id")
        self._recent_posts.apply_record(post, [f"{self.id_prefix}{parent_id}"] if parent_id else ())
        return post

    def _build_post(self, status: Status) -> Post:
        account = status.get("account") or {}
        handle = account.get("acct")
        if handle and "@" not in handle:  # a local account
            handle += f"@{self.id_prefix.removesuffix('/')}"
        post = parse_record(
            {
                "source": SOURCE,
                "id": f"{self.id_prefix}{status['id']}",
                "text": _get_status_text(status),
                "author": account.get("url") or account.get("acct"),
                "author_handle": handle,
                "url": status.get("url") or status.get("uri"),
                "lang": status.get("language"),
                "posted_at": status.get("created_at"),
                "edited_at": status.get("edited_at"),
            }
        )
        return cast(Post, post)

    def is_cached(self, status_id: str) -> bool:
        """Return whether the status is recent, names a drug and has not been deleted."""
        return f"{self.id_prefix}{status_id}" in self._recent_posts


def is_private(status: Status) -> bool:
    return status.get("visibility") in ("private", "direct")


def _get_status_text(status: Status) -> str:
    parts = (status.get("spoiler_text"), extract_text(status["content"]))
    return "\n\n".join(filter(None, parts))


class _TextExtractor(HTMLParser):
    text = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.text += {"br": "\n", "li": "\n", "p": "\n\n", "blockquote": "\n\n"}.get(tag, "")

    def handle_data(self, data: str) -> None:
        self.text += data


def extract_text(html: str) -> str:
    extractor = _TextExtractor()
    extractor.feed(html)
    extractor.close()
    return extractor.text.strip()
