"""Decodes spans from tags, and converts them to and from the tensors of `SpanHeads`."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
import torch

from adrwatch_models.document import DrugCandidate, DrugOrigin, SpanLike, SpanPrediction
from adrwatch_models.inference.predictor import Floats, Tokens
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import BEGIN, EXPERIENCED, INSIDE, OUTSIDE
from adrwatch_models.networks.layers import copy_to_device
from adrwatch_models.networks.span_heads import DRUG_FEATURE_COUNT, SpanBatch, SpanLogits

#: A word is part of a candidate span from this tag probability.
_TAG_THRESHOLD = 0.25
#: In a post whose tags are all weak, the threshold is this fraction of the highest probability,
_RELATIVE_TAG_THRESHOLD = 0.6
#: but never lower than this.
_MIN_TAG_THRESHOLD = 0.04
_MAX_COUNT_FEATURE = 4
_FEATURES_PER_DRUG = 5
#: Category ids are hashed into the ids from this one up.
_FIRST_CATEGORY_ID = 16
_CACHED_SPANS = 20_000


class SpanRow(NamedTuple):
    """One row of a batch."""

    tokens: Tokens
    #: The token behind each of the row's words.
    token_indices: Sequence[int]
    drugs: Sequence[DrugCandidate]
    spans: Sequence[SpanLike]


def decode_ranges(tags: Floats, mask: Floats) -> Iterator[tuple[int, int, int, float]]:
    """Yield the row, first word, last word and tag probability of each candidate span."""
    probabilities = (1 - tags[..., OUTSIDE]) * mask
    thresholds = _RELATIVE_TAG_THRESHOLD * probabilities.max(1, keepdims=True)
    is_inside = probabilities >= thresholds.clip(_MIN_TAG_THRESHOLD, _TAG_THRESHOLD)
    continues = is_inside & (tags[..., INSIDE] >= tags[..., BEGIN])
    continues[:, 0] = False
    continues[:, 1:] &= is_inside[:, :-1]
    is_first, is_last = is_inside & ~continues, is_inside.copy()
    is_last[:, :-1] &= ~continues[:, 1:]
    rows, firsts = is_first.nonzero()
    maxima = np.maximum.reduceat((probabilities * is_inside).ravel(), np.flatnonzero(is_first))
    lasts = is_last.nonzero()[1]
    # In "terrible nausea", the first word may only be an alternative start of the next span.
    continuations = np.pad(tags[..., INSIDE] * is_inside, ((0, 0), (0, 1)))
    scores = maxima - continuations[rows, lasts + 1]
    is_kept = scores >= _MIN_TAG_THRESHOLD
    return zip(*(each[is_kept].tolist() for each in (rows, firsts, lasts, scores)), strict=True)


class SpanCodec:
    """`term_names` are the network's terms; their ids start at 1."""

    def __init__(self, term_names: Sequence[str], terms: ReactionTerms) -> None:
        self.term_ids = {name: index for index, name in enumerate(term_names, 1)}
        self._term_names = [None, *term_names]
        self._terms = terms
        self._match_term_cached = lru_cache(_CACHED_SPANS)(self._match_term)

    def encode_spans(self, rows: Sequence[SpanRow], device: torch.device) -> SpanBatch:
        spans = []
        drug_count = max(1, *(len(row.drugs) for row in rows))
        # For each drug: its mask, position and features.
        drugs = np.zeros((len(rows), drug_count, 2 + _FEATURES_PER_DRUG), np.int64)
        drugs[..., 1] = -1
        for index, row in enumerate(rows):
            last_word = max(0, len(row.token_indices) - 1)
            for span in row.spans:
                start = min(bisect_left(row.token_indices, span.start), last_word)
                end = max(bisect_left(row.token_indices, span.end), start + 1)
                term_id = self._match_term_cached(tuple(row.tokens[span.start : span.end]))
                spans.append((index, start, end, term_id))
            if row.spans and row.drugs:
                drugs[index, : len(row.drugs)] = list(_encode_drugs(row, last_word))
        span_columns = copy_to_device(np.array(spans, np.int64), device).unbind(1)
        drug_columns = copy_to_device(drugs, device)
        return SpanBatch._make(
            [*span_columns, drug_columns[..., 0] > 0, drug_columns[..., 1], drug_columns[..., 2:]]
        )

    def fill_predictions(
        self,
        logits: SpanLogits,
        spans: Sequence[tuple[SpanPrediction, Sequence[DrugCandidate]]],
    ) -> None:
        """Set the fields of each of `spans`, which is paired with its row's drug candidates."""
        term_probabilities, term_ids = logits.terms.softmax(1).max(1)
        columns = (
            logits.assertions.softmax(1)[:, EXPERIENCED],
            term_ids,
            term_probabilities,
            logits.seriousness.sigmoid(),
            logits.drugs.softmax(1),
        )
        values = zip(spans, *(column.tolist() for column in columns), strict=True)
        for (span, drugs), experienced, term_id, term_probability, seriousness, links in values:
            span.experienced_probability = experienced
            span.term, span.term_probability = self._term_names[term_id], term_probability
            span.serious_probability, *span.criteria_probabilities = seriousness
            # All mentions of a drug vote for it.
            totals: dict[tuple[str, ...], float] = defaultdict(float, {(): links[0]})
            for drug, probability in zip(drugs, links[1:], strict=False):
                totals[drug.ingredients] += probability
            span.drug = max(totals, key=totals.__getitem__)
            span.drug_probability = totals[span.drug]

    def _match_term(self, tokens: tuple[str, ...]) -> int:
        term = self._terms.find_span_term(tokens)
        return self.term_ids.get(term.name, 0) if term else 0


def _encode_drugs(row: SpanRow, last_word: int) -> Iterator[tuple[int, ...]]:
    counts = Counter(drug.ingredients for drug in row.drugs)
    topics = {drug.ingredients for drug in row.drugs if drug.origin is not DrugOrigin.TEXT}
    for drug in row.drugs:
        is_named = drug.origin is DrugOrigin.TEXT
        yield (
            1,
            min(bisect_left(row.token_indices, drug.token_index), last_word) if is_named else -1,
            # No labelled post has a context, which supplies a drug as a community does.
            min(drug.origin, DrugOrigin.COMMUNITY),
            3 + min(counts[drug.ingredients], _MAX_COUNT_FEATURE),
            7 + min(len(counts), _MAX_COUNT_FEATURE),
            12 + (drug.ingredients in topics) + 2 * (drug.ingredients == row.drugs[0].ingredients),
            _hash_category(drug.category),
        )


@lru_cache
def _hash_category(category: str) -> int:
    return _FIRST_CATEGORY_ID + crc32(category.encode()) % (DRUG_FEATURE_COUNT - _FIRST_CATEGORY_ID)
