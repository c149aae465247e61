"""The `[alerts]` table of adrwatch.toml. See docs/alerts.md."""

import base64
from datetime import datetime
from email.headerregistry import Address
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    SecretStr,
    model_validator,
)

from adrwatch.config.base import ONE_OR_MANY, Brokers, SettingsSection
from adrwatch.core.post import convert_to_utc
from adrwatch_models.verdict import Mark


def _validate_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip()
    except ValueError:
        pass  # its message could quote the URL, which may be a secret
    raise ValueError("expected a URL that begins with https:// or http://")


def _validate_secret_url(url: SecretStr) -> SecretStr:
    return SecretStr(_validate_url(url.get_secret_value()))


def _validate_signing_secret(secret: SecretStr) -> SecretStr:
    encoded = secret.get_secret_value().strip().removeprefix("whsec_").rstrip("=")
    try:
        if len(base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)) >= 24:
            return SecretStr(encoded)
    except ValueError:
        pass
    raise ValueError("expected 24 bytes or more in base64, as from `openssl rand -base64 32`")


def _validate_email_address(address: str) -> str:
    try:
        return Address(addr_spec=address).addr_spec
    except Exception:  # the parser raises several unrelated exception types
        raise ValueError("expected an address like name@example.org") from None


Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
NameList = Annotated[tuple[str, ...], ONE_OR_MANY]
Seconds = Annotated[float, Field(gt=0, le=7 * 86_400)]
WaitSeconds = Annotated[float, Field(ge=0, le=7 * 86_400)]
Hours = Annotated[float, Field(ge=0, le=24 * 365)]
Url = Annotated[SecretStr, AfterValidator(_validate_secret_url)]
EmailAddress = Annotated[str, AfterValidator(_validate_email_address)]


class ChannelSettings(SettingsSection):
    text: bool = False


class WebhookSettings(ChannelSettings):
    type: Literal["webhook"]
    url: Url
    secret: Annotated[SecretStr, AfterValidator(_validate_signing_secret)]


class SlackSettings(ChannelSettings):
    type: Literal["slack"]
    url: Url
    group_seconds: WaitSeconds = 30


class EmailSettings(ChannelSettings):
    type: Literal["email"]
    host: str
    port: Annotated[int, Field(ge=1, lt=2**16)] | None = None
    tls: Literal["starttls", "implicit", "none"] = "starttls"
    username: str | None = None
    password: SecretStr | None = None
    sender: EmailAddress
    to: Annotated[tuple[EmailAddress, ...], ONE_OR_MANY, Field(min_length=1)]
    group_seconds: WaitSeconds = 3600

    @model_validator(mode="after")
    def _validate_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("`username` and `password` must be set together")
        if self.password and self.tls == "none":
            raise ValueError('`password` requires TLS, but `tls` is "none"')
        return self


class KafkaChannelSettings(ChannelSettings):
    type: Literal["kafka"]
    topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")] = "adrwatch.alerts"
    broker: Brokers | None = None


class PairFilterSettings(SettingsSection):
    """One finding or pair must match an entry of each list that is not empty."""

    drugs: NameList = ()
    reactions: NameList = ()


class Rule(PairFilterSettings):
    channels: Annotated[NameList, Field(min_length=1)]
    sources: NameList = ()


class PostRule(Rule):
    watch: Literal["posts"] = "posts"
    min_score: Annotated[float, Field(ge=0, le=1)] = 0
    serious: bool | None = None
    unlisted: bool | None = None
    marks: Annotated[tuple[Mark, ...], ONE_OR_MANY] = ()
    mute_hours: Hours = 0


class SpikeRule(Rule):
    watch: Literal["spikes"]
    min_count: Annotated[int, Field(ge=2)] = 5
    factor: Annotated[float, Field(gt=1)] = 3
    window_days: Annotated[int, Field(ge=1, le=365)] = 2
    history_days: Annotated[int, Field(ge=7, le=3650)] = 28


class SignalRule(Rule):
    watch: Literal["signals"]


class Mute(PairFilterSettings):
    until: Annotated[datetime, AfterValidator(convert_to_utc)]
    rules: NameList = ()
    channels: NameList = ()


def _set_default_watch(table: Any) -> Any:
    return {"watch": "posts", **table} if isinstance(table, dict) else table


AnyChannel = WebhookSettings | SlackSettings | EmailSettings | KafkaChannelSettings
AnyRule = PostRule | SpikeRule | SignalRule


class AlertSettings(SettingsSection):
    base_url: Annotated[str, AfterValidator(_validate_url)] | None = None
    max_age_days: Annotated[float, Field(gt=0, le=36_500)] = 30
    check_seconds: Seconds = 300
    retry_seconds: Seconds = 5
    give_up_hours: Annotated[float, Field(ge=0, le=480)] = 72  # within the outbox's 30 days
    channels: dict[Name, Annotated[AnyChannel, Discriminator("type")]] = Field(default={})
    rules: dict[
        Name,
        Annotated[AnyRule, Discriminator("watch"), BeforeValidator(_set_default_watch)],
    ] = Field(default={})
    mutes: tuple[Mute, ...] = ()

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        referrers: list[Rule | Mute] = [*self.rules.values(), *self.mutes]
        for name in {
            name for referrer in referrers for name in referrer.channels
        } - self.channels.keys():
            raise ValueError(f"there is no [alerts.channels.{name}]")
        for name in {name for mute in self.mutes for name in mute.rules} - self.rules.keys():
            raise ValueError(f"there is no [alerts.rules.{name}]")
        return self
