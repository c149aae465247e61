"""The interface between the components and a network: tokens in, probabilities out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from adrwatch_models.document import DrugCandidate, SpanPrediction
from adrwatch_models.manifest import Kind

#: From this ADR logit, a post is tagged and the tagger refines its logits. A low threshold also
#: tags less likely posts, but does not change their scores.
MIN_TAG_LOGIT = -2.5

#: The tokens of one post, with drug names masked.
type Tokens = Sequence[str]
type Floats = NDArray[np.float32]


class NetworkInput(NamedTuple):
    tokens: Tokens
    drugs: Sequence[DrugCandidate] = ()
    #: Spans to analyse in place of those that the tagger would find.
    spans: Sequence[SpanPrediction] | None = None


class Predictions(NamedTuple):
    #: One row per post; the columns are `ADR`, `SERIOUS` and `SENTIMENT`.
    logits: Floats
    #: By post index, for the posts that were tagged.
    spans: dict[int, list[SpanPrediction]]
    #: By post index: the `TAGS` probabilities of each word in the post's first window.
    tags: dict[int, Floats]


class Predictor(Protocol):
    @property
    def kind(self) -> Kind: ...

    @property
    def analyzes_spans(self) -> bool:
        """False for a network of model format 1, which only finds the ranges of spans."""

    def predict_posts(
        self, posts: Sequence[NetworkInput], min_tag_logit: float = np.inf
    ) -> Predictions:
        """Score `posts` of any length, and tag those whose ADR logit reaches `min_tag_logit`."""
