"""Fits probabilities and thresholds on dev posts."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from adrwatch_models.components.classification import (
    calibrate_logits,
    limit_gate_threshold,
)
from adrwatch_models.components.span_decoding import select_spans
from adrwatch_models.components.term_coding import code_terms
from adrwatch_models.document import Document, SpanPrediction
from adrwatch_models.errors import DataError
from adrwatch_models.inference.ensemble import average_spans
from adrwatch_models.inference.gate import GatePredictor
from adrwatch_models.inference.predictor import MIN_TAG_LOGIT, Floats, Predictions, Predictor
from adrwatch_models.inference.torch_backend import TweetPredictor
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import (
    ADR,
    SERIOUS,
    Calibration,
    CascadeConfig,
    DecisionConfig,
    OperatingPoint,
)
from adrwatch_models.training.examples import Example, SpanLabel
from adrwatch_models.training.labelled_posts import LabelledPost, LabelledSpan
from adrwatch_models.training.metrics import compute_match_f1, count_pair_matches
from adrwatch_models.verdict import INGREDIENT_SEPARATOR

_THRESHOLDS = np.arange(1, 100) / 100
#: The best threshold on a few hundred positives is noisy, so the F1 curve is smoothed.
_SMOOTHING = np.hanning(21)
#: The transformer rescores the posts down to the score that gives this recall.
_CASCADE_RECALL = 0.96
_SPAN_WEIGHTS = (0.0, 0.15, 0.3, 0.5, 0.7, 1.0)
_MIN_SERIOUS_POSTS = 20
_SERIOUS_RECALL = 0.85
_SERIOUS_PRECISION = 0.4
_DEFAULT_SERIOUS_THRESHOLD = 0.2
#: With fewer flagged dev posts, the gate's miss rate cannot be measured and it is disabled.
_MIN_FLAGGED_POSTS = 100
_MAX_GATE_MISS_RATE = 0.03
_MAX_GATE_RATIO = 0.45


def _compute_precision_recall(scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Return both at each of `_THRESHOLDS`. `scores` may have one row per threshold."""
    flagged = scores >= _THRESHOLDS[:, None]
    hits = flagged @ labels
    return hits / np.maximum(flagged.sum(1), 1), hits / max(labels.sum(), 1)


def _compute_f1_scores(scores: Floats, labels: Floats) -> Floats:
    precision, recall = _compute_precision_recall(scores, labels)
    f1s: Floats = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    return f1s


def find_best_threshold(scores: Floats, labels: Floats) -> float:
    """Return the threshold with the best smoothed F1, for uncalibrated `scores`."""
    return float(
        _THRESHOLDS[np.convolve(_compute_f1_scores(scores, labels), _SMOOTHING, "same").argmax()]
    )


def _find_best_f1_index(scores: Floats, labels: Floats) -> int:
    """For true probabilities, the best threshold is half the best F1; a peak is noisier."""
    return int(np.abs(_THRESHOLDS - _compute_f1_scores(scores, labels).max() / 2).argmin())


def _find_recall_index(scores: Floats, labels: Floats, min_recall: float) -> int:
    return max(0, int((_compute_precision_recall(scores, labels)[1] >= min_recall).sum()) - 1)


def _fit_calibration(labels: Floats, *logits: Floats) -> Calibration:
    regression = LogisticRegression().fit(np.stack(logits, 1), labels)
    return Calibration(regression.coef_[0].tolist(), float(regression.intercept_[0]), 0.5, [])


def _set_thresholds(
    calibration: Calibration, scores: Floats, labels: Floats, is_common: bool
) -> None:
    precision, recall = _compute_precision_recall(scores, labels)
    points = {
        # Where reactions are common, the best F1 flags too much; 0.5 makes the fewest errors.
        "default": 49 if is_common else _find_best_f1_index(scores, labels),
        "80% recall": _find_recall_index(scores, labels, 0.8),
        "90% recall": _find_recall_index(scores, labels, 0.9),
        "confident": 79,
    }
    calibration.operating_points = [
        OperatingPoint(
            name, *(round(float(each[index]), 3) for each in (_THRESHOLDS, precision, recall))
        )
        for name, index in points.items()
    ]
    calibration.threshold = calibration.operating_points[0].threshold


def _fit_gate_threshold(threshold: float, flagged: Floats, serious: Floats) -> float:
    """Pass nearly all the gate's scores for `flagged` posts, and all those for `serious` ones."""
    if len(flagged) < _MIN_FLAGGED_POSTS:
        return 0
    passing = np.quantile(flagged, _MAX_GATE_MISS_RATE, method="lower")
    limit = min(float(passing), float(serious.min(initial=1)), threshold * _MAX_GATE_RATIO)
    return math.floor(limit * 1000) / 1000


def _fit_serious_threshold(scores: Floats, labels: Floats) -> float:
    """Return the threshold for `_SERIOUS_RECALL`, raised until it gives `_SERIOUS_PRECISION`."""
    index = _find_recall_index(scores, labels, _SERIOUS_RECALL)
    is_precise = _compute_precision_recall(scores, labels)[0][index:] >= _SERIOUS_PRECISION
    return float(_THRESHOLDS[index + is_precise.argmax()])


def calibrate_predictor(
    predictor: Predictor,
    transformer: Predictor | None,
    dev: Sequence[Example],
    parent: DecisionConfig | None,
    terms: ReactionTerms,
) -> DecisionConfig:
    """Fit the decisions on `dev`. A value that it cannot determine is taken from `parent`."""
    labels, serious = np.stack([example.outputs[[ADR, SERIOUS]] for example in dev], 1)
    if len(set(labels)) < 2:
        raise DataError(
            f"The dev {predictor.kind}s must include some with and some without an ADR."
        )
    is_common = labels.mean() > 1 / 3
    predictions = predictor.predict_posts([each.network_input for each in dev], MIN_TAG_LOGIT)
    logits = predictions.logits[:, ADR]
    adr = _fit_calibration(labels, logits)
    if adr.weights[0] <= 0:
        raise DataError(
            f"The {predictor.kind} network learned nothing. Give it more posts or epochs."
        )
    scores = calibrate_logits(adr, logits)
    _set_thresholds(adr, scores, labels, is_common)

    serious_scores, is_known = expit(predictions.logits[:, SERIOUS]), ~np.isnan(serious)
    serious_threshold = parent.serious_threshold if parent else _DEFAULT_SERIOUS_THRESHOLD
    if serious[is_known].sum() >= _MIN_SERIOUS_POSTS:
        serious_threshold = _fit_serious_threshold(serious_scores[is_known], serious[is_known])

    gate_threshold = 0.0
    if isinstance(predictor, TweetPredictor):
        gate = GatePredictor(predictor, terms)
        estimates = calibrate_logits(adr, gate.predict_logits([example.text for example in dev]))
        is_flagged = scores >= adr.threshold
        gate_threshold = _fit_gate_threshold(
            adr.threshold,
            estimates[is_flagged],
            estimates[is_flagged & (serious_scores >= serious_threshold)],
        )
        gates = np.array([[limit_gate_threshold(each, gate_threshold)] for each in _THRESHOLDS])
        _set_thresholds(adr, np.where(estimates < gates, estimates, scores), labels, is_common)
        scores = np.where(estimates < gate_threshold, estimates, scores)

    shares = (np.histogram(scores, 10, (0, 1))[0] / len(scores)).round(4).tolist()
    decisions = DecisionConfig(adr, serious_threshold, shares, gate_threshold)
    decisions.sentiment = parent is None or parent.sentiment
    if transformer is not None:
        decisions.cascade = _fit_cascade(transformer, dev, predictions, adr, labels, is_common)
    return decisions


def _fit_cascade(
    transformer: Predictor,
    dev: Sequence[Example],
    predictions: Predictions,
    calibration: Calibration,
    labels: Floats,
    is_common: bool,
) -> CascadeConfig | None:
    """The band has no upper limit, because the transformer also predicts a post's spans."""
    logits = predictions.logits[:, ADR]
    scores = calibrate_logits(calibration, logits)
    low = float(_THRESHOLDS[_find_recall_index(scores, labels, _CASCADE_RECALL)])
    low = min(low, limit_gate_threshold(calibration.threshold, 1))
    indices = np.flatnonzero(scores >= low).tolist()
    if len(set(labels[indices])) < 2:
        return None
    rescored = transformer.predict_posts([dev[index].network_input for index in indices], -np.inf)
    both = logits[indices], rescored.logits[:, ADR]
    combined = _fit_calibration(labels[indices], *both)
    scores[indices] = calibrate_logits(combined, *both)
    _set_thresholds(combined, scores, labels, is_common)
    flagged = [
        (dev[index], predictions.spans.get(index, []), rescored.spans[row])
        for row, index in enumerate(indices)
        if scores[index] >= combined.threshold and dev[index].is_tagged
    ]
    span_weight = max(_SPAN_WEIGHTS, key=lambda weight: _compute_pair_f1(flagged, weight))
    return CascadeConfig((low, 1.0), combined, span_weight)


def _compute_pair_f1(
    posts: Sequence[tuple[Example, list[SpanPrediction], list[SpanPrediction]]], span_weight: float
) -> float:
    """Each of `posts` has the spans of the recurrent network and those of the transformer."""

    def list_findings(spans: Sequence[SpanLabel | SpanPrediction]) -> list[LabelledSpan]:
        return [LabelledSpan(0, 0, s.term, INGREDIENT_SEPARATOR.join(s.drug or ())) for s in spans]

    counts = np.zeros(4)
    for example, own, other in posts:
        expected = [span for span in example.spans if span.term]
        if expected or not example.outputs[ADR]:
            document = Document(LabelledPost(""), "", keep=True)
            document.spans = average_spans(own, other, span_weight)
            code_terms(select_spans([document]))
            counts += count_pair_matches(list_findings(document.spans), list_findings(expected))
    return float(compute_match_f1(*counts))
