"""Posts as the networks train on them, with whichever labels are known."""

import math
from collections.abc import Sequence
from copy import replace

import msgspec
import numpy as np

from adrwatch_models.document import DrugCandidate, DrugOrigin
from adrwatch_models.inference.predictor import Floats, NetworkInput
from adrwatch_models.manifest import ADR, OUTPUTS, SENTIMENT, TAGS, Kind
from adrwatch_models.verdict import CRITERIA

ONE_HOT: Floats = np.eye(len(TAGS), dtype=np.float32)
UNKNOWN_CRITERIA = (math.nan,) * len(CRITERIA)


def create_nan_array(*shape: int) -> Floats:
    return np.full(shape, np.nan, np.float32)


class SpanLabel(msgspec.Struct, frozen=True, gc=False):
    """A range of tokens that names a symptom. An unknown label is None or NaN."""

    start: int
    end: int
    #: The probability that it is an experienced reaction.
    experienced: float
    #: An index into `ASSERTIONS`.
    assertion: int | None = None
    #: Empty if no term of the vocabulary fits.
    term: str | None = None
    #: The ingredients of the suspect drug; empty if no candidate is blamed.
    drug: tuple[str, ...] | None = None
    serious: float = math.nan
    criteria: Sequence[float] = UNKNOWN_CRITERIA


class Example(msgspec.Struct, gc=False):
    """`tags` and `outputs` are probabilities, and NaN where they are unknown."""

    kind: Kind
    #: With drug names masked.
    tokens: list[str]
    #: One row per token.
    tags: Floats
    outputs: Floats = msgspec.field(default_factory=lambda: create_nan_array(OUTPUTS))
    spans: Sequence[SpanLabel] = ()
    drugs: Sequence[DrugCandidate] = ()
    rating: float | None = None
    synthetic: bool = False
    #: Its labels come from the bundled label files.
    bundled: bool = False
    #: The original text; empty for a generated example.
    text: str = ""

    @property
    def is_labelled(self) -> bool:
        return not math.isnan(self.outputs[ADR])

    @property
    def is_generated(self) -> bool:
        return not self.text

    @property
    def has_sentiment(self) -> bool:
        return self.rating is not None or not np.isnan(self.outputs[SENTIMENT]).any()

    @property
    def is_tagged(self) -> bool:
        return not np.isnan(self.tags).all()

    @property
    def network_input(self) -> NetworkInput:
        return NetworkInput(self.tokens, self.drugs)


def slice_example(example: Example, start: int, end: int) -> Example:
    """Return the tokens from `start` to `end` with their labels, but no post labels."""
    spans = [
        replace(span, start=span.start - start, end=span.end - start)
        for span in example.spans
        if start <= span.start and span.end <= end
    ]
    drugs = [
        drug._replace(token_index=drug.token_index - start)
        for drug in example.drugs
        if drug.origin is not DrugOrigin.TEXT or start <= drug.token_index < end
    ]
    tokens, tags = example.tokens[start:end], example.tags[start:end]
    return Example(example.kind, tokens, tags, spans=spans, drugs=drugs)


def concatenate_examples(parts: Sequence[Example]) -> Example:
    """Return `parts` as one example, without post labels."""
    tokens: list[str] = []
    spans: list[SpanLabel] = []
    mentions: list[DrugCandidate] = []
    topics: dict[tuple[str, ...], DrugCandidate] = {}
    for part in parts:
        offset = len(tokens)
        tokens += part.tokens
        spans += [replace(s, start=s.start + offset, end=s.end + offset) for s in part.spans]
        for drug in part.drugs:
            if drug.origin is DrugOrigin.TEXT:
                mentions.append(drug._replace(token_index=drug.token_index + offset))
            else:
                topics[drug.ingredients] = drug
    tags = np.concatenate([part.tags for part in parts])
    return Example(parts[0].kind, tokens, tags, spans=spans, drugs=[*mentions, *topics.values()])
