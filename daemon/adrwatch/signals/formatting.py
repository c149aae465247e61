"""Formats pairs as a text table, JSON Lines or CSV, in UTF-8."""

from collections.abc import Iterable, Iterator
from functools import cache

import msgspec

from adrwatch.core.csv_output import encode_csv, escape_formula
from adrwatch.signals.ranking import Pair, PairList
from adrwatch.store.assessments import Assessment

LISTED_LABELS = {True: "yes", False: "no", None: "unknown"}

_HEADINGS = (
    *("drug", "reaction", "posts", "serious", "listed", "expected"),
    *("PRR (95%)", "ROR (95%)", "IC (95%)", "q", "status", ""),
)
_MAX_NAME_LENGTH = 32


def format_jsonl(pairs: PairList, limit: int | None = None) -> Iterator[bytes]:
    return map(msgspec.json.Encoder().encode_lines, pairs.iter_pages(limit))


def format_csv(pairs: PairList, limit: int | None = None) -> Iterator[bytes]:
    """Fields without free text are encoded as JSON, because `csv` is slow with floats."""

    @cache
    def encode_cell(text: str | None) -> bytes:
        return encode_csv([[escape_formula(text)]]).removesuffix(b"\r\n") if text else b""

    yield encode_csv([Pair.__struct_fields__])
    for drugs, reactions, *columns, assessors, notes in pairs.iter_column_pages(limit):
        encoded = msgspec.json.encode(list(zip(*columns, strict=True)))
        rows = zip(
            map(encode_cell, drugs),
            map(encode_cell, reactions),
            encoded[2:-2].replace(b"null", b"").split(b"],["),
            map(encode_cell, assessors),
            map(encode_cell, notes),
            strict=True,
        )
        yield b"\r\n".join(map(b",".join, rows)) + b"\r\n"


def format_table(pairs: PairList, limit: int | None = None) -> Iterator[bytes]:
    if rows := [_format_row(pair) for pair in pairs[:limit]]:
        rows.insert(0, _HEADINGS)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        line = "  ".join(f"{{:{'<' if i < 2 else '>'}{width}}}" for i, width in enumerate(widths))
        yield "".join(line.format(*row).rstrip() + "\n" for row in rows).encode()


def format_trail(trail: Iterable[Assessment]) -> str:
    return "\n".join(
        _replace_control_characters(
            f"{entry.assessed_at:%Y-%m-%d %H:%M} UTC  {entry.status:<12}"
            f"  {entry.assessor or '(automatic)'}  {entry.note}"
        ).rstrip()
        for entry in trail
    )


def _format_row(pair: Pair) -> tuple[str, ...]:
    return (
        *(_replace_control_characters(name[:_MAX_NAME_LENGTH]) for name in pair.key[:2]),
        f"{pair.count:,}",
        f"{pair.serious_count:,}",
        LISTED_LABELS[pair.listed],
        f"{pair.expected:,.1f}",
        format_interval(pair.prr, pair.prr_low, pair.prr_high),
        format_interval(pair.ror, pair.ror_low, pair.ror_high),
        format_interval(pair.ic, pair.ic025, pair.ic975),
        f"{pair.q:.2g}",
        pair.status or "",
        "signal" * pair.signal,
    )


def _replace_control_characters(text: str) -> str:
    """A review's product name, or a note, may contain terminal escape sequences."""
    return "".join(each if each.isprintable() else " " for each in text)


def format_interval(value: float | None, low: float | None, high: float | None) -> str:
    if value is None or low is None or high is None:
        return "-"
    return f"{value:.2f} ({low:.2f} to {high:.2f})"
