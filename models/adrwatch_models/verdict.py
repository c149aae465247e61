"""The detector's output types."""

from typing import Literal, get_args

import msgspec

from adrwatch_models.manifest import Kind

Mark = Literal["pregnancy", "withdrawal", "misuse"]
Sentiment = Literal["negative", "neutral", "positive"]
SENTIMENTS: tuple[Sentiment, ...] = get_args(Sentiment)
Role = Literal["suspect", "concomitant"]
Criterion = Literal[
    "death",
    "life_threatening",
    "hospitalization",
    "disability",
    "congenital_anomaly",
    "medically_important",
]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
DetailName = Literal["age_years", "sex", "dose", "onset", "action", "outcome"]

#: Joins the ingredients of a combination, in alphabetical order, into one drug name.
INGREDIENT_SEPARATOR = " + "
#: The term for side effects that a post reports but does not name.
UNSPECIFIED_TERM = "unspecified"


class Drug(msgspec.Struct, frozen=True, gc=False):
    """An ingredient. Offsets count characters, and are None if the text does not name it."""

    name: str
    start: int | None
    end: int | None
    role: Role = "concomitant"


class Reaction(msgspec.Struct, frozen=True, gc=False):
    """A character range that reports an experienced reaction, with its suspect drug."""

    term: str | None
    start: int
    end: int
    #: An ingredient, a class, or a combination joined by `INGREDIENT_SEPARATOR`.
    drug: str | None
    listed: bool | None
    serious: bool = False


class Detail(msgspec.Struct, frozen=True, gc=False):
    """A case detail, and the character range that states it."""

    value: int | str
    start: int
    end: int


class Coding(msgspec.Struct, frozen=True, gc=False):
    """A term's entry in the user's MedDRA files."""

    code: str
    preferred_term: str
    organ_class: str


class Verdict(msgspec.Struct, omit_defaults=True, gc=False):
    id: str | None
    adr: bool
    score: float
    serious: bool
    marks: list[Mark]
    sentiment: Sentiment | None
    model: str
    drugs: list[Drug]
    reactions: list[Reaction]
    skipped: str | None = None
    meddra: dict[str, Coding] | None = None
    seriousness: list[Criterion] = []
    details: dict[DetailName, Detail] | None = None


class Screening(msgspec.Struct):
    """The result for a batch, with verdicts only for the posts to store.

    `kept` and `skipped` are keyed by index in the batch. `scores` has one entry per scored post.
    """

    kept: dict[int, Verdict]
    skipped: dict[int, str]
    scores: dict[Kind, list[float]]
