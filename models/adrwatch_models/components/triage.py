"""Marks posts that report pregnancy, withdrawal or misuse."""

from collections.abc import Sequence
from typing import get_args

from adrwatch_models.document import Document
from adrwatch_models.lexicon.files import CUES_FILE, read_word_lists
from adrwatch_models.lexicon.phrase_matcher import PhraseMatcher
from adrwatch_models.lexicon.reaction_terms import stem_token
from adrwatch_models.text.normalization import normalize_token
from adrwatch_models.text.tokenizer import DRUG_TOKEN, is_punctuation, tokenize_text
from adrwatch_models.verdict import Mark

_MARKS: tuple[Mark, ...] = get_args(Mark)
_NEGATION_TOKENS = 4


class Triage:
    def __init__(self, *, keep_exposures: bool) -> None:
        self._keep_exposures = keep_exposures
        lists = read_word_lists(CUES_FILE)
        self._negations = set(lists["denial"])
        self._personal = set(lists["personal"])
        self._facts = set(lists["fact"])
        objects = [[DRUG_TOKEN], *([noun] for noun in lists["things"])]
        objects += [[word, *noun] for word in ("my", "the", "this") for noun in objects]
        phrases = {
            tuple(map(stem_token, tokenize_text(phrase) + ending)): cue
            for cue in (*_MARKS, "figurative")
            for phrase in lists[cue]
            for ending in (objects if phrase.endswith("*") else [[]])
        }
        self._find_matches = PhraseMatcher(phrases, stem_token).find_matches

    def mark_documents(self, documents: list[Document]) -> list[Document]:
        """Set `marks`. With `keep_exposures`, also set `keep` on pregnancy and misuse reports."""
        for document in documents:
            tokens = document.masked_tokens
            document.marks = self.find_marks(tokens)
            if self._keep_exposures and self._is_exposure(tokens, document.marks):
                document.keep = True
        return documents

    def find_marks(self, tokens: Sequence[str]) -> list[Mark]:
        cues = {
            cue
            for cue, start, _ in self._find_matches(tokens)
            if not self._is_negated(tokens, start, cue)
        }
        return [mark for mark in _MARKS if mark in cues]

    def _is_exposure(self, tokens: Sequence[str], marks: Sequence[Mark]) -> bool:
        """Return True for a personal account of pregnancy or misuse, as opposed to news."""
        return ("pregnancy" in marks or "misuse" in marks) and not self._personal.isdisjoint(
            map(normalize_token, tokens)
        )

    def _is_negated(self, tokens: Sequence[str], start: int, cue: str) -> bool:
        words = list(map(normalize_token, tokens[max(0, start - _NEGATION_TOKENS) : start]))
        for index, word in reversed(list(enumerate(words))):
            if word in self._facts or (word and is_punctuation(word)):
                return False
            if words[index - 1 : index] == ["so"]:
                return False
            # "If I miss a dose, I get dizzy" still reports withdrawal.
            if word in self._negations and (
                cue != "withdrawal" or word in ("no", "zero", "without")
            ):
                return True
        return False
