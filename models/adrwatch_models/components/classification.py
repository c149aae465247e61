"""Runs the networks for one kind of post, and calibrates their logits into probabilities."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from adrwatch_models.document import Document, SpanPrediction
from adrwatch_models.inference.ensemble import average_spans
from adrwatch_models.inference.gate import GatePredictor
from adrwatch_models.inference.predictor import (
    MIN_TAG_LOGIT,
    Floats,
    NetworkInput,
    Predictions,
    Predictor,
)
from adrwatch_models.inference.windows import shift_span, split_drug_sentences
from adrwatch_models.manifest import ADR, SENTIMENT, SERIOUS, Calibration, DecisionConfig
from adrwatch_models.verdict import SENTIMENTS

#: A serious post is flagged from this fraction of the threshold.
_SERIOUS_THRESHOLD_RATIO = 0.5
#: Unrelated text can hide a report in a longer post, so its sentences are also read alone.
_MAX_UNSPLIT_TOKENS = 64
_MIN_SENTENCE_SCORE = 0.8
#: The tagger may raise a sentence's logit by about this much.
_REFINEMENT_MARGIN = 1.0
#: Rounding removes the low-order bits of a score, which depend on the shape of the batch.
_DECIMALS = 3


class AdrClassifier:
    """Scores the documents of `predictor.kind`, and passes all other documents through.

    `threshold` overrides the one in `decisions`. `cascade_predictor` rescores the documents in the
    cascade's band. `span_analyzer` analyses the spans of a `predictor` that cannot.
    """

    def __init__(
        self,
        predictor: Predictor,
        decisions: DecisionConfig,
        threshold: float | None,
        *,
        gate: GatePredictor | None = None,
        cascade_predictor: Predictor | None = None,
        span_analyzer: Predictor | None = None,
    ) -> None:
        self._kind = predictor.kind
        self._decisions = decisions
        self._predictor = predictor
        self._span_analyzer = span_analyzer
        self._cascade_predictor = cascade_predictor
        self._cascade = decisions.cascade if cascade_predictor else None
        calibration = self._cascade.calibration if self._cascade else decisions.adr
        self._threshold = calibration.threshold if threshold is None else threshold
        min_flagged_score = self._threshold * _SERIOUS_THRESHOLD_RATIO - 10**-_DECIMALS
        min_flagged_logit = _invert_calibration(decisions.adr, min_flagged_score)
        self._min_tag_logit = min(MIN_TAG_LOGIT, min_flagged_logit)
        # With a cascade, the transformer dominates the run time and the gate saves nothing.
        self._gate = None if self._cascade or not decisions.gate_threshold else gate
        self._gate_threshold = limit_gate_threshold(self._threshold, decisions.gate_threshold)

    def apply_gate(self, documents: list[Document]) -> list[Document]:
        """Set `score` and `threshold` where the gate's score is below the gate threshold."""
        if self._gate and (batch := self._select_unscored(documents)):
            logits = self._gate.predict_logits([document.text for document in batch])
            scores = _round_scores(calibrate_logits(self._decisions.adr, logits))
            for document, score in zip(batch, scores, strict=True):
                if score < self._gate_threshold:
                    document.score, document.threshold = score, self._threshold
        return documents

    def classify_documents(self, documents: list[Document]) -> list[Document]:
        """Set `score`, `threshold`, `serious_probability`, `sentiment` and `spans`.

        Requires `masked_tokens` and `drugs`. Documents that the gate has scored are not changed.
        """
        if not (batch := self._select_unscored(documents)):
            return documents
        posts = [NetworkInput(document.masked_tokens, document.drugs) for document in batch]
        predictions = self._predictor.predict_posts(posts, self._min_tag_logit)
        if self._kind == "tweet":
            self._rescore_by_sentence(posts, predictions)
        if self._span_analyzer:
            _reanalyze_spans(self._span_analyzer, posts, predictions.spans)
        scores = calibrate_logits(self._decisions.adr, predictions.logits[:, ADR])
        self._apply_cascade(posts, predictions, scores)
        serious_probabilities = expit(predictions.logits[:, SERIOUS]).tolist()
        for index, (document, score) in enumerate(zip(batch, _round_scores(scores), strict=True)):
            document.score, document.threshold = score, self._threshold
            document.serious_probability = serious_probabilities[index]
            document.spans = predictions.spans.get(index, ())
        if self._kind == "review" and self._decisions.sentiment:
            labels = predictions.logits[:, SENTIMENT].argmax(1)
            for document, label in zip(batch, labels, strict=True):
                document.sentiment = SENTIMENTS[label]
        return documents

    def _select_unscored(self, documents: list[Document]) -> list[Document]:
        return [each for each in documents if each.kind == self._kind and each.score is None]

    def _rescore_by_sentence(self, posts: Sequence[NetworkInput], predictions: Predictions) -> None:
        """Rescore a long negative post by its best sentence, if that alone is clearly a report."""
        calibration = self._decisions.adr
        scores = calibrate_logits(calibration, predictions.logits[:, ADR])
        sentences = [
            (index, offset, sentence)
            for index, post in enumerate(posts)
            if len(post.tokens) > _MAX_UNSPLIT_TOKENS and scores[index] < calibration.threshold
            for offset, sentence in split_drug_sentences(post)
        ]
        min_logit = _invert_calibration(calibration, _MIN_SENTENCE_SCORE)
        inputs = [sentence for _, _, sentence in sentences]
        logits, spans, _ = self._predictor.predict_posts(inputs, min_logit - _REFINEMENT_MARGIN)
        for row, (index, offset, _) in enumerate(sentences):
            if logits[row, ADR] >= max(min_logit, predictions.logits[index, ADR]):
                predictions.logits[index] = logits[row]
                predictions.spans[index] = [shift_span(span, offset) for span in spans.get(row, ())]

    def _apply_cascade(
        self, posts: Sequence[NetworkInput], predictions: Predictions, scores: Floats
    ) -> None:
        """Update `predictions` and `scores` in place for the posts in the cascade's band."""
        if not (self._cascade_predictor and self._cascade):
            return
        low, high = self._cascade.band
        indices = np.flatnonzero((low <= scores) & (scores <= high)).tolist()
        analyzes_spans = self._cascade_predictor.analyzes_spans
        logits, spans, _ = self._cascade_predictor.predict_posts(
            [posts[index] for index in indices], -np.inf if analyzes_spans else np.inf
        )
        scores[indices] = calibrate_logits(
            self._cascade.calibration, predictions.logits[indices, ADR], logits[:, ADR]
        )
        if analyzes_spans:
            predictions.logits[indices, SERIOUS] += logits[:, SERIOUS]
            predictions.logits[indices, SERIOUS] /= 2
            for row, index in enumerate(indices):
                own_spans = predictions.spans.get(index, [])
                predictions.spans[index] = average_spans(
                    own_spans, spans[row], self._cascade.span_weight
                )


def _reanalyze_spans(
    analyzer: Predictor, posts: Sequence[NetworkInput], spans: dict[int, list[SpanPrediction]]
) -> None:
    indices = [index for index, each in spans.items() if each]
    inputs = [posts[index]._replace(spans=spans[index]) for index in indices]
    analyzed = analyzer.predict_posts(inputs, -np.inf).spans
    spans.update((indices[row], each) for row, each in analyzed.items())


def drop_negatives(documents: list[Document]) -> list[Document]:
    """Drop the documents whose score is too low for a flag, even if the post is serious."""
    return list(filter(_may_be_flagged, documents))


def drop_unkept_negatives(documents: list[Document]) -> list[Document]:
    """Like `drop_negatives`, but retain the documents with `keep` set."""
    return [document for document in documents if document.keep or _may_be_flagged(document)]


def _may_be_flagged(document: Document) -> bool:
    return document.score is None or document.score >= document.threshold * _SERIOUS_THRESHOLD_RATIO


def calibrate_logits(calibration: Calibration, *logits: Floats) -> Floats:
    """Return probabilities from one array of `logits` per weight of `calibration`."""
    weights = np.array(calibration.weights, np.float32)
    probabilities: Floats = expit(weights @ np.stack(logits) + np.float32(calibration.bias))
    return probabilities


def limit_gate_threshold(threshold: float, gate_threshold: float) -> float:
    """Lower `gate_threshold` so that no score below it can be flagged at `threshold`."""
    return min(gate_threshold, threshold * _SERIOUS_THRESHOLD_RATIO)


def _invert_calibration(calibration: Calibration, probability: float) -> float:
    """Return the logit that a single-weight `calibration` maps to `probability`."""
    if probability <= 0:
        return -math.inf
    return (math.log(probability / (1 - probability)) - calibration.bias) / calibration.weights[0]


def _round_scores(scores: Floats) -> list[float]:
    rounded: list[float] = scores.astype(float).round(_DECIMALS).tolist()
    return rounded
