"""Measures how much of SIDER the label coder covers.

Usage: python tests/benchmarks/label_tables.py DATA_DIRECTORY
"""

import gzip
import json
import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path

from adrwatch_models import Options
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.label_coding import LabelCoder
from adrwatch_models.lexicon.labels import read_sider_pairs, resolve_label_drug

DRUG_COUNT = 100


def read_most_reviewed_wordings(data_directory, lexicon):
    """Return the wording of each SIDER row for its `DRUG_COUNT` most-reviewed drugs."""
    review_counts = Counter()
    with gzip.open(data_directory / "reviews/rated.jsonl.gz", "rt") as file:
        for review in map(json.loads, file):
            review_counts.update(lexicon.drugs.get_ingredients(review.get("drug") or ""))
    labelled = [
        name for name, _ in review_counts.most_common() if name in lexicon.labels.terms_by_drug
    ]
    selected = set(labelled[:DRUG_COUNT])
    resolve_drug = cache(partial(resolve_label_drug, lexicon.drugs))
    rows = read_sider_pairs(data_directory / "reference")
    return [wording for product, wording in rows if resolve_drug(product)[0] in selected]


def print_coverage(data_directory):
    lexicon = Lexicon(Options(labels=data_directory / "reference"))
    print(lexicon.labels.report.format_summary())
    find_terms = cache(LabelCoder(lexicon.reactions).find_terms)
    results = list(map(find_terms, read_most_reviewed_wordings(data_directory, lexicon)))
    print(
        f"{DRUG_COUNT} most-reviewed drugs: {len(results):,} rows,"
        f" {sum(map(bool, results)) / len(results):.1%} coded,"
        f" {results.count(set()) / len(results):.1%} outside the vocabulary"
    )
    unlisted = set(lexicon.terms_by_name).difference(*lexicon.labels.terms_by_drug.values())
    print(f"{len(unlisted)} terms are listed for no drug: {', '.join(sorted(unlisted))}")


if __name__ == "__main__":
    print_coverage(Path(sys.argv[1]))
