"""The tweet network: answers questions with three GRUs, vMF keyword vectors and attention."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from adrwatch_models.manifest import SERIOUS, NetworkConfig
from adrwatch_models.networks.gate import GateNetwork
from adrwatch_models.networks.layers import (
    PaddedBatch,
    apply_max_pooling,
    build_frozen_embedding,
    run_reversed,
)
from adrwatch_models.networks.span_heads import SpanHeads
from adrwatch_models.networks.tagger import Tagger
from adrwatch_models.networks.vmf import KeywordMixture, MixtureOutput


class QuestionEncoding(NamedTuple):
    """The encoding of each question in a batch. It is independent of the post."""

    key: Tensor
    credibility: Tensor
    summary: Tensor
    log_likelihood: Tensor

    def select_rows(self, question_ids: Tensor) -> QuestionEncoding:
        return QuestionEncoding(*(each.index_select(0, question_ids) for each in self))


class Attention(nn.Module):
    """Sums a GRU's states, weighted by their Manhattan and cosine similarity to a key."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.manhattan = nn.Parameter(torch.full((size,), -1 / size))
        self.cosine = nn.Parameter(torch.tensor(2.0))

    def forward(self, states: Tensor, mask: Tensor, key: Tensor) -> Tensor:
        key = key[:, None]
        lengths = torch.linalg.vector_norm(states, dim=-1) * torch.linalg.vector_norm(key, dim=-1)
        cosines = (key @ states.mT)[:, 0] / (lengths + 1e-6)
        scores = (states - key).abs_() @ self.manhattan + self.cosine * cosines
        weights = scores.masked_fill(~mask, -torch.inf).softmax(-1)
        summed: Tensor = (weights[:, None] @ states)[:, 0]
        return summed


class MaxPooling(nn.Module):
    """Replaces `Attention` in the ablation experiment."""

    def __init__(self, size: int) -> None:
        super().__init__()

    def forward(self, states: Tensor, mask: Tensor, key: Tensor) -> Tensor:
        return apply_max_pooling(states, mask)


class MultiGru(nn.Module):
    def __init__(self, config: NetworkConfig, words: int) -> None:
        super().__init__()
        self.config = config
        gru = partial(nn.GRU, config.vector, config.hidden, batch_first=True)
        attention = Attention if config.attention else MaxPooling
        self.vectors: nn.Module = build_frozen_embedding(torch.zeros(words, config.vector))
        self.dropout = nn.Dropout(config.word_dropout)
        self.forward_gru = gru()
        self.backward_gru = gru()
        self.question_gru = gru() if config.question_gru else None
        self.mixture = KeywordMixture(config.factors, config.vector) if config.factors else None
        self.key = nn.Linear(2 * config.vector, config.hidden)
        self.forward_attention = attention(config.hidden)
        self.backward_attention = attention(config.hidden)
        self.question_attention = attention(config.hidden)
        self.join = nn.Linear(3 * config.hidden, config.hidden)
        self.output = nn.Linear(config.hidden, SERIOUS + 1)
        self.tagger = Tagger((config.hidden, config.hidden), config)
        self.span_heads = (
            SpanHeads(self.tagger.state_size, len(config.terms)) if config.terms else None
        )
        self.gate = GateNetwork(config)

    def embed_keywords(self, keywords: PaddedBatch) -> Tensor:
        summed = (self.vectors(keywords.ids) * keywords.mask[..., None]).sum(1)
        return functional.normalize(summed, dim=-1)

    def encode_questions(self, wordings: PaddedBatch, keywords: PaddedBatch) -> QuestionEncoding:
        keyword = self.embed_keywords(keywords)
        # Detached, so that fitting the mixture cannot collapse the keyword vectors.
        with torch.autocast("cuda", enabled=False):  # the mixture needs full precision
            refined = (
                self.mixture(keyword.detach())
                if self.mixture
                else MixtureOutput.from_keywords(keyword)
            )
        key = self.key(torch.cat([keyword, refined.vectors], -1)).tanh()
        if self.question_gru:
            states = self.question_gru(self.vectors(wordings.ids))[0]
            summary = self.question_attention(states, wordings.mask, key)
        else:
            summary = key if self.mixture else torch.zeros_like(key)
        return QuestionEncoding(key, refined.credibility, summary, refined.log_likelihood)

    def compute_states(self, words: PaddedBatch) -> list[Tensor]:
        """Return each word's state in the forward and the backward GRU."""
        vectors = self.dropout(self.vectors(words.ids))
        backwards = run_reversed(self.backward_gru, vectors, words.mask)
        return [self.forward_gru(vectors)[0], backwards]

    def forward(
        self, states: list[Tensor], mask: Tensor, questions: QuestionEncoding, post_indices: Tensor
    ) -> Tensor:
        """Score each question against its row in `post_indices`, and return each row's maximum."""
        forwards, backwards, question_mask = (
            each.index_select(0, post_indices) for each in (*states, mask)
        )
        sums = [
            self.forward_attention(forwards, question_mask, questions.key),
            questions.summary,
            self.backward_attention(backwards, question_mask, questions.key),
        ]
        joined = self.join(
            self.dropout(torch.cat(sums, -1) * questions.credibility[:, None])
        ).tanh()
        question_logits: Tensor = self.output(joined)
        logits = question_logits.new_full((len(mask), question_logits.shape[1]), -torch.inf)
        return logits.scatter_reduce(
            0, post_indices[:, None].expand_as(question_logits), question_logits, "amax"
        )
