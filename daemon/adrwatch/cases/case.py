"""The case of one post, as the case page and the E2B(R3) export present it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date

from adrwatch.store.findings import ACCEPTED_STATUSES, contains_drug, split_ingredients
from adrwatch.store.reader import StoredPost
from adrwatch_models.verdict import (
    CRITERIA,
    INGREDIENT_SEPARATOR,
    UNSPECIFIED_TERM,
    Criterion,
    DetailName,
    Role,
)

DETAIL_LABELS: dict[DetailName, str] = {
    "age_years": "Age in years",
    "sex": "Sex",
    "dose": "Dose",
    "onset": "Time to onset",
    "action": "Action taken",
    "outcome": "Outcome",
}
# Their extraction is too imprecise to report without review. See docs/details.md.
_REVIEW_REQUIRED: tuple[DetailName, ...] = ("onset", "outcome")


@dataclass
class CaseDrug:
    name: str  # an ingredient, a combination or a class
    verbatim: str  # empty if the stored text has no single span for the product
    role: Role

    @property
    def ingredients(self) -> list[str]:
        return split_ingredients(self.name)


@dataclass
class CaseReaction:
    name: str  # the term, or `verbatim` if there is none
    term: str | None
    verbatim: str  # empty if a reviewer added the reaction, or the text is not stored
    criteria: list[Criterion] = field(default_factory=list)  # empty if not serious
    listed_by_drug: dict[str, bool | None] = field(default_factory=dict)  # its suspect drugs
    outcome: str | None = None  # only a reviewed value


@dataclass
class CaseDetail:
    value: str
    verbatim: str
    is_reviewed: bool
    is_reportable: bool


@dataclass
class Case:
    post: StoredPost
    drugs: list[CaseDrug]  # suspect drugs first
    reactions: list[CaseReaction]
    details: dict[DetailName, CaseDetail]

    @property
    def suspect_drugs(self) -> list[CaseDrug]:
        return [drug for drug in self.drugs if drug.role == "suspect"]

    @property
    def is_confirmed(self) -> bool:
        return self.post.status in ACCEPTED_STATUSES

    @property
    def is_exportable(self) -> bool:
        """E2B(R3) has no null flavor for a report's suspect drug or reaction."""
        return bool(self.suspect_drugs and self.reactions)

    @property
    def is_expedited(self) -> bool:
        """Whether a serious reaction is not known to be listed for all its suspect drugs."""
        return any(
            each.criteria and set(each.listed_by_drug.values()) != {True} for each in self.reactions
        )

    @property
    def first_received_day(self) -> date:
        """An edit resets `received_at`, so an earlier decision proves an earlier receipt."""
        decision_times = [each.decided_at for each in self.post.decisions]
        return min([self.post.received_at, *decision_times]).date()

    @property
    def minimum_elements(self) -> dict[str, bool]:
        """Whether the case has each of the four elements of a valid report."""
        post = self.post
        return {
            "patient": "age_years" in self.details or "sex" in self.details,
            "reporter": post.text is not None and bool(post.author or post.url),
            "drug": bool(self.suspect_drugs),
            "reaction": bool(self.reactions),
        }

    def get_reportable_value(self, name: DetailName) -> str | None:
        detail = self.details.get(name)
        return detail.value if detail and detail.is_reportable else None


def build_case(post: StoredPost) -> Case:
    verbatim_by_product = _group_products(post)
    reactions = _build_reactions(post, verbatim_by_product)
    drugs = _build_drugs(post, reactions, verbatim_by_product)
    case = Case(post, drugs, reactions, _build_details(post))
    _assign_outcome(reactions, case.get_reportable_value("outcome"))
    return case


def _group_products(post: StoredPost) -> dict[str, str]:
    """Map each product to its verbatim name. Ingredients that share a span form a combination."""
    names_by_span: dict[tuple[int | None, int | None] | str, set[str]] = defaultdict(set)
    for drug in post.drugs:
        names_by_span[drug.name if drug.start is None else (drug.start, drug.end)].add(drug.name)
    verbatim_by_product: dict[str, str] = {}
    for span, names in names_by_span.items():
        verbatim = "" if isinstance(span, str) else _get_span_text(post, *span)
        verbatim_by_product.setdefault(INGREDIENT_SEPARATOR.join(sorted(names)), verbatim)
    return verbatim_by_product


def _resolve_product(drug: str, products: Collection[str]) -> str:
    """Return `drug`, or its combination if the post names it only as part of one."""
    if drug in products:
        return drug
    return next((product for product in products if contains_drug(product, drug)), drug)


def _build_reactions(post: StoredPost, products: Collection[str]) -> list[CaseReaction]:
    """Return one reaction per term, without the cleared ones."""
    by_name: dict[str, CaseReaction] = {}
    for stored in post.reactions:
        if stored.cleared:
            continue
        name = post.get_reaction_name(stored) or UNSPECIFIED_TERM
        verbatim = post.get_reaction_text(stored)
        reaction = by_name.setdefault(name, CaseReaction(name, stored.term, verbatim))
        if stored.serious:
            reaction.criteria = post.seriousness or ["medically_important"]
        if stored.drug:
            reaction.listed_by_drug[_resolve_product(stored.drug, products)] = stored.listed
    return list(by_name.values())


def _assign_outcome(reactions: list[CaseReaction], outcome: str | None) -> None:
    """Apply the post's `outcome` to every reaction, or `fatal` to the serious ones if any."""
    if outcome == "fatal":
        reactions = [each for each in reactions if each.criteria] or reactions
        for reaction in reactions:
            reaction.criteria = [each for each in CRITERIA if each in ("death", *reaction.criteria)]
    for reaction in reactions:
        reaction.outcome = outcome


def _build_drugs(
    post: StoredPost, reactions: list[CaseReaction], verbatim_by_product: dict[str, str]
) -> list[CaseDrug]:
    roles: dict[str, Role] = {
        product: "suspect" for each in reactions for product in each.listed_by_drug
    }
    blamed = {name for product in roles for name in split_ingredients(product)}
    suspects = {drug.name for drug in post.drugs if drug.role == "suspect"}
    for product in verbatim_by_product:
        if remaining := set(split_ingredients(product)) - blamed:
            roles[product] = "suspect" if remaining <= suspects else "concomitant"
    drugs = [CaseDrug(name, verbatim_by_product.get(name, ""), roles[name]) for name in roles]
    return sorted(drugs, key=lambda drug: drug.role != "suspect")


def _build_details(post: StoredPost) -> dict[DetailName, CaseDetail]:
    details = {}
    for name, stored in (post.details or {}).items():
        details[name] = CaseDetail(
            str(stored.value),
            _get_span_text(post, stored.start, stored.end),
            is_reviewed=stored.reviewed,
            is_reportable=stored.reviewed or name not in _REVIEW_REQUIRED,
        )
    return details


def _get_span_text(post: StoredPost, start: int | None, end: int | None) -> str:
    return "" if start is None else (post.text or "")[start:end]
