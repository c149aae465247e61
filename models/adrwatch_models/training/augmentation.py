"""Derives labelled variants and unlabelled distillation examples from existing examples."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from itertools import pairwise

import numpy as np

from adrwatch_models.document import DrugCandidate, DrugOrigin, Term
from adrwatch_models.manifest import ADR, BEGIN, INSIDE, OUTSIDE, SENTIMENT, SERIOUS, TAGS
from adrwatch_models.text.normalization import normalize_token
from adrwatch_models.text.tokenizer import DRUG_TOKEN, find_sentence_ranges, is_punctuation
from adrwatch_models.training.examples import (
    ONE_HOT,
    UNKNOWN_CRITERIA,
    Example,
    SpanLabel,
    concatenate_examples,
    create_nan_array,
    slice_example,
)

_DRUG_NOUNS = {"drug", "medication", "medicine", "med", "pill", "pills", "stuff", "product"}
_DRUG_PREFIXES = [
    [DRUG_TOKEN, "."],
    [DRUG_TOKEN, ":"],
    ["on", DRUG_TOKEN, ","],
    ["started", DRUG_TOKEN, "and"],
    ["took", DRUG_TOKEN],
]
_UNNAMED_DRUG = DrugCandidate(("",), "", DrugOrigin.TEXT)
UNKNOWN_WORD = "qxzq"
_WORD_DROPOUT = 0.02
_PUNCTUATION_DROPOUT = 0.08

_MAX_GENERATED_TOKENS = 36
_SENTENCE_SHARE = 0.2
_SENTENCE_AS_TWEET_SHARE = 0.15
_SPLICE_ATTEMPTS = 20


def _replace_range(example: Example, start: int, end: int, insertion: Example) -> Example:
    before, after = slice_example(example, 0, start), slice_example(example, end, len(example.tags))
    joined = concatenate_examples([before, insertion, after])
    return replace(joined, outputs=example.outputs.copy())


def split_sentences(review: Example) -> Iterator[Example]:
    """Yield a review's sentences, labelled by their tags where those are known."""
    for start, end in find_sentence_ranges(review.tokens):
        if end - start > 2:
            sentence = slice_example(review, start, end)
            outside = sentence.tags[:, OUTSIDE]
            if (outside < 0.5).any():
                sentence.outputs[ADR] = 1
            elif review.outputs[ADR] == 0 or (
                (outside > 0.9).all() and "effects" not in sentence.tokens
            ):
                sentence.outputs[[ADR, SERIOUS]] = 0
            yield sentence


def convert_to_tweet(sentence: Example, generator: random.Random) -> Example:
    """Name the drug in a review's sentence, in place of "this drug" or "it" if possible."""
    topics = [drug for drug in sentence.drugs if drug.origin is not DrugOrigin.TEXT]
    tweet = replace(sentence, kind="tweet", drugs=[d for d in sentence.drugs if d not in topics])
    if tweet.drugs:
        return tweet

    def insert_tokens(start: int, end: int, tokens: list[str]) -> Example:
        drug = (topics[0] if topics else _UNNAMED_DRUG)._replace(
            origin=DrugOrigin.TEXT, token_index=tokens.index(DRUG_TOKEN)
        )
        tags = ONE_HOT[[OUTSIDE] * len(tokens)] * (1 if tweet.is_tagged else np.nan)
        return _replace_range(tweet, start, end, Example("tweet", tokens, tags, drugs=[drug]))

    words = [token.lower() for token in tweet.tokens]
    for index, word in enumerate(words):
        if word in _DRUG_NOUNS and words[index - 1 : index] in (["this"], ["the"], ["these"]):
            return insert_tokens(index - 1, index + 1, [DRUG_TOKEN])
    if "it" in words and generator.random() < 0.8:
        return insert_tokens(words.index("it"), words.index("it") + 1, [DRUG_TOKEN])
    return insert_tokens(0, 0, generator.choice(_DRUG_PREFIXES))


def join_examples(parts: Sequence[Example]) -> Example:
    """Return several posts as one, which reports a reaction if any of them does."""
    joined = concatenate_examples(parts)
    joined.outputs[: SENTIMENT.start] = np.max([p.outputs[: SENTIMENT.start] for p in parts], 0)
    return joined


def extract_drug_free_run(example: Example) -> Example:
    """Return the longest run of a negative post's tokens that names no drug, as filler text."""
    mentions = [index for index, token in enumerate(example.tokens) if token == DRUG_TOKEN]
    runs = pairwise([-1, *mentions, len(example.tokens)])
    before, end = max(runs, key=lambda run: run[1] - run[0])
    return replace(slice_example(example, before + 1, end), outputs=example.outputs, drugs=())


def replace_symptom(example: Example, span: SpanLabel, wording: list[str], term: Term) -> Example:
    """Replace `span` with a `wording` of `term`, which is a reaction exactly if `span` was."""
    probability = 1 - example.tags[span.start : span.end, OUTSIDE].mean()
    tags = probability * ONE_HOT[[BEGIN] + [INSIDE] * (len(wording) - 1)]
    tags[:, OUTSIDE] = 1 - probability
    # The post's other words may make a reaction serious, but cannot make a serious term mild.
    serious = 1.0 if term.serious else 0.0 if example.outputs[SERIOUS] < 0.1 else math.nan
    label = replace(
        span, start=0, end=len(wording), term=term.name, serious=serious, criteria=UNKNOWN_CRITERIA
    )
    insertion = Example(example.kind, wording, tags, spans=[label])
    swapped = _replace_range(example, span.start, span.end, insertion)
    if probability > 0.5:
        swapped.outputs[SERIOUS] = serious * swapped.outputs[ADR]
    return swapped


def add_token_noise(example: Example, generator: random.Random) -> Example:
    """Replace a few words with an unknown one, and sometimes drop all punctuation."""
    tokens = example.tokens.copy()
    if generator.random() < _PUNCTUATION_DROPOUT:
        tokens = ["" if token and is_punctuation(token) else token for token in tokens]
    for _ in range(int(len(tokens) * _WORD_DROPOUT + generator.random())):
        index = generator.randrange(len(tokens))
        if tokens[index].isalpha():
            tokens[index] = UNKNOWN_WORD
    return replace(example, tokens=tokens)


def _remove_labels(example: Example) -> Example:
    tags = create_nan_array(len(example.tokens), len(TAGS))
    return Example(example.kind, example.tokens, tags, drugs=example.drugs)


class _Splicer:
    """Joins the start of one post to the end of another at a shared word, to keep it fluent."""

    def __init__(self, posts: Sequence[Example]) -> None:
        self._occurrences = defaultdict(list)
        for post in posts:
            for index, token in enumerate(post.tokens):
                self._occurrences[normalize_token(token)].append((post, index))

    def splice_post(self, post: Example, generator: random.Random) -> Example | None:
        index = generator.randrange(len(post.tokens))
        if not (occurrences := self._occurrences.get(normalize_token(post.tokens[index]))):
            return None
        (head, end), (tail, start) = generator.sample(
            [(post, index), generator.choice(occurrences)], 2
        )
        parts = slice_example(head, 0, end), slice_example(tail, start, len(tail.tokens))
        spliced = concatenate_examples(parts)
        if spliced.tokens in (head.tokens, tail.tokens):
            return None
        return _remove_labels(replace(spliced, kind="tweet"))


def generate_unlabelled_examples(
    examples: Sequence[Example], count: int, seed: int
) -> list[Example]:
    """Generate review sentences, those as tweets, and splices with a tweet that reports an ADR."""
    real = [each for each in examples if each.is_labelled and not (each.synthetic or each.bundled)]
    tweets = [e for e in real if e.kind == "tweet" and len(e.tokens) < _MAX_GENERATED_TOKENS]
    positives = [each for each in tweets if each.outputs[ADR] == 1]
    reviews = [each for each in examples if each.kind == "review" and each.rating is not None]
    sentences = [
        _remove_labels(sentence)
        for review in reviews[: count // 4]
        for sentence in split_sentences(review)
        if len(sentence.tokens) < _MAX_GENERATED_TOKENS
    ]
    splicers = [_Splicer(each) for each in (positives, tweets, sentences) if each]
    generator = random.Random(seed)

    def generate_example() -> Example | None:
        draw = generator.random()
        if sentences and draw < _SENTENCE_SHARE + _SENTENCE_AS_TWEET_SHARE:
            sentence = generator.choice(sentences)
            return sentence if draw < _SENTENCE_SHARE else convert_to_tweet(sentence, generator)
        for _ in range(_SPLICE_ATTEMPTS if positives else 0):
            spliced = generator.choice(splicers).splice_post(generator.choice(positives), generator)
            if spliced and DRUG_TOKEN in spliced.tokens and len(spliced.tokens) > 3:
                return spliced
        return None

    return list(filter(None, (generate_example() for _ in range(count))))
