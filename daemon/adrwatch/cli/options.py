"""Options that several commands share. Each overrides the setting of the same name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
lazy from pydantic import ValidationError

from adrwatch.core.errors import UsageError
lazy from adrwatch.config.settings import Settings, load_settings
lazy from adrwatch.config.sources import FileOptions
lazy from adrwatch.core.logs import configure_logging
lazy from adrwatch.sources.base import Source
lazy from adrwatch.sources.registry import SourceContext, build_sources
lazy from adrwatch_models.extras import describe_import_failure

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...",
        help="Files of posts, or - for standard input.",
        exists=True,
        dir_okay=False,
        allow_dash=True,
    ),
]
LabelledFiles = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="Labelled posts, as JSON Lines.", exists=True, dir_okay=False),
]
Config = Annotated[Path | None, Option(help="Settings file.  [default: adrwatch.toml]")]
Db = Annotated[
    str | None, Option(metavar="URL", help="SQLAlchemy URL.  [default: sqlite:///adrwatch.db]")
]
Broker = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's address.")]
Http = Annotated[
    str | None, Option(metavar="HOST:PORT", help="The HTTP address.  [default: 127.0.0.1:8321]")
]
Model = Annotated[Path | None, Option(help="A model directory that replaces the shipped model.")]
Threshold = Annotated[
    float | None, Option(help="The minimum score to flag, 0 to 1.  [default: the model's]")
]
Accurate = Annotated[
    bool | None,
    Option("--accurate/--fast", help="Rescore with the slower transformer.  [default: fast]"),
]
Device = Annotated[str | None, Option(help="A torch device.  [default: cuda, or cpu]")]
Watchlist = Annotated[Path | None, Option(help="A file of additional drugs to detect.")]


def configure_command(config: Path | None, **flags: Any) -> Settings:
    """Load the settings and start logging."""

    settings = load_settings(config, **flags)
    configure_logging(settings.log_level, settings.log_format)
    return settings


TextColumn = Annotated[
    list[str] | None,
    Option(
        metavar="NAME", help="The text column, or a dotted JSON path. Repeat it to join several."
    ),
]
Drug = Annotated[
    str | None, Option(metavar="NAME", help="The drug under review, for rows that give none.")
]
RatingScale = Annotated[int | None, Option(metavar="BEST", help="The maximum rating, such as 10.")]
DateOrder = Annotated[
    str | None, Option(metavar="ORDER", help="day-first or month-first, for 01/02/2024.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Such as cp1252 or utf-16, if not UTF-8.")
]
DefaultSource = Annotated[
    str | None,
    Option(metavar="NAME", help="A source for posts without one, to namespace their ids."),
]


def parse_file_options(**flags: Any) -> FileOptions:

    try:
        return FileOptions(**flags)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        flag = str(error["loc"][0]).replace("_", "-")
        raise UsageError(f"--{flag}: {error['msg'].removeprefix('Value error, ')}.") from None


SourceNames = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="bluesky, mastodon, x or folder; may be repeated.  [default: the enabled ones]",
    ),
]


def build_selected_sources(settings: Settings, source_names: list[str] | None) -> list[Source]:

    return build_sources(SourceContext(settings), source_names or ())


@contextmanager
def require_train_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        cause = describe_import_failure(error, "train")
        raise UsageError(f"Cannot import the `train` extra: {cause}") from error
