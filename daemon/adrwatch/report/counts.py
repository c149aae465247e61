"""Counts the findings of a set of products as if they were one drug."""

from collections import Counter
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from adrwatch.signals.contingency import deduplicate_reports
from adrwatch.signals.rollup import merge_duplicate_rows
from adrwatch.store.reports import NO_NAME, Reports
from adrwatch_models.verdict import UNSPECIFIED_TERM


def select_product_rows(reports: Reports, products: Container[str]) -> Reports:
    return reports.select_rows(reports.mark_names(products)[reports.drug])


def merge_products(reports: Reports) -> Reports:
    """Return one row per post and term, ignoring the drug, without copies and repeats."""
    merged = reports.select_rows(np.ones(len(reports.post), np.bool_))
    merged.drug[:] = NO_NAME
    return deduplicate_reports(merge_duplicate_rows(merged))


def select_first_rows(reports: Reports) -> Reports:
    """Return one row per post."""
    return reports.select_rows(np.diff(reports.post, prepend=-1) != 0)


def count_posts(reports: Reports, mask: NDArray[np.bool_] | None = None) -> int:
    seqs = reports.post if mask is None else reports.post[mask]
    return int(np.count_nonzero(np.diff(seqs, prepend=-1)))


def count_names(reports: Reports, column: NDArray[np.int32]) -> Counter[str]:
    """Return the number of occurrences of each name in `column`. A null name is ""."""
    counts = np.bincount(column)
    return Counter(dict(sorted((reports.names[i], int(counts[i])) for i in np.flatnonzero(counts))))


def list_top_terms(counts: Counter[str], limit: int) -> list[str]:
    return [term for term, _ in counts.most_common() if term not in ("", UNSPECIFIED_TERM)][:limit]
