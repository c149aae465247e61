"""Replaces drugs with their classes and terms with their groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from adrwatch.signals.contingency import merge_listed
from adrwatch.store.assessments import PairKey
from adrwatch.store.reports import Reports
from adrwatch_models.lexicon import Lexicon

Names = NDArray[np.int32]  # indexes into `Reports.names`


@dataclass(frozen=True)
class Rollup:
    """A drug without a class, or a term without a group, is counted under its own name."""

    by_class: bool = False
    by_group: bool = False

    def build_key(self, lexicon: Lexicon, drug: str, reaction: str) -> PairKey:
        return PairKey(
            drug,
            reaction,
            self.by_class and bool(lexicon.get_class_members(drug)),
            self.by_group and bool(lexicon.get_group_terms(reaction)),
        )


def roll_up_reports(reports: Reports, lexicon: Lexicon, rollup: Rollup) -> Reports:
    """Return one row per post and rolled-up pair."""
    if rollup == Rollup() or not len(reports.post):
        return reports
    # Only the drug and term columns are expanded. The others are copied once, after the merge.
    index_by_name = {name: index for index, name in enumerate(reports.names)}
    rows, drug, term = np.arange(len(reports.post)), reports.drug, reports.term
    if rollup.by_class:
        rows, drug = _expand_to_parents(drug, index_by_name, lexicon.get_drug_classes)
        term = term.take(rows)
    if rollup.by_group:
        repeated, term = _expand_to_parents(term, index_by_name, lexicon.get_term_groups)
        rows, drug = rows.take(repeated), drug.take(repeated)
    return _merge_rows(replace(reports, names=list(index_by_name)), rows, drug, term)


def merge_duplicate_rows(reports: Reports) -> Reports:
    """Merge the rows that have the same post, drug and term."""
    return _merge_rows(reports, np.arange(len(reports.post)), reports.drug, reports.term)


def _merge_rows(reports: Reports, rows: NDArray[np.intp], drug: Names, term: Names) -> Reports:
    """Select `rows`, give them `drug` and `term`, and merge those of the same post and pair."""
    size = len(reports.names)
    keys = (reports.post.take(rows) * size + drug) * size + term
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys.take(order), prepend=-1) != 0
    first = order[is_first]
    merged = reports.take_rows(rows.take(first))
    merged.drug, merged.term = drug.take(first), term.take(first)
    duplicates = np.flatnonzero(~is_first)
    sources, targets = rows[order[duplicates]], duplicates - np.arange(len(duplicates)) - 1
    merged.serious[targets[reports.serious[sources]]] = True
    has_unlisted, has_unknown = merged.listed == 0, merged.listed == -1
    has_unlisted[targets[reports.listed[sources] == 0]] = True
    has_unknown[targets[reports.listed[sources] == -1]] = True
    merged.listed = merge_listed(has_unlisted, has_unknown)
    return merged


def _expand_to_parents(
    values: Names, index_by_name: dict[str, int], get_parents: Callable[[str], tuple[str, ...]]
) -> tuple[NDArray[np.intp], Names]:
    """Return each index of `values` once per parent, and the parents. Extends `index_by_name`."""
    parents = [
        [index_by_name.setdefault(each, len(index_by_name)) for each in get_parents(name) or [name]]
        for name in list(index_by_name)
    ]
    parent_counts = np.array([len(each) for each in parents])
    flat_parents = np.array([index for each in parents for index in each], np.int32)
    repeat_counts = parent_counts.take(values)
    rows = np.repeat(np.arange(len(values)), repeat_counts)
    offsets = np.cumsum(parent_counts).take(values) - np.cumsum(repeat_counts)
    return rows, flat_parents.take(offsets.take(rows) + np.arange(len(rows)))
