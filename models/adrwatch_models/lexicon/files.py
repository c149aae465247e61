"""Parses the lexicon's `head: name, name` format, which watchlists share, and CSV tables."""

import csv
import gzip
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from adrwatch_models.errors import ModelError
from adrwatch_models.text.normalization import fold_token
from adrwatch_models.text.tokenizer import tokenize_text

LEXICON_DIRECTORY = Path(__file__).parent
CUES_FILE = "cues.txt"
_COMMENT = re.compile(r"^\s*#.*|\s#\s.*")

_MAX_TITLE_ROWS = 20


class LexiconEntry(NamedTuple):
    head: str
    names: list[str]
    group: str


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding=encoding) as file:
            return str(file.read())
    except (OSError, EOFError) as error:
        raise ModelError(f"Cannot read {path}: {error}") from error
    except UnicodeDecodeError as error:
        raise ModelError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_entries(path: Path) -> Iterator[LexiconEntry]:
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        line = _COMMENT.sub("", line).strip().lower()
        if not line:
            continue
        head, _, listed = line.partition(":")
        if (
            not tokenize_text(head.strip("?! "))
            or any(separator in head for separator in ",;\t")
            or ":" in listed
        ):
            raise ModelError(f"{path}, line {line_number}: expected `ingredient: name, name`.")
        names = [name.strip() for name in listed.replace(";", ",").split(",")]
        yield LexiconEntry(" ".join(head.split()), list(filter(None, names)), path.stem)


def read_entry_directory(name: str) -> list[LexiconEntry]:
    return [
        entry
        for path in sorted((LEXICON_DIRECTORY / name).glob("*.txt"))
        for entry in read_entries(path)
    ]


def read_word_lists(name: str) -> dict[str, list[str]]:
    """Read the lexicon file `name` as word lists keyed by their head."""
    return {entry.head: entry.names for entry in read_entries(LEXICON_DIRECTORY / name)}


def read_columns(path: Path, *columns: Collection[str]) -> Iterator[list[str]]:
    """Yield the cells of `columns`, each given as its alternative, case-insensitive headers.

    Title rows above the header, empty rows and repeated headers are skipped.
    """
    text = read_text(path)
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        try:
            for _, header in zip(range(_MAX_TITLE_ROWS), rows, strict=False):
                if indices := _find_column_indices(header, columns):
                    for row in rows:
                        if row != header and any(map(str.strip, row)):
                            cells = [row[i].strip() if i < len(row) else "" for i in indices]
                            if not all(cells):
                                raise ModelError(
                                    f"{path}, line {rows.line_num}: a required cell is empty."
                                )
                            yield cells
                    return
        except csv.Error as error:
            raise ModelError(f"{path}, line {rows.line_num}: {error}.") from error
    expected = " and ".join(f"`{next(iter(names))}`" for names in columns)
    raise ModelError(f"{path} has no header with the columns {expected}.")


def _find_column_indices(
    header: list[str], columns: tuple[Collection[str], ...]
) -> list[int] | None:
    found = {fold_token(cell): index for index, cell in enumerate(header)}
    indices = [
        next((found[fold_token(n)] for n in names if fold_token(n) in found), -1)
        for names in columns
    ]
    return None if -1 in indices else indices
