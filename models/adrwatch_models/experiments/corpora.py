"""Shared by all experiments: the corpora, the word vectors and resumable training."""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor

from adrwatch_models.experiments.config import ExperimentConfig
from adrwatch_models.inference.torch_backend import RecurrentPredictor, select_device
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.text.vocabulary import UNKNOWN, Vocabulary
from adrwatch_models.training.embeddings import build_vocabulary, load_word_vectors
from adrwatch_models.training.example_builder import build_example
from adrwatch_models.training.examples import Example
from adrwatch_models.training.fitting import TrainableTweetPredictor
from adrwatch_models.training.labelled_posts import read_labelled_posts
from adrwatch_models.training.loop import FitConfig, fit_network, prepare_work_directory
from adrwatch_models.training.losses import compute_post_loss

#: Excludes the labelled reviews, so that no cross-validation test fold leaks into the vectors.
_TEXT_FOR_VECTORS = "tweets/train.jsonl", "tweets/extra.jsonl", "reviews/rated.jsonl.gz"
_LEARNING_RATE = 1e-3
#: Vectors from every source are scaled to the typical standard deviation of GloVe.
_VECTOR_STD = 0.35


class ExperimentContext:
    def __init__(self, config: ExperimentConfig) -> None:
        self.config = config
        self.device = select_device(config.device)
        self._lexicon = Lexicon()
        self.terms = self._lexicon.reactions
        self.load_examples = cache(self._load_examples)
        self.load_vectors = cache(self._load_vectors)
        prepare_work_directory(config.work_directory)

    def _load_examples(self, name: str) -> list[Example]:
        return [
            build_example(post, self._lexicon)
            for post in read_labelled_posts(self.config.data_directory / name)
        ]

    def _load_vectors(self, source: str, punctuation: bool) -> tuple[Vocabulary, Tensor]:
        texts = [each.tokens for name in _TEXT_FOR_VECTORS for each in self.load_examples(name)]
        vocabulary = build_vocabulary(texts, self.terms, punctuation=punctuation)
        vectors = load_word_vectors(source, vocabulary, texts, self.config.work_directory)
        vectors[: UNKNOWN + 1] = 0
        return vocabulary, vectors * _VECTOR_STD / vectors.std()


def train_baseline(
    predictor: RecurrentPredictor,
    examples: Sequence[Example],
    *,
    name: str,
    epochs: int,
    batch_size: int,
    directory: Path,
    seed: int,
) -> None:
    """Train as the papers do: on one label, with no teacher, tagger or augmentation."""

    def compute_loss(posts: Sequence[Example]) -> Tensor:
        total = compute_post_loss(posts, predictor.run_batch([each.tokens for each in posts])[0])
        return (
            total + predictor.mixture_loss
            if isinstance(predictor, TrainableTweetPredictor)
            else total
        )

    batches: Callable[[Sequence[int]], Iterator[list[int]]] = partial(_batch_by_length, batch_size)
    fit_config = FitConfig(name, epochs, _LEARNING_RATE, batches, lambda _: examples, compute_loss)
    fit_network(predictor.network, fit_config, directory, seed)


def predict_example_logits(predictor: RecurrentPredictor, examples: Sequence[Example]) -> Tensor:
    return torch.from_numpy(
        predictor.predict_posts([each.network_input for each in examples]).logits
    )


def apply_paper_limits(
    examples: Sequence[Example], vocabulary: Vocabulary, max_tokens: int, label: int | slice
) -> list[Example]:
    """Truncate each example to `max_tokens`, and set every output except `label` to NaN."""
    truncated = []
    for each in examples:
        outputs = each.outputs * float("nan")
        outputs[label] = each.outputs[label]
        kept = vocabulary.find_token_indices(each.tokens)[:max_tokens]
        truncated.append(
            replace(each, tokens=[each.tokens[index] for index in kept], outputs=outputs)
        )
    return truncated


def _batch_by_length(size: int, lengths: Sequence[int]) -> Iterator[list[int]]:
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    return (order[start : start + size] for start in range(0, len(order), size))
