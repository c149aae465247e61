"""Defines which examples each network trains on, how often and with which augmentation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import ADR, Kind
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.training.augmentation import (
    add_token_noise,
    convert_to_tweet,
    extract_drug_free_run,
    join_examples,
    replace_symptom,
    split_sentences,
)
from adrwatch_models.training.examples import Example
from adrwatch_models.training.weak_labels import label_from_ratings, label_from_ratings_and_text

#: Groups of examples, each with the mean number of times that an epoch reads one.
type Mix = list[tuple[Sequence[Example], float]]

_SWAP_PROBABILITY = 0.12
#: Synthetic posts are repeated, so they need more variation.
_SYNTHETIC_SWAP_PROBABILITY = 0.4
_JOINED_SHARE = 0.04
_MAX_FILLERS = 16
_MAX_JOINED_TOKENS = 50
_MAX_SENTENCE_TOKENS = 50


@dataclass
class Curriculum:
    """`originals` holds each of `examples` as it was before a teacher added labels."""

    originals: Sequence[Example]
    examples: Sequence[Example]

    def build_transformer_mix(self) -> Mix:
        return [
            (self._select("tweet", labelled=True), 1),
            (self._select("review", labelled=True, rated=False), 1.3),
            (self._select("review", labelled=True, rated=True), 0.1),
            (self._select("tweet", labelled=False), 0.4),
            (self._select("review", labelled=False), 0.2),
            (self._synthetic, 1.3),
        ]

    def build_tweet_mix(self) -> Mix:
        generator = random.Random(0)
        labelled, unlabelled = (self._select("tweet", labelled=flag) for flag in (True, False))
        return [
            (labelled, 1),
            # The bundled labels are noisier, and their posts are not a random sample.
            ([each for each in labelled if not each.bundled], 0.5),
            ([each for each in unlabelled if not each.is_generated], 0.22),
            ([each for each in unlabelled if each.is_generated], 0.6),
            (self._select("review", labelled=True, rated=False), 0.7),
            ([convert_to_tweet(each, generator) for each in self._sentences], 0.08),
            (self._synthetic, 3),
        ]

    def build_rating_mix(self) -> Mix:
        """Return the CNN-LSTM's weakly supervised pretraining set."""
        rated = label_from_ratings(self.originals)
        return [(rated, 1), (self._select("review", labelled=True, rated=False), 0.5)]

    def build_review_mix(self) -> Mix:
        return [
            (self._select("review", labelled=True, rated=False), 2),
            (self._select("review", labelled=True, rated=True), 0.7),
            (self._select("review", labelled=False), 0.25),
            # Tweets hold most of the labels for terms and links.
            (self._select("tweet", labelled=True), 0.3),
            (self._select("tweet", labelled=False), 0.03),
            (self._sentences, 0.1),
            (label_from_ratings_and_text(self.originals), 0.15),
            (self._synthetic, 0.7),
        ]

    def _select(self, kind: Kind, *, labelled: bool, rated: bool | None = None) -> list[Example]:
        """`rated` selects the rated reviews whose labels are bundled, a large and noisier set."""
        return [
            example
            for original, example in zip(self.originals, self.examples, strict=True)
            if example.kind == kind
            and not example.synthetic
            and example.is_labelled
            and original.is_labelled == labelled
            and rated in (None, example.bundled and example.rating is not None)
        ]

    @cached_property
    def _synthetic(self) -> list[Example]:
        return [each for each in self.examples if each.synthetic]

    @cached_property
    def _sentences(self) -> list[Example]:
        return [
            sentence
            for review in self._select("review", labelled=True)
            if review.is_tagged
            for sentence in split_sentences(review)
            if sentence.is_labelled and len(sentence.tokens) < _MAX_SENTENCE_TOKENS
        ]


def count_tokens(mix: Mix) -> int:
    """Return the expected number of tokens in one epoch."""
    return int(sum(repeats * len(each.tokens) for group, repeats in mix for each in group))


def limit_tokens(mix: Mix, max_tokens: float) -> Mix:
    scale = min(1, max_tokens / max(1, count_tokens(mix)))
    return [(group, repeats * scale) for group, repeats in mix]


class EpochSampler:
    """Draws and augments the examples of one epoch."""

    def __init__(self, mix: Mix, terms: ReactionTerms) -> None:
        self._mix = mix
        self._wordings = [
            (tokenize_text(wording), term) for term in terms.terms for wording in term.wordings
        ]

    def __call__(self, generator: random.Random) -> list[Example]:
        examples = [
            self._augment_example(example, generator)
            for group, repeats in self._mix
            for example in group
            for _ in range(int(repeats + generator.random()))
        ]
        # Joined posts teach the networks to find one clause in a long text.
        short = [e for e in examples if e.is_labelled and len(e.tokens) < _MAX_JOINED_TOKENS]
        negatives = [each for each in short if each.outputs[ADR] < 0.1]
        for _ in range(int(len(short) * _JOINED_SHARE) if negatives else 0):
            parts = generator.choices(negatives, k=generator.randint(1, 2))
            if generator.random() < 0.5:
                others = generator.choices(negatives, k=generator.randint(2, _MAX_FILLERS))
                parts = list(map(extract_drug_free_run, others))
            parts.insert(generator.randint(0, len(parts)), generator.choice(short))
            examples.append(join_examples(parts))
        return examples

    def _augment_example(self, example: Example, generator: random.Random) -> Example:
        probability = _SYNTHETIC_SWAP_PROBABILITY if example.synthetic else _SWAP_PROBABILITY
        if example.spans and generator.random() < probability:
            wording, term = generator.choice(self._wordings)
            example = replace_symptom(example, generator.choice(example.spans), wording, term)
        return add_token_noise(example, generator)
