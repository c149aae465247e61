"""Matches findings and pairs against the conditions of a rule or mute."""

from dataclasses import dataclass

from adrwatch.config.alerts import Mute, PairFilterSettings, PostRule
from adrwatch.core.errors import UsageError
from adrwatch.signals.names import resolve_reaction
from adrwatch.store.batch import FindingRow
from adrwatch.store.findings import split_ingredients
from adrwatch_models.lexicon import Lexicon


@dataclass(frozen=True)
class FindingMatcher:
    """An empty set, or None, matches everything."""

    drugs: frozenset[str]
    terms: frozenset[str]
    serious: bool | None = None
    unlisted: bool | None = None

    def matches_pair(self, drug: str | None, term: str | None) -> bool:
        return (not self.drugs or not self.drugs.isdisjoint(split_ingredients(drug))) and (
            not self.terms or term in self.terms
        )

    def matches_finding(self, finding: FindingRow) -> bool:
        """A finding whose listedness is unknown matches `unlisted = true`."""
        return (
            self.matches_pair(finding.drug, finding.term)
            and self.serious in (None, finding.serious)
            and self.unlisted in (None, not (finding.listed and finding.term))
        )


def build_matcher(settings: PairFilterSettings, lexicon: Lexicon) -> FindingMatcher:
    """Raises UsageError for a reaction that is neither a term nor a group."""
    drugs = frozenset(
        member
        for name in settings.drugs
        for drug in lexicon.resolve_drugs(name, warn=True)
        for member in lexicon.expand_drug(drug)
    )
    terms = frozenset(
        term
        for name in settings.reactions
        for term in _resolve_terms(name, lexicon, prefer_term=isinstance(settings, Mute))
    )
    if isinstance(settings, PostRule):
        return FindingMatcher(drugs, terms, settings.serious, settings.unlisted)
    return FindingMatcher(drugs, terms)


def _resolve_terms(name: str, lexicon: Lexicon, *, prefer_term: bool) -> tuple[str, ...]:
    """`prefer_term` keeps a mute of "bleeding" from silencing the whole group of that name."""
    if prefer_term and (term := lexicon.find_term(name)):
        return (term.name,)
    try:
        reaction = resolve_reaction(lexicon, name)
    except UsageError as error:
        raise UsageError(f"Setting `alerts`: {error}") from None
    return lexicon.get_group_terms(reaction) or (reaction,)
