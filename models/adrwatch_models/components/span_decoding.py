"""Selects the candidate spans that report an experienced reaction."""

from adrwatch_models.document import Document

_MIN_PROBABILITY = 0.45
#: A likely report with no span over `_MIN_PROBABILITY` keeps its best span from this probability.
_MIN_FALLBACK_PROBABILITY = 0.25


def select_spans(documents: list[Document]) -> list[Document]:
    """Remove from `spans` those that are weakly tagged, denied, feared and so on."""
    for document in documents:
        highest = max((span.probability for span in document.spans), default=0.0)
        threshold = max(_MIN_FALLBACK_PROBABILITY, min(_MIN_PROBABILITY, highest))
        document.spans = [span for span in document.spans if span.probability >= threshold]
    return documents
