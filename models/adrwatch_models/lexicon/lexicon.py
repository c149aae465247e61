"""The one lexicon instance that the detector, the alert rules and the pages share."""

import logging
from collections.abc import Container, Mapping
from functools import cached_property

from adrwatch_models.document import Term
from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.lexicon.hierarchy import Hierarchy
from adrwatch_models.lexicon.labels import LabelTable
from adrwatch_models.lexicon.meddra import read_codings
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.lexicon.watchlist import read_watchlist
from adrwatch_models.manifest import PRETRAINED_DIRECTORY
from adrwatch_models.options import Options
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.text.vocabulary import read_words
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, Coding

log = logging.getLogger(__name__)

#: The symptom in the question for a tweet that matches no reaction term.
GENERIC_SYMPTOM = "side effects"


class Lexicon:
    """The built-in lists plus the `watchlist`, `labels` and `meddra` files of `options`.

    Each part is loaded on first use, which raises ModelError if one of its files is invalid.
    """

    def __init__(self, options: Options | None = None) -> None:
        self._options = options or Options()

    @cached_property
    def reactions(self) -> ReactionTerms:
        return ReactionTerms()

    @cached_property
    def drugs(self) -> DrugMatcher:
        if not self._options.watchlist:
            return DrugMatcher()
        watchlist = read_watchlist(self._options.watchlist)
        return DrugMatcher(watchlist, read_words(self._options.model or PRETRAINED_DIRECTORY))

    @cached_property
    def labels(self) -> LabelTable | None:
        path = self._options.labels
        return LabelTable(path, self.drugs, self.reactions, self.drug_classes) if path else None

    @cached_property
    def codings(self) -> dict[str, Coding]:
        """MedDRA codings by term name; empty without `meddra`."""
        directory = self._options.meddra
        return read_codings(directory, self.reactions) if directory else {}

    @cached_property
    def terms_by_name(self) -> dict[str, Term]:
        return {term.name: term for term in self.reactions.terms}

    @cached_property
    def term_groups(self) -> Hierarchy:
        return Hierarchy("term_groups.txt")

    @cached_property
    def drug_classes(self) -> Hierarchy:
        return Hierarchy("drug_classes.txt")

    def load_files(self) -> None:
        """Load every part now, so that an invalid file raises ModelError at startup."""
        _ = self.drugs, self.reactions, self.labels, self.codings

    def resolve_drugs(
        self, name: str | None, stored_names: Container[str] = (), *, warn: bool = False
    ) -> tuple[str, ...]:
        """Return the ingredients of a brand or alternative spelling; several for a combination.

        A `name` in `stored_names` is returned unchanged, and a synonym of a class resolves to the
        class. `warn` logs an unknown `name`, so it must be false for request parameters.
        """
        if not (name := _normalize_name(name)):
            return ()
        if name in stored_names:
            return (name,)
        if self.get_class_members(drug_class := name.removesuffix("s")):
            return (drug_class,)
        if warn and not self.drugs.is_known_product(name):
            log.warning("%r is in neither the lexicon nor the watchlist. Is it misspelt?", name)
        return self.drugs.get_ingredients(name) or (name,)

    def find_term(self, name: str) -> Term | None:
        """Return the term that has `name` as its name or as a synonym."""
        return self.terms_by_name.get(_normalize_name(name)) or self.reactions.find_exact_term(name)

    def resolve_reaction(self, name: str | None) -> str | None:
        """Return the name of the term for `name`, or the normalized `name` if there is no term."""
        if not (name := _normalize_name(name)):
            return None
        term = self.find_term(name)
        return term.name if term else name

    def get_term_groups(self, term: str) -> tuple[str, ...]:
        """Return the groups that contain `term`, sorted by name."""
        return self.term_groups.get_parents(term)

    def get_group_terms(self, group: str) -> tuple[str, ...]:
        """Return the terms of `group`; empty if it is not a group's name."""
        return self.term_groups.get_members(group)

    def get_class_members(self, drug_class: str) -> tuple[str, ...]:
        """Return the ingredients of `drug_class`; empty if it is not a class's name."""
        return self.drug_classes.get_members(drug_class)

    def get_drug_classes(self, drug: str) -> tuple[str, ...]:
        """Return the classes of an ingredient, or of any ingredient of a combination, sorted.

        A class belongs to itself and to each class that contains all of its members.
        """
        classes: set[str] = set()
        for name in drug.split(INGREDIENT_SEPARATOR):
            classes.update(self.drug_classes.get_parents(name))
            if members := self.get_class_members(name):
                parents = (set(self.drug_classes.get_parents(member)) for member in members)
                classes |= set.intersection(*parents)
        return tuple(sorted(classes))

    def expand_drug(self, drug: str) -> tuple[str, ...]:
        """Return `drug` and, if it is a class, its subclasses and members."""
        members = set(self.get_class_members(drug))
        classes = self.drug_classes.members_by_parent
        subclasses = {name for name, each in classes.items() if members.issuperset(each)}
        return (drug, *sorted((members | subclasses) - {drug}))

    def resolve_group(self, name: str | None) -> str | None:
        """Return the group called `name`, ignoring case and spacing; None if there is none."""
        name = _normalize_name(name)
        return name if self.get_group_terms(name) else None

    def resolve_terms(self, name: str | None) -> tuple[str, ...]:
        """Return the terms of the group `name`, or else the one result of `resolve_reaction`."""
        if group := self.resolve_group(name):
            return self.get_group_terms(group)
        return (term,) if (term := self.resolve_reaction(name)) else ()

    def is_listed(self, drug: str | None, term: str | None) -> bool | None:
        """Return whether the label of `drug` lists `term`, or None if that is unknown."""
        return self.labels.is_listed(drug, term) if drug and term and self.labels else None

    def list_questions(
        self, text: str, drugs_by_term: Mapping[str | None, str | None], default_drug: str | None
    ) -> list[str]:
        """Return the multi-GRU's questions for a tweet: one per symptom, or the generic one."""
        matches = self.reactions.find_matches(tokenize_text(text))
        symptoms = dict.fromkeys(term.name for term, _, _ in matches)
        return [
            format_question(drugs_by_term.get(symptom) or default_drug, symptom)
            for symptom in symptoms
        ] or [format_question(None, None)]


def _normalize_name(name: str | None) -> str:
    return " ".join((name or "").lower().split())


def format_question(drug: str | None, symptom: str | None) -> str:
    if drug and symptom:
        return f"will taking {drug} cause {symptom}?"
    return f"will this tweet contain {symptom or GENERIC_SYMPTOM}?"
