"""The review network: convolutions, local max-pooling and a bidirectional LSTM."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from adrwatch_models.manifest import OUTPUTS, NetworkConfig
from adrwatch_models.networks.layers import (
    Convolution,
    PaddedBatch,
    build_frozen_embedding,
    pool_states,
    run_reversed,
)
from adrwatch_models.networks.span_heads import SpanHeads
from adrwatch_models.networks.tagger import Tagger


class CnnLstm(nn.Module):
    def __init__(self, config: NetworkConfig, words: int) -> None:
        super().__init__()
        features = config.filters * len(config.widths) or config.vector
        states = 2 * config.hidden if config.lstm else features
        lstm = partial(nn.LSTM, features, config.hidden, batch_first=True)
        self.config = config
        self.pool = config.pool
        self.vectors: nn.Module = build_frozen_embedding(torch.zeros(words, config.vector))
        self.word_dropout = nn.Dropout(config.word_dropout)
        self.convolutions = nn.ModuleList(
            Convolution(config.vector, config.filters, width) for width in config.widths
        )
        self.feature_dropout = nn.Dropout(config.feature_dropout)
        self.forward_lstm = lstm() if config.lstm else None
        self.backward_lstm = lstm() if config.lstm else None
        self.dense = nn.Linear(2 * states, config.hidden)
        self.output = nn.Linear(config.hidden, OUTPUTS)
        self.tagger = Tagger((features, states), config)
        self.span_heads = (
            SpanHeads(self.tagger.state_size, len(config.terms)) if config.terms else None
        )

    def forward(self, words: PaddedBatch) -> tuple[Tensor, list[Tensor]]:
        """Return each row's logits, and its word states for the tagger."""
        pool_padding = (0, -words.ids.shape[1] % self.pool)
        ids = functional.pad(words.ids, pool_padding)
        mask = functional.pad(words.mask, pool_padding)
        features = self.word_dropout(self.vectors(ids)) * mask[..., None]
        if self.convolutions:
            maps = [convolution(features) for convolution in self.convolutions]
            features = torch.cat(maps, -1).mul_(mask[..., None]).relu_()

        states = self.feature_dropout(features.unflatten(1, (-1, self.pool)).amax(2))
        steps = mask[:, :: self.pool]
        if self.forward_lstm and self.backward_lstm:
            forwards = self.forward_lstm(states)[0]
            states = torch.cat([forwards, run_reversed(self.backward_lstm, states, steps)], -1)

        logits = self.output(self.dense(pool_states(states, steps)).relu())
        return logits, [features, states]
