"""Adds a teacher's predictions to the labels of examples, for smaller networks to learn from."""

import math
from collections.abc import Sequence
from copy import replace
from hashlib import sha256
from itertools import batched
from pathlib import Path

import msgspec
import numpy as np
import torch
from scipy.special import expit

from adrwatch_models.document import SpanPrediction, has_overlap
from adrwatch_models.inference.predictor import Floats
from adrwatch_models.inference.torch_backend import TransformerPredictor, build_predictors
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import KINDS, SENTIMENT
from adrwatch_models.networks.transformer import Transformer
from adrwatch_models.persistence import Model, serialize_weights
from adrwatch_models.training.ensemble import EnsemblePredictor
from adrwatch_models.training.example_builder import find_untagged_symptoms
from adrwatch_models.training.examples import UNKNOWN_CRITERIA, Example, SpanLabel
from adrwatch_models.training.loop import compute_digest, load_or_compute, track_progress

type TeacherPredictor = TransformerPredictor | EnsemblePredictor

_TEMPERATURE = 1.2
#: The teacher's weight in a label that the example also has.
_TEACHER_WEIGHT = 0.4
_POSTS_PER_FILE = 4000
#: A span that the teacher tags more weakly teaches only the tagger.
_MIN_SPAN_PROBABILITY = 0.2


class _TeacherOutput(msgspec.Struct, array_like=True):
    #: Both arrays are float32.
    logits: bytes
    tags: bytes
    spans: list[SpanPrediction]


class Teacher:
    """Caches its predictions in `directory`, by their input."""

    def __init__(
        self, predictors: Sequence[TeacherPredictor], terms: ReactionTerms, directory: Path
    ) -> None:
        """`predictors` has one per kind of post. `directory` must be unique to their weights."""
        self.directory = directory
        self._terms = terms
        self._predictors = predictors

    @classmethod
    def from_transformer(
        cls, network: Transformer, terms: ReactionTerms, work_directory: Path
    ) -> Teacher:
        directory = work_directory / f"scores-{sha256(serialize_weights(network)).hexdigest()}"
        return cls([TransformerPredictor(network, kind, terms) for kind in KINDS], terms, directory)

    @classmethod
    def from_models(
        cls,
        models: Sequence[Model],
        device: torch.device,
        terms: ReactionTerms,
        work_directory: Path,
    ) -> Teacher:
        digest = compute_digest([model.manifest.version for model in models])
        members = [each for model in models for each in build_predictors(model, device, terms)]
        predictors = [EnsemblePredictor(members, kind) for kind in KINDS]
        return cls(predictors, terms, work_directory / f"scores-{digest}")

    def add_labels(self, examples: Sequence[Example]) -> list[Example]:
        """Return `examples` in order. Those longer than the teacher's window are unchanged."""
        results = list(examples)
        for predictor in self._predictors:
            kind = predictor.kind
            indices = [
                index
                for index, each in enumerate(examples)
                if each.kind == kind and len(each.tokens) <= predictor.window_tokens
            ]
            groups = list(batched(indices, _POSTS_PER_FILE, strict=False))
            for group in track_progress(groups, f"teacher's predictions for {kind}s"):
                outputs = self._load_outputs(predictor, [examples[index] for index in group])
                for index, output in zip(group, outputs, strict=True):
                    results[index] = self._merge_labels(examples[index], output)
        return results

    def _load_outputs(
        self, predictor: TeacherPredictor, examples: Sequence[Example]
    ) -> list[_TeacherOutput]:
        inputs = [each.network_input for each in examples]

        def predict_outputs() -> torch.Tensor:
            logits, spans, tags = predictor.predict_posts(inputs, -np.inf)
            outputs = [
                _TeacherOutput(
                    logits[i].tobytes(),
                    tags[i][: len(each.tokens)].tobytes(),
                    spans[i] if predictor.analyzes_spans else [],
                )
                for i, each in enumerate(examples)
            ]
            return torch.frombuffer(bytearray(msgspec.msgpack.encode(outputs)), dtype=torch.uint8)

        path = self.directory / f"{compute_digest([predictor.kind, inputs])}.pt"
        content = load_or_compute(path, predict_outputs).numpy().tobytes()
        return msgspec.msgpack.decode(content, type=list[_TeacherOutput])

    def _merge_labels(self, example: Example, output: _TeacherOutput) -> Example:
        outputs = expit(np.frombuffer(output.logits, np.float32) / np.float32(_TEMPERATURE))
        outputs[SENTIMENT] = np.nan  # ratings predict it better
        tags = np.frombuffer(output.tags, np.float32).reshape(example.tags.shape)
        weight = 0 if example.synthetic else _TEACHER_WEIGHT
        merged = replace(
            example,
            outputs=_blend_labels(example.outputs, outputs, weight),
            tags=_blend_labels(example.tags, tags, weight),
        )
        if example.is_tagged:
            merged.spans = [_complete_span(span, output.spans) for span in example.spans]
        else:
            merged.spans = [
                _convert_prediction(span)
                for span in output.spans
                if span.tag_probability >= _MIN_SPAN_PROBABILITY
            ]
            merged.spans = [*merged.spans, *find_untagged_symptoms(merged, self._terms)]
        return merged


def _blend_labels(own: Floats, predicted: Floats, weight: float) -> Floats:
    blend = np.where(np.isnan(own), predicted, own + weight * (predicted - own))
    return np.where(np.isnan(predicted), own, blend)


def _convert_prediction(span: SpanPrediction) -> SpanLabel:
    return SpanLabel(
        span.start,
        span.end,
        span.probability,
        term=span.term or "",
        drug=span.drug,
        serious=span.serious_probability,
        criteria=span.criteria_probabilities
        if span.serious_probability > 0.5
        else UNKNOWN_CRITERIA,
    )


def _complete_span(span: SpanLabel, predictions: Sequence[SpanPrediction]) -> SpanLabel:
    """Take the labels that `span` lacks from the likeliest prediction that overlaps it."""
    overlapping = [each for each in predictions if has_overlap(span, each)]
    if not (span.experienced and overlapping):
        return span
    predicted = _convert_prediction(max(overlapping, key=lambda each: each.probability))
    return replace(
        span,
        term=predicted.term if span.term is None else span.term,
        drug=predicted.drug if span.drug is None else span.drug,
        serious=predicted.serious if math.isnan(span.serious) else span.serious,
        criteria=predicted.criteria if math.isnan(span.criteria[0]) else span.criteria,
    )
