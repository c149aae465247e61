"""The JSON schema of an alert in a webhook or Kafka message. docs/alerts.md is the contract.

A field may be added within a version. Removing one or changing its meaning needs a new version.
"""

from datetime import date, datetime
from typing import Literal

import msgspec

VERSION = 1


class FindingData(msgspec.Struct):
    drug: str | None
    term: str | None
    serious: bool
    listed: bool | None


class PostData(msgspec.Struct, omit_defaults=True):
    key: str
    source: str
    day: date
    drugs: list[str]
    reactions: list[str]
    score: float
    serious: bool
    unlisted: bool
    marks: list[str]
    model: str
    dated: bool
    findings: list[FindingData]
    text: str | None = None


class PairData(msgspec.Struct, omit_defaults=True):
    drug: str
    reaction: str
    count: int
    expected: float
    q: float
    days: int | None = None  # for a spike
    prr: float | None = None  # for a signal, like the next two
    ror: float | None = None
    ic025: float | None = None


class Alert(msgspec.Struct, omit_defaults=True):
    version: int
    id: str
    type: Literal["post", "spike", "signal", "test"]
    timestamp: datetime
    rule: str
    link: str
    post: PostData | None = None
    pair: PairData | None = None
