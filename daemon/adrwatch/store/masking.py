"""Masks and sanitizes text. Each character is replaced by exactly one, so offsets stay valid."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

# Look-behinds let each alternative start only at the start of a run, which keeps time linear.
_PERSONAL = re.compile(
    r"""
      (?<![\w.%+-]) [\w.%+-]++ (?<!\.)@ [\w-]++ (?:\.[\w-]++)+      # e-mail address
    | (?<=[@＠]) (?<![a-z0-9][@＠]) (?!\d\d?(?:[ap]m)?\b)           # handle, but not "@10pm"
      \w++ (?:[.@-]\w++)*
    | (?: (?<=\bu/) | (?<=\bx\.com/) | (?<=twitter\.com/)           # handle in a link
        | (?<=instagram\.com/) | (?<=facebook\.com/)
        | (?<=bsky\.app/profile/) | (?<=reddit\.com/user/) )
      [\w-]++ (?:[.:][\w-]++)*
    | (?<![\w+])                                                    # phone number
      (?: \+\d (?:[ ().-]{0,2}\d){7,14}
        | (?:1[ .-]?)? \(?\d{3}\)? [ .-]? \d{3} [ .-]? \d{4}
        | \(?0\d{1,4}\)? [ -]? \d{3,4} [ -]? \d{3,4}
        | 0\d (?:[ .]\d\d){4}
        | \d{3} - (?!\d\d[05]0) \d{4} )
      (?!\d) (?![ ]?(?:mg|mcg|ml|iu|units)\b)                       # but not a dose
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Much faster, and rules out most texts: an at sign, a link's slash or seven digits.
_MAY_BE_PERSONAL = re.compile(r"[@＠/\d](?:(?<=[@＠])|(?<=[emruEMRU]/)|(?:[ ().-]{0,2}\d){6})")


def sanitize_text(text: str) -> str:
    """Replace what PostgreSQL or UTF-8 cannot hold: NUL and lone surrogates."""
    if text.isascii() and "\0" not in text:  # much faster than the pattern
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def mask_text(text: str) -> str:
    """Sanitize `text`, and replace handles, e-mail addresses and phone numbers with asterisks."""
    if _MAY_BE_PERSONAL.search(text):
        text = _PERSONAL.sub(lambda match: "*" * len(match[0]), text)
    return sanitize_text(text)
