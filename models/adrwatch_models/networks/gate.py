"""A small prefilter network that lets most tweets skip drug matching and the GRUs."""

from torch import Tensor, nn
from torch.nn import functional

from adrwatch_models.manifest import NetworkConfig

_TRIGRAM_LENGTH = 3


class GateNetwork(nn.Module):
    """Approximates the multi-GRU's ADR logit with one convolution over word trigrams."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        filters = config.gate_filters
        #: A word's projections as the first, middle and last word of a trigram. They are
        #: independent of context, so inference precomputes them for the whole vocabulary.
        self.parts = nn.Linear(config.vector, _TRIGRAM_LENGTH * filters)
        self.output = nn.Sequential(nn.Linear(filters, filters), nn.ReLU(), nn.Linear(filters, 1))

    def pool_trigrams(self, projections: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        """Return each row's features. `ids` index `projections`, and have one more word than
        `mask` at each end of a row.
        """
        parts = ids.unfold(1, _TRIGRAM_LENGTH, 1) * _TRIGRAM_LENGTH + ids.new_tensor(
            range(_TRIGRAM_LENGTH)
        )
        table = projections.view(_TRIGRAM_LENGTH * len(projections), -1)
        sums = functional.embedding_bag(parts.flatten(0, 1), table, mode="sum")
        return (sums.view(*mask.shape, -1) * mask[..., None]).amax(1).relu()

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(features)[:, 0]
        return logits
