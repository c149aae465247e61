"""Resolves the drugs, reactions and sources that a user types, and rejects invalid ones."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from adrwatch.core.errors import UsageError
from adrwatch.store.filters import resolve_product
from adrwatch.store.findings import split_ingredients
from adrwatch.store.reports import Scope
from adrwatch_models.lexicon import Lexicon


def validate_scope(scope: Scope, stored_sources: Collection[str]) -> None:
    """Raise UsageError for reversed dates, or a source that is not in `stored_sources`."""
    if scope.since and scope.until and scope.since > scope.until:
        raise UsageError(
            f"`since` ({scope.since}) is later than `until` ({scope.until})."
            f" Did you mean since {scope.until} until {scope.since}?"
        )
    for source in scope.sources:
        if source not in stored_sources:
            raise UsageError(
                f"No counted post has the source {source!r}."
                f"{format_suggestion(source, stored_sources)}"
                f" Stored sources: {', '.join(map(repr, sorted(stored_sources))) or 'none'}."
            )


def resolve_drug(lexicon: Lexicon, name: str, stored_drugs: Collection[str]) -> str:
    """Return the ingredient, combination or class for `name`. Raise UsageError if it is unknown."""
    normalized = " ".join(name.lower().split())
    if normalized in stored_drugs:
        return normalized
    product = resolve_product(lexicon, normalized) or normalized
    is_class = product == normalized.removesuffix("s") and lexicon.get_class_members(product)
    if is_class or all(map(lexicon.drugs.is_known_product, split_ingredients(normalized) or [""])):
        return product
    if product != normalized and lexicon.drugs.is_known_product(product):  # spelling correction
        suggestion = format_suggestion(product, [product])
    else:
        candidates = [*stored_drugs, *lexicon.drug_classes.members_by_parent]
        suggestion = format_suggestion(normalized, candidates)
    raise UsageError(f"{name!r} is not a known drug or class.{suggestion}")


def resolve_reaction(lexicon: Lexicon, name: str, stored_terms: Collection[str] = ()) -> str:
    """Return the group or term for `name`. Raise UsageError if it is unknown."""
    reaction = lexicon.resolve_group(name) or lexicon.resolve_reaction(name)
    candidates = {*stored_terms, *lexicon.terms_by_name, *lexicon.term_groups.members_by_parent}
    if reaction is None or reaction not in candidates:
        suggestion = format_suggestion(name, candidates)
        raise UsageError(f"{name!r} is not a known reaction or group.{suggestion}")
    return reaction


def select_products(lexicon: Lexicon, drug: str, products: Iterable[str]) -> set[str]:
    """Return the `products` that contain `drug` or, if it is a class, one of its members."""
    ingredients, members = set(split_ingredients(drug)), set(lexicon.expand_drug(drug))
    return {
        product
        for product in products
        if not members.isdisjoint(parts := split_ingredients(product))
        or ingredients.issubset(parts)
    }


def format_suggestion(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that names the closest candidate; or ""."""
    matches = get_close_matches(name.lower(), list(candidates), n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""
