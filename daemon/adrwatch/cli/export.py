"""`adrwatch export`."""

import sys
from contextlib import closing
from datetime import datetime
from typing import Annotated, Literal

from typer import Option

from adrwatch.cli import options
lazy from adrwatch.cases.e2b import BatchEncoder
lazy from adrwatch.cli.progress import show_progress
lazy from adrwatch.export import export_cases, export_posts
lazy from adrwatch.store.filters import build_post_filter
lazy from adrwatch.store.migrate import open_database
lazy from adrwatch.store.search import count_posts
lazy from adrwatch_models.lexicon import Lexicon

Day = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="This day included.")
]


def print_posts(
    config: options.Config = None,
    db: options.Db = None,
    format: Annotated[
        Literal["jsonl", "csv", "findings", "training", "e2b"], Option(help="The output format.")
    ] = "jsonl",
    drug: Annotated[str | None, Option(help="Only findings with this suspect drug.")] = None,
    reaction: Annotated[str | None, Option(help="Only findings with this reaction.")] = None,
    serious: Annotated[
        bool | None, Option("--serious/--no-serious", help="Filter findings by seriousness.")
    ] = None,
    unlisted: Annotated[
        bool | None, Option("--unlisted/--no-unlisted", help="Filter findings by listedness.")
    ] = None,
    mentions: Annotated[str | None, Option(help="Only posts that name this drug.")] = None,
    q: Annotated[
        str | None, Option("--q", "-q", metavar="WORDS", help="Only posts with all these words.")
    ] = None,
    mark: Annotated[
        Literal["pregnancy", "withdrawal", "misuse"] | None,
        Option(help="Only posts with this mark."),
    ] = None,
    min_score: Annotated[
        float | None, Option(min=0, max=1, help="Only posts with at least this score.")
    ] = None,
    source: Annotated[str | None, Option(help="Only posts from this source.")] = None,
    status: Annotated[
        Literal["open", "confirmed", "recoded", "rejected"] | None,
        Option(help="Only posts with this status."),
    ] = None,
    since: Day = None,
    until: Day = None,
) -> None:
    """Print the stored posts, with the times they were posted, received and reviewed.

    `jsonl` has a verdict plus the post's stored fields and decisions on each line. `csv` has one
    row per post, and `findings` is a CSV file with one row per finding. `training` prints the
    reviewed posts as a labelled file for `adrwatch train`. `e2b` is one ICH E2B(R3) batch with a
    case for each post that is not rejected.
    """
    settings = options.configure_command(config, db=db)
    lexicon = Lexicon(settings.detector_options)
    post_filter = build_post_filter(
        lexicon,
        drug,
        reaction,
        mentions,
        q=q,
        source=source,
        status=status,
        serious=serious,
        unlisted=unlisted,
        mark=mark,
        min_score=min_score,
        since=since.date() if since else None,
        until=until.date() if until else None,
        decided=format == "training",
    )
    with (
        closing(open_database(settings.db, create=False)) as database,
        show_progress(
            "Exporting", count_posts(database, post_filter), writes_stdout=True
        ) as advance,
    ):
        encoder = None
        if format == "e2b":
            encoder = BatchEncoder(settings, lexicon)
            chunks = export_cases(database, post_filter, encoder)
        else:
            chunks = export_posts(database, post_filter, format)
        for chunk, post_count in chunks:
            sys.stdout.buffer.write(chunk)
            advance(post_count)
    for warning in encoder.list_warnings() if encoder else ():
        print(warning, file=sys.stderr)
