"""Encodes cases as an ICH E2B(R3) batch. docs/cases.md lists the source of each data element."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID, uuid4, uuid5

import jinja2
from markupsafe import Markup, escape

from adrwatch.cases.case import Case, build_case
from adrwatch.cases.narrative import format_narrative
from adrwatch.config.settings import Settings
from adrwatch.core.errors import UsageError
from adrwatch.store.reader import StoredPost
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.files import read_text

_DOSE_UNITS = {"mg": "mg", "mcg": "ug", "g": "g", "ml": "mL", "unit": "[U]"}
_TIME_UNITS = {"minute": "min", "hour": "h", "day": "d", "week": "wk", "month": "mo", "year": "a"}
_QUANTITY = re.compile(r"(\d{1,5}(?:\.\d{1,2})?|\d\.\d{3,4}) ?([a-z]+?)s?", re.ASCII)
# XML 1.0 cannot contain these characters, except the carriage return, which parsers normalize.
_RESTRICTED_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class BatchEncoder:
    """Encodes one batch, and counts the cases that need attention before submission."""

    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings = settings.e2b
        self._codings = lexicon.codings
        self._meddra_version = settings.e2b.meddra_version or _read_meddra_version(settings.meddra)
        self._counts: Counter[str] = Counter()

    def encode_posts(self, posts: Iterable[StoredPost]) -> Iterator[tuple[bytes, int]]:
        """Yield the batch in chunks, each with its post count.

        Raises UsageError before the first chunk if no post has a suspect drug and a reaction.
        """
        macros = _templates.get_template("batch.xml").make_module(
            {
                "settings": self._settings,
                "codings": self._codings,
                "meddra_version": self._meddra_version,
                "created_at": f"{datetime.now(UTC):%Y%m%d%H%M%S%z}",
            }
        )
        render_header, render_message, render_footer = (
            getattr(macros, name) for name in ("render_header", "render_message", "render_footer")
        )
        header, post_count = str(render_header(uuid4())), 0
        for case in map(build_case, posts):
            post_count += 1
            if not case.is_exportable:
                self._counts["omitted"] += 1
                continue
            self._count_case(case)
            yield (header + str(render_message(case))).encode(), post_count
            header, post_count = "", 0
        if header:
            raise UsageError(
                "An E2B batch needs at least one case, but no selected post has a suspect drug "
                "and a reaction. Rejected posts are excluded."
            )
        yield render_footer(self.list_warnings()).encode(), post_count

    def list_warnings(self) -> list[str]:
        """Return what the encoded cases lack for submission."""
        counts, warnings = self._counts, []
        if counts["uncoded"]:
            cause = "No MedDRA term matches them" if self._codings else "`meddra` is not set"
            warnings.append(
                f"Reactions that are exported verbatim and need MedDRA coding: "
                f"{counts['uncoded']:,}. {cause}."
            )
        if self._codings and not self._meddra_version:
            warnings.append(
                "The MedDRA version is missing: `meddra` has no valid meddra_release.asc, "
                "and `e2b.meddra_version` is not set."
            )
        if counts["unreviewed"]:
            warnings.append(f"Cases that no reviewer has confirmed: {counts['unreviewed']:,}.")
        if counts["omitted"]:
            warnings.append(
                f"Posts omitted because they have no suspect drug or no reaction: "
                f"{counts['omitted']:,}."
            )
        if placeholders := self._settings.list_placeholders():
            names = ", ".join(f"`e2b.{name}`" for name in placeholders)
            warnings.append(f"Settings that have placeholder values: {names}.")
        return warnings

    def _count_case(self, case: Case) -> None:
        self._counts["unreviewed"] += not case.is_confirmed
        self._counts["uncoded"] += sum(each.term not in self._codings for each in case.reactions)


def _read_meddra_version(directory: Path | None) -> str | None:
    paths = directory.rglob("meddra_release.asc", case_sensitive=False) if directory else ()
    for path in paths:
        if match := re.search(r"(\d{1,2}\.\d)\$", read_text(path, "latin-1")):
            return match[1]
    return None


def _parse_quantity(text: str | None, units: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the number and UCUM unit of `text`, or None if it is not one quantity in `units`."""
    match = _QUANTITY.fullmatch((text or "").strip().lower())
    return (match[1], units[match[2]]) if match and match[2] in units else None


def _derive_uuid(case: Case, kind: str, name: str) -> UUID:
    """Return a stable identifier for the references to a drug or reaction within `case`."""
    return uuid5(UUID(case.post.key), f"{kind} {name}")


def _escape_value(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return Markup(_RESTRICTED_CHARACTER.sub(_replace_character, escape(value)))


def _replace_character(match: re.Match[str]) -> str:
    """Return a character reference, the Unicode control picture, or U+FFFD."""
    code_point = ord(match[0])
    if match[0] == "\r":
        return "&#13;"
    return chr(0x2400 + code_point) if code_point < 0x20 else "\ufffd"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("adrwatch.cases"),
    autoescape=True,
    finalize=_escape_value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "derive_uuid": _derive_uuid,
    "format_narrative": format_narrative,
    "parse_dose": lambda text: _parse_quantity(text, _DOSE_UNITS),
    "parse_duration": lambda text: _parse_quantity(text, _TIME_UNITS),
}
