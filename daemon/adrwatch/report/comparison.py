"""Compares the reactions of a drug with those of its class or of chosen drugs."""

from collections.abc import Sequence

from adrwatch.report import counts
from adrwatch.report.schema import Comparison, ComparisonColumn
from adrwatch.signals.names import select_products
from adrwatch.store.findings import split_ingredients
from adrwatch.store.reports import Reports
from adrwatch_models.lexicon import Lexicon

MAX_COMPARATORS = 5
_DRUG_TERM_COUNT = 12
_COMPARATOR_TERM_COUNT = 4


def build_comparison(
    period: Reports, lexicon: Lexicon, drug: str, comparators: Sequence[str]
) -> Comparison:
    products = period.list_names(period.drug)
    columns = {name: select_products(lexicon, name, products) for name in (drug, *comparators)}
    if not comparators:
        columns |= _select_default_comparators(period, lexicon, drug, columns[drug])
    reports = [
        counts.merge_products(counts.select_product_rows(period, each)) for each in columns.values()
    ]
    term_counts = [counts.count_names(each, each.term) for each in reports]
    terms = counts.list_top_terms(term_counts[0], _DRUG_TERM_COUNT)
    for each in term_counts[1:]:
        terms += [t for t in counts.list_top_terms(each, _COMPARATOR_TERM_COUNT) if t not in terms]
    return Comparison(
        terms,
        [
            ComparisonColumn(
                name,
                counts.count_posts(rows),
                counts.count_posts(rows, rows.serious),
                [by_term[term] for term in terms],
            )
            for name, rows, by_term in zip(columns, reports, term_counts, strict=True)
        ],
    )


def _select_default_comparators(
    period: Reports, lexicon: Lexicon, drug: str, drug_products: set[str]
) -> dict[str, set[str]]:
    """Return a class's most reported members, the rest of a drug's class, or all other drugs."""
    row_counts = counts.count_names(period, period.drug)
    if members := lexicon.get_class_members(drug):
        reported = [name for name, _ in row_counts.most_common() if name in members]
        return {
            name: select_products(lexicon, name, row_counts) for name in reported[:MAX_COMPARATORS]
        }
    if classes := lexicon.get_drug_classes(drug):
        narrowest = min(classes, key=lambda name: len(lexicon.get_class_members(name)))
        # A finding that names only the class may be about `drug` itself.
        others = {
            product
            for product in select_products(lexicon, narrowest, row_counts) - drug_products
            if not set(split_ingredients(product)).isdisjoint(lexicon.get_class_members(narrowest))
        }
        return {f"rest of {narrowest}": others}
    return {"all other drugs": row_counts.keys() - drug_products - {""}}
