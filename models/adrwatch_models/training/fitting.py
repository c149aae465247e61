"""Fits the recurrent networks and the transformer to a mix of examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from adrwatch_models.inference.batching import group_by_length
from adrwatch_models.inference.gate import AsciiWordEncoder
from adrwatch_models.inference.predictor import Tokens
from adrwatch_models.inference.torch_backend import (
    RecurrentPredictor,
    TransformerPredictor,
    TweetPredictor,
)
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import ADR, SERIOUS
from adrwatch_models.networks.layers import PaddedBatch, pad_flat_ids
from adrwatch_models.networks.multi_gru import QuestionEncoding
from adrwatch_models.networks.transformer import Transformer
from adrwatch_models.text.tokenizer import DRUG_TOKEN, split_ascii_words
from adrwatch_models.training.augmentation import UNKNOWN_WORD
from adrwatch_models.training.curriculum import EpochSampler, Mix, count_tokens
from adrwatch_models.training.examples import Example
from adrwatch_models.training.loop import FitConfig, fit_network
from adrwatch_models.training.losses import compute_joint_loss

_MIXTURE_WEIGHT = 0.002
_RECURRENT_WEIGHT_DECAY = 0.08
_HEAD_LEARNING_RATE = 1e-3
#: An encoder's learning rate is this value over the square of its width: 5e-5 for RoBERTa.
_ENCODER_RATE_SCALE = 30
#: A large set is read in this many steps per epoch,
_TARGET_STEPS = 800
#: in batches of at least this many tokens,
_MIN_BATCH_TOKENS = 1200
#: unless an epoch would then have fewer steps than this.
_MIN_STEPS = 30


class TrainableTweetPredictor(TweetPredictor):
    """Caches nothing, because the weights change at every step."""

    #: The weighted negative log-likelihood of the last batch's keywords under the vMF mixture.
    mixture_loss: Tensor

    def get_question_encodings(self, question_ids: Tensor) -> QuestionEncoding:
        distinct, indices = question_ids.unique(return_inverse=True)
        return self.record_mixture_loss(
            self.encode_questions(distinct.tolist()).select_rows(indices)
        )

    def record_mixture_loss(self, questions: QuestionEncoding) -> QuestionEncoding:
        self.mixture_loss = -_MIXTURE_WEIGHT * questions.log_likelihood.mean()
        return questions

    def compute_states(self, words: PaddedBatch) -> list[Tensor]:
        return self.network.compute_states(words)

    def compute_gate_loss(self, posts: Sequence[Tokens], logits: Tensor) -> Tensor:
        """Train the gate alone to predict the higher of the ADR and serious `logits`."""
        texts = (" ".join(tokens).replace(DRUG_TOKEN, UNKNOWN_WORD) for tokens in posts)
        encoded = self._encode_ascii_words(list(map(split_ascii_words, texts)))
        ids, mask = pad_flat_ids(*encoded, self.device)
        gate = self.network.gate
        words, indices = functional.pad(ids, (1, 1)).unique(return_inverse=True)
        projections = gate.parts(self.network.vectors(words).detach())
        estimates = gate(gate.pool_trigrams(projections, indices, mask))
        targets = logits[:, ADR].maximum(logits[:, SERIOUS]).detach().sigmoid()
        return functional.binary_cross_entropy_with_logits(estimates, targets)

    @cached_property
    def _encode_ascii_words(self) -> AsciiWordEncoder:
        return AsciiWordEncoder(self.vocabulary)


@dataclass
class Trainer:
    terms: ReactionTerms
    checkpoint_directory: Path
    seed: int

    def fit_recurrent(
        self, name: str, predictor: RecurrentPredictor, mix: Mix, epochs: int, learning_rate: float
    ) -> None:
        def compute_loss(batch: Sequence[Example]) -> Tensor:
            posts = [example.tokens for example in batch]
            logits, states = predictor.run_batch(posts)
            loss = compute_joint_loss(predictor, batch, logits, states)
            if isinstance(predictor, TrainableTweetPredictor):
                return loss + predictor.mixture_loss + predictor.compute_gate_loss(posts, logits)
            return loss

        if config := self._build_config(name, mix, epochs, learning_rate, compute_loss):
            config.weight_decay = _RECURRENT_WEIGHT_DECAY
            fit_network(predictor.network, config, self.checkpoint_directory, self.seed)

    def fit_transformer(self, name: str, network: Transformer, mix: Mix, epochs: int) -> None:
        predictor = TransformerPredictor(network, "tweet", self.terms)

        def compute_loss(batch: Sequence[Example]) -> Tensor:
            with torch.autocast("cuda", torch.bfloat16, enabled=predictor.device.type == "cuda"):
                logits, *states = network([e.kind for e in batch], [e.tokens for e in batch])
            return compute_joint_loss(predictor, batch, logits, states)

        if config := self._build_config(name, mix, epochs, _HEAD_LEARNING_RATE, compute_loss):
            config.encoder_rate_factor = min(
                1, _ENCODER_RATE_SCALE / network.state_size**2 / _HEAD_LEARNING_RATE
            )
            fit_network(network, config, self.checkpoint_directory, self.seed)

    def _build_config(
        self,
        name: str,
        mix: Mix,
        epochs: int,
        learning_rate: float,
        compute_loss: Callable[[Sequence[Example]], Tensor],
    ) -> FitConfig | None:
        """Return None if `mix` is empty."""
        if not (token_count := count_tokens(mix)):
            return None
        max_tokens = max(
            token_count // _TARGET_STEPS, min(_MIN_BATCH_TOKENS, token_count // _MIN_STEPS)
        )
        batches = partial(group_by_length, max_tokens=max_tokens)
        sampler = EpochSampler(mix, self.terms)
        return FitConfig(name, epochs, learning_rate, batches, sampler, compute_loss)
