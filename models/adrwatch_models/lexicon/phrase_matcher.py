"""Matches multi-word phrases on token boundaries."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ahocorasick_rs import AhoCorasick, MatchKind

from adrwatch_models.text.cache import Memo
from adrwatch_models.text.tokenizer import tokenize_chunk

_OTHER_WORD = " "
_FIRST_SYMBOL = 0x10000  # above the surrogates, which AhoCorasick rejects


class PhraseMatcher[T]:
    """Encodes each word as one character, so that Aho-Corasick offsets are token indices."""

    def __init__(
        self, phrases: Mapping[tuple[str, ...], T], normalize_word: Callable[[str], str]
    ) -> None:
        """`normalize_word` converts a token to the form of the words in `phrases`."""
        words = dict.fromkeys(word for phrase in phrases for word in phrase)
        symbols = {word: chr(_FIRST_SYMBOL + index) for index, word in enumerate(words)}
        self._values = list(phrases.values())

        def get_symbol(token: str) -> str:
            return symbols.get(normalize_word(token), _OTHER_WORD)

        def encode_chunk(chunk: bytes) -> str:
            return "".join(map(get_symbol, tokenize_chunk(chunk.decode())))

        self._get_symbol = Memo(get_symbol).__getitem__
        self._encode_chunk = Memo(encode_chunk).__getitem__
        self._search = AhoCorasick(
            ["".join(symbols[word] for word in phrase) for phrase in phrases],
            matchkind=MatchKind.LeftmostLongest,
        ).find_matches_as_indexes

    def may_match(self, chunks: Iterable[bytes]) -> bool:
        """Return False only if `find_matches` would find nothing in the text of `chunks`."""
        return bool(self._search("".join(map(self._encode_chunk, chunks))))

    def find_matches(self, tokens: Sequence[str]) -> list[tuple[T, int, int]]:
        """Return the leftmost-longest non-overlapping matches, each with its token range."""
        matches = self._search("".join(map(self._get_symbol, tokens)))
        return [(self._values[index], start, end) for index, start, end in matches]
