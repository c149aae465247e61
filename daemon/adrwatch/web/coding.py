"""Converts the `reactions` of a decision request into the reviewer values that the store keeps."""

from itertools import zip_longest

from msgspec.structs import replace

from adrwatch.core.errors import UsageError
from adrwatch.store.filters import resolve_product
from adrwatch.store.findings import Coded, StoredReaction
from adrwatch.store.reader import StoredPost
from adrwatch.store.rows import mask_name
from adrwatch.web.schemas import NewDecision, Recoded
from adrwatch_models.lexicon import Lexicon


def build_coding(lexicon: Lexicon, post: StoredPost, decision: NewDecision) -> list[Coded]:
    """Raises UsageError for a missing entry or an unknown term."""
    entries = decision.reactions or []
    if len(entries) < len(post.reactions):
        raise UsageError(
            f"`reactions` must have an entry for all {len(post.reactions)} reactions of the post, "
            f"got {len(entries)}."
        )
    drug_names = [each.drug for each in post.findings if each.drug] + [d.name for d in post.drugs]
    added = StoredReaction(None, None, None, next(iter(drug_names), None), None, cleared=True)
    coding = []
    for entry, current in zip_longest(entries, post.reactions):
        coded = _apply_entry(lexicon, entry, current or added, drug_names)
        if decision.serious is not None and entry.serious is None:
            coded.serious = None
        coding.append(coded)
    return coding


def _apply_entry(
    lexicon: Lexicon, entry: Recoded, current: StoredReaction, drug_names: list[str]
) -> Coded:
    coded = Coded(current.term, current.drug, current.listed, current.serious, current.cleared)
    if "term" in entry.model_fields_set:
        coded.term = lexicon.resolve_reaction(entry.term)
        coded.cleared = coded.term is None
    if coded.term and coded.term != current.term:
        if (term := lexicon.find_term(coded.term)) is None:
            raise UsageError(f"“{entry.term}” is not a term of the vocabulary.")
        coded.serious = current.serious or term.serious
    if "drug" in entry.model_fields_set:
        coded.drug = _resolve_drug(lexicon, entry.drug, drug_names)
    if (coded.term, coded.drug) != (current.term, current.drug):
        coded.listed = lexicon.is_listed(coded.drug, coded.term)
    return coded if entry.serious is None else replace(coded, serious=entry.serious)


def _resolve_drug(lexicon: Lexicon, name: str | None, drug_names: list[str]) -> str | None:
    if name in drug_names:
        return name
    product = resolve_product(lexicon, name)
    return product and mask_name(product)
