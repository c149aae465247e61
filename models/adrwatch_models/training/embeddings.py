"""Builds the vocabulary and the initial word vectors of the student networks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from adrwatch_models.errors import DataError
from adrwatch_models.inference.questions import QuestionTable
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.networks.layers import build_frozen_embedding
from adrwatch_models.text.normalization import HANDLE, LINK, NUMBER, normalize_token
from adrwatch_models.text.tokenizer import DRUG_TOKEN, tokenize_text
from adrwatch_models.text.vocabulary import RESERVED, Vocabulary, is_word
from adrwatch_models.training.loop import compute_digest, load_or_compute, track_progress

_MIN_COUNT = 3
_MAX_WORDS = 40_000
_TUNED_WORDS = 16_000
_ENCODER_BATCH_SIZE = 256
_SPREAD = 0.5
_PLACEHOLDER_TEXT = {
    DRUG_TOKEN: "prozac",
    HANDLE: "@",
    LINK: "http",
    NUMBER: "20",
    "<unknown>": "something",
}

_GLOVE_DIMENSIONS = 300
_GLOVE_WINDOW = 8
_FULL_WEIGHT_FROM = 100
_GLOVE_EPOCHS = 10
_GLOVE_BATCH_SIZE = 16_384


def build_vocabulary(
    texts: Iterable[Sequence[str]], terms: ReactionTerms, *, punctuation: bool
) -> Vocabulary:
    """The words that recur in `texts`, then the lexicon's. Rare words could identify people."""
    always = [
        word for term in terms.terms for name in term.wordings for word in tokenize_text(name)
    ]
    always += [word for wording in QuestionTable(terms).wordings for word in wording]
    # Not a set, whose order would number the words differently when a new process resumes.
    counts = Counter(
        word for tokens in texts for word in dict.fromkeys(map(normalize_token, tokens))
    )
    common = [word for word, count in counts.most_common(_MAX_WORDS) if count >= _MIN_COUNT]
    words = [word for word in (*common, *map(normalize_token, always)) if word]
    return Vocabulary(
        [*dict.fromkeys([*RESERVED, *(w for w in words if punctuation or is_word(w))])]
    )


def load_word_vectors(
    source: str, vocabulary: Vocabulary, texts: Sequence[Sequence[str]], work_directory: Path
) -> Tensor:
    """`source` is a GloVe text file, a Hugging Face encoder, or "glove" to train on `texts`."""
    if Path(source).is_file():
        return _read_glove_file(vocabulary, Path(source))
    path = work_directory / f"vectors-{compute_digest([source, vocabulary.words])}.pt"
    if source == "glove":
        return load_or_compute(path, lambda: train_glove_vectors(vocabulary, texts))
    return load_or_compute(path, lambda: _compute_encoder_vectors(vocabulary, source))


@torch.no_grad()
def _compute_encoder_vectors(vocabulary: Vocabulary, name: str) -> Tensor:
    """Each word as a Hugging Face encoder reads it alone."""
    try:
        tokenizer, encoder = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    except Exception as error:  # transformers raises many kinds, and each means this
        raise DataError(f"Cannot load word vectors from {name}: {error}") from error
    words = [_PLACEHOLDER_TEXT.get(word, word) for word in vocabulary.words]
    order = sorted(range(len(words)), key=lambda index: len(tokenizer.tokenize(words[index])))
    vectors = torch.zeros(len(words), encoder.config.hidden_size)
    for start in track_progress(range(0, len(words), _ENCODER_BATCH_SIZE), "word vectors"):
        group = order[start : start + _ENCODER_BATCH_SIZE]
        tokens = tokenizer([words[index] for index in group], padding=True, return_tensors="pt")
        states = encoder(**tokens).last_hidden_state
        vectors[group] = (states * tokens["attention_mask"][..., None]).sum(1)
    vectors = functional.normalize(vectors, dim=1)
    return vectors - vectors.mean(0)


def _read_glove_file(vocabulary: Vocabulary, path: Path) -> Tensor:
    """Reads GloVe's text format. Words that the file lacks get zeros."""
    expected = set(vocabulary.words)
    try:
        with path.open(encoding="utf-8-sig") as file:
            rows = (line.split() for line in file)
            found = {
                r[0]: np.array(r[1:], np.float32) for r in rows if len(r) > 2 and r[0] in expected
            }
        zeros = np.zeros_like(next(iter(found.values())))
        return torch.from_numpy(np.stack([found.get(word, zeros) for word in vocabulary.words]))
    except (OSError, ValueError, StopIteration) as error:
        raise DataError(f"{path} is not a GloVe file with words of these posts: {error}") from error


class TunedVectors(nn.Module):
    """Frozen vectors through a learned projection, and a learned offset for the common words.

    A rare word so follows the words that it resembles. `folded` gives the plain table to ship.
    """

    frozen: Tensor

    def __init__(self, frozen: Tensor, size: int, *, already_tuned: bool) -> None:
        super().__init__()
        scale = 1.0 if already_tuned else _SPREAD / 2 / frozen.std()
        self.register_buffer("frozen", frozen * scale, persistent=False)
        self.projection = nn.Linear(frozen.shape[1], size, bias=False)
        if already_tuned:
            nn.init.eye_(self.projection.weight)
        # Row 0 is padding's, and serves all the rarer words too.
        self.offsets = nn.Embedding(_TUNED_WORDS, size, padding_idx=0)
        nn.init.zeros_(self.offsets.weight)

    def forward(self, ids: Tensor) -> Tensor:
        words, indices = ids.unique(return_inverse=True)
        vectors = self.projection(self.frozen[words]) + self.offsets(words * (words < _TUNED_WORDS))
        # Left to grow, the vectors saturate the recurrent gates.
        return functional.embedding(
            indices, _SPREAD * functional.layer_norm(vectors, vectors.shape[1:])
        )

    @torch.no_grad()
    def build_embedding(self) -> nn.Embedding:
        return build_frozen_embedding(
            self(torch.arange(len(self.frozen), device=self.frozen.device))
        )


def train_glove_vectors(vocabulary: Vocabulary, texts: Iterable[Sequence[str]]) -> Tensor:
    torch.manual_seed(0)
    torch.sparse.check_sparse_tensor_invariants.disable()  # the default, which warns if unstated
    words = len(vocabulary)
    # Padding between posts keeps the window from reaching across them.
    ids = np.array(
        [
            word
            for tokens in texts
            for word in vocabulary.encode_tokens(tokens) + [0] * _GLOVE_WINDOW
        ]
    )
    counts = coo_array((words, words), dtype=np.float32)
    for distance in range(1, _GLOVE_WINDOW + 1):
        pairs = np.stack([ids[:-distance], ids[distance:]])
        pairs = pairs[:, pairs.all(0)]
        counts += coo_array((np.full(pairs.shape[1], 1 / distance), pairs), counts.shape)
    counts = (counts + counts.T).tocoo()
    sides = torch.from_numpy(np.stack([counts.row, counts.col])).long()
    nearness = torch.from_numpy(counts.data).float()

    # The last column of each table is its bias.
    tables = [nn.Embedding(words, _GLOVE_DIMENSIONS + 1, sparse=True) for _ in range(2)]
    for table in tables:
        nn.init.uniform_(table.weight, -0.05, 0.05)
    optimizer = torch.optim.Adagrad([table.weight for table in tables], lr=0.05)
    for _ in track_progress(range(_GLOVE_EPOCHS), "GloVe"):
        for batch in torch.randperm(len(nearness)).split(_GLOVE_BATCH_SIZE):
            left, right = (table(sides[side, batch]) for side, table in enumerate(tables))
            together = nearness[batch]
            predicted = (left[:, :-1] * right[:, :-1]).sum(1) + left[:, -1] + right[:, -1]
            weights = (together / _FULL_WEIGHT_FROM).clamp(max=1) ** 0.75
            (weights * (predicted - together.log()) ** 2).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    return (tables[0].weight + tables[1].weight).detach()[:, :-1]
