"""Settings: flags, then ADRWATCH_* variables, then adrwatch.toml. See docs/settings.md."""

import os
import tomllib
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from adrwatch.config.alerts import AlertSettings
from adrwatch.config.base import Brokers, SettingsSection, split_brokers
from adrwatch.config.e2b import E2bSettings
from adrwatch.config.kafka import KafkaSettings
from adrwatch.config.sources import X_SOURCE, SourceSettings, parse_source_table
from adrwatch.core.errors import UsageError
lazy from adrwatch_models.options import Options

PREFIX = "ADRWATCH_"


class WebSettings(SettingsSection):
    """The API and the review page. The probes and metrics are always served."""

    enabled: bool = True
    tokens: dict[str, Annotated[SecretStr, Field(min_length=16)]] = Field(default={})  # by holder

    @field_validator("tokens")
    @classmethod
    def _validate_unique_tokens(cls, tokens: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if len(set(tokens.values())) < len(tokens):
            raise ValueError("two names share a token, so the audit trail cannot distinguish them")
        return tokens


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    db: str = Field("sqlite:///adrwatch.db", repr=False)
    broker: Brokers | None = None
    http: str = "127.0.0.1:8321"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    hash_key: Annotated[SecretStr, Field(min_length=16)] | None = None
    batch_size: Annotated[int, Field(ge=1)] = 2_000
    batch_wait: Annotated[float, Field(gt=0)] = 0.013
    dead_letter_days: Annotated[float, Field(gt=0)] = 7
    flood_window: Annotated[int, Field(ge=1)] = 1_000
    flood_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    retention_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    tombstone_days: Annotated[float, Field(gt=0, le=36_500)] = 90
    kafka: KafkaSettings = KafkaSettings()
    web: WebSettings = WebSettings()
    alerts: AlertSettings = AlertSettings()
    e2b: E2bSettings = E2bSettings()
    sources: dict[str, SourceSettings] = {}

    # Detector settings: one for each field of adrwatch_models.options.Options.
    model: Path | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    accurate: bool = False
    accurate_base: str | None = None
    device: str | None = None
    threads: Annotated[int, Field(ge=1)] = 1
    watchlist: Path | None = None
    watchlist_only: bool = False
    labels: Path | None = None
    meddra: Path | None = None
    keep_exposures: bool = False

    @field_validator("sources", mode="before")
    @classmethod
    def _parse_source_tables(cls, tables: object) -> object:

        if not isinstance(tables, dict):
            return tables
        return {name: parse_source_table(name, table) for name, table in tables.items()}

    @field_validator("http")
    @classmethod
    def _validate_port(cls, address: str) -> str:
        _, colon, port = address.rpartition(":")
        if not (colon and port.isdecimal() and int(port) < 2**16):
            raise ValueError("expected HOST:PORT")
        return address

    @model_validator(mode="after")
    def _validate_tombstone_days(self) -> Self:
        if self.tombstone_days <= max(self.kafka.retention_days, self.dead_letter_days):
            raise ValueError(
                "`tombstone_days` must exceed `kafka.retention_days` and `dead_letter_days`, "
                "or a replay could restore a deleted post"
            )
        return self

    def get_raw_retention_days(self, source: str, default_days: float) -> float:
        """Return the retention of `source`'s unmasked text, at most `default_days`."""
        return min(
            default_days,
            self.retention_days or default_days,
            1 if source == X_SOURCE else default_days,
        )

    @property
    def detector_options(self) -> Options:
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})

    @property
    def broker_addresses(self) -> list[str]:
        return split_brokers(self.broker or "")

    @property
    def http_address(self) -> tuple[str, int]:
        host, _, port = self.http.rpartition(":")
        return host.strip("[]") or "127.0.0.1", int(port)

    @property
    def findings_only(self) -> frozenset[str]:
        """The sources with keep = "findings". X's terms make that its default."""
        keep = {X_SOURCE: "findings"} | {name: s.keep for name, s in self.sources.items() if s.keep}
        return frozenset(name for name, choice in keep.items() if choice == "findings")


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Combine the three layers, or raise UsageError. A flag that is None was not given."""
    _reject_unknown_variables()
    try:
        sources = (  # highest priority first
            InitSettingsSource(Settings, {k: v for k, v in flags.items() if v is not None}),
            EnvSettingsSource(Settings),
            InitSettingsSource(Settings, _read_file(config)),
        )
        return Settings(_build_sources=(sources, {}))  # type: ignore[call-arg]
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            name = ".".join(map(str, error["loc"]))
            if error["type"] == "extra_forbidden":
                problems.append(
                    f"Unknown setting `{name}`.{_suggest_name(name, _list_setting_names())}"
                )
            else:
                cause = error["msg"].removeprefix("Value error, ")
                problems.append(f"Setting `{name}`: {cause}." if name else f"{cause}.")
        raise UsageError("\n".join(problems)) from None
    except SettingsError as error:
        raise UsageError(f"An {PREFIX}* variable is not valid JSON: {error}") from None


def _read_file(path: Path | None) -> dict[str, Any]:
    chosen = path or os.environ.get(f"{PREFIX}CONFIG")
    path = Path(chosen or "adrwatch.toml")
    if not chosen and not path.exists():
        return {}
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read settings from {path}: {error}") from None


def _reject_unknown_variables() -> None:
    known = [PREFIX + name.upper() for name in (*Settings.model_fields, "config")]
    for name, value in os.environ.items():
        # Kubernetes sets variables like these for every Service whose name begins with ours.
        injected = "_SERVICE_" in name or "_PORT_" in name or value.startswith("tcp://")
        if name.startswith(PREFIX) and name.partition("__")[0] not in known and not injected:
            raise UsageError(f"Unknown variable {name}.{_suggest_name(name, known)}")


def _list_setting_names() -> list[str]:
    names = list(Settings.model_fields)
    for section, field in Settings.model_fields.items():
        if isinstance(field.default, SettingsSection):
            names += [f"{section}.{name}" for name in type(field.default).model_fields]
    return names


def _suggest_name(name: str, known: list[str]) -> str:
    matches = get_close_matches(name, known, n=1, cutoff=0.7)
    return f" Did you mean `{matches[0]}`?" if matches else " docs/settings.md lists them all."
