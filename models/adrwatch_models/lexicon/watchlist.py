"""Reads a watchlist of the user's products, and generates one from Drugs@FDA."""

from collections import defaultdict
from pathlib import Path

from adrwatch_models.errors import ModelError
from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.lexicon.files import LexiconEntry, read_columns, read_entries
from adrwatch_models.manifest import PRETRAINED_DIRECTORY
from adrwatch_models.text.normalization import fold_token
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.text.vocabulary import read_words
from adrwatch_models.verdict import INGREDIENT_SEPARATOR

_MIN_UNAMBIGUOUS_LENGTH = 5
_MAX_BRAND_WORDS = 3


def read_watchlist(path: Path) -> list[LexiconEntry]:
    entries = list(read_entries(path))
    if not entries:
        raise ModelError(f"The watchlist {path} names no product.")
    return entries


def convert_fda_products(products: Path) -> str:
    """Return watchlist lines for ingredients and brands in `products` that the lexicon lacks."""
    drugs = DrugMatcher()
    ordinary_words = set(read_words(PRETRAINED_DIRECTORY))
    brands: dict[str, set[str]] = defaultdict(set)

    def is_new_name(name: str) -> bool:
        return not drugs.is_known_product(name)

    def mark_if_ambiguous(name: str) -> str:
        ambiguous = len(name) < _MIN_UNAMBIGUOUS_LENGTH or all(
            fold_token(word) in ordinary_words for word in tokenize_text(name)
        )
        return "?" * ambiguous + name

    for brand, actives in read_columns(products, ["DrugName"], ["ActiveIngredient"]):
        parts = [part.partition("(")[0].partition(",")[0] for part in actives.split(";")]
        ingredients = sorted({each for part in parts for each in drugs.get_ingredients(part)})
        if not ingredients or any(":" in each for each in ingredients):
            continue
        for ingredient in filter(is_new_name, ingredients):
            brands.setdefault(mark_if_ambiguous(ingredient), set())
        name = drugs.strip_dose_and_form(brand)
        words = name.split()
        if (
            is_new_name(name)
            and name not in ingredients
            and len(words) <= _MAX_BRAND_WORDS
            and all(word.replace("-", "").isalpha() for word in words)
        ):
            head = INGREDIENT_SEPARATOR.join(
                mark_if_ambiguous(each) if is_new_name(each) else each for each in ingredients
            )
            brands[head].add(mark_if_ambiguous(name))
    lines = (f"{head}: {', '.join(sorted(names))}".rstrip(": ") for head, names in brands.items())
    return "# Made from Drugs@FDA. Review it before use.\n" + "\n".join(sorted(lines)) + "\n"
