"""The outcomes of processing. Every record received has exactly one."""

from collections import Counter
from enum import StrEnum


class Outcome(StrEnum):
    SKIPPED = "skipped"  # not scored, as for a post in another language
    NOT_FLAGGED = "not_flagged"
    STORED = "stored"
    DUPLICATE = "duplicate"  # this version, or a newer one, was already stored
    DELETED = "deleted"  # a deletion, or a flagged post that a deletion excludes
    DEAD_LETTERED = "dead_lettered"


OutcomeCounts = Counter[tuple[str, Outcome]]
"""Records counted by source and outcome."""

UNKNOWN_SOURCE = "unknown"  # under which unreadable records are counted
