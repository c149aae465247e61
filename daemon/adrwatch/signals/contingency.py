"""Builds 2x2 tables from findings, counting copies and an author's repeats once."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adrwatch.signals.statistics import Floats
from adrwatch.store.reports import NO_NAME, Reports
from adrwatch_models.verdict import UNSPECIFIED_TERM

Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so the multiplication is a bijection


class ContingencyTables(NamedTuple):
    """One entry per reported pair, sorted by `drug` and `term`, which index the reports' names."""

    drug: Integers
    term: Integers
    cells: tuple[Floats, Floats, Floats, Floats]
    serious_count: Integers
    listed: NDArray[np.int8]  # as in `Reports`
    possible_pair_count: int  # every drug with every term, reported together or not


def deduplicate_reports(reports: Reports) -> Reports:
    """Keep the first stored copy of each text, and each author's first report of each pair.

    A report that is kept is serious if one of its author's repeats is.
    """
    starts = np.diff(reports.post, prepend=-1) != 0
    keep = _mark_first_occurrences(reports.text[starts])[np.cumsum(starts) - 1]
    rows = np.flatnonzero(keep & (reports.author != 0))
    keys = reports.author[rows] + encode_pairs(reports)[rows].view(np.uint64) * _HASH_MULTIPLIER
    keep[rows] = is_first = _mark_first_occurrences(keys)
    serious = reports.serious.copy()
    serious_keys = keys[~is_first & serious[rows]]
    # A lookup table on the low 20 bits excludes most keys faster than np.isin does.
    candidates = np.flatnonzero(np.isin(keys & 0xFFFFF, serious_keys & 0xFFFFF, kind="table"))
    serious[rows[candidates[np.isin(keys[candidates], serious_keys)]]] = True
    deduplicated = reports.select_rows(keep)
    deduplicated.serious = serious[keep]
    return deduplicated


def encode_pairs(reports: Reports) -> Integers:
    """Return a code per row, such that `divmod(code, len(reports.names))` is its drug and term."""
    return reports.drug.astype(np.int64) * len(reports.names) + reports.term


def mark_complete_pairs(reports: Reports, drug: Integers, term: Integers) -> Booleans:
    """Mark the pairs that can be a signal or spike: those with a drug and a specific term."""
    is_complete: Booleans = (drug != NO_NAME) & (term != NO_NAME)
    return is_complete & ~reports.mark_names([UNSPECIFIED_TERM])[term]


def count_pair_rows(reports: Reports, pairs: Sequence[tuple[str, str]]) -> list[int]:
    """Return the number of rows of each (drug, term) in `pairs`."""
    rows = reports.mark_names({drug for drug, _ in pairs})[reports.drug]
    rows &= reports.mark_names({term for _, term in pairs})[reports.term]
    counts = Counter(zip(reports.drug[rows].tolist(), reports.term[rows].tolist(), strict=True))
    return [counts[reports.get_index(drug), reports.get_index(term)] for drug, term in pairs]


def merge_listed(has_unlisted: Booleans, has_unknown: Booleans) -> NDArray[np.int8]:
    """Return `listed` for sets of findings. A set is listed only if each of its findings is."""
    return np.where(has_unlisted, 0, np.where(has_unknown, -1, 1)).astype(np.int8)


def build_tables(reports: Reports) -> ContingencyTables:
    size = len(reports.names)
    # One sort groups the pairs and carries three flags in the low bits.
    flags = reports.serious | (reports.listed == 0) << 1 | (reports.listed == -1) << 2
    tagged = np.sort(encode_pairs(reports) << 3 | flags)
    starts = np.flatnonzero(np.diff(tagged >> 3, prepend=-1))
    drug, term = np.divmod(tagged[starts] >> 3, size)
    complete = mark_complete_pairs(reports, drug, term)
    drug, term = drug[complete], term[complete]
    a = np.diff(starts, append=len(tagged))[complete].astype(np.float64)
    serious_count = np.add.reduceat(tagged & 1, starts)[complete]
    pair_flags = np.bitwise_or.reduceat(tagged, starts)[complete]
    listed = merge_listed(pair_flags & 2 > 0, pair_flags & 4 > 0)
    drug_counts = _count_posts_by_name(reports.drug, reports.post, size)
    term_counts = _count_posts_by_name(reports.term, reports.post, size)
    b, c = drug_counts[drug] - a, term_counts[term] - a
    post_count = np.count_nonzero(np.diff(reports.post, prepend=-1))
    # A post that has the drug and the term only in other pairs is in both b and c.
    d = np.maximum(post_count - a - b - c, 0)
    possible_count = np.count_nonzero(drug_counts[1:]) * np.count_nonzero(term_counts[1:])
    return ContingencyTables(drug, term, (a, b, c, d), serious_count, listed, int(possible_count))


def _count_posts_by_name(name: NDArray[Any], post: Integers, size: int) -> Integers:
    mentions = np.sort(post * size + name)
    return np.bincount(mentions[np.diff(mentions, prepend=-1) != 0] % size, minlength=size)


def _mark_first_occurrences(keys: NDArray[np.uint64]) -> Booleans:
    """Mark the first occurrence of each key.

    np.unique is slow on a million keys. Sorting their high bits, with the index in the low bits,
    finds the few candidates that it has to compare.
    """
    index_bits = np.uint64(len(keys).bit_length())
    tagged = np.sort(keys >> index_bits << index_bits | np.arange(len(keys), dtype=np.uint64))
    high = tagged >> index_bits
    collides = np.zeros(len(keys), np.bool_)
    collides[1:] = high[1:] == high[:-1]
    collides[:-1] |= collides[1:]
    candidates = (tagged[collides] ^ high[collides] << index_bits).view(np.int64)
    is_first = np.ones(len(keys), np.bool_)
    is_first[candidates] = False
    is_first[candidates[np.unique(keys[candidates], return_index=True)[1]]] = True
    return is_first
