import math

import pytest
import torch
from scipy.special import ive

from adrwatch_models.networks.vmf import (
    KeywordMixture,
    compute_log_normalizer,
    compute_mean_length,
    sample_vmf,
)


@pytest.mark.parametrize("dimensions", [64, 300])
@pytest.mark.parametrize("kappa", [10.0, 100.0, 2000.0])
def test_the_expansion_agrees_with_the_bessel_function(dimensions, kappa):
    order = dimensions / 2 - 1
    log_bessel = math.log(ive(order, kappa)) + kappa
    exact = order * math.log(kappa) - dimensions / 2 * math.log(2 * math.pi) - log_bessel
    concentration = torch.tensor(kappa, dtype=torch.float64)
    assert compute_log_normalizer(concentration, dimensions).item() == pytest.approx(
        exact, abs=0.01
    )
    assert compute_mean_length(concentration, dimensions).item() == pytest.approx(
        ive(order + 1, kappa) / ive(order, kappa), abs=0.001
    )


def test_samples_are_unit_vectors_with_the_expected_mean():
    torch.manual_seed(0)
    direction, concentration = torch.eye(64)[0], torch.tensor(80.0)
    draws = sample_vmf(direction.expand(4000, 64), concentration.expand(4000))
    assert torch.allclose(draws.norm(dim=1), torch.ones(4000), atol=1e-4)
    assert torch.allclose(
        draws.mean(0), direction * compute_mean_length(concentration, 64), atol=0.01
    )


def test_the_mixture_samples_in_training_only():
    mixture, keywords = KeywordMixture(4, 16), torch.eye(16)[:3]
    assert not torch.equal(mixture(keywords).vectors, mixture(keywords).vectors)
    mixture.eval()
    assert torch.equal(mixture(keywords).vectors, mixture(keywords).vectors)
