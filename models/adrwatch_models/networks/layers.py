"""Padded batches, and the layers that the networks share."""

from collections.abc import Sequence, Sized
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

type Integers = NDArray[np.int64]


class PaddedBatch(NamedTuple):
    ids: Tensor
    #: True where `ids` is not padding.
    mask: Tensor


def copy_to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy `array` to `device`. A copy from pinned memory to a GPU does not block."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def get_lengths(rows: Sequence[Sized]) -> Integers:
    return np.fromiter(map(len, rows), np.int64, len(rows))


def flatten_rows(rows: Sequence[Sequence[int]]) -> tuple[Integers, Integers]:
    """Return the concatenated `rows`, and the length of each."""
    lengths = get_lengths(rows)
    return np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum()), lengths


def pad_rows(rows: Sequence[Sequence[int]], device: torch.device) -> PaddedBatch:
    return pad_flat_ids(*flatten_rows(rows), device)


def pad_flat_ids(entries: NDArray[Any], lengths: Integers, device: torch.device) -> PaddedBatch:
    mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = entries
    return PaddedBatch(copy_to_device(ids, device), copy_to_device(mask, device))


def build_reversal_index(mask: Tensor) -> Tensor:
    """Return indices into a flattened batch that reverse each row and keep its padding last."""
    rows, steps = mask.shape
    step = torch.arange(steps, device=mask.device)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - step, step)
    return (mirrored + steps * torch.arange(rows, device=mask.device)[:, None]).flatten()


def run_reversed(network: nn.Module, inputs: Tensor, mask: Tensor) -> Tensor:
    """Runs a recurrent layer from each row's last real step to its first.

    Unlike a packed sequence, this keeps the fused kernels of both the CPU and CUDA.
    """
    order = build_reversal_index(mask)
    states: Tensor = network(inputs.flatten(0, 1).index_select(0, order).view_as(inputs))[0]
    return states.flatten(0, 1).index_select(0, order).view(*mask.shape, -1)


class Convolution(nn.Conv2d):
    """A 1-D convolution over words. `nn.Conv1d` would copy each batch to another memory layout."""

    def __init__(self, features: int, filters: int, width: int) -> None:
        super().__init__(features, filters, (1, width), padding="same")

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows[:, None].permute(0, 3, 1, 2))[:, :, 0].transpose(1, 2)


def apply_max_pooling(states: Tensor, mask: Tensor) -> Tensor:
    """Return each feature's maximum over the unpadded steps. `states` must be at least -1."""
    return states.masked_fill(~mask[..., None], -1).amax(1)


def pool_states(states: Tensor, mask: Tensor) -> Tensor:
    """Concatenate each feature's maximum, which suits reactions, and mean, for sentiment."""
    mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    return torch.cat([apply_max_pooling(states, mask), mean], -1)


def build_frozen_embedding(vectors: Tensor) -> nn.Embedding:
    return nn.Embedding(len(vectors), vectors.shape[1], _weight=vectors, _freeze=True)
