"""A mixture of von Mises-Fisher distributions over unit keyword vectors."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

#: Each factor's trust is drawn from Beta(128, 128).
TRUST_PRIOR = 128.0


def compute_log_normalizer(concentration: Tensor, dimensions: int) -> Tensor:
    """Return log C_D(kappa) by Debye's expansion; the Bessel function itself overflows."""
    order = dimensions / 2 - 1
    root = (order**2 + concentration**2).sqrt()
    constant = (1 - dimensions) / 2 * math.log(2 * math.pi)
    return constant - root + order * (order + root).log() + root.log() / 2


def compute_mean_length(concentration: Tensor, dimensions: int) -> Tensor:
    """Return the norm of the expected sample: minus the derivative of `compute_log_normalizer`."""
    order = dimensions / 2 - 1
    root = (order**2 + concentration**2).sqrt()
    return concentration / (order + root) - concentration / (2 * root**2)


def _sample_beta(concentration: float, like: Tensor) -> Tensor:
    parameters = torch.full_like(like, concentration)
    draw: Tensor = torch.distributions.Beta(parameters, parameters).rsample()
    return draw


def sample_vmf(direction: Tensor, concentration: Tensor) -> Tensor:
    """Draw one sample per direction by Wood's rejection method. Differentiable in `direction`."""
    degrees = direction.shape[-1] - 1
    kappa = concentration.detach()
    b = degrees / (2 * kappa + (4 * kappa**2 + degrees**2).sqrt())
    mode = (1 - b) / (1 + b)
    cosine = torch.full_like(kappa, math.nan)
    while cosine.isnan().any():
        z = _sample_beta(degrees / 2, kappa)
        proposal = (1 - (1 + b) * z) / (1 - (1 - b) * z)
        log_odds = (
            kappa * (proposal - mode) + degrees * ((1 - mode * proposal) / (1 - mode**2)).log()
        )
        cosine = torch.where(
            cosine.isnan() & (log_odds >= torch.rand_like(z).log()), proposal, cosine
        )
    noise = torch.randn_like(direction)
    tangent = noise - (noise * direction).sum(-1, keepdim=True) * direction
    cosine = cosine[..., None]
    return cosine * direction + (1 - cosine**2).sqrt() * functional.normalize(tangent, dim=-1)


class MixtureOutput(NamedTuple):
    vectors: Tensor
    #: The expected trust of the factors behind each vector (equation 13 of the paper).
    credibility: Tensor
    log_likelihood: Tensor
    #: The posterior probability of each factor.
    factors: Tensor

    @classmethod
    def from_keywords(cls, keywords: Tensor) -> MixtureOutput:
        ones = keywords.new_ones(len(keywords))
        return cls(keywords, ones, ones.log(), ones[:, None])


class KeywordMixture(nn.Module):
    def __init__(self, factors: int, dimensions: int) -> None:
        super().__init__()
        self.directions = nn.Parameter(torch.randn(factors, dimensions) / dimensions**0.5)
        self.log_concentrations = nn.Parameter(torch.full((factors,), math.log(dimensions)))
        self.log_shares = nn.Parameter(torch.zeros(factors))

    def forward(self, keywords: Tensor) -> MixtureOutput:
        """Sample in training mode. Otherwise use the expectation, which is deterministic."""
        directions = functional.normalize(self.directions, dim=-1)
        concentrations = self.log_concentrations.exp()
        dimensions = directions.shape[1]
        if self.training:
            trust = _sample_beta(TRUST_PRIOR, concentrations.detach())
            draws = sample_vmf(directions, concentrations)
        else:
            trust = torch.full_like(concentrations, 0.5)
            draws = directions * compute_mean_length(concentrations, dimensions)[:, None]
        joint = (
            (self.log_shares + trust.log()).log_softmax(0)
            + compute_log_normalizer(concentrations, dimensions)
            + concentrations * (keywords @ directions.T)
        )
        factors = joint.softmax(-1)
        return MixtureOutput(factors @ draws, factors @ trust, joint.logsumexp(-1), factors)
