"""The reaction vocabulary: matches its wordings in a post, and maps a span to a term."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import Stemmer
from rapidfuzz import process
from rapidfuzz.distance import OSA

from adrwatch_models.document import Term
from adrwatch_models.lexicon.files import CUES_FILE, read_entry_directory, read_word_lists
from adrwatch_models.lexicon.phrase_matcher import PhraseMatcher
from adrwatch_models.text.cache import Memo
from adrwatch_models.text.normalization import (
    NUMBER,
    collapse_repeats,
    is_elongated,
    normalize_token,
)
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.verdict import UNSPECIFIED_TERM

_stem_word = Stemmer.Stemmer("english", 0).stemWord
_MIN_CORRECTED_LENGTH = 5
_MAX_STEMMED_LENGTH = 40
_GENERAL_TERMS = {"pain", "swelling", "inflammation", "feeling unwell", "feeling strange"}
# Forms that the stemmer fails to conflate, or wrongly conflates with "dying" and "hospital".
_IRREGULAR = {
    "felt": "feel",
    "couldnt": "cant",
    "cannot": "cant",
    "not": "cant",
    "dont": "cant",
    "didnt": "cant",
    "unable": "cant",
    "higher": "high",
    "lower": "low",
    "slept": "sleep",
    "threw": "throw",
    "thrown": "throw",
    "woke": "wake",
    "lbs": "pound",
    "ambulance": "paramedic",
    "died": "deceased",
    "hospitalized": "inpatient",
    "hospitalised": "inpatient",
    "hospitalization": "inpatient",
}
# Their stems are common words: "a rash all over" must not match overeating. Likewise, "tendon" must
# not match tendonitis.
_UNSTEMMED = {"overeating", "drugged", "personality", "speeding", "combative", "stoned", "winded"}


def _stem_token(token: str) -> str:
    word = normalize_token(token)
    if len(word) > _MAX_STEMMED_LENGTH or word in _UNSTEMMED or word.endswith(("itis", "ism")):
        return word
    if token.lower() in ("i'll", "i’ll"):
        return "will"
    if word == NUMBER and token.endswith(("lb", "lbs", "kg")):
        word = "lbs"
    word = _IRREGULAR.get(word, word)
    return str(_stem_word(collapse_repeats(word) if is_elongated(token) else word))


stem_token = Memo(_stem_token).__getitem__

_STOP_WORDS = frozenset(
    map(
        stem_token,
        tokenize_text(
            "a an the my his her their your our i im ive me it its is am are was were be been being"
            " to of in on at and or with that this so very really have had has"
            " get got some 1 , . ? ! ; :"
        ),
    )
) | {""}


class ReactionTerms:
    def __init__(self) -> None:
        self.terms = [
            Term(name := head.lstrip("!"), system.replace("-", " "), name != head, (name, *names))
            for head, names, system in read_entry_directory("reactions")
        ]
        # Names are added last, so that a name overrides another term's synonym.
        wordings = [(name, term) for term in self.terms for name in term.wordings[1:]]
        wordings += [(term.name, term) for term in self.terms]
        self._phrases = {
            tuple(map(stem_token, tokenize_text(wording))): term for wording, term in wordings
        }
        self.find_matches = PhraseMatcher(self._phrases, stem_token).find_matches
        self._correct_stem_cached = Memo(self._correct_stem).__getitem__

    def find_span_term(self, tokens: Sequence[str]) -> Term | None:
        """Return the term with the most specific wording whose words all occur in `tokens`."""
        stems = tuple(map(stem_token, tokens))
        return (
            self._phrases.get(stems)
            or self._find_contained_term(stems)
            or next((term for term, _, _ in self.find_matches(tokens)), None)
            or self._find_contained_term(list(map(self._correct_stem_cached, stems)))
        )

    def find_exact_term(self, wording: str) -> Term | None:
        """Return the term for exactly the words of `wording`, in any order."""
        stems = tuple(map(stem_token, tokenize_text(wording)))
        return self._phrases.get(stems) or self._by_words.get(frozenset(stems) - _STOP_WORDS)

    @cached_property
    def _by_words(self) -> dict[frozenset[str], Term]:
        # A multi-word phrase must keep two words without its stop words: "the runs" is not "runs".
        return {
            words: term
            for phrase, term in self._phrases.items()
            if len(words := frozenset(phrase) - _STOP_WORDS) >= min(2, len(phrase))
        }

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(word for words in self._by_words for word in words)

    @cached_property
    def _by_rarest_word(self) -> dict[str, list[frozenset[str]]]:
        index = defaultdict(list)
        for words in self._by_words:
            index[min(sorted(words), key=self._word_counts.__getitem__)].append(words)
        return index

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for word in self._word_counts:
            index[word[0]].append(word)
        return index

    def _find_contained_term(self, stems: Sequence[str]) -> Term | None:
        stem_set, index = frozenset(stems), self._by_rarest_word

        def rank_candidate(candidate: tuple[int, frozenset[str]]) -> tuple[int, ...]:
            """Prefer named reactions, more words, specific terms, then the last noun."""
            position, words = candidate
            name = self._by_words[words].name
            return name != UNSPECIFIED_TERM, len(words), name not in _GENERAL_TERMS, position

        candidates = [
            (position, words)
            for position, word in enumerate(stems)
            for words in index.get(word, ())
            if words <= stem_set
        ]
        return self._by_words[max(candidates, key=rank_candidate)[1]] if candidates else None

    def _correct_stem(self, word: str) -> str:
        if len(word) < _MIN_CORRECTED_LENGTH or word in self._word_counts:
            return word
        candidates = self._by_initial.get(word[0], ())
        nearest = process.extractOne(
            word, candidates, scorer=OSA.distance, score_cutoff=1 if len(word) < 8 else 2
        )
        return nearest[0] if nearest else word


def list_serious_phrases(terms: ReactionTerms) -> list[str]:
    """Return every phrase that can make a report serious."""
    wordings = [wording for term in terms.terms if term.serious for wording in term.wordings]
    return wordings + read_word_lists(CUES_FILE)["serious"]
