"""The `[sources.NAME]` tables of adrwatch.toml, and the options for reading files."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PositiveFloat,
    SecretStr,
    TypeAdapter,
    WebsocketUrl,
    field_validator,
)

from adrwatch.config.base import ONE_OR_MANY, SettingsSection
from adrwatch.core.post import Keep

X_SOURCE = "x"  # the live source whose terms require stricter defaults
_JETSTREAM_URLS = tuple(
    WebsocketUrl(
        f"wss://jetstream.{region}.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"
    )
    for region in ("us-east", "us-west")
)


def _validate_token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()  # a secret kept in a file often ends with a newline
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("expected one line of printable ASCII")
    return SecretStr(text)


Token = Annotated[SecretStr, AfterValidator(_validate_token)]
DateOrder = Literal["day-first", "month-first"]
MastodonTimeline = Annotated[str, Field(pattern=r"^(public(:local|:remote)?|#\w+)$")]


class FileOptions(BaseModel):
    """Flags of `ingest` and `score`, and settings of a watched directory. See docs/files.md."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    text_column: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    drug: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    rating_scale: Annotated[int, Field(ge=2)] | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    source: Annotated[str, Field(min_length=1, max_length=64)] | None = None

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("expected an encoding such as cp1252 or utf-16") from None
        return encoding

    @property
    def parses_cells(self) -> bool:
        """Whether an option requires parsing a record in the post format as a table row."""
        return any((self.text_column, self.rating_scale, self.date_order))

    @property
    def changes_fields(self) -> bool:
        return any((self.parses_cells, self.drug, self.source))


class SourceSettings(SettingsSection):
    """`[sources.NAME]`, for the posts whose `source` is NAME."""

    keep: Keep | None = None
    enabled: bool = False


class BlueskySettings(SourceSettings):
    url: Annotated[tuple[WebsocketUrl, ...], Field(min_length=1), ONE_OR_MANY] = _JETSTREAM_URLS
    silence: PositiveFloat = 30


class MastodonSettings(SourceSettings):
    url: HttpUrl | None = None
    token: Token | None = None
    timelines: list[MastodonTimeline] = Field(["public"], min_length=1)
    silence: PositiveFloat = 90  # a server pings every 30 s


class XSettings(SourceSettings):
    token: Token | None = None
    url: HttpUrl = HttpUrl("https://api.x.com")
    monthly_cap: Annotated[int, Field(ge=1)] = 10_000
    backfill: bool = True
    rule_tag: Annotated[str, Field(min_length=1, max_length=255)] = "adrwatch"
    max_rules: Annotated[int, Field(ge=1)] = 1_000
    rule_length: Annotated[int, Field(ge=256)] = 1_024
    silence: PositiveFloat = 30  # X sends a blank line every 20 s


class DirectorySettings(SourceSettings, FileOptions):
    path: Path | None = None
    settle_seconds: Annotated[float, Field(gt=0)] = 10
    alert: bool = False

    @field_validator("keep")
    @classmethod
    def _reject_keep(cls, keep: object) -> None:
        if keep:
            raise ValueError("set it for the posts' own source, as under [sources.twitter]")


SOURCE_SETTINGS: dict[str, type[SourceSettings]] = {
    "bluesky": BlueskySettings,
    "folder": DirectorySettings,
    "mastodon": MastodonSettings,
    X_SOURCE: XSettings,
}


def parse_source_table(name: str, table: object) -> SourceSettings:
    """Validate `table` with the settings class of source `name`, or raise ValidationError."""
    settings_class: Any = SOURCE_SETTINGS.get(name, SourceSettings)
    adapter: TypeAdapter[dict[str, SourceSettings]] = TypeAdapter(dict[str, settings_class])
    return adapter.validate_python({name: table})[name]
