"""Reads labelled files, and the model-labelled data that ships with the package."""

import gzip
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from adrwatch_models.document import get_full_text, get_post_kind
from adrwatch_models.errors import DataError
from adrwatch_models.manifest import ASSERTIONS, Kind
from adrwatch_models.verdict import CRITERIA, Criterion, Sentiment

_LABELS_DIRECTORY = Path(__file__).parent / "labels"
_MARKED_SPAN = re.compile(r"\[([^\]]*)\]")
# The one-letter codes of the synthetic posts.
_CRITERIA_BY_CODE = dict(zip("dlhicm", CRITERIA, strict=True))
_ASSERTIONS_BY_CODE = dict(zip("dfyhie", ASSERTIONS[1:], strict=True))


class LabelledSpan(msgspec.Struct):
    start: int
    end: int
    term: str | None = None
    drug: str | None = None
    serious: bool | Literal[0, 1] | None = None
    #: Spans with the same concept are synonyms. Used only in evaluation.
    concept: str | None = None


class OtherSymptom(msgspec.Struct, array_like=True):
    """A symptom that a post names but does not report as a reaction."""

    start: int
    end: int
    #: One of `ASSERTIONS`.
    assertion: str


class LabelledPost(msgspec.Struct):
    """A post with any of its labels."""

    text: str
    id: str | int | None = None
    kind: Kind | None = None
    lang: str | None = None
    drug: str | None = None
    rating: Annotated[float, msgspec.Meta(ge=1, le=5)] | None = None
    title: str | None = None
    community: str | None = None
    context: str | None = None
    adr: bool | Literal[0, 1] | None = None
    serious: bool | Literal[0, 1] | None = None
    seriousness: list[Criterion] = []
    sentiment: Sentiment | None = None
    reactions: list[LabelledSpan] = []
    other_symptoms: list[OtherSymptom] = []
    #: Sentences with the same value come from one review, in file order.
    review: str | None = None
    #: The month of a tweet, such as 2013-04. It identifies the PSB 2016 part of SMM4H.
    month: str | None = None
    #: Written to teach a distinction, so a teacher does not change its labels.
    synthetic: bool = False
    #: Its labels come from the bundled label files.
    bundled: bool = False

    def __post_init__(self) -> None:
        length = len(get_full_text(self))
        for span in self.reactions:
            if not 0 <= span.start < span.end <= length:
                raise ValueError(
                    f"a reaction's offsets, {span.start} and {span.end}, lie outside the text"
                )
        for symptom in self.other_symptoms:
            if symptom.assertion not in ASSERTIONS:
                raise ValueError(f"an assertion must be in {ASSERTIONS}, got {symptom.assertion!r}")

    @property
    def kind_or_default(self) -> Kind:
        return get_post_kind(self)

    @property
    def has_spans(self) -> bool:
        """False for a positive without spans, which was not tagged."""
        return self.adr is not None and (bool(self.reactions) or not self.adr)


class _BundledSpan(LabelledSpan, array_like=True):
    """Stored as `[start, end]`, optionally followed by the term, drug and seriousness."""


class _BundledLabels(msgspec.Struct):
    id: str
    reactions: list[_BundledSpan] = []
    adr: Literal[0, 1] | None = None
    serious: Literal[0, 1] = 0
    seriousness: list[Criterion] = []
    sentiment: Sentiment | None = None
    other_symptoms: list[OtherSymptom] = []


def read_labelled_posts(path: Path) -> list[LabelledPost]:
    """Read JSON Lines, plain or gzipped. Raise DataError at the first invalid line."""
    decode = msgspec.json.Decoder(LabelledPost, strict=False).decode
    open_file = gzip.open if path.suffix == ".gz" else open
    posts = []
    try:
        with open_file(path, "rt", encoding="utf-8-sig") as file:
            for line_number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        posts.append(decode(line))
                except msgspec.DecodeError as error:
                    raise DataError(f"{path}, line {line_number}: {error}") from error
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise DataError(f"Cannot read {path}: {error}") from error
    return posts


def add_model_labels(posts: Sequence[LabelledPost]) -> None:
    """Fill in the labels that a language model gave to the corpora's posts, matched by id."""
    lines = b"\n".join(map(Path.read_bytes, sorted(_LABELS_DIRECTORY.glob("*.jsonl"))))
    by_id = {each.id: each for each in msgspec.json.Decoder(_BundledLabels).decode_lines(lines)}
    for post in posts:
        if not post.has_spans and (labels := by_id.get(str(post.id))):
            post.reactions, post.other_symptoms = list(labels.reactions), labels.other_symptoms
            if post.adr is None:
                post.adr, post.serious = labels.adr, labels.serious
                post.seriousness, post.sentiment = labels.seriousness, labels.sentiment
                post.bundled = True


def read_synthetic_tweets() -> Iterator[LabelledPost]:
    for path in sorted(_LABELS_DIRECTORY.glob("synthetic-tweets-*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line and not line.startswith("#"):
                yield _parse_synthetic_line(line)


def _parse_synthetic_line(line: str) -> LabelledPost:
    """Parse `0`, `1` or `S` with criteria codes, then a post with its symptoms in brackets.

    A reaction is `[words]` or `[words|term|drug]`, with `!` after the term of a serious one. Any
    other symptom is `[words|assertion code]`.
    """
    label, marked_text = line.split(" ", 1)
    post = LabelledPost("", adr=label != "0", serious=label[0] == "S", synthetic=True)
    post.seriousness = [_CRITERIA_BY_CODE[code] for code in label[1:]]
    for index, part in enumerate(_MARKED_SPAN.split(marked_text)):
        words, *fields = part.split("|") if index % 2 else [part]
        start, end = len(post.text), len(post.text) + len(words)
        post.text += words
        match fields:
            case [term, drug]:
                post.reactions.append(LabelledSpan(start, end, term.strip("!"), drug, "!" in term))
            case [code]:
                post.other_symptoms.append(OtherSymptom(start, end, _ASSERTIONS_BY_CODE[code]))
            case _ if index % 2:
                post.reactions.append(LabelledSpan(start, end))
    return post
