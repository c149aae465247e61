"""Cross-entropy against whichever of an example's labels are known."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from adrwatch_models.inference.batching import TorchPredictor
from adrwatch_models.inference.spans import SpanRow
from adrwatch_models.manifest import ADR, EXPERIENCED, SENTIMENT, SERIOUS, TAGS
from adrwatch_models.networks.layers import copy_to_device
from adrwatch_models.networks.tagger import TaggerOutput
from adrwatch_models.training.examples import Example

_SERIOUS_WEIGHT = 0.7
_SENTIMENT_WEIGHT = 0.7
_TAG_WEIGHT = 7.0
_ASSERTION_WEIGHT = 0.4
_ASSERTION_CLASS_WEIGHT = 0.15
_TERM_WEIGHT = 0.5
_LINK_WEIGHT = 0.4
_SPAN_SERIOUS_WEIGHT = 0.5
_CRITERIA_WEIGHT = 1.0
_TERM_SMOOTHING = 0.02
#: The probability of hiding the drugs' categories, which a product on a watchlist does not have.
_CATEGORY_DROPOUT = 0.15
_UNKNOWN_CLASS = -100


def compute_joint_loss(
    predictor: TorchPredictor, examples: Sequence[Example], logits: Tensor, states: list[Tensor]
) -> Tensor:
    """Sum the losses of every task, given the `logits` and `states` of `examples`."""
    output = predictor.run_tagger(states)
    token_indices = [predictor.find_token_indices(each.tokens) for each in examples]
    loss = compute_post_loss(examples, logits)
    loss = loss + _TAG_WEIGHT * _compute_tag_loss(examples, output, token_indices)
    if output.post_logits is not None:
        loss = loss + compute_post_loss(examples, output.post_logits)
    if predictor.span_heads and any(each.spans for each in examples):
        loss = loss + _compute_span_loss(predictor, examples, output, token_indices)
    return loss


def compute_post_loss(examples: Sequence[Example], logits: Tensor) -> Tensor:
    """`logits` may lack the sentiment columns."""
    logits = logits.float()
    outputs = copy_to_device(np.stack([each.outputs for each in examples]), logits.device)
    losses = _compute_binary_losses(logits[:, : SENTIMENT.start], outputs[:, : SENTIMENT.start])
    losses = losses[:, ADR] + _SERIOUS_WEIGHT * losses[:, SERIOUS]
    if logits.shape[1] > SENTIMENT.start:
        sentiment = outputs[:, SENTIMENT].nan_to_num() * logits[:, SENTIMENT].log_softmax(-1)
        losses = losses - _SENTIMENT_WEIGHT * sentiment.sum(-1)
    return losses.mean()


def _compute_binary_losses(logits: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num(), reduction="none"
    )
    return losses * ~targets.isnan()


def _compute_tag_loss(
    examples: Sequence[Example], output: TaggerOutput, token_indices: Sequence[Sequence[int]]
) -> Tensor:
    logits = output.tag_logits.float()
    tags = np.zeros((len(examples), logits.shape[1], len(TAGS)), np.float32)
    for row, example, indices in zip(tags, examples, token_indices, strict=True):
        is_whole = len(indices) == len(example.tags)
        row[: len(indices)] = example.tags if is_whole else example.tags[list(indices)]
    targets = copy_to_device(tags, logits.device).nan_to_num()
    return -(targets * logits.log_softmax(-1)).sum(-1).mean()


def _compute_span_loss(
    predictor: TorchPredictor,
    examples: Sequence[Example],
    output: TaggerOutput,
    token_indices: Sequence[Sequence[int]],
) -> Tensor:
    assert predictor.span_heads is not None
    rows = []
    draws = torch.rand(len(examples)).tolist()
    for each, indices, draw in zip(examples, token_indices, draws, strict=True):
        drugs = each.drugs
        if draw < _CATEGORY_DROPOUT:
            drugs = [drug._replace(category="") for drug in drugs]
        rows.append(SpanRow(each.tokens, indices, drugs, each.spans))
    batch = predictor.span_codec.encode_spans(rows, predictor.device)
    logits = predictor.span_heads(output.states, output.mask, batch)
    assertions, terms, seriousness, drugs_logits = (each.float() for each in logits)

    term_ids = predictor.span_codec.term_ids
    spans = [(span, each.drugs) for each in examples for span in each.spans]
    classes = [
        (
            _UNKNOWN_CLASS if span.assertion is None else span.assertion,
            _UNKNOWN_CLASS if span.term is None else term_ids.get(span.term, 0),
        )
        for span, _ in spans
    ]
    probabilities = [(span.experienced, span.serious, *span.criteria) for span, _ in spans]
    # Every mention of the suspect drug is a correct link; with an unknown drug, every column is.
    is_correct = np.ones(drugs_logits.shape, bool)
    for row, (span, drugs) in zip(is_correct, spans, strict=True):
        matches = [span.drug == (), *(drug.ingredients == span.drug for drug in drugs)]
        if any(matches):
            row[: len(matches)] = matches
    class_targets = copy_to_device(np.array(classes), predictor.device)
    targets = copy_to_device(np.array(probabilities, np.float32), predictor.device)
    correct_logits = drugs_logits.where(copy_to_device(is_correct, predictor.device), -torch.inf)

    experienced = assertions[:, EXPERIENCED] - assertions[:, EXPERIENCED + 1 :].logsumexp(1)
    binary = _compute_binary_losses(torch.cat([experienced[:, None], seriousness], 1), targets)
    losses: Tensor = (
        _ASSERTION_WEIGHT * binary[:, 0]
        + _SPAN_SERIOUS_WEIGHT * binary[:, 1]
        + _CRITERIA_WEIGHT * binary[:, 2:].mean(1)
        + _ASSERTION_CLASS_WEIGHT
        * functional.cross_entropy(assertions, class_targets[:, 0], reduction="none")
        + _TERM_WEIGHT
        * functional.cross_entropy(
            terms, class_targets[:, 1], reduction="none", label_smoothing=_TERM_SMOOTHING
        )
        + _LINK_WEIGHT * (drugs_logits.logsumexp(1) - correct_logits.logsumexp(1))
    )
    return losses.mean()
