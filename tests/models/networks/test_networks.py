import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adrwatch_models.inference.batching import group_by_length
from adrwatch_models.inference.fused_gru import FusedGrus
from adrwatch_models.manifest import NetworkConfig
from adrwatch_models.networks.cnn_lstm import CnnLstm
from adrwatch_models.networks.layers import pad_rows
from adrwatch_models.networks.multi_gru import MultiGru

CPU = torch.device("cpu")
ROWS = st.lists(st.lists(st.integers(1, 19), min_size=1, max_size=12), min_size=1, max_size=6)


def build_random_network(network_class, config):
    torch.manual_seed(0)
    network = network_class(config, 20).eval()
    network.vectors.weight.normal_()
    return network


@given(ROWS)
@torch.no_grad()
def test_fused_grus_match_torch_grus_in_any_row_order(rows):
    network, words = (
        build_random_network(MultiGru, NetworkConfig(vector=6, hidden=5)),
        pad_rows(rows, CPU),
    )
    fused = FusedGrus(network.vectors, network.forward_gru, network.backward_gru)
    for actual, expected in zip(fused(words), network.compute_states(words), strict=True):
        assert torch.allclose(actual[words.mask], expected[words.mask], atol=1e-5)


@pytest.mark.parametrize(
    "config",
    [NetworkConfig(tagger_context=8), NetworkConfig(lstm=False), NetworkConfig(widths=(), pool=1)],
)
@torch.no_grad()
def test_padding_does_not_change_review_network_output(config):
    network, short = build_random_network(CnnLstm, config), [3, 4, 5, 6, 7]
    outputs = []
    for rows in [short], [short, [9] * 30]:
        words = pad_rows(rows, CPU)
        logits, states = network(words)
        tagged = network.tagger(states, network.vectors(words.ids), words.mask)
        outputs.append(torch.cat([logits[0], tagged.tag_logits[0, :5].flatten()]))
    assert torch.allclose(*outputs, atol=1e-5)


@given(st.lists(st.integers(1, 40)), st.integers(1, 100))
def test_batches_partition_the_posts_within_max_tokens(lengths, max_tokens):
    groups = list(group_by_length(lengths, max_tokens))
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    for group in groups:
        assert len(group) == 1 or len(group) * max(lengths[index] for index in group) <= max_tokens
