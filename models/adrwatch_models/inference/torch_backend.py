"""The torch predictors: multi-GRU for tweets, CNN-LSTM for reviews, and the transformer."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from adrwatch_models.errors import ModelError
from adrwatch_models.inference.batching import TorchPredictor
from adrwatch_models.inference.fused_gru import FusedGrus
from adrwatch_models.inference.predictor import Tokens
from adrwatch_models.inference.questions import QuestionTable
from adrwatch_models.inference.spans import SpanCodec
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import Kind
from adrwatch_models.networks.cnn_lstm import CnnLstm
from adrwatch_models.networks.layers import PaddedBatch, copy_to_device, flatten_rows, pad_rows
from adrwatch_models.networks.multi_gru import MultiGru, QuestionEncoding
from adrwatch_models.networks.tagger import TaggerOutput
from adrwatch_models.networks.transformer import Transformer
from adrwatch_models.persistence import Model
from adrwatch_models.text.vocabulary import Vocabulary

#: With fewer rows, the Python loop of `FusedGrus` costs more than it saves.
_MIN_FUSED_ROWS = 8


class RecurrentPredictor(TorchPredictor):
    batch_tokens = 8192

    def __init__(
        self,
        network: MultiGru | CnnLstm,
        vocabulary: Vocabulary,
        device: torch.device,
        terms: ReactionTerms,
    ) -> None:
        config = network.config
        self.network = network.to(device)
        self.vocabulary = vocabulary
        self.device = device
        self.span_heads = network.span_heads
        self.span_codec = SpanCodec(config.terms, terms)
        self.window_tokens = config.tweet_window if self.kind == "tweet" else config.review_window

    def run_tagger(self, states: list[Tensor]) -> TaggerOutput:
        *inputs, ids, mask = states
        output: TaggerOutput = self.network.tagger(
            [each.float() for each in inputs], self.network.vectors(ids), mask
        )
        return output

    def find_token_indices(self, tokens: Tokens) -> list[int]:
        return self.vocabulary.find_token_indices(tokens)

    def encode_batch(self, posts: Sequence[Tokens]) -> PaddedBatch:
        return pad_rows(list(map(self.vocabulary.encode_tokens, posts)), self.device)


class ReviewPredictor(RecurrentPredictor):
    kind = "review"

    def run_batch(self, posts: Sequence[Tokens]) -> tuple[Tensor, list[Tensor]]:
        words = self.encode_batch(posts)
        logits, states = self.network(words)
        return logits, [*states, *words]


class TweetPredictor(RecurrentPredictor):
    kind = "tweet"
    network: MultiGru

    def __init__(
        self,
        network: MultiGru,
        vocabulary: Vocabulary,
        device: torch.device,
        terms: ReactionTerms,
    ) -> None:
        super().__init__(network, vocabulary, device, terms)
        self.questions = QuestionTable(terms)

    def run_batch(self, posts: Sequence[Tokens]) -> tuple[Tensor, list[Tensor]]:
        question_ids, counts = flatten_rows(list(map(self.questions.select_questions, posts)))
        rows = copy_to_device(np.arange(len(posts)).repeat(counts), self.device)
        questions = self.get_question_encodings(copy_to_device(question_ids, self.device))
        return self.answer_questions(posts, questions, rows)

    def answer_questions(
        self, posts: Sequence[Tokens], questions: QuestionEncoding, rows: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        words = self.encode_batch(posts)
        states = self.compute_states(words)
        return self.network(states, words.mask, questions, rows), [*states, *words]

    def compute_states(self, words: PaddedBatch) -> list[Tensor]:
        if self.device.type == "cpu" and len(words.ids) >= _MIN_FUSED_ROWS:
            return self._fused_grus(words)
        return self.network.compute_states(words)

    def get_question_encodings(self, question_ids: Tensor) -> QuestionEncoding:
        return self._all_encodings.select_rows(question_ids)

    def encode_questions(self, question_ids: Sequence[int]) -> QuestionEncoding:
        return self.network.encode_questions(
            self.encode_batch(
                [self.questions.wordings[question_id] for question_id in question_ids]
            ),
            self.encode_batch(
                [self.questions.keywords[question_id] for question_id in question_ids]
            ),
        )

    @cached_property
    def _all_encodings(self) -> QuestionEncoding:
        return self.encode_questions(range(len(self.questions.wordings)))

    @cached_property
    def _fused_grus(self) -> FusedGrus:
        return FusedGrus(self.network.vectors, self.network.forward_gru, self.network.backward_gru)


class TransformerPredictor(TorchPredictor):
    batch_tokens = 1024
    window_tokens = 400

    def __init__(self, network: Transformer, kind: Kind, terms: ReactionTerms) -> None:
        self.network = network
        self.kind = kind
        self.device = network.output.weight.device
        self.span_heads = network.span_heads
        self.span_codec = SpanCodec(network.config.terms, terms)

    def run_batch(self, posts: Sequence[Tokens]) -> tuple[Tensor, list[Tensor]]:
        logits, *states = self.network([self.kind] * len(posts), posts)
        return logits, states

    def run_tagger(self, states: list[Tensor]) -> TaggerOutput:
        token_states = states[0].float()
        return TaggerOutput(self.network.tagger(token_states), token_states, states[1], None)

    def find_token_indices(self, tokens: Tokens) -> range:
        return range(len(tokens))


def build_predictors(
    model: Model, device: torch.device, terms: ReactionTerms
) -> tuple[TweetPredictor, ReviewPredictor]:
    return (
        TweetPredictor(model.multi_gru, model.vocabulary, device, terms),
        ReviewPredictor(model.cnn_lstm, model.vocabulary, device, terms),
    )


def select_device(name: str | None) -> torch.device:
    """Return the device called `name`. The default is CUDA if available, otherwise the CPU."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ModelError(f"Cannot use the device {name!r}: {error}") from error
    return device


def set_thread_count(thread_count: int) -> None:
    """Set torch's CPU thread count for the whole process."""
    torch.set_num_threads(thread_count)
