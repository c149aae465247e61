"""Runs the gate on raw tweet text. Drug names need no masking: few are in the vocabulary."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
import torch

from adrwatch_models.inference.predictor import Floats
from adrwatch_models.inference.torch_backend import TweetPredictor
from adrwatch_models.lexicon.reaction_terms import ReactionTerms, list_serious_phrases, stem_token
from adrwatch_models.networks.layers import Integers, copy_to_device, get_lengths
from adrwatch_models.text.cache import Memo
from adrwatch_models.text.tokenizer import split_ascii_words
from adrwatch_models.text.vocabulary import UNKNOWN, Vocabulary

#: The gate misses a single clause in a long text, so a post is split into segments of this many
#: words, and each pair of adjacent segments is scored.
_SEGMENT_WORDS = 14
_SEGMENTS_PER_BATCH = 256


class AsciiWordEncoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.ids = {word.encode(): index for index, word in enumerate(vocabulary.words)}

    def __call__(self, posts: Sequence[list[bytes]]) -> tuple[Integers, Integers]:
        """Return the concatenated word ids of `posts`, and the length of each."""
        ids = map(self.ids.get, chain.from_iterable(posts), repeat(UNKNOWN))
        return np.fromiter(ids, np.int64), get_lengths(posts)


class GatePredictor:
    @torch.inference_mode()
    def __init__(self, predictor: TweetPredictor, terms: ReactionTerms) -> None:
        self._network, self._device = predictor.network.gate, predictor.device
        self._encode = AsciiWordEncoder(predictor.vocabulary)
        word_ids = torch.arange(len(predictor.vocabulary), device=predictor.device)
        self._projections = self._network.parts(predictor.network.vectors(word_ids))
        self._get_stem = Memo(_stem_word).__getitem__
        #: The stems of each serious phrase, under the stem of its rarest word.
        self._serious_phrases: dict[str, list[set[str]]] = defaultdict(list)
        for words in map(split_ascii_words, list_serious_phrases(terms)):
            rarest = max(words, key=lambda word: self._encode.ids.get(word, np.inf))
            self._serious_phrases[_stem_word(rarest)].append(set(map(_stem_word, words)))
        self._serious_keys = frozenset(self._serious_phrases)

    @torch.inference_mode()
    def predict_logits(self, texts: Sequence[str]) -> Floats:
        """Estimate each text's ADR logit. A text with a serious phrase gets infinity."""
        posts = list(map(split_ascii_words, texts))
        ids, mask, first_segments = _split_segments(*self._encode(posts))
        batches = [
            copy_to_device(each, self._device).split(_SEGMENTS_PER_BATCH) for each in (ids, mask)
        ]
        features = torch.cat(
            [
                self._network.pool_trigrams(self._projections, *each)
                for each in zip(*batches, strict=True)
            ]
        )
        # A post's last segment is paired with its previous one again, or else with itself.
        counts = np.diff(first_segments, append=len(ids))
        partners = np.arange(len(ids)) + 1
        partners[first_segments + counts - 1] -= np.minimum(counts, 2)
        pairs = features.maximum(features[copy_to_device(partners, self._device)])
        logits: Floats = np.maximum.reduceat(self._network(pairs).cpu().numpy(), first_segments)
        logits[np.fromiter(map(self._may_be_serious, posts), bool, len(posts))] = np.inf
        return logits

    def _may_be_serious(self, words: list[bytes]) -> bool:
        if self._serious_keys.isdisjoint(map(self._get_stem, words)):
            return False
        stems = set(map(self._get_stem, words))
        keys = self._serious_keys & stems
        return any(phrase <= stems for key in keys for phrase in self._serious_phrases[key])


def _split_segments(ids: Integers, lengths: Integers) -> tuple[Integers, Floats, Integers]:
    """Return each segment's ids with a word of context at each end, its mask without them, and
    the index of each post's first segment.
    """
    counts = np.maximum(1, -(-lengths // _SEGMENT_WORDS))
    first_segments = counts.cumsum() - counts
    posts = np.arange(len(lengths)).repeat(counts)
    starts = (np.arange(len(posts)) - first_segments[posts]) * _SEGMENT_WORDS
    positions = starts[:, None] + np.arange(-1, _SEGMENT_WORDS + 1)
    is_word = (positions >= 0) & (positions < lengths[posts, None])
    positions += (lengths.cumsum() - lengths)[posts, None]
    segment_ids = np.append(ids, 0).take(positions, mode="clip") * is_word
    return segment_ids, is_word[:, 1:-1].astype(np.float32), first_segments


def _stem_word(word: bytes) -> str:
    """Numbers remain distinct, so that "called 911" does not match "called 3 times"."""
    return word.decode() if word.isdigit() else stem_token(word.decode())
