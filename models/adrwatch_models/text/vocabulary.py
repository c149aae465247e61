"""Maps words to the ids of their vectors."""

import re
from collections.abc import Sequence
from pathlib import Path

from adrwatch_models.manifest import VOCABULARY_FILE, read_manifest, read_verified_file
from adrwatch_models.text.cache import Memo
from adrwatch_models.text.normalization import NUMBER, collapse_repeats, normalize_token
from adrwatch_models.text.tokenizer import DRUG_TOKEN, is_punctuation

#: The first entries of every vocabulary. The padding id, 0, also marks a dropped token.
RESERVED = ("<padding>", "<unknown>", DRUG_TOKEN)
UNKNOWN = 1

_BRITISH_SPELLING = re.compile(r"[ao]e(?=\w)|is(?=e|ing|ation)|our")
_US_SPELLINGS = {"ae": "e", "oe": "e", "is": "iz", "our": "or"}


def _convert_spelling(match: re.Match[str]) -> str:
    return _US_SPELLINGS[match[0]]


def is_word(normalized: str) -> bool:
    return bool(normalized) and normalized != NUMBER and not is_punctuation(normalized)


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` is `RESERVED`, followed by the words in descending order of frequency."""
        self.words = words
        self._ids = {word: index for index, word in enumerate(words)}
        collapsed_words = collapse_repeats("\n".join(words)).split("\n")
        self._ids_by_collapsed_word = dict(
            zip(reversed(collapsed_words), reversed(range(len(words))), strict=True)
        )
        self._get_id = Memo(self._look_up_id).__getitem__

    def __len__(self) -> int:
        return len(self.words)

    def encode_tokens(self, tokens: Sequence[str]) -> list[int]:
        """Return the ids of the tokens that are not dropped, or `[UNKNOWN]` if there are none."""
        return list(filter(None, map(self._get_id, tokens))) or [UNKNOWN]

    def find_token_indices(self, tokens: Sequence[str]) -> list[int]:
        """Return the index in `tokens` of each id that `encode_tokens` returns."""
        return [index for index, word in enumerate(map(self._get_id, tokens)) if word]

    def _look_up_id(self, token: str) -> int:
        word = token if token.islower() and token in self._ids else normalize_token(token)
        for spelling in word, _BRITISH_SPELLING.sub(_convert_spelling, word):
            if spelling in self._ids:
                return self._ids[spelling]
        return (
            self._ids_by_collapsed_word.get(collapse_repeats(word), UNKNOWN) if is_word(word) else 0
        )


def load_vocabulary(directory: Path) -> Vocabulary:
    """Load the vocabulary of the model in `directory` without its networks."""
    return Vocabulary(read_words(directory))


def read_words(directory: Path) -> list[str]:
    content = read_verified_file(directory, VOCABULARY_FILE, read_manifest(directory))
    return content.decode().split()
