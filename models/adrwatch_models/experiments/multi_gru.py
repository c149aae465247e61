"""Trains and applies the variants of the multi-GRU paper."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from msgspec.structs import replace
from torch import Tensor

from adrwatch_models.experiments.corpora import (
    ExperimentContext,
    apply_paper_limits,
    predict_example_logits,
    train_baseline,
)
from adrwatch_models.inference.predictor import Tokens
from adrwatch_models.manifest import ADR, NetworkConfig
from adrwatch_models.networks.layers import build_frozen_embedding
from adrwatch_models.networks.multi_gru import MultiGru
from adrwatch_models.training.embeddings import TunedVectors
from adrwatch_models.training.examples import Example
from adrwatch_models.training.fitting import TrainableTweetPredictor
from adrwatch_models.training.loop import get_run_directory, load_or_compute

_BATCH = 10
_MAX_WORDS = 34
_FULL_CONFIG = NetworkConfig(word_dropout=0.1)


class Variant(NamedTuple):
    network_config: NetworkConfig = _FULL_CONFIG
    #: If false, all drug and symptom words of a tweet are encoded as one keyword vector.
    questions: bool = True
    vectors: str = "glove"
    #: Learn a projection of the vectors to `network_config.vector` dimensions instead of freezing
    #: them.
    tuned: bool = False
    punctuation: bool = False


ABLATION = {
    "Bi-GRU": Variant(replace(_FULL_CONFIG, factors=0, question_gru=False, attention=False), False),
    "+ vMF": Variant(replace(_FULL_CONFIG, question_gru=False, attention=False), False),
    "+ multi-GRU": Variant(replace(_FULL_CONFIG, attention=False), False),
    "+ attention": Variant(_FULL_CONFIG, False),
    "+ QA (the whole model)": Variant(),
    # "+ vMF" also introduces the keywords, so only this variant isolates the effect of the mixture.
    "The whole model less vMF": Variant(replace(_FULL_CONFIG, factors=0)),
}


class KeywordPredictor(TrainableTweetPredictor):
    def run_batch(self, posts: Sequence[Tokens]) -> tuple[Tensor, list[Tensor]]:
        keywords = self.encode_batch(list(map(self.questions.extract_keywords, posts)))
        encodings = self.record_mixture_loss(self.network.encode_questions(keywords, keywords))
        return self.answer_questions(posts, encodings, torch.arange(len(posts), device=self.device))


class TweetRun:
    def __init__(self, context: ExperimentContext, variant: Variant, seed: int) -> None:
        self._context, self._variant, self._seed = context, variant, seed
        self._vocabulary, self._vectors = context.load_vectors(variant.vectors, variant.punctuation)
        self._training = self.load_examples("train")
        settings = variant, seed, context.config.tweet_epochs, self._vocabulary.words
        self._directory = get_run_directory(
            context.config.work_directory, self._training, *settings
        )

    def load_examples(self, split: str) -> list[Example]:
        examples = self._context.load_examples(f"tweets/{split}.jsonl")
        return apply_paper_limits(examples, self._vocabulary, _MAX_WORDS, ADR)

    def train_predictor(self) -> TrainableTweetPredictor:
        """Train the network, or restore it from its checkpoint."""
        context, variant = self._context, self._variant
        torch.manual_seed(self._seed)
        words, size = self._vectors.shape
        network_config = (
            variant.network_config
            if variant.tuned
            else replace(variant.network_config, vector=size)
        )
        network = MultiGru(network_config, words)
        network.vectors = (
            TunedVectors(self._vectors, network_config.vector, already_tuned=False)
            if variant.tuned
            else build_frozen_embedding(self._vectors)
        )
        predictor_class = TrainableTweetPredictor if variant.questions else KeywordPredictor
        predictor = predictor_class(network, self._vocabulary, context.device, context.terms)
        train_baseline(
            predictor,
            self._training,
            name="multi-GRU",
            epochs=context.config.tweet_epochs,
            batch_size=_BATCH,
            directory=self._directory,
            seed=self._seed,
        )
        return predictor

    def predict_scores(self, split: str) -> Tensor:
        posts = self.load_examples(split)
        path = get_run_directory(self._directory, posts) / "logits.pt"
        return load_or_compute(path, lambda: predict_example_logits(self.train_predictor(), posts))[
            :, ADR
        ].sigmoid()
