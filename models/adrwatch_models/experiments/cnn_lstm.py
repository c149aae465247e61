"""Trains and applies the models of the CNN-LSTM paper."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from torch import Tensor

from adrwatch_models.experiments.corpora import (
    ExperimentContext,
    apply_paper_limits,
    predict_example_logits,
    train_baseline,
)
from adrwatch_models.inference.torch_backend import ReviewPredictor
from adrwatch_models.manifest import SENTIMENT, NetworkConfig
from adrwatch_models.networks.cnn_lstm import CnnLstm
from adrwatch_models.networks.layers import build_frozen_embedding
from adrwatch_models.text.normalization import normalize_token
from adrwatch_models.training.examples import Example
from adrwatch_models.training.loop import get_run_directory, load_or_compute
from adrwatch_models.training.weak_labels import label_from_ratings

_BATCH = 64
_MAX_WORDS = 100
_FULL_CONFIG = NetworkConfig(vector=300, word_dropout=0, filters=64, pool=2, feature_dropout=0.5)
_CONFIGS = {
    "CNN": replace(_FULL_CONFIG, lstm=False),
    "LSTM": replace(_FULL_CONFIG, widths=(), pool=1),
    "CNN-LSTM": _FULL_CONFIG,
}
#: The paper's names: "rand" starts from random weights, and "WSM" from weakly supervised pre-
#: training.
MODELS = ["SVM", *(name for each in _CONFIGS for name in (f"{each}-rand", f"WSM-{each}"))]


def get_sentiment_labels(reviews: Sequence[Example]) -> NDArray[np.int64]:
    return np.array([review.outputs[SENTIMENT].argmax() for review in reviews])


class ReviewModels:
    def __init__(self, context: ExperimentContext) -> None:
        self._context = context
        self._vocabulary, self._vectors = context.load_vectors("glove", False)
        self._weak = self._apply_paper_limits(
            label_from_ratings(context.load_examples("reviews/rated.jsonl.gz"))
        )
        self._half_count = len(context.load_examples("reviews/train.jsonl")) / 2
        settings = context.config.weak_epochs, self._vocabulary.words
        self._directory = get_run_directory(context.config.work_directory, self._weak, *settings)

    def load_split(self, split: str) -> list[Example]:
        return self._apply_paper_limits(self._context.load_examples(f"reviews/{split}.jsonl"))

    def predict_sentiments(
        self, model: str, training: Sequence[Example], test: Sequence[Example], seed: int
    ) -> NDArray[np.int64]:
        """Train `model` on `training`, and return its sentiment label for each of `test`."""
        if model == "SVM":
            trigrams = TfidfVectorizer(preprocessor=_normalize_text, ngram_range=(1, 3))
            svm = make_pipeline(trigrams, LinearSVC(random_state=seed))
            return np.array(svm.fit(training, get_sentiment_labels(training)).predict(test))
        config = self._context.config
        name = model.removeprefix("WSM-").removesuffix("-rand")
        # Scale up the epochs of a small subset, or random initialization would lose for lack of
        # steps alone.
        epochs = round(config.review_epochs * max(1, self._half_count / len(training)))
        directory = get_run_directory(self._directory, training, model, seed, epochs)

        def compute_logits() -> Tensor:
            torch.manual_seed(seed)
            network = CnnLstm(_CONFIGS[name], len(self._vectors))
            network.vectors = build_frozen_embedding(self._vectors)
            predictor = ReviewPredictor(
                network, self._vocabulary, self._context.device, self._context.terms
            )
            train_stage = partial(train_baseline, predictor, batch_size=_BATCH, seed=seed)
            if model.startswith("WSM"):  # later runs load this checkpoint
                weak = f"{name} on ratings"
                train_stage(
                    self._weak, name=weak, epochs=config.weak_epochs, directory=self._directory
                )
            train_stage(training, name=model, epochs=epochs, directory=directory)
            return predict_example_logits(predictor, test)

        return (
            load_or_compute(get_run_directory(directory, test) / "logits.pt", compute_logits)[
                :, SENTIMENT
            ]
            .argmax(1)
            .numpy()
        )

    def _apply_paper_limits(self, reviews: Sequence[Example]) -> list[Example]:
        return apply_paper_limits(reviews, self._vocabulary, _MAX_WORDS, SENTIMENT)


def _normalize_text(review: Example) -> str:
    return " ".join(map(normalize_token, review.tokens))
