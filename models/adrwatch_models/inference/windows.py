"""Splits a long post into windows or sentences."""

from collections.abc import Iterator

from msgspec.structs import replace

from adrwatch_models.document import DrugCandidate, DrugOrigin, SpanPrediction
from adrwatch_models.inference.predictor import NetworkInput, Tokens
from adrwatch_models.text.tokenizer import DRUG_TOKEN, find_sentence_ranges, is_sentence_end

#: How many drugs from outside a window can be linked to its spans: the nearest ones.
_MAX_OUTSIDE_DRUGS = 4


def split_windows(post: NetworkInput, max_tokens: int) -> Iterator[tuple[int, NetworkInput]]:
    """Yield the offset and content of consecutive windows of at most `max_tokens` tokens."""
    start = 0
    while start < len(post.tokens):
        end = _find_window_end(post.tokens, start, max_tokens)
        spans = post.spans and [
            shift_span(replace(span, end=min(span.end, end)), -start)
            for span in post.spans
            if start <= span.start < end
        ]
        yield start, NetworkInput(post.tokens[start:end], _select_drugs(post, start, end), spans)
        start = end


def split_drug_sentences(post: NetworkInput) -> Iterator[tuple[int, NetworkInput]]:
    """Yield the offset and content of each sentence that names a drug."""
    for start, end in find_sentence_ranges(post.tokens):
        if DRUG_TOKEN in (tokens := post.tokens[start:end]):
            yield start, NetworkInput(tokens, _select_mentions(post, start, end))


def shift_span(span: SpanPrediction, offset: int) -> SpanPrediction:
    return replace(span, start=span.start + offset, end=span.end + offset)


def _find_window_end(tokens: Tokens, start: int, max_tokens: int) -> int:
    """Return the last sentence boundary in the window's second half, or else its full length."""
    limit = start + max_tokens
    if limit >= len(tokens):
        return len(tokens)
    ends = range(limit, start + max_tokens // 2, -1)
    return next((end for end in ends if is_sentence_end(tokens[end - 1] or " ")), limit)


def _select_mentions(post: NetworkInput, start: int, end: int) -> list[DrugCandidate]:
    return [
        drug._replace(token_index=drug.token_index - start)
        for drug in post.drugs
        if drug.origin is DrugOrigin.TEXT and start <= drug.token_index < end
    ]


def _select_drugs(post: NetworkInput, start: int, end: int) -> list[DrugCandidate]:
    inside = _select_mentions(post, start, end)
    named = {drug.ingredients for drug in inside}
    outside: dict[tuple[str, ...], DrugCandidate] = {}
    for drug in sorted(post.drugs, key=lambda drug: abs(drug.token_index - start)):
        if drug.origin is not DrugOrigin.TEXT:
            inside.append(drug)
        elif drug.ingredients not in named and len(outside) < _MAX_OUTSIDE_DRUGS:
            # Like the drug of a community, it is a topic of the window with no position in it.
            outside[drug.ingredients] = drug._replace(origin=DrugOrigin.COMMUNITY, token_index=0)
    return [*inside, *outside.values()]
