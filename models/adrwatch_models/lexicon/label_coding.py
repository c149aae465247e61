"""Codes the clinical wordings of product labels to reaction terms."""

import re
from collections import defaultdict

from adrwatch_models.lexicon.files import LEXICON_DIRECTORY, read_entries, read_word_lists
from adrwatch_models.lexicon.reaction_terms import ReactionTerms, stem_token

_OUTSIDE_HEAD = "outside"
_WILDCARD = "*"
_BRITISH_SPELLING = re.compile(r"[ao](?=e[a-z]{2}|ea\b)|(?<=\w\wo)u(?=r(?:s|ed|al|ation)?\b)")
_BRITISH_SUFFIX = re.compile(r"(?<=[lnrt]i)s(?=(?:ed|ation|ing)\b)")
_QUALIFIER = re.compile(
    r"\b(?:nos|acute|chronic|generalized|aggravated|worsened|mild|moderate|severe|transient"
    r"|unspecified)\b|\(.*?\)"
)
_WORD = re.compile(r"\w+")
_STOP_WORDS = frozenset({"of", "in", "and", "the", "to", "s"})


class LabelCoder:
    def __init__(self, terms: ReactionTerms) -> None:
        self._terms = terms
        self._covered_terms = read_word_lists("label_coverage.txt")
        self._exact: dict[frozenset[str], set[str]] = defaultdict(set)
        self._wildcards: dict[frozenset[str], set[str]] = defaultdict(set)
        for head, wordings, _ in read_entries(LEXICON_DIRECTORY / "label_wordings.txt"):
            for wording in wordings:
                index = self._wildcards if wording.startswith(_WILDCARD) else self._exact
                index[_stem_words(wording)].update({head} - {_OUTSIDE_HEAD})

    def find_terms(self, wording: str) -> set[str] | None:
        """Return the terms that `wording` names.

        The result is empty if `wording` is known to be outside the vocabulary, and None if it is
        unmatched.
        """
        wording = wording.lower()
        respelled = _BRITISH_SUFFIX.sub("z", _BRITISH_SPELLING.sub("", wording))
        unqualified = _QUALIFIER.sub("", respelled)
        for variant in (respelled, wording, unqualified):
            if (words := _stem_words(variant)) in self._exact:
                return self._exact[words]
            if term := self._terms.find_exact_term(variant):
                return {term.name}
        matches = [pattern for pattern in self._wildcards if pattern <= words]
        if not matches:
            return None
        length = max(map(len, matches))
        return {name for each in matches if len(each) == length for name in self._wildcards[each]}

    def add_covered_terms(self, names: set[str]) -> set[str]:
        """Return the terms `names` with their lay variants and milder forms."""
        return names.union(*(self._covered_terms.get(name, ()) for name in names))


def _stem_words(wording: str) -> frozenset[str]:
    return frozenset(stem_token(word) for word in _WORD.findall(wording) if word not in _STOP_WORDS)
