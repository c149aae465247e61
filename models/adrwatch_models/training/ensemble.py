"""Averages the recurrent networks of trained models into a teacher that is fast on a CPU."""

from collections.abc import Sequence

import numpy as np

from adrwatch_models.inference.ensemble import average_spans
from adrwatch_models.inference.predictor import Floats, NetworkInput, Predictions
from adrwatch_models.inference.torch_backend import RecurrentPredictor
from adrwatch_models.manifest import TAGS, Kind
from adrwatch_models.training.examples import create_nan_array


class EnsemblePredictor:
    """A network of model format 1 contributes only its logits, and only for its own kind."""

    def __init__(self, members: Sequence[RecurrentPredictor], kind: Kind) -> None:
        self.kind = kind
        self._taggers = [each for each in members if each.analyzes_spans]
        self._scorers = [each for each in members if not each.analyzes_spans and each.kind == kind]
        self.analyzes_spans = bool(self._taggers)
        self.window_tokens = min(each.window_tokens for each in self._taggers or self._scorers)

    def predict_posts(
        self, posts: Sequence[NetworkInput], min_tag_logit: float = -np.inf
    ) -> Predictions:
        """Tag all `posts`, which must fit in `window_tokens`, with one row of tags per token."""
        results = [each.predict_posts(posts, -np.inf) for each in self._taggers]
        logits = [each.predict_posts(posts).logits for each in self._scorers]
        average = Predictions(np.mean([*logits, *(each.logits for each in results)], 0), {}, {})
        for index, post in enumerate(posts):
            average.spans[index] = []
            tags = [create_nan_array(len(post.tokens), len(TAGS))] if not results else []
            for count, (tagger, result) in enumerate(zip(self._taggers, results, strict=True), 1):
                tags.append(_align_tags(result.tags[index], tagger, post))
                spans = average_spans(average.spans[index], result.spans[index], 1 / count)
                average.spans[index] = spans
            average.tags[index] = np.mean(tags, 0)
        return average


def _align_tags(word_tags: Floats, tagger: RecurrentPredictor, post: NetworkInput) -> Floats:
    """Return one row per token, which is NaN for a token that `tagger` does not read."""
    indices = tagger.find_token_indices(post.tokens)
    tags = create_nan_array(len(post.tokens), len(TAGS))
    tags[indices] = word_tags[: len(indices)]
    return tags
