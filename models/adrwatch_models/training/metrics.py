"""The statistics that `evaluate` reports."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from adrwatch_models.document import SpanLike, has_overlap
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, UNSPECIFIED_TERM

#: Correct predictions, all predictions, expected items found, and all expected items.
type MatchCounts = tuple[int, int, int, int]
type Counts = NDArray[np.float64]
_RESAMPLES = 1000
_CALIBRATION_BINS = 10


class Estimate(NamedTuple):
    value: float
    #: A 95 % bootstrap interval over posts.
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        if isinstance(self.value, int):
            return f"{self.value:,}"
        spread = "  ({:.3f} to {:.3f})".format(*self.interval) if self.interval else ""
        return f"{self.value:.3f}{spread}"


def divide_counts(part: Counts, whole: Counts) -> Counts:
    return part / np.maximum(whole, 1e-12)


class FindingLike(Protocol):
    @property
    def drug(self) -> str | None: ...
    @property
    def term(self) -> str | None: ...


def count_overlaps(predicted: Sequence[SpanLike], expected: Sequence[SpanLike]) -> MatchCounts:
    """Count one post's span matches. Any overlap is a match."""
    return _count_matches(predicted, expected, has_overlap)


def count_pair_matches(
    predicted: Sequence[FindingLike], expected: Sequence[FindingLike]
) -> MatchCounts:
    """Count one post's distinct drug-reaction pairs that match in term and in any ingredient."""
    predicted_pairs, expected_pairs = (
        {
            (frozenset(each.drug.split(INGREDIENT_SEPARATOR)), each.term)
            for each in findings
            if each.drug and each.term not in (None, UNSPECIFIED_TERM)
        }
        for findings in (predicted, expected)
    )
    return _count_matches(
        predicted_pairs, expected_pairs, lambda a, b: a[1] == b[1] and bool(a[0] & b[0])
    )


def _count_matches[T](
    predicted: Collection[T], expected: Collection[T], is_match: Callable[[T, T], bool]
) -> MatchCounts:
    return (
        sum(any(is_match(a, b) for b in expected) for a in predicted),
        len(predicted),
        sum(any(is_match(a, b) for b in predicted) for a in expected),
        len(expected),
    )


def compute_match_f1(correct: Counts, predicted: Counts, found: Counts, expected: Counts) -> Counts:
    """Return F1 from the sums of `MatchCounts`."""
    precision, recall = divide_counts(correct, predicted), divide_counts(found, expected)
    return divide_counts(2 * precision * recall, precision + recall)


def bootstrap_f1_difference(
    counts: Sequence[MatchCounts], baseline_counts: Sequence[MatchCounts]
) -> Estimate:
    """Resample the same posts for both models, which gives a narrower interval than either's."""
    rows = [(*own, *baseline) for own, baseline in zip(counts, baseline_counts, strict=True)]
    return bootstrap_metric(
        rows, lambda *sums: compute_match_f1(*sums[:4]) - compute_match_f1(*sums[4:])
    )


def bootstrap_metric(counts: Sequence[Sequence[float]], measure: Callable[..., Counts]) -> Estimate:
    """`counts` has a row for each post, and `measure` takes the sum of each column."""
    table = np.array(counts, float)
    generator = np.random.default_rng(0)
    sums = [
        table[generator.integers(len(table), size=len(table))].sum(0) for _ in range(_RESAMPLES)
    ]
    low, high = np.percentile(measure(*np.transpose(sums)), [2.5, 97.5])
    return Estimate(float(measure(*table.sum(0))), (float(low), float(high)))


def compute_binary_metrics(labels: Sequence[bool], flags: Sequence[bool]) -> dict[str, Estimate]:
    counts = [
        (label and flag, flag and not label, label and not flag, not label and not flag)
        for label, flag in zip(labels, flags, strict=True)
    ]

    def compute_f1(hits: Counts, wrong: Counts, missed: Counts, _: Counts) -> Counts:
        return divide_counts(2 * hits, 2 * hits + wrong + missed)

    return {
        "F1": bootstrap_metric(counts, compute_f1),
        "precision": bootstrap_metric(
            counts, lambda hits, wrong, *_: divide_counts(hits, hits + wrong)
        ),
        "recall": bootstrap_metric(
            counts, lambda hits, _, missed, __: divide_counts(hits, hits + missed)
        ),
        "macro-F1": bootstrap_metric(
            counts, lambda *sums: (compute_f1(*sums) + compute_f1(*sums[::-1])) / 2
        ),
    }


def estimate_proportion(outcomes: Sequence[bool]) -> Estimate:
    return bootstrap_metric([(outcome, 1) for outcome in outcomes], divide_counts)


def compute_calibration_error(labels: Sequence[bool], scores: Sequence[float]) -> float:
    """Return the mean difference between score and outcome, over ten bins of equal width."""
    gaps = np.subtract(scores, labels, dtype=float)
    by_bin = np.histogram(scores, _CALIBRATION_BINS, (0, 1), weights=gaps)[0]
    return float(np.abs(by_bin).sum() / len(scores))


def compute_b_cubed(pairs: Sequence[tuple[Hashable, Hashable]]) -> float:
    """Return B-cubed F1. Each of `pairs` holds an item's predicted and expected cluster."""
    both = Counter(pairs)
    predicted, expected = (Counter(groups) for groups in zip(*pairs, strict=True))
    precision = np.mean([both[pair] / predicted[pair[0]] for pair in pairs])
    recall = np.mean([both[pair] / expected[pair[1]] for pair in pairs])
    return float(2 * precision * recall / (precision + recall))
