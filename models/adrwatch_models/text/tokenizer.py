"""Splits text into tokens: links, handles, words, punctuation and emoji.

Tokens keep their spelling and map back to character offsets, so the matchers, the networks and the
tagger share one set of indices. `split_chunks` and `split_ascii_words` are faster approximations
for the filters that run on every post: `bytes.translate` lowercases and strips punctuation at once.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import iadd
from string import ascii_lowercase, ascii_uppercase, punctuation

from adrwatch_models.text.cache import Memo

_LETTERS = r"[^\W_]++(?:[\u0300-\u036f\u00ad\u200b]++[^\W_]*+)*+"
_TOKEN = re.compile(
    rf"""
      (?:[hH]ttps?://|www\.)\S++
    | \#?(?:[^\W_]{{1,2}}-(?=[^\W\d_]))?{_LETTERS}(?:(?:['’`]|&\#0?39;){_LETTERS})*+
    | [.!?,;:\n]++
    | (?<!\w)@\w++
    | &(?:\#?\w{{1,8}};)?
    | [\u2600-\u27bf\U0001f300-\U0001faff]
    """,
    re.VERBOSE,
)

#: Replaces every drug name, so that no network can learn one. The tokenizer never produces it.
DRUG_TOKEN = "<drug>"


def tokenize_chunk(chunk: str) -> tuple[str, ...]:
    """Return the tokens of `chunk`, which contains no space."""
    return (chunk,) if chunk.isalpha() else tuple(_TOKEN.findall(chunk))


# No token contains a space, and most chunks recur, so tokenization is cached per chunk.
_tokenize_chunk_cached = Memo(tokenize_chunk).__getitem__


def tokenize_text(text: str) -> list[str]:
    return reduce(iadd, map(_tokenize_chunk_cached, text.split(" ")), [])


def find_token_offsets(text: str, tokens: Iterable[str]) -> list[int]:
    """Return the character offset in `text` of each of its `tokens`."""
    offsets = []
    end = 0
    for token in tokens:
        offsets.append(start := text.find(token, end))
        end = start + len(token)
    return offsets


def is_punctuation(token: str) -> bool:
    return token[0] in ".!?,;:\n"


def is_sentence_end(token: str) -> bool:
    return token[0] in ".!?\n"


def find_sentence_ranges(tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
    ends = [index + 1 for index, token in enumerate(tokens) if token and is_sentence_end(token)]
    return pairwise([0, *ends, len(tokens)])


def _build_lowercase_table(separators: str) -> bytes:
    spaces = " " * len(separators)
    return bytes.maketrans(
        (ascii_uppercase + separators).encode(), (ascii_lowercase + spaces).encode()
    )


_CHUNK_TABLE = _build_lowercase_table('.,!?:()[]"/*')
_WORD_TABLE = _build_lowercase_table(punctuation.replace("@", ""))
_IGNORED_CHARACTERS = re.compile("[’\u0300-\u036f\u00ad\u200b]")


def split_chunks(text: str) -> list[bytes]:
    """Return lower-case UTF-8 chunks, split only at word boundaries. Links are split too."""
    return text.encode(errors="replace").translate(_CHUNK_TABLE).split()


def split_ascii_words(text: str) -> list[bytes]:
    """Return ASCII words without punctuation. Most equal the result of `normalize_token`."""
    text = html.unescape(text)
    if not text.isascii():
        text = _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", text))
    return text.encode("ascii", "replace").translate(_WORD_TABLE, b"'`").split()
