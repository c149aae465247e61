"""Decides which reactions are serious and by which criteria, and flags the document."""

from collections.abc import Mapping, Sequence

import numpy as np

from adrwatch_models.document import Document, SpanPrediction, Term
from adrwatch_models.manifest import DecisionConfig, Kind
from adrwatch_models.verdict import CRITERIA, Criterion

#: A medically important term makes its span serious if the term is this certain.
_MIN_IMPORTANT_PROBABILITY = 0.5
#: In a serious post, a span is serious from this fraction of the highest span's probability.
_RELATIVE_SPAN_THRESHOLD = 0.8
_CRITERION_THRESHOLD = 0.5


class SeriousnessClassifier:
    def __init__(self, decisions: Mapping[Kind, DecisionConfig], terms: Sequence[Term]) -> None:
        self._decisions = decisions
        self._important_terms = {term.name for term in terms if term.serious}

    def flag_documents(self, documents: list[Document]) -> list[Document]:
        """Set `serious`, `criteria`, `adr` and each span's `serious`.

        Requires `drop_negatives`, because a serious document is always flagged.
        """
        for document in documents:
            assert document.score is not None
            spans = document.spans
            threshold = self._decisions[document.kind].serious_threshold
            is_serious = document.serious_probability >= threshold
            highest = max((span.serious_probability for span in spans), default=0.0)
            for span in spans:
                span.serious = self._is_important(span) or (
                    is_serious and span.serious_probability >= highest * _RELATIVE_SPAN_THRESHOLD
                )
            serious_spans = [span for span in spans if span.serious]
            document.serious = is_serious or bool(serious_spans)
            document.criteria = self._select_criteria(serious_spans) if document.serious else []
            document.adr = document.serious or document.score >= document.threshold
        return documents

    def _is_important(self, span: SpanPrediction) -> bool:
        return (
            span.term in self._important_terms
            and span.probability * span.term_probability >= _MIN_IMPORTANT_PROBABILITY
        )

    def _select_criteria(self, spans: Sequence[SpanPrediction]) -> list[Criterion]:
        """Return at least one criterion; `medically_important` covers any that is uncertain."""
        probabilities = np.max([each.criteria_probabilities for each in spans], 0) if spans else []
        criteria = [
            criterion
            for criterion, probability in zip(CRITERIA, probabilities, strict=False)
            if probability >= _CRITERION_THRESHOLD
        ]
        return criteria or ["medically_important"]
