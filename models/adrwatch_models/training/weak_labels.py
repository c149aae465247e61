"""Sentiment labels for reviews that only have a rating."""

from collections.abc import Sequence
from copy import replace
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from adrwatch_models.inference.predictor import Floats
from adrwatch_models.manifest import SENTIMENT
from adrwatch_models.text.normalization import normalize_token
from adrwatch_models.training.examples import Example
from adrwatch_models.verdict import SENTIMENTS

_MIN_LABELLED_REVIEWS = 500


def _select_rated(examples: Sequence[Example]) -> list[Example]:
    return [each for each in examples if each.kind == "review" and each.rating is not None]


def _add_sentiment(review: Example, probabilities: Sequence[float]) -> Example:
    outputs = review.outputs.copy()
    outputs[SENTIMENT] = probabilities
    return replace(review, outputs=outputs)


def label_from_ratings(examples: Sequence[Example]) -> list[Example]:
    """The paper's weak labels: 1 or 2 stars are negative, 3 neutral, and 4 or 5 positive."""
    by_stars = np.eye(len(SENTIMENTS))[[0, 0, 1, 2, 2]]
    return [
        _add_sentiment(review, by_stars[round(review.rating or 0) - 1])
        for review in _select_rated(examples)
        if not review.is_labelled
    ]


def label_from_ratings_and_text(examples: Sequence[Example]) -> list[Example]:
    """Better weak labels, from a linear model that sees the rating and the text together."""
    weak = label_from_ratings(examples)
    known = [
        each for each in _select_rated(examples) if not np.isnan(each.outputs[SENTIMENT]).any()
    ]
    labels = [each.outputs[SENTIMENT].argmax() for each in known]
    if not weak or len(known) < _MIN_LABELLED_REVIEWS or len(set(labels)) < len(SENTIMENTS):
        return weak
    features = make_union(
        TfidfVectorizer(analyzer=_extract_ngrams, min_df=2), FunctionTransformer(_encode_ratings)
    )
    model = make_pipeline(features, LogisticRegression(alpha=0.25, max_iter=300)).fit(known, labels)
    return list(map(_add_sentiment, weak, model.predict_proba(weak), strict=True))


def _extract_ngrams(review: Example) -> list[str]:
    words = list(map(normalize_token, review.tokens))
    return [*words, *map(" ".join, pairwise(words))]


def _encode_ratings(reviews: Sequence[Example]) -> Floats:
    return np.eye(5, dtype=np.float32)[[round(review.rating or 0) - 1 for review in reviews]]
