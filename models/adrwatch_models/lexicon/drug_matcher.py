"""Finds drug mentions in a post."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from adrwatch_models.document import Mention
from adrwatch_models.lexicon.files import (
    LEXICON_DIRECTORY,
    LexiconEntry,
    read_entry_directory,
    read_text,
    read_word_lists,
)
from adrwatch_models.lexicon.phrase_matcher import PhraseMatcher
from adrwatch_models.lexicon.spelling import SpellingCorrector, strip_suffix
from adrwatch_models.text.cache import Memo
from adrwatch_models.text.normalization import fold_token, is_handle_or_link
from adrwatch_models.text.tokenizer import DRUG_TOKEN, split_chunks, tokenize_text
from adrwatch_models.verdict import INGREDIENT_SEPARATOR

_CONTEXT_TOKENS = 6

_INGREDIENT_SEPARATOR = re.compile(r" (?:/|\+|and) ", re.IGNORECASE)
_MIN_UNAMBIGUOUS_LENGTH = 8
# A word of a community's name, such as "WegovyWeightLoss" or "lexapro_support".
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MIN_AFFIX_LENGTH = 6
_MAX_NAME_LENGTH = 30
_ANY_VACCINE = ("vaccine",)
_COVID_VACCINE = ("covid-19 vaccine",)
_COVID_PREFIXES = ("covid", "coronavirus")


class MedicalContext:
    def __init__(self) -> None:
        lists = read_word_lists("context.txt")
        self.forms = set(lists["salts"] + lists["forms"])
        self.counted = set(lists["counted"])
        self._nearby = set(lists["nearby"])
        self._symptoms = set(lists["symptoms"])
        self._non_medical = set(lists["elsewhere"])
        self._before = {tuple(phrase.split()) for phrase in lists["before"]}
        self._after = {tuple(phrase.split()) for phrase in lists["after"]}

    def is_medical(self, tokens: Sequence[str], start: int, end: int, *, misspelled: bool) -> bool:
        before = tuple(map(fold_token, tokens[max(0, start - _CONTEXT_TOKENS) : start]))
        after = tuple(map(fold_token, tokens[end : end + _CONTEXT_TOKENS]))
        neighbours = {word.lstrip("0123456789") for word in before + after}
        if neighbours & self._nearby or (misspelled and neighbours & self._symptoms):
            return True
        return not neighbours & self._non_medical and any(
            before[-length:] in self._before or after[:length] in self._after
            for length in (1, 2, 3)
        )


class DrugName(NamedTuple):
    ingredients: tuple[str, ...]
    needs_context: bool


_NON_DRUG = DrugName((), needs_context=False)


def _fold_words(name: str) -> tuple[str, ...]:
    return tuple(filter(None, map(fold_token, tokenize_text(name.replace("&", " and ")))))


def _expand_names(entries: Iterable[LexiconEntry]) -> Iterator[tuple[tuple[str, ...], DrugName]]:
    for head, names, _ in entries:
        ingredients = tuple(part.strip("? ") for part in head.split("+"))
        for name in [head, *names] if len(ingredients) == 1 else names:
            drug_name = DrugName(ingredients, name.startswith("?"))
            if words := _fold_words(name):
                yield words, drug_name
            if len(words) > 1:
                yield (*words[:-1], words[-1] + "s"), drug_name
            if "-" in name or len(words) > 1:
                yield _fold_words(name.replace("-", " ")), drug_name
                if (
                    len(joined := "".join(words)) >= _MIN_UNAMBIGUOUS_LENGTH
                ):  # "retin-a" must not match "retina"
                    yield (joined,), drug_name


def _select_unambiguous(names: dict[tuple[str, ...], DrugName]) -> Iterator[str]:
    """Return the single-word names that need no medical context."""
    return (words[0] for words, name in names.items() if len(words) == 1 and not name.needs_context)


def mask_drug_tokens(tokens: Sequence[str], mentions: Iterable[Mention]) -> list[str]:
    """Replace each mention with `DRUG_TOKEN` and empty strings, preserving all token indices."""
    masked = list(tokens)
    for _, start, end in mentions:
        masked[start:end] = [DRUG_TOKEN] + [""] * (end - start - 1)
    return masked


class DrugMatcher:
    def __init__(
        self, watchlist: Sequence[LexiconEntry] = (), ordinary_words: Iterable[str] = ()
    ) -> None:
        """No one of `ordinary_words` is taken for a misspelling of a name on the watchlist."""
        entries = read_entry_directory("drugs")
        self._names = dict(_expand_names(entries))
        #: The name of the lexicon file that lists each ingredient.
        self.categories = {entry.head.strip("? "): entry.group for entry in entries}
        lookalikes = set(read_text(LEXICON_DIRECTORY / "lookalikes.txt").split())
        self._correctors = [SpellingCorrector(_select_unambiguous(self._names), lookalikes)]
        watched_names = {
            words: self._resolve_ingredients(name) for words, name in _expand_names(watchlist)
        }
        self._names |= watched_names
        #: The ingredients of each product on the watchlist.
        self.watched_products = {frozenset(name.ingredients) for name in watched_names.values()}
        self._known_words = {word for words in self._names for word in words}
        # The corrector handles plurals, but never receives one that is a word of another name.
        for word in self._known_words:
            if word.endswith("s") and (singular := self._names.get((word[:-1],))):
                self._names.setdefault((word,), singular)
        if watched_names:
            self._correctors.append(
                SpellingCorrector(_select_unambiguous(watched_names), set(ordinary_words))
            )
        # As the longer match, "insulin resistance" hides "insulin".
        non_drugs = {
            (*words[:-1], words[-1] + suffix): _NON_DRUG
            for phrases in read_word_lists("non_drugs.txt").values()
            for words in map(_fold_words, phrases)
            for suffix in ("", "s")
        }
        self._known_words.update(*non_drugs)
        self._matcher = PhraseMatcher(non_drugs | self._names, self._correct_token)
        self._communities = {
            fold_token(name): tuple(drug.split(INGREDIENT_SEPARATOR))
            for drug, names in read_word_lists("communities.txt").items()
            for name in names
        }
        self._unambiguous_names = {
            name.encode() for name in set(_select_unambiguous(self._names)).difference(*non_drugs)
        }
        self._context = MedicalContext()
        #: Returns the ingredients of a review's `drug` field. An unknown product is its own
        #: ingredient.
        self.get_ingredients = Memo(self._find_ingredients).__getitem__
        #: The ingredients of the drug that a subreddit or forum is about; empty if there is none.
        self.get_community_drug = Memo(self._find_community_drug).__getitem__

    def may_contain_drug(self, text: str) -> bool:
        """A fast prefilter: True whenever `find_mentions` has a result, and rarely otherwise."""
        chunks = split_chunks(text)
        if not self._unambiguous_names.isdisjoint(chunks):
            return True
        return self._matcher.may_match(chunks) and bool(self.find_mentions(tokenize_text(text)))

    def find_mentions(self, tokens: Sequence[str]) -> list[Mention]:
        mentions = []
        for name, start, end in self._matcher.find_matches(tokens):
            if name is _NON_DRUG:
                continue
            if end - start > 1 and self._ends_with_count(tokens, end):
                for shorter, first, last in self._matcher.find_matches(tokens[start : end - 1]):
                    mentions.append((shorter.ingredients, start + first, start + last))
            elif self._is_drug_mention(name, tokens, start, end):
                mentions.append((name.ingredients, start, end))
        return self._specify_vaccine(mentions, tokens)

    def is_known_product(self, product: str) -> bool:
        """Return True if `product` contains a lexicon name without spelling correction."""
        tokens = tokenize_text(product)
        return any(
            fold_token(tokens[at]) in self._known_words
            for _, at, _ in self._matcher.find_matches(tokens)
        )

    def strip_dose_and_form(self, product: str) -> str:
        """Return `product` in lower case, without its salt, dose and form."""
        words = product.lower().strip(" .").split()
        rest = [
            word for word in words[1:] if word not in self._context.forms and not word[0].isdigit()
        ]
        return " ".join(words[:1] + rest)

    def _resolve_ingredients(self, name: DrugName) -> DrugName:
        """Map ingredients to canonical names, so that a watchlist can use a brand or UK name."""
        known = (
            self._names.get(_fold_words(each), DrugName((each,), False))
            for each in name.ingredients
        )
        return name._replace(ingredients=tuple(each for name in known for each in name.ingredients))

    def _correct_token(self, token: str) -> str:
        if token in ("&", "&amp;"):
            return "and"
        if is_handle_or_link(token) or not token.lstrip("#")[:1].isalnum():
            return ""
        word = fold_token(token)
        if word in self._known_words:
            return word
        for corrector in self._correctors:
            if name := corrector.correct_word(word, hashtag=token[0] == "#"):
                return name
        return ""

    def _is_drug_mention(self, name: DrugName, tokens: Sequence[str], start: int, end: int) -> bool:
        if name.needs_context:
            medical = self._context.is_medical(tokens, start, end, misspelled=False)
            return medical and not self._is_salt(tokens, start, end)
        # A long misspelling is unlikely to be a typo of another word, so it needs no context.
        return (
            len(tokens[start]) >= _MIN_UNAMBIGUOUS_LENGTH
            or not self._known_words.isdisjoint(
                (word := fold_token(tokens[start]), strip_suffix(word))
            )
            or self._correctors[0].has_phonetic_match(word)
            or self._context.is_medical(tokens, start, end, misspelled=True)
        )

    def _specify_vaccine(self, mentions: list[Mention], tokens: Sequence[str]) -> list[Mention]:
        """Resolve "the vaccine" to the only vaccine that the post names or implies by COVID-19."""
        if all(ingredients != _ANY_VACCINE for ingredients, _, _ in mentions):
            return mentions
        vaccines = {each for each, _, _ in mentions if self.categories.get(each[0]) == "vaccines"}
        if not vaccines and any(fold_token(token).startswith(_COVID_PREFIXES) for token in tokens):
            vaccines = {_COVID_VACCINE}
        if len(vaccines) != 1:
            return mentions
        [vaccine] = vaccines
        return [
            (vaccine if each == _ANY_VACCINE else each, start, end) for each, start, end in mentions
        ]

    def _ends_with_count(self, tokens: Sequence[str], end: int) -> bool:
        following = "".join(tokens[end : end + 1]).lower()
        return tokens[end - 1].isdigit() and following in self._context.counted

    def _find_ingredients(self, product: str) -> tuple[str, ...]:
        names: list[str] = []
        for part in _INGREDIENT_SEPARATOR.split(product):
            tokens = tokenize_text(part)
            # In "losartan potassium" the second word is a salt, and in "potassium tablets" a drug.
            known = [
                ingredient
                for name, start, end in self._matcher.find_matches(tokens)
                if start == 0
                or not self._context.forms.issuperset(map(fold_token, tokens[start:end]))
                for ingredient in name.ingredients
            ]
            names += known or [self.strip_dose_and_form(part)] * any(map(fold_token, tokens))
        return tuple(dict.fromkeys(names))

    def _find_community_drug(self, community: str) -> tuple[str, ...]:
        """Match the listed communities, then a drug name as a word or as a prefix or suffix."""
        name = community.strip().strip("/").rpartition("/")[2]
        if (folded := fold_token(name)) in self._communities:
            return self._communities[folded]
        lengths = range(min(len(folded), _MAX_NAME_LENGTH), _MIN_AFFIX_LENGTH - 1, -1)
        words = [folded, *map(str.lower, _NAME_PART.findall(name))]
        words += [part for length in lengths for part in (folded[:length], folded[-length:])]
        for word in words:
            drug_name = self._names.get((word,))
            if drug_name and not drug_name.needs_context:
                return drug_name.ingredients
        return ()

    def _is_salt(self, tokens: Sequence[str], start: int, end: int) -> bool:
        return (
            end - start == 1
            and fold_token(tokens[start]) in self._context.forms
            and bool(start and self._matcher.find_matches(tokens[start - 1 : start]))
        )
