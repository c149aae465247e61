"""`adrwatch score`."""

import sys

import typer
lazy import msgspec

from adrwatch.cli import options
lazy from adrwatch.cli.progress import read_input
lazy from adrwatch.pipeline.detection import load_detector


def score_files(
    files: options.Files,
    config: options.Config = None,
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
) -> None:
    """Print a verdict for each post, and store nothing.

    Verdicts are JSON Lines, in input order. An unreadable line is reported on standard error,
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
        config, model=model, threshold=threshold, accurate=accurate, watchlist=watchlist
    )

    detector = load_detector(settings)
    encoder = msgspec.json.Encoder()
    unreadable = 0
    for batch in read_input(files, file_options, settings.batch_size, writes_stdout=True):
        unreadable += len(batch.unreadable)
        sys.stdout.buffer.write(encoder.encode_lines(detector.detect(batch.posts)))
        sys.stdout.buffer.flush()
    if unreadable:
        raise typer.Exit(1)
