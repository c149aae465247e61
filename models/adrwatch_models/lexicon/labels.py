"""The reactions that each drug's product label lists."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from adrwatch_models.errors import ModelError
from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.lexicon.files import read_columns, read_text
from adrwatch_models.lexicon.hierarchy import Hierarchy
from adrwatch_models.lexicon.label_coding import LabelCoder
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, UNSPECIFIED_TERM

log = logging.getLogger(__name__)

_DRUG_HEADERS = ("drug", "drug name", "product", "ingredient")
_REACTION_HEADERS = ("reaction", "term", "side effect", "adverse reaction", "preferred term", "pt")
# A slash after a digit or a unit is part of a strength, as in "5/325" and "10 mg/ml".
_INGREDIENT_DELIMITER = re.compile(r"(?<!\d)(?<![\d mc]g)/(?!\d)|[+;]| and ", re.IGNORECASE)
_EXAMPLE_COUNT = 5


class LabelReport(NamedTuple):
    """How much of a label table was coded. The counters hold row counts."""

    row_count: int
    #: The rows whose wording is known to be outside the vocabulary.
    outside_row_count: int
    unmatched_wordings: Counter[str]
    #: The drugs in neither the lexicon nor the watchlist. They keep their own names.
    unknown_drugs: Counter[str]

    def format_summary(self) -> str:
        unmatched_row_count = self.unmatched_wordings.total()
        coded_row_count = self.row_count - self.outside_row_count - unmatched_row_count
        return (
            f"Label table rows: {coded_row_count:,} coded, {self.outside_row_count:,} outside the"
            f" vocabulary, {unmatched_row_count:,} unmatched."
            + _format_examples("Unmatched wordings", self.unmatched_wordings)
            + _format_examples("Drugs not in the lexicon", self.unknown_drugs)
        )


class LabelTable:
    def __init__(
        self, path: Path, drugs: DrugMatcher, terms: ReactionTerms, classes: Hierarchy
    ) -> None:
        """`path` is a table with drug and reaction columns, or a directory of SIDER files."""
        rows = (
            read_sider_pairs(path)
            if path.is_dir()
            else read_columns(path, _DRUG_HEADERS, _REACTION_HEADERS)
        )
        coder = LabelCoder(terms)
        find_terms = cache(coder.find_terms)
        resolve_drug = cache(partial(resolve_label_drug, drugs))
        listed: dict[str, set[str]] = defaultdict(set)
        unmatched_wordings, unknown_drugs = Counter[str](), Counter[str]()
        row_count = outside_row_count = 0
        for product, wording in rows:
            drug, is_known = resolve_drug(product)
            names = find_terms(wording)
            listed[drug].update(names or ())
            row_count += 1
            if names is None:
                unmatched_wordings[wording] += 1
            elif not names:
                outside_row_count += 1
            if not is_known:
                unknown_drugs[product] += 1
        if not row_count:
            raise ModelError(f"{path} lists no reactions.")
        self._classes = classes
        self.terms_by_drug = {drug: coder.add_covered_terms(each) for drug, each in listed.items()}
        self.report = LabelReport(row_count, outside_row_count, unmatched_wordings, unknown_drugs)
        log.info("%s", self.report.format_summary())

    def is_listed(self, drug: str, term: str) -> bool | None:
        """Return whether `term` is listed for an ingredient, combination or class; None if unknown.

        The label of `drug` itself has priority. Otherwise a combination lists what any ingredient
        lists, and a class has the result on which all of its members with a label agree.
        """
        if term == UNSPECIFIED_TERM:
            return None
        if drug in self.terms_by_drug:
            return term in self.terms_by_drug[drug]
        if INGREDIENT_SEPARATOR in drug:
            results = {self.is_listed(each, term) for each in drug.split(INGREDIENT_SEPARATOR)}
            if True in results:
                return True
        else:
            results = {self.is_listed(each, term) for each in self._classes.get_members(drug)}
            results.discard(None)
        return results.pop() if len(results) == 1 else None


def resolve_label_drug(drugs: DrugMatcher, product: str) -> tuple[str, bool]:
    """Return the canonical name of `product`, and whether `drugs` has all of its ingredients.

    Spelling is never corrected: a label's drug that resembles a known name is another drug.
    """
    ingredients: set[str] = set()
    is_known = True
    for part in filter(str.strip, _INGREDIENT_DELIMITER.split(product)):
        if drugs.is_known_product(part) and not _has_corrected_token(drugs, part):
            ingredients.update(drugs.get_ingredients(part))
        else:
            ingredients.add(drugs.strip_dose_and_form(part))
            is_known = False
    return INGREDIENT_SEPARATOR.join(sorted(ingredients)), is_known


def _has_corrected_token(drugs: DrugMatcher, product: str) -> bool:
    return any(
        drugs.find_mentions([token]) and not drugs.is_known_product(token)
        for token in tokenize_text(product)
    )


def _format_examples(title: str, row_counts: Counter[str]) -> str:
    examples = ", ".join(repr(name) for name, _ in row_counts.most_common(_EXAMPLE_COUNT))
    return f" {title}: {len(row_counts):,} (most rows: {examples})." if row_counts else ""


def read_sider_pairs(directory: Path) -> Iterator[list[str]]:
    names = {row[0]: row[-1] for row in _read_sider_rows(directory, "*drug_names.tsv*")}
    return (
        [names[row[0]], row[-1]]
        for row in _read_sider_rows(directory, "meddra_all_se.tsv*")
        if row[0] in names
    )


def _read_sider_rows(directory: Path, pattern: str) -> Iterator[list[str]]:
    path = min(directory.glob(pattern), default=None)
    if path is None:
        raise ModelError(f"{directory} is not a SIDER directory: it has no {pattern.strip('*')}.")
    return (line.split("\t") for line in read_text(path).splitlines() if line)
