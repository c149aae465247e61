"""Maps reaction terms to codes in the user's licensed MedDRA files."""

from collections.abc import Iterator
from pathlib import Path

from adrwatch_models.errors import ModelError
from adrwatch_models.lexicon.files import read_text
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.verdict import Coding


def read_codings(directory: Path, terms: ReactionTerms) -> dict[str, Coding]:
    """Map each term to a preferred term through a current lowest-level term with the same name.

    The term's name has priority, then its synonyms in order.
    """
    preferred = {
        row[0]: Coding(row[0], row[4], row[7])
        for row in _read_rows(directory, "mdhier.asc", 12)
        if row[11] == "Y"  # the primary organ class
    }
    by_name = {
        row[1].lower(): preferred[row[2]]
        for row in _read_rows(directory, "llt.asc", 10)
        if row[9] != "N" and row[2] in preferred
    }
    codings = {
        term.name: by_name[name]
        for term in terms.terms
        for name in reversed(term.wordings)
        if name in by_name
    }
    if not codings:
        raise ModelError(
            f"`meddra` must be an English release, but no term matches the files in {directory}."
        )
    return codings


def _read_rows(directory: Path, name: str, field_count: int) -> Iterator[list[str]]:
    path = next(
        (each for each in directory.rglob("*") if each.name.lower() == name), directory / name
    )
    # MedDRA's English files are Windows-1252.
    for line_number, line in enumerate(read_text(path, "latin-1").splitlines(), 1):
        if line.strip():
            if len(row := line.split("$")) < field_count:
                raise ModelError(
                    f"{path}, line {line_number}: expected {field_count} fields separated by `$`,"
                    f" got {len(row)}."
                )
            yield row
