"""Removes the escapes and markup that exporters add to a post's text."""

import ast
import html
import re
from contextlib import suppress

lazy from adrwatch.sources.mastodon.statuses import extract_text

_ENTITY = re.compile(r"&#?\w{1,31};")
_HTML_TAG = re.compile(r"</(?:p|a|span|div|b|i|em|strong|li)>|<(?:p|br ?/?)>", re.I)
_ESCAPED_WHITESPACE = re.compile(r"(?:\\r)?\\n|\\r|\\t")
# What Python 3 writes for `text.encode()`, as in tweet sets that were collected with old scripts.
_BYTES_LITERAL = re.compile(r"""b(['"])(?:(?!\1)[^\\]|\\[xnrt\\'"])*+\1""")
_ATTACHED_LINK = re.compile(r"(?<=\w)(?=https?://|pic\.twitter\.com/)")
_ATTACHED_WORD = re.compile(r"https://t\.co/\w{10}(?=\w{3})")  # a t.co code has 10 characters


def unescape_entities(text: str) -> str:
    """Resolve HTML entities that end in `;`, so that `&copy=1` in a URL is unchanged."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def separate_links(text: str) -> str:
    """Insert a space between a link and an adjacent word, which would form one token with it."""
    if "/" not in text:
        return text
    for prefix in ("http", "pic.twitter"):
        start = text.find(prefix, 1)
        while start > 0 and not text[start - 1].isalnum():
            start = text.find(prefix, start + 1)
        if start > 0:  # `str.find` is much faster than a pattern that starts with a lookbehind
            text = _ATTACHED_LINK.sub(" ", text)
    return _ATTACHED_WORD.sub(r"\g<0> ", text)


def clean_text(text: str) -> str:
    """Convert a cell to plain text: HTML, entities, escapes and attached links."""
    if text.startswith(("b'", 'b"')) and _BYTES_LITERAL.fullmatch(text):
        with suppress(SyntaxError, ValueError):
            text = ast.literal_eval(text).decode()
    if "\\" in text:
        text = _ESCAPED_WHITESPACE.sub(lambda match: " " if match[0] == r"\t" else "\n", text)
    is_html = "<" in text and _HTML_TAG.search(text)
    text = extract_text(text) if is_html else unescape_entities(text)
    return separate_links(text.replace("\r\n", "\n"))
