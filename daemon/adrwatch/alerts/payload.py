"""Builds an alert from an outbox entry and its post's current values."""

import re
from collections.abc import Iterable
from urllib.parse import quote

import msgspec

from adrwatch.alerts.schema import VERSION, Alert, FindingData, PairData, PostData
from adrwatch.config.base import format_http_url
from adrwatch.config.settings import Settings
from adrwatch.store.outbox import AlertPost, OutboxEntry

MAX_ALERT_BYTES = 20_000  # as Standard Webhooks advises
MAX_NAMES = 20
NAME_CHARS = 64
TEXT_CHARS = 1_500

_CONTROL_CHARACTERS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def get_base_url(settings: Settings) -> str:
    """Return the URL of the review pages, without a trailing slash."""
    if settings.alerts.base_url:
        return settings.alerts.base_url.rstrip("/")
    host, port = settings.http_address
    return format_http_url("localhost" if host in ("0.0.0.0", "::") else host, port)


def build_alert(entry: OutboxEntry, base: str, *, with_text: bool) -> Alert:
    alert = Alert(VERSION, entry.id, entry.type, entry.created_at, entry.rule, base)
    if entry.post:
        alert.post = _build_post_data(entry.post, with_text)
        alert.link = f"{base}/posts/{alert.post.key}"
        while alert.post.findings and len(msgspec.json.encode(alert)) >= MAX_ALERT_BYTES:
            alert.post.findings.pop()
    elif entry.pair:
        alert.pair = pair = msgspec.convert(entry.pair, PairData)
        alert.link = f"{base}/drugs/{quote(pair.drug, safe='')}?reaction={quote(pair.reaction)}"
        pair.drug, pair.reaction = (
            collapse_to_line(n, NAME_CHARS) for n in (pair.drug, pair.reaction)
        )
    return alert


def collapse_to_line(text: str, max_chars: int) -> str:
    """Replace control characters, so that `text` cannot inject a line into a message."""
    return _truncate_text(_CONTROL_CHARACTERS.sub(" ", text).strip(), max_chars)


def _build_post_data(post: AlertPost, with_text: bool) -> PostData:
    findings = sorted(post.findings, key=lambda each: (not each.serious, each.listed is True))
    return PostData(
        key=post.key.hex(),
        source=collapse_to_line(post.source, NAME_CHARS),
        day=post.day,
        drugs=_format_names(post.drugs),
        reactions=_format_names(dict.fromkeys(each.term for each in post.findings if each.term)),
        score=round(post.score, 4),
        serious=post.serious,
        unlisted=post.unlisted,
        marks=post.marks.split(),
        model=post.model,
        dated=post.dated,
        findings=[
            FindingData(
                each.drug and collapse_to_line(each.drug, NAME_CHARS),
                each.term and collapse_to_line(each.term, NAME_CHARS),
                each.serious,
                each.listed,
            )
            for each in findings
        ],
        text=_truncate_text(post.text, TEXT_CHARS) if with_text and post.text else None,
    )


def _format_names(names: Iterable[str]) -> list[str]:
    return [collapse_to_line(name, NAME_CHARS) for name in names][:MAX_NAMES]


def _truncate_text(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"
