"""The multi-GRU's forward and backward GRUs, fused for CPU inference. The states are equal."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from adrwatch_models.networks.layers import PaddedBatch, build_reversal_index


class FusedGrus:
    """Faster than the `nn.GRU` layers that it is built from, but not trainable.

    The input projection is computed once per distinct word, both directions advance in one matrix
    product, and finished rows are removed from the batch.
    """

    def __init__(self, vectors: nn.Module, forward: nn.GRU, backward: nn.GRU) -> None:
        pairs = zip(forward.parameters(), backward.parameters(), strict=True)
        input_weights, weights, input_biases, biases = (torch.stack(pair) for pair in pairs)
        self._hidden = hidden = forward.hidden_size
        self._vectors = vectors
        gate_biases, candidate_biases = biases.split([2 * hidden, hidden], 1)
        input_biases = input_biases + functional.pad(gate_biases, (0, hidden))
        self._input_layer = input_weights.flatten(0, 1), input_biases.flatten()
        self._gate_weights, self._candidate_weights = (
            each.contiguous() for each in weights.mT.split([2 * hidden, hidden], 2)
        )
        self._candidate_biases = candidate_biases[:, None]

    def __call__(self, words: PaddedBatch) -> list[Tensor]:
        (rows, steps), hidden = words.ids.shape, self._hidden
        unique_ids, ids = words.ids.unique(return_inverse=True)
        # Each word has two rows: its input to the forward GRU, then to the backward GRU.
        inputs = functional.linear(self._vectors(unique_ids), *self._input_layer)
        gate_inputs, candidate_inputs = inputs.view(-1, 3 * hidden).split([2 * hidden, hidden], 1)
        order = build_reversal_index(words.mask)
        by_step = torch.stack([2 * ids.T, 2 * ids.take(order).view_as(ids).T + 1], 1)
        # Rows are approximately sorted by length, so those before the first active row can be
        # skipped.
        first_active_rows = words.mask.byte().argmax(0).tolist()
        states = torch.zeros(2, rows, steps, hidden)
        state = states[:, :, 0].clone()
        for step, first in enumerate(first_active_rows):
            state, step_ids = state[:, first - rows :], by_step[step, :, first:].flatten()
            gates = gate_inputs.index_select(0, step_ids).view(2, -1, 2 * hidden)
            reset, update = gates.baddbmm_(state, self._gate_weights).sigmoid_().chunk(2, -1)
            candidate = candidate_inputs.index_select(0, step_ids).view(2, -1, hidden)
            recurrent = torch.baddbmm(self._candidate_biases, state, self._candidate_weights)
            state = candidate.addcmul_(reset, recurrent).tanh_().lerp_(state, update)
            states[:, first:, step] = state
        return [states[0], states[1].flatten(0, 1).index_select(0, order).view_as(states[1])]
