"""`adrwatch ingest`."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Annotated
lazy import asyncio

import typer

from adrwatch.cli import options
from adrwatch.core.errors import UnavailableError
from adrwatch.core.outcome import Outcome
lazy from adrwatch.alerts.post_rules import PostRules
lazy from adrwatch.broker.producer import Producer
lazy from adrwatch.cli.progress import read_input
lazy from adrwatch.config.settings import Settings
lazy from adrwatch.core.health import Health
lazy from adrwatch.core.post import Batch
lazy from adrwatch.pipeline.detection import load_detector
lazy from adrwatch.pipeline.processor import Pipeline
lazy from adrwatch.store.report_cache import pack_blocks
lazy from adrwatch.store.scrub import scrub_if_pending
lazy from adrwatch.store.store import Store
lazy from adrwatch_models.lexicon import Lexicon

RETRY_TIMEOUT_SECONDS = 60


def ingest_files(
    files: options.Files,
    config: options.Config = None,
    db: options.Db = None,
    broker: options.Broker = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    accurate: options.Accurate = None,
    watchlist: options.Watchlist = None,
    text_column: options.TextColumn = None,
    drug: options.Drug = None,
    rating_scale: options.RatingScale = None,
    date_order: options.DateOrder = None,
    encoding: options.Encoding = None,
    source: options.DefaultSource = None,
    alert: Annotated[
        bool, typer.Option("--alert", help="Let these posts raise alerts, which `run` sends.")
    ] = False,
) -> None:
    """Load files of posts, and print a summary.

    Posts go to Kafka if a broker is set. Otherwise flagged posts are written to the database.
    Loading a file again adds nothing. An unreadable line is reported and kept as a dead letter,
    reading continues, and the exit status is 1.
    """
    file_options = options.parse_file_options(
        text_column=text_column,
        drug=drug,
        rating_scale=rating_scale,
        date_order=date_order,
        encoding=encoding,
        source=source,
    )
    settings = options.configure_command(
        config,
        db=db,
        broker=broker,
        model=model,
        threshold=threshold,
        accurate=accurate,
        watchlist=watchlist,
    )

    input_batches = read_input(files, file_options, settings.batch_size, writes_stdout=False)
    batches = (batch.set_raise_alerts(alert) for batch in input_batches)
    deliver_batches = _send_to_kafka if settings.broker else _write_to_database
    counts: Counter[str] = Counter()
    try:
        # Not asyncio.run, whose Ctrl-C handler would wait for a read from an idle pipe.
        with closing(asyncio.new_event_loop()) as loop:
            loop.run_until_complete(deliver_batches(batches, settings, counts))
    finally:
        if counts:
            print_summary(counts)
    if counts[Outcome.DEAD_LETTERED] or counts["unreadable"]:
        raise typer.Exit(1)


def print_summary(counts: Counter[str]) -> None:
    parts = (f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    print(f"{counts.total():,} received: {', '.join(parts)}", file=sys.stderr)


async def _send_to_kafka(
    batches: Iterable[Batch], settings: Settings, counts: Counter[str]
) -> None:

    with closing(Producer(settings, Health(), RETRY_TIMEOUT_SECONDS)) as producer:
        counts.update({"sent to Kafka": 0, "unreadable": 0})
        for batch in batches:
            await producer.send(batch)
            counts["sent to Kafka"] += len(batch.posts) + len(batch.deletions)
            counts["unreadable"] += len(batch.unreadable)


async def _write_to_database(
    batches: Iterable[Batch], settings: Settings, counts: Counter[str]
) -> None:

    lexicon = Lexicon(settings.detector_options)
    post_rules = PostRules(settings, lexicon)
    store = Store(settings)
    with closing(store.database):
        store.delete_expired(datetime.now(UTC))
        pipeline = Pipeline(
            load_detector(settings, lexicon), store, post_rules, Health(), RETRY_TIMEOUT_SECONDS
        )
        counts.update(dict.fromkeys(Outcome, 0))
        for batch in batches:
            for (_, outcome), count in (await pipeline.process_batch(batch)).items():
                counts[outcome] += count
        with suppress(UnavailableError):  # the next command or the daemon retries it
            scrub_if_pending(store.database)
            pack_blocks(store.database)
