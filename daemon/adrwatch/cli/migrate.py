"""`adrwatch migrate`."""

import logging
import os
from contextlib import closing
from typing import Annotated

from typer import Option

from adrwatch.cli import options
lazy from adrwatch.store.dashboards import grant_reader_role
lazy from adrwatch.store.keys import has_plaintext_secrets, load_keys
lazy from adrwatch.store.migrate import open_database

log = logging.getLogger(__name__)


def migrate_schema(
    reader: Annotated[
        str | None,
        Option(
            metavar="ROLE",
            help="Let this PostgreSQL role read the dashboards' views. With READER_PASSWORD in "
            "the environment, also create it or change its password.",
        ),
    ] = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Create the database's tables, or migrate them to this release.

    Every command does so when it opens a database. This one does nothing else, so that a deployment
    can fail before it replaces a worker.
    """
    settings = options.configure_command(config, db=db)

    with closing(open_database(settings.db)) as database:
        if has_plaintext_secrets(database):
            load_keys(database, settings)
        log.info("The database's schema is up to date.")
        if reader:
            grant_reader_role(database, reader, os.environ.get("READER_PASSWORD"))
            log.info("The role %s can read the dashboards' views, and no post.", reader)
