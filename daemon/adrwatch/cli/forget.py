"""`adrwatch forget`."""

import sys
from contextlib import closing
from typing import Annotated

from typer import Option

from adrwatch.cli import options
from adrwatch.core.errors import UnavailableError, UsageError, UserError
lazy from adrwatch.store import erasure
lazy from adrwatch.store.scrub import scrub_if_pending
lazy from adrwatch.store.store import Store


def forget_posts(
    id: Annotated[list[str] | None, Option(metavar="ID", help="A post; may be repeated.")] = None,
    author: Annotated[
        list[str] | None, Option(metavar="NAME", help="An account; may be repeated.")
    ] = None,
    source: Annotated[str, Option(metavar="NAME", help="The posts' source.")] = "default",
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Erase a post, or all posts of an author, and exclude them from later input permanently.

    Their findings, dead letters and unsent alerts are erased too, and quotations in reviewers'
    notes are redacted. An author is an account id or a handle, in any case. The hashes that
    `export` shows are also accepted. This cannot be undone. The exit status is 1 if an --id or
    --author matches nothing.
    """
    ids, authors = id or [], author or []
    if not (ids or authors) or not all(name.strip() for name in (*ids, *authors)):
        raise UsageError("`forget` requires a non-empty --id or --author.")
    settings = options.configure_command(config, db=db)

    store = Store(settings, create=False)
    with closing(store.database):
        result = erasure.erase_posts(store, source, ids, authors)
        print(
            f"Erased posts: {result.posts:,}. Erased dead letters: {result.dead_letters:,}.",
            f"Redacted notes and comments: {result.redacted_notes:,}.",
            "Later copies are excluded permanently.",
            file=sys.stderr,
        )
        try:
            scrub_if_pending(store.database)
        except UnavailableError as error:
            raise UnavailableError(
                f"The file may still hold the text: run this again. {error}"
            ) from None
    if result.unmatched:
        # An error never contains a handle, so each argument is identified by its position.
        labels = [f"--id number {n + 1}" for n in range(len(ids))]
        labels += [f"--author number {n + 1}" for n in range(len(authors))]
        raise UserError(
            f"Nothing in source `{source}` matches "
            f"{', '.join(labels[index] for index in result.unmatched)}. Check --source. If the "
            "input had no handles, as Bluesky's has not, give the account id."
        )
