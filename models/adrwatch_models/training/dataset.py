"""Loads the files of a training run as training and dev examples."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from adrwatch_models.errors import DataError
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.manifest import ADR, TrainingSource
from adrwatch_models.text.normalization import normalize_token
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.training.config import TrainingConfig
from adrwatch_models.training.example_builder import build_example
from adrwatch_models.training.examples import Example
from adrwatch_models.training.labelled_posts import (
    LabelledPost,
    add_model_labels,
    read_labelled_posts,
    read_synthetic_tweets,
)

_MIN_LABELLED_POSTS = 40
_HELD_OUT_ONE_IN = 10
#: A parent has learned the synthetic posts already, so fine-tuning rereads only a sample.
_SYNTHETIC_PER_POST = 4


class Dataset(NamedTuple):
    examples: list[Example]
    dev: list[Example]
    sources: list[TrainingSource]


def load_dataset(config: TrainingConfig, lexicon: Lexicon) -> Dataset:
    files = [
        (f"{path.parent.name}/{path.name}".lstrip("/"), read_labelled_posts(path))
        for path in config.files
    ]
    posts = [post for _, each in files for post in each]
    labels = [bool(post.adr) for post in posts if post.adr is not None]
    if len(labels) < _MIN_LABELLED_POSTS or len(set(labels)) < 2:
        raise DataError(
            f"Training needs at least {_MIN_LABELLED_POSTS} posts with an `adr` label, some true"
            f" and some false; got {sum(labels)} true and {labels.count(False)} false."
        )
    held_out = [
        post for path in config.dev for post in read_labelled_posts(path) if post.adr is not None
    ]
    if not config.dev and not config.parent:
        held_out = _select_held_out(posts)
    if config.bundled_labels:
        add_model_labels(posts)
        synthetic = list(read_synthetic_tweets())
        max_count = _SYNTHETIC_PER_POST * len(posts)
        if config.parent and len(synthetic) > max_count:
            synthetic = random.Random(config.seed).sample(synthetic, max_count)
        files.append(("synthetic tweets", synthetic))
    held_out_keys = set(map(_get_duplicate_key, held_out))
    files = [
        (name, [post for post in each if _get_duplicate_key(post) not in held_out_keys])
        for name, each in files
    ]

    examples = (build_example(post, lexicon) for _, each in files for post in each)
    dev = (build_example(post, lexicon) for post in held_out)
    dataset = Dataset(
        # A negative tweet without a drug would teach that every post without a mention is negative.
        [e for e in examples if e.tokens and (_reaches_network(e) or e.outputs[ADR] == 1)],
        list(filter(_reaches_network, dev)),
        [
            TrainingSource(name, len(each), sum(post.adr is not None for post in each))
            for name, each in files
        ],
    )
    if held_out and not dataset.dev:
        raise DataError("No dev tweet names a known drug. Give your products in a --watchlist.")
    return dataset


def _reaches_network(example: Example) -> bool:
    return example.kind == "review" or bool(example.drugs)


def _get_duplicate_key(post: LabelledPost) -> str:
    """Return a key that is equal for copies of a post, and for the sentences of one review."""
    return post.review or " ".join(filter(None, map(normalize_token, tokenize_text(post.text))))


def _select_held_out(posts: Sequence[LabelledPost]) -> list[LabelledPost]:
    """Return a tenth of each kind and label, so that even a small dev set has both labels."""
    groups = defaultdict(list)
    for post in sorted(posts, key=lambda post: crc32(_get_duplicate_key(post).encode())):
        if post.adr is not None:
            groups[post.kind_or_default, bool(post.adr)].append(post)
    return [post for each in groups.values() for post in each[: len(each) // _HELD_OUT_ONE_IN + 1]]
