"""An interval whose posts a source did not receive, and its form in the source state."""

from datetime import datetime

import msgspec


class Gap(msgspec.Struct):
    source: str
    start: datetime
    end: datetime | None  # None while the source is disconnected


def get_gaps_key(source: str) -> str:
    return f"{source}.gaps"


def decode_gaps(saved: object) -> list[Gap]:
    """Return the gaps in a value saved under `get_gaps_key(source)`, oldest first."""
    return msgspec.convert(saved or [], list[Gap])
