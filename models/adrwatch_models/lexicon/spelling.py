"""Corrects drug names that are misspelled, or concatenated with a dose or other words."""

import re
from collections.abc import Collection, Iterable
from functools import partial

from rapidfuzz.distance.OSA import distance

from adrwatch_models.text.normalization import collapse_repeats

_DOSE = re.compile(r"(?<!\d)\d++(?:mg|mcg|ml|g)?$")

#: Shorter names are within one edit of too many ordinary words.
_MIN_CORRECTED_LENGTH = 6
_MIN_TWO_EDIT_LENGTH = 11
_MAX_WORD_LENGTH = 40


def _get_phonetic_key(word: str) -> str:
    """Normalize the letters that are commonly confused."""
    return collapse_repeats(
        word.replace("ph", "f").replace("y", "i").replace("k", "c").replace("z", "s")
    )


def _get_max_edits(length: int) -> int:
    return 2 if length >= _MIN_TWO_EDIT_LENGTH else 1


def strip_suffix(word: str) -> str:
    """Remove a trailing dose or plural "s" from `word`."""
    return word.removesuffix("s") if word.isalpha() else _DOSE.sub("", word)


class SpellingCorrector:
    def __init__(self, names: Iterable[str], ordinary_words: Collection[str]) -> None:
        self._names = set(names)
        self._ordinary_words = ordinary_words
        self._by_phonetic_key: dict[str, str] = {}
        # One edit preserves the prefix or the suffix and changes the length by at most one, so this
        # index has no candidates for most words.
        self._candidates: dict[tuple[str, int], tuple[str, ...]] = {}
        for name in sorted(self._names):
            if len(phonetic := _get_phonetic_key(name)) >= _MIN_CORRECTED_LENGTH:
                self._by_phonetic_key.setdefault(phonetic, name)
                for length in range(len(phonetic) - 2, len(phonetic) + 3):
                    if abs(length - len(phonetic)) <= _get_max_edits(length):
                        for key in (phonetic[:3], length), (phonetic[0] + phonetic[-3:], length):
                            self._candidates[key] = (*self._candidates.get(key, ()), phonetic)

    def correct_word(self, word: str, *, hashtag: bool = False) -> str | None:
        """Return the drug name for the case-folded `word`, or None."""
        if not 4 < len(word) <= _MAX_WORD_LENGTH or word in self._ordinary_words:
            return None
        if (name := strip_suffix(word)) in self._names and len(name) > 3:
            return name
        if len(word) < _MIN_CORRECTED_LENGTH:
            return None
        phonetic = _get_phonetic_key(word)
        length, lookup = len(phonetic), self._candidates.get
        max_edits = _get_max_edits(length)
        candidates = lookup((phonetic[:3], length), ()) + lookup(
            (phonetic[0] + phonetic[-3:], length), ()
        )
        if candidates and (
            matches := [each for each in candidates if distance(phonetic, each) <= max_edits]
        ):
            return self._by_phonetic_key[min(matches, key=partial(distance, phonetic))]
        return self._find_in_hashtag(word) if hashtag else None

    def has_phonetic_match(self, word: str) -> bool:
        return _get_phonetic_key(word) in self._by_phonetic_key

    def _find_in_hashtag(self, hashtag: str) -> str | None:
        for length in range(len(hashtag) - 2, _MIN_CORRECTED_LENGTH - 1, -1):
            for part in hashtag[:length], hashtag[-length:]:
                if part in self._names:
                    return part
        return None
