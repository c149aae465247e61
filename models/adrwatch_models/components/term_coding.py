"""Keeps the predicted term of each span only where the network is confident of it."""

from adrwatch_models.document import Document

_MIN_TERM_PROBABILITY = 0.5
#: A span without a term is usually a fragment, so it needs a stronger tag to be kept.
_MIN_UNCODED_TAG_PROBABILITY = 0.6


def code_terms(documents: list[Document]) -> list[Document]:
    """Clear the uncertain terms in `spans`: a wrong term would count in a false signal."""
    for document in documents:
        for span in document.spans:
            if span.term_probability < _MIN_TERM_PROBABILITY:
                span.term = None
        document.spans = [
            span
            for span in document.spans
            if span.term or span.tag_probability >= _MIN_UNCODED_TAG_PROBABILITY
        ]
    return documents
