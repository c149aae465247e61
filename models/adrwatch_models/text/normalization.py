"""The multi-GRU paper's seven preprocessing rules, applied per token.

The tokenizer has already handled spaces, quotes and dots (most of rule I).
"""

import html
import re

from anyascii import anyascii

from adrwatch_models.text.cache import Memo
from adrwatch_models.text.tokenizer import DRUG_TOKEN, is_punctuation

HANDLE = "USERHANDLE"
LINK = "URL"
NUMBER = "NUMBER"

_REPEATS = re.compile(r"(.)\1\1+")
_DOUBLES = re.compile(r"(.)(?=\1)")
_NON_ALPHANUMERIC = re.compile(r"[^a-z0-9]+")


def fold_token(token: str) -> str:
    """Remove case, accents, hash sign, hyphens and apostrophes (rules I, IV and VII)."""
    if token.isascii() and token.isalnum():
        return token.lower()
    unescaped = html.unescape(token)
    return _NON_ALPHANUMERIC.sub(
        "", (unescaped if unescaped.isascii() else anyascii(unescaped)).lower()
    )


def is_handle_or_link(token: str) -> bool:
    return token.startswith(("@", "www.")) or "://" in token


def is_elongated(token: str) -> bool:
    return _REPEATS.search(token) is not None


def collapse_repeats(word: str) -> str:
    """Collapse runs of a character, so that `word` equals its elongated spellings."""
    return _DOUBLES.sub("", word)


def _normalize_token(token: str) -> str:
    if not token or token == DRUG_TOKEN:
        return token
    if token.isalpha():
        return _normalize_word(token)
    if is_handle_or_link(token):  # II and III
        return HANDLE if token[0] == "@" else LINK
    if is_punctuation(token):
        return "?" if "?" in token else token[0].replace("\n", ".")
    if token in ("&", "&amp;"):
        return "and"
    if not token.lstrip("#")[:1].isalnum():  # VII: emoji and entities are not words
        return ""
    return _normalize_word(token)


def _normalize_word(token: str) -> str:
    word = fold_token(token)
    if word == "rt":  # V
        return ""
    if word[:1].isdigit():  # VII
        return NUMBER
    return _REPEATS.sub(lambda run: run[1] * 2, word)  # VI


#: Returns a token's normalized word, or "" if the rules drop it. Punctuation and `NUMBER` are left
#: to the vocabulary, which drops them unless it contains them.
normalize_token = Memo(_normalize_token).__getitem__
