"""The result of one check."""

from typing import Literal, NamedTuple


class CheckResult(NamedTuple):
    """Only `fail` means that the daemon cannot run. No field contains a secret."""

    level: Literal["ok", "warn", "fail"]
    text: str
    remediation: str = ""  # empty if `text` includes it
