"""Formats results as Markdown, in per cent as in the papers."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])


def format_mean(runs: ArrayLike) -> str:
    return f"{100 * np.mean(np.asarray(runs)):.1f}"


def format_mean_and_deviation(runs: ArrayLike) -> str:
    """Format the mean of `runs`, with the standard deviation if there is more than one."""
    values = np.asarray(runs)
    return format_mean(values) + (f" ± {100 * values.std(ddof=1):.1f}" if values.size > 1 else "")
