"""Parsers for the cells that hold a rating, a language or an id."""

import re
from functools import lru_cache

from adrwatch_models.document import is_english

_RATING = re.compile(
    r"(\d+(?:[.,]\d+)?(?:e\+\d\d)?)(?: ?(?:/|of|out of) ?([1-9]\d+|[2-9]))?(?: stars?)?", re.I
)
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:[.,]\d+)?e\+\d+", re.I)
# A spreadsheet keeps 15 significant digits, or 6 after a round trip through scientific notation.
_SPREADSHEET_DIGITS = 15


class RatingScaleError(ValueError):
    """A rating exceeds the scale's maximum."""


@lru_cache(maxsize=256)
def parse_rating(cell: str, default_scale: int) -> float:
    """Map a rating from 1 to `default_scale`, or to the scale in `cell`, onto 1 to 5."""
    if not (rating := _RATING.fullmatch(cell.strip())):
        raise ValueError("The rating is not a number")
    value = float(rating[1].replace(",", "."))
    scale = int(rating[2] or default_scale)
    if value > scale:
        raise RatingScaleError(
            f"The rating {value:g} is above {scale}. Give the maximum with --rating-scale"
        )
    if value < 1:
        raise ValueError(f"The rating {value:g} is below 1")
    return round(1 + (value - 1) * 4 / (scale - 1), 2)


@lru_cache(maxsize=256)
def select_language(cell: str) -> str | None:
    """Return one tag from a cell such as `de,en` or `['en']`: an English one, if it has any."""
    tags: list[str] = re.findall(r"[\w-]+", cell)
    return next(filter(is_english, tags), tags[0] if tags else None)


def strip_decimal_zero(cell: str) -> str:
    """Convert `34.0`, which pandas writes in a column with missing values, to `34`."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def is_long_number(cell: str) -> bool:
    return len(cell) > _SPREADSHEET_DIGITS and cell.isdecimal()


def is_zero_padded(cell: str) -> bool:
    """Return whether `cell` is a long number with only zeros after its 15th digit."""
    return is_long_number(cell) and not cell[_SPREADSHEET_DIGITS:].strip("0")


def is_rounded_id(cell: str) -> bool:
    """Return whether `cell` alone shows rounding: `1.23E+18` or `1230000000000000000`."""
    if cell.endswith("0" * 8):
        return is_long_number(cell)
    return "+" in cell and bool(_SCIENTIFIC_NOTATION.fullmatch(cell))
