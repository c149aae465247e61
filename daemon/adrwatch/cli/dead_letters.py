"""`adrwatch dead-letters`."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated
lazy import asyncio

import typer

from adrwatch.cli import options
from adrwatch.cli.ingest import RETRY_TIMEOUT_SECONDS, print_summary
from adrwatch.core.errors import UsageError
from adrwatch.core.outcome import Outcome
lazy from adrwatch.alerts.post_rules import PostRules
lazy from adrwatch.config.settings import Settings
lazy from adrwatch.core.health import Health
lazy from adrwatch.pipeline.detection import load_detector
lazy from adrwatch.pipeline.processor import Pipeline
lazy from adrwatch.store.dead_letters import discard_dead_letters, read_dead_letters
lazy from adrwatch.store.scrub import scrub_if_pending
lazy from adrwatch.store.store import Store
lazy from adrwatch_models.lexicon import Lexicon

dead_letters_app = typer.Typer(
    name="dead-letters",
    help="List, retry or drop records that could not be processed.",
    no_args_is_help=True,
)

_NUMBERS = typer.Argument(metavar="NUMBER...", help="As `list` shows them.", min=1, max=2**62)
Numbers = Annotated[list[int], _NUMBERS]
NumbersOrAll = Annotated[list[int] | None, _NUMBERS]


@dead_letters_app.command("list")
def list_dead_letters(
    numbers: NumbersOrAll = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Print the records themselves, unmasked, for editing.")
    ] = False,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Print each one's number, source, origin, reason and times, as JSON Lines."""

    with _open_store(options.configure_command(config, db=db), numbers) as store:
        for page in read_dead_letters(store.database, store.cipher, numbers or ()):
            for letter in page:
                about = {
                    "number": letter.seq,
                    "source": letter.source,
                    "origin": letter.origin,
                    "reason": letter.reason,
                    "bytes": len(letter.raw),
                    "received_at": letter.received_at.isoformat(timespec="seconds"),
                    "expires_at": letter.expires_at.isoformat(timespec="seconds"),
                }
                line = letter.raw.rstrip(b"\n") if raw else json.dumps(about).encode()
                sys.stdout.buffer.write(line + b"\n")


@dead_letters_app.command("retry")
def retry_dead_letters(
    numbers: NumbersOrAll = None,
    config: options.Config = None,
    db: options.Db = None,
    model: options.Model = None,
) -> None:
    """Reprocess the given dead letters, or all, and write the results to the database.

    Those that fail again are unchanged, and the exit status is then 1.
    """
    settings = options.configure_command(config, db=db, model=model)

    lexicon = Lexicon(settings.detector_options)
    post_rules = PostRules(settings, lexicon)
    counts: Counter[str] = Counter(dict.fromkeys(Outcome, 0))
    with _open_store(settings, numbers) as store:
        pipeline = Pipeline(
            load_detector(settings, lexicon), store, post_rules, Health(), RETRY_TIMEOUT_SECONDS
        )
        for page in read_dead_letters(store.database, store.cipher, numbers or ()):
            for (_, outcome), number in asyncio.run(pipeline.retry_dead_letters(page)).items():
                counts[outcome] += number
    print_summary(counts)
    if counts[Outcome.DEAD_LETTERED]:
        raise typer.Exit(1)


@dead_letters_app.command("drop")
def drop_dead_letters(
    numbers: Numbers, config: options.Config = None, db: options.Db = None
) -> None:
    """Erase the given dead letters before they expire."""

    with _open_store(options.configure_command(config, db=db), numbers) as store:
        print(f"Dropped {discard_dead_letters(store.database, numbers):,}.", file=sys.stderr)
        scrub_if_pending(store.database)


@contextmanager
def _open_store(settings: Settings, numbers: list[int] | None) -> Iterator[Store]:

    store = Store(settings, create=False)
    with closing(store.database):
        pages = read_dead_letters(store.database, store.cipher, numbers) if numbers else ()
        if unknown := set(numbers or ()) - {letter.seq for page in pages for letter in page}:
            raise UsageError(f"There is no dead letter {min(unknown)}.")
        yield store
