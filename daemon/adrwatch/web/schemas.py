"""Query parameters and request and response bodies of the API and the pages."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from adrwatch.export import ExportFormat
from adrwatch.report.rendering import ReportFormat
from adrwatch.signals.ranking import Pair
from adrwatch.signals.rollup import Rollup
from adrwatch.store.assessments import AssessmentStatus
from adrwatch.store.filters import PostFilter, build_post_filter
from adrwatch.store.findings import Status
from adrwatch.store.reports import Scope
from adrwatch.store.search import Order
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import DetailName, Mark

Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class PeriodQuery(BaseModel):
    # Ignoring a misspelt parameter would return an unfiltered result.
    model_config = ConfigDict(extra="forbid")

    source: Name | None = None
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, given: dict[str, object]) -> dict[str, object]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""}

    def build_scope(self) -> Scope:
        return Scope(self.since, self.until, (self.source,) if self.source else ())


class PairQuery(PeriodQuery):
    drug: Name | None = Field(None, description="An ingredient or a brand.")
    reaction: Name | None = Field(None, description="A term or one of its wordings.")


class PostQuery(PairQuery):
    status: Status | None = None
    serious: bool | None = None
    unlisted: bool | None = None
    mark: Mark | None = None
    min_score: float | None = Field(None, ge=0, le=1)
    mentions: Name | None = Field(None, description="A drug that the post names, in any role.")
    q: Name | None = Field(None, description="Words that the text must all contain.")

    def build_filter(self, lexicon: Lexicon, **more: Any) -> PostFilter:
        fields = self.model_dump(include=set(PostQuery.model_fields))
        return build_post_filter(lexicon, **(fields | more))

    def build_queue_filter(self, lexicon: Lexicon) -> PostFilter:
        return self.build_filter(lexicon, readable=True, flagged=True, fold=True)


class PageQuery(PostQuery):
    cursor: str | None = Field(None, description="`next` of the page before.")
    limit: int = Field(50, ge=1, le=1_000)


class SearchQuery(PageQuery):
    order: Order = Field("newest", description="`priority` is the queue's: give it a `status`.")
    fold: bool = Field(False, description="Give only the first copy of each text.")


class FeedQuery(PostQuery):
    after: int = Field(0, ge=0, lt=2**63, description="`cursor` of the answer before.")
    limit: int = Field(200, ge=1, le=1_000)


class ExportQuery(PostQuery):
    format: Literal[ExportFormat, "e2b"] = "csv"
    queue: bool = Field(False, description="Only the queue's rows: one copy of each stored text.")


class RollupQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    by_class: bool = Field(False, description="Count drugs under their classes.")
    by_group: bool = Field(False, description="Count terms under their groups.")

    def build_rollup(self) -> Rollup:
        return Rollup(self.by_class, self.by_group)


class SignalQuery(PairQuery, RollupQuery):
    all: bool = Field(False, description="Include refuted signals and pairs that are no signal.")
    status: AssessmentStatus | None = Field(None, description="Only pairs with this assessment.")
    format: Literal["json", "csv"] = Field("json", description="`csv` contains all pages.")
    offset: int = Field(0, ge=0)
    limit: int = Field(200, ge=1, le=10_000)


class SinglePairQuery(RollupQuery):
    drug: Name
    reaction: Name


class SignalPostsQuery(PeriodQuery, SinglePairQuery):
    offset: int = Field(0, ge=0)
    limit: int = Field(20, ge=1, le=200)


class NewAssessment(SinglePairQuery):
    status: AssessmentStatus
    note: str = Field("", max_length=4_000, pattern=r"^[^\x00]*$")


class ReportQuery(PeriodQuery):
    drug: Name = Field(description="An ingredient, brand, combination or class.")
    compare: list[Name] = Field([], description="A drug or class to compare with. Repeatable.")
    format: ReportFormat = "html"


class Recoded(BaseModel):
    """An omitted field keeps its current value."""

    model_config = ConfigDict(extra="forbid")

    term: Name | None = Field(None, description="Null clears the reaction: it forms no finding.")
    drug: Name | None = Field(None, description="Any drug or combination. Null is no drug.")
    serious: bool | None = None


class NewUndo(BaseModel):
    model_config = ConfigDict(extra="forbid")

    comment: str = Field("", max_length=4_000)
    revision: str | None = Field(
        None, pattern=r"^\d{1,20}-\d{1,20}-\d{1,20}$", description="Refuse if the post has changed."
    )


class NewDecision(NewUndo):
    """An omitted field keeps its current value."""

    status: Status | None = Field(None, description="`open` discards all corrections.")
    reactions: list[Recoded] | None = Field(
        None, max_length=500, description="One for each of the post's reactions, then any new."
    )
    serious: bool | None = Field(None, description="Overrides the model's value for the post.")
    details: dict[DetailName, StrictInt | Name | None] = Field(
        {}, description="Corrected values. Null removes a detail."
    )
    seq: int | None = Field(None, description="Refuse if the post was edited since this `seq`.")

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        if self.reactions is not None:
            self.status = self.status or "recoded"
        if (self.status == "recoded") != (self.reactions is not None):
            raise ValueError("`reactions` goes with the status `recoded`, and only with it")
        if not (self.status or self.serious is not None or self.details or self.comment.strip()):
            raise ValueError("Give `status`, `reactions`, `serious`, `details` or `comment`")
        age, sex = self.details.get("age_years"), self.details.get("sex")
        if age is not None and not (isinstance(age, int) and 0 <= age <= 130):
            raise ValueError("`details.age_years` must be an integer from 0 to 130")
        if sex not in (None, "female", "male"):
            raise ValueError("`details.sex` must be `female` or `male`")
        return self


class Signals(msgspec.Struct):
    pairs: list[Pair]
    total: int
    counted_at: datetime


class SignalPageQuery(PairQuery, RollupQuery):
    all: bool = False
    status: AssessmentStatus | None = None
    offset: int = Field(0, ge=0)


class DrugPageQuery(PeriodQuery, RollupQuery):
    reaction: Name | None = None
    all: bool = False
    offset: int = Field(0, ge=0)


class ReportPageQuery(ReportQuery):
    drug: Name = ""
    action: Literal["open", "download"] | None = None
