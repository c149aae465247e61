"""The sources that `run` and `collect` can start.

To add one, write a module with a function `build(settings, context) -> Source` and name it in
MODULES. Its settings class goes in SOURCE_SETTINGS of config/sources.py.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from adrwatch.config.settings import Settings
from adrwatch.config.sources import parse_source_table
from adrwatch.core.errors import UsageError
from adrwatch.sources.base import Source

log = logging.getLogger(__name__)

MODULES = {
    "bluesky": "adrwatch.sources.bluesky",
    "folder": "adrwatch.sources.directory",
    "mastodon": "adrwatch.sources.mastodon",
    "x": "adrwatch.sources.x",
}


@dataclass(frozen=True)
class SourceContext:
    """The dependencies of a source other than its own settings table."""

    settings: Settings


def build_sources(context: SourceContext, source_names: Sequence[str] = ()) -> list[Source]:
    """Build `source_names` or, if it is empty, the enabled sources. Raises UsageError."""
    tables = context.settings.sources
    names = dict.fromkeys(source_names or [name for name, table in tables.items() if table.enabled])
    if unknown := sorted(names.keys() - MODULES.keys()):
        raise UsageError(f"Unknown source `{unknown[0]}`. Choose from {', '.join(MODULES)}.")
    for name in sorted(tables.keys() & MODULES.keys() - names.keys()):
        if not source_names and "enabled" not in tables[name].model_fields_set:
            hint = "%s is not started: unless a collector runs it, set `sources.%s.enabled = true`"
            log.info(hint, name, name)
    return [
        import_module(MODULES[name]).build(
            tables.get(name) or parse_source_table(name, {}), context
        )
        for name in names
    ]
