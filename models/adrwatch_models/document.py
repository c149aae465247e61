"""The input post, and the `Document` in which the components record their results for it."""

import math
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import msgspec

from adrwatch_models.manifest import Kind
from adrwatch_models.verdict import CRITERIA, Criterion, Mark, Sentiment

#: Ingredients, and the start and end index of the tokens that name them.
type Mention = tuple[tuple[str, ...], int, int]


class PostLike(Protocol):
    """A post may also have the string attributes `title`, `community` and `context`."""

    @property
    def id(self) -> str | int | None: ...
    @property
    def text(self) -> str: ...
    @property
    def kind(self) -> Kind | None: ...
    @property
    def lang(self) -> str | None: ...
    @property
    def drug(self) -> str | None: ...
    @property
    def rating(self) -> float | None: ...


class _Post(msgspec.Struct):
    text: str
    id: str | int | None = None
    kind: Kind | None = None
    lang: str | None = None
    drug: str | None = None
    rating: float | None = None
    title: str | None = None
    community: str | None = None
    context: str | None = None


type AnyPost = PostLike | Mapping[str, Any] | str

# Includes the undetermined and no-language tags, which X and Bluesky assign to short English posts.
_ENGLISH_TAGS = {
    "en",
    "eng",
    "english",
    "",
    "und",
    "mul",
    "zxx",
    "qam",
    "qct",
    "qht",
    "qme",
    "qst",
}


def convert_post(post: AnyPost) -> PostLike:
    if isinstance(post, str):
        return _Post(post)
    if isinstance(post, Mapping):
        return msgspec.convert(post, _Post, strict=False)
    return post


def get_full_text(post: PostLike) -> str:
    """Return the text that offsets refer to: any title, a blank line, then the post's text."""
    title = getattr(post, "title", None)
    return f"{title}\n\n{post.text}" if title and post.text else title or post.text


def get_post_kind(post: PostLike) -> Kind:
    return post.kind or ("review" if post.drug or post.rating is not None else "tweet")


@lru_cache
def is_english(lang: str) -> bool:
    return lang.strip().lower().replace("_", "-").partition("-")[0] in _ENGLISH_TAGS


class Term(NamedTuple):
    name: str
    body_system: str
    serious: bool
    #: The name, followed by the synonyms.
    wordings: tuple[str, ...]


class DrugOrigin(IntEnum):
    TEXT = 0
    FIELD = 1
    COMMUNITY = 2
    CONTEXT = 3


class DrugCandidate(NamedTuple):
    """A mention of a drug, or a drug that a post's fields supply."""

    #: In alphabetical order.
    ingredients: tuple[str, ...]
    #: The lexicon file that lists the drug, such as "vaccines". The networks never see its name.
    category: str
    origin: DrugOrigin
    token_index: int = 0


class SpanLike(Protocol):
    """A half-open range of tokens or characters."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def has_overlap(first: SpanLike, second: SpanLike) -> bool:
    return first.start < second.end and second.start < first.end


class SpanPrediction(msgspec.Struct, gc=False):
    """A range of tokens that may report a reaction, and the network's predictions for it."""

    start: int
    end: int
    tag_probability: float
    #: Low if the symptom is denied, feared, hypothetical, history, the indication or intended.
    experienced_probability: float = 1.0
    term: str | None = None
    term_probability: float = 0.0
    #: The ingredients of the suspect drug; empty if no candidate is blamed.
    drug: tuple[str, ...] = ()
    drug_probability: float = 0.0
    serious_probability: float = 0.0
    criteria_probabilities: Sequence[float] = (0.0,) * len(CRITERIA)
    serious: bool = False

    @property
    def probability(self) -> float:
        """The probability of an experienced reaction: the geometric mean of its two estimates."""
        return math.sqrt(self.tag_probability * self.experienced_probability)


class Document(msgspec.Struct, gc=False):
    """One post with its annotations. A field keeps its default until its component has run."""

    post: PostLike
    #: The result of `get_full_text`.
    text: str
    #: Build a verdict even if the post is not flagged.
    keep: bool

    # drug_matching
    kind: Kind = "tweet"
    #: The reason why the post is not classified, if it is reported to the user.
    skipped: str | None = None
    #: True once the post has passed drug matching and the next four fields are set.
    is_matched: bool = False
    tokens: Sequence[str] = ()
    #: `tokens` with drug names replaced by `DRUG_TOKEN`; the indices are the same.
    masked_tokens: Sequence[str] = ()
    mentions: Sequence[Mention] = ()
    drugs: Sequence[DrugCandidate] = ()

    # classification
    #: The calibrated ADR probability, from the gate or from the network for `kind`.
    score: float | None = None
    threshold: float = 1.0
    serious_probability: float = 0.0
    sentiment: Sentiment | None = None
    #: Narrowed by span_decoding, and updated by term_coding and seriousness.
    spans: Sequence[SpanPrediction] = ()

    # triage
    marks: Sequence[Mark] = ()

    # seriousness
    serious: bool = False
    criteria: Sequence[Criterion] = ()
    adr: bool = False

    # drug_linking
    suspect_drugs: Collection[str] = ()
