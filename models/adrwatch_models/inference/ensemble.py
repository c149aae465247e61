"""Averages the spans that two networks predict for one post."""

from collections.abc import Sequence
from copy import replace
from operator import attrgetter

from adrwatch_models.document import SpanPrediction, has_overlap


def average_spans(
    first: Sequence[SpanPrediction], second: Sequence[SpanPrediction], second_weight: float
) -> list[SpanPrediction]:
    """Return disjoint spans in text order. Overlapping spans take the likeliest one's range."""
    candidates = [(span, 1 - second_weight, second) for span in first]
    candidates += [(span, second_weight, first) for span in second]
    candidates.sort(key=lambda each: -each[0].probability * each[1])
    averaged: list[SpanPrediction] = []
    for span, weight, others in candidates:
        if not _select_overlapping(span, averaged):
            overlapping = _select_overlapping(span, others)
            other = max(overlapping, key=attrgetter("probability"), default=None)
            averaged.append(_average_pair(span, other, weight))
    return sorted(averaged, key=attrgetter("start"))


def _select_overlapping(
    span: SpanPrediction, others: Sequence[SpanPrediction]
) -> list[SpanPrediction]:
    return [other for other in others if has_overlap(span, other)]


def _average_pair(
    span: SpanPrediction, other: SpanPrediction | None, weight: float
) -> SpanPrediction:
    """`weight` is that of `span`. A missing `other` counts as a span of probability 0."""
    other = other or replace(span, tag_probability=0.0, experienced_probability=0.0)

    def average(own: float, others: float) -> float:
        return weight * own + (1 - weight) * others

    by_term = span if average(span.term_probability, -other.term_probability) >= 0 else other
    by_drug = span if average(span.drug_probability, -other.drug_probability) >= 0 else other
    criteria = zip(span.criteria_probabilities, other.criteria_probabilities, strict=True)
    return replace(
        by_term,
        start=span.start,
        end=span.end,
        tag_probability=average(span.tag_probability, other.tag_probability),
        experienced_probability=average(
            span.experienced_probability, other.experienced_probability
        ),
        drug=by_drug.drug,
        drug_probability=by_drug.drug_probability,
        serious_probability=average(span.serious_probability, other.serious_probability),
        criteria_probabilities=[average(*pair) for pair in criteria],
    )
