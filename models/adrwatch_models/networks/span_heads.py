"""Predicts the assertion, term, seriousness and suspect drug of each tagged span."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from adrwatch_models.manifest import ASSERTIONS
from adrwatch_models.verdict import CRITERIA

#: The size of the id range that the categorical features of a drug share.
DRUG_FEATURE_COUNT = 96

_HIDDEN = 384
_LINK_SIZE = 96
_POOLED_WORDS = 8
_DROPOUT = 0.2
_MAX_DISTANCE_BUCKET = 16
_MAX_RANK = 4
_INITIAL_MATCH_BONUS = 3.0


class SpanBatch(NamedTuple):
    # One entry per span.
    rows: Tensor
    starts: Tensor
    ends: Tensor
    #: The term whose wording the span matches, or 0.
    matched_terms: Tensor

    # Indexed by row and drug candidate.
    drug_mask: Tensor
    #: The index of the word that names the drug, or -1.
    drug_positions: Tensor
    #: A third axis holds feature ids; the last is the drug's category.
    drug_features: Tensor


class SpanLogits(NamedTuple):
    assertions: Tensor
    #: Column 0 stands for a reaction that no term fits.
    terms: Tensor
    #: Whether the reaction is serious, then each of `CRITERIA`.
    seriousness: Tensor
    #: Column 0 stands for no drug; the others are the row's candidates.
    drugs: Tensor


class SpanHeads(nn.Module):
    def __init__(self, state_size: int, term_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.span = nn.Linear(5 * state_size, _HIDDEN)
        self.matched_terms = nn.Embedding(term_count + 1, _HIDDEN)
        self.categories = nn.Embedding(DRUG_FEATURE_COUNT, _HIDDEN)
        self.norm = nn.LayerNorm(_HIDDEN)
        self.assertions = nn.Linear(_HIDDEN, len(ASSERTIONS))
        self.terms = nn.Linear(_HIDDEN, term_count + 1)
        #: How far to trust the matched wording, which is all the evidence for a rare term.
        self.match_bonus = nn.Linear(_HIDDEN, 1)
        self.seriousness = nn.Linear(_HIDDEN, 1 + len(CRITERIA))

        self.link_query = nn.Linear(_HIDDEN, 2 * _LINK_SIZE)
        self.link_key = nn.Linear(state_size, _LINK_SIZE)
        self.drug_features = nn.Embedding(DRUG_FEATURE_COUNT, _LINK_SIZE)
        self.distances = nn.Embedding(2 * _MAX_DISTANCE_BUCKET + 1, _LINK_SIZE)
        self.ranks = nn.Embedding(2 * _MAX_RANK + 1, _LINK_SIZE)
        self.link = nn.Sequential(nn.GELU(), nn.Linear(_LINK_SIZE, 1))
        self.no_drug = nn.Linear(_HIDDEN, 1)
        for module in self.children():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.1)

    def forward(self, states: Tensor, mask: Tensor, batch: SpanBatch) -> SpanLogits:
        hidden = self._encode_spans(states, mask, batch)
        terms = self.terms(hidden)
        bonus = (self.match_bonus(hidden) + _INITIAL_MATCH_BONUS) * (batch.matched_terms > 0)[
            :, None
        ]
        terms = terms.scatter_add(1, batch.matched_terms[:, None], bonus.to(terms.dtype))
        drugs = torch.cat([self.no_drug(hidden), self._score_links(hidden, states, batch)], 1)
        return SpanLogits(self.assertions(hidden), terms, self.seriousness(hidden), drugs)

    def _encode_spans(self, states: Tensor, mask: Tensor, batch: SpanBatch) -> Tensor:
        steps = torch.arange(_POOLED_WORDS, device=states.device)
        positions = batch.starts[:, None] + steps
        is_inside = (positions < batch.ends[:, None])[..., None]
        words = states[batch.rows[:, None], positions.minimum(batch.ends[:, None] - 1)]
        post = (mask[:, None].to(states.dtype) @ states)[:, 0] / mask.sum(1, keepdim=True)
        features = [
            (words * is_inside).sum(1) / is_inside.sum(1),
            words.amax(1),
            words[:, 0],
            words[:, -1],
            post[batch.rows],
        ]
        # The category tells, for example, that weight loss is the intended effect of a drug.
        categories = self.categories(batch.drug_features[..., -1]) * batch.drug_mask[..., None]
        category = categories.sum(1) / batch.drug_mask.sum(1, keepdim=True).clamp(min=1)
        hidden = self.span(self.dropout(torch.cat(features, -1)))
        hidden = hidden + self.dropout(self.matched_terms(batch.matched_terms))
        encoded: Tensor = self.dropout(functional.gelu(self.norm(hidden + category[batch.rows])))
        return encoded

    def _score_links(self, hidden: Tensor, states: Tensor, batch: SpanBatch) -> Tensor:
        is_named = batch.drug_positions >= 0
        mention_states = states.take_along_dim(batch.drug_positions.clamp(min=0)[..., None], 1)
        keys = self.link_key(mention_states) * is_named[..., None]
        keys = (keys + self.drug_features(batch.drug_features).sum(2))[batch.rows]

        is_named = is_named[batch.rows]
        offsets = (batch.drug_positions[batch.rows] - batch.starts[:, None]) * is_named
        buckets = (2 * offsets.abs().log1p() / 0.693).long().clamp(max=_MAX_DISTANCE_BUCKET)
        # Rank 1 is the first mention after the span, and rank -1 the last one before it.
        is_before, is_after = offsets < 0, offsets > 0
        ranks = is_after.cumsum(1) * is_after - is_before.flip(1).cumsum(1).flip(1) * is_before
        bias, scale = self.link_query(hidden)[:, None].chunk(2, -1)
        pairs = (
            keys * (1 + scale.tanh())
            + bias
            + self.distances(buckets * offsets.sign() + _MAX_DISTANCE_BUCKET)
            + self.ranks(ranks.clamp(-_MAX_RANK, _MAX_RANK) + _MAX_RANK)
        )
        scores: Tensor = self.link(pairs)[..., 0]
        return scores.masked_fill(~batch.drug_mask[batch.rows], -torch.inf)
