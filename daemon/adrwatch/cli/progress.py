"""The progress bar on standard error, and the file input of `ingest` and `score`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from adrwatch.config.sources import FileOptions
from adrwatch.core.post import Batch
from adrwatch.sources.files import read_files
from adrwatch.sources.files.diagnostics import FILE_ABORTED, ErrorCounter


@contextmanager
def show_progress(
    label: str, total: int | None, *, writes_stdout: bool
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. It is hidden if stdout shares the terminal."""
    hidden = not sys.stderr.isatty() or (writes_stdout and sys.stdout.isatty())
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def read_input(
    files: list[Path], options: FileOptions, batch_size: int, *, writes_stdout: bool
) -> Iterator[Batch]:
    """Yield the batches of `files`. Write progress and parse errors to standard error."""
    skipped: Counter[str] = Counter()
    errors = ErrorCounter()
    sized = all(path.is_file() for path in files)
    total = sum(path.stat().st_size for path in files) if sized else None
    with show_progress("Reading", total, writes_stdout=writes_stdout) as advance:
        for batch in read_files(files, batch_size, advance, options, skipped):
            for item in batch.unreadable:
                if errors.add_error(item.reason) or item.reason.endswith(FILE_ABORTED):
                    print(f"{item.origin}: {item.reason}", file=sys.stderr)
            yield batch
    for summary in errors.format_suppressed():
        print(summary, file=sys.stderr)
    if skipped:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in skipped.items())
        print(f"Rows that hold no post: {reasons}", file=sys.stderr)
