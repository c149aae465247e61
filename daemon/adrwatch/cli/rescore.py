"""`adrwatch rescore`."""

from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from typing import Annotated

from typer import Option

from adrwatch.cli import options
lazy from adrwatch.cli.progress import show_progress
lazy from adrwatch.pipeline.detection import load_detector
lazy from adrwatch.store.filters import PostFilter
lazy from adrwatch.store.migrate import open_database
lazy from adrwatch.store.rescore import RescoreSummary, rescore_posts
lazy from adrwatch.store.search import count_posts
lazy from adrwatch_models.options import Options


def rescore_database(
    config: options.Config = None,
    db: options.Db = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    accurate: options.Accurate = None,
    watchlist: options.Watchlist = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only report what would change.")] = False,
) -> None:
    """Apply the current model, watchlist and label table to the stored posts.

    It keeps every decision, raises no alert, and can run beside the daemon. After an interruption,
    run it again to resume.
    """
    settings = options.configure_command(
        config, db=db, model=model, threshold=threshold, accurate=accurate, watchlist=watchlist
    )
    with closing(open_database(settings.db, create=False)) as database:
        detector = load_detector(settings)
        fingerprint = _compute_fingerprint(detector.version, settings.detector_options)
        summaries = rescore_posts(
            database, detector.detect, detector.lexicon, fingerprint, dry_run=dry_run
        )
        total, done_count = count_posts(database, PostFilter()), 0
        with show_progress("Rescoring", total, writes_stdout=False) as advance:
            for summary in summaries:
                advance(summary.posts - done_count)
                done_count = summary.posts
    print(_format_summary(summary))
    if dry_run:
        print("This was a dry run: nothing was written.")


def _compute_fingerprint(model_version: str, detector_options: Options) -> str:
    """Return a hash that changes with the model, the options, or a file that they name."""
    paths = (detector_options.watchlist, detector_options.labels, detector_options.meddra)
    files: list[Path] = []
    for path in filter(None, paths):
        files += sorted(path.iterdir()) if path.is_dir() else [path]
    times = [file.stat().st_mtime_ns for file in files]
    return blake2b(repr((model_version, detector_options, times)).encode()).hexdigest()


def _format_summary(summary: RescoreSummary) -> str:
    counts = {
        "Posts read": summary.posts,
        "Posts changed": summary.changed,
        "Posts no longer flagged": summary.unflagged,
        "Posts without text, checked against the label table only": summary.without_text,
        "Reviewed posts that keep their findings": summary.reviewed_kept,
        "Findings added": summary.findings_added,
        "Findings removed": summary.findings_removed,
        "Findings whose seriousness changed": summary.seriousness_changed,
        "Findings whose listedness changed": summary.listedness_changed,
    }
    return "\n".join(f"{label}: {count:,}" for label, count in counts.items())
