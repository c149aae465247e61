"""Tags the words of reactions, from the states that a recurrent network has computed."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from adrwatch_models.manifest import OUTPUTS, TAGS, NetworkConfig
from adrwatch_models.networks.layers import pool_states, run_reversed

_DROPOUT = 0.15


class TaggerOutput(NamedTuple):
    #: Indexed by row, word and tag.
    tag_logits: Tensor
    #: The input of `SpanHeads` for each word.
    states: Tensor
    mask: Tensor
    #: A second estimate of each row's logits, if the tagger makes one.
    post_logits: Tensor | None


class Tagger(nn.Module):
    """Runs only on likely reports, so its Bi-LSTM deepens the network at a fraction of the cost."""

    def __init__(self, input_sizes: tuple[int, int], config: NetworkConfig) -> None:
        super().__init__()
        hidden, context = config.hidden, config.tagger_context
        self.first = nn.Linear(input_sizes[0], hidden)
        self.second = nn.Linear(input_sizes[1], hidden, bias=False)
        self.dropout = nn.Dropout(_DROPOUT)
        self.lstms = nn.ModuleList(
            nn.LSTM(hidden, context, batch_first=True) for _ in range(2 if context else 0)
        )
        self.post_output = nn.Linear(4 * context, OUTPUTS) if context else None
        self.output = nn.Linear(hidden + 2 * context, len(TAGS))
        self.state_size = hidden + 2 * context + config.vector

    def forward(self, inputs: Sequence[Tensor], vectors: Tensor, mask: Tensor) -> TaggerOutput:
        """Each step of `inputs[1]` may stand for a pool of words."""
        word_features, pool_features = self.first(inputs[0]), self.second(inputs[1])
        pools = word_features.unflatten(1, (pool_features.shape[1], -1)) + pool_features[:, :, None]
        states = self.dropout(pools.relu_().flatten(1, 2)[:, : mask.shape[1]])
        post_logits = None
        if self.post_output:
            forward_lstm, backward_lstm = self.lstms
            context = torch.cat(
                [forward_lstm(states)[0], run_reversed(backward_lstm, states, mask)], -1
            )
            post_logits = self.post_output(self.dropout(pool_states(context, mask)))
            states = torch.cat([states, self.dropout(context)], -1)
        return TaggerOutput(
            self.output(states), torch.cat([states, vectors], -1), mask, post_logits
        )
