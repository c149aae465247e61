"""Splits a post's text at its drug, reaction and detail spans, whole or as an excerpt."""

from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from adrwatch.store.reader import StoredPost

_CHARS_BEFORE = 70
_CHARS_AFTER = 200


class Segment(NamedTuple):
    text: str
    kind: str | None = None  # `drug`, `reaction` or `detail`
    name: str | None = None


def split_spans(post: StoredPost, start: int = 0, end: int | None = None) -> Iterator[Segment]:
    """Yield the segments of `post.text[start:end]`."""
    text = post.text or ""
    end = len(text) if end is None else end
    spans = [(each.start, each.end, "drug", each.name) for each in post.drugs]
    spans += [
        (each.start, each.end, "reaction", each.term or "")
        for each in post.reactions
        if not each.cleared
    ]
    spans += [(each.start, each.end, "detail", name) for name, each in (post.details or {}).items()]
    ranges = [(range(s, e), kind, name) for s, e, kind, name in spans if s is not None and e]
    offsets = (at for span, _, _ in ranges for at in (span.start, span.stop) if start < at < end)
    for left, right in pairwise(sorted({start, end, *offsets})):
        labels = ((kind, name) for span, kind, name in ranges if left in span)
        yield Segment(text[left:right], *next(labels, (None, None)))


def split_excerpt(post: StoredPost, terms: Container[str] = ()) -> Iterator[Segment]:
    """Yield the segments around the first reaction in `terms`, or else the first reaction."""
    text = post.text or ""
    spans = [
        (each.term not in terms, each.start, each.end)
        for each in post.reactions
        if each.start is not None and each.end and not each.cleared
    ]
    _, span_start, span_end = min(spans, default=(True, 0, 0))
    start, end = 0, len(text)
    if span_start > _CHARS_BEFORE:
        start = text.find(" ", span_start - _CHARS_BEFORE, span_start) + 1 or span_start
        yield Segment("… ")
    if span_end + _CHARS_AFTER < len(text):
        end = max(text.rfind(" ", span_end, span_end + _CHARS_AFTER), span_end or _CHARS_AFTER)
    yield from split_spans(post, min(start, end), end)
    if end < len(text):
        yield Segment(" …")
