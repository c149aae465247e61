"""The `[kafka]` table of adrwatch.toml."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from adrwatch.config.base import SettingsSection


class KafkaSettings(SettingsSection):
    topic: str = "adrwatch.posts"
    group: str = "adrwatch"
    partitions: Annotated[int, Field(ge=1)] = 6
    replicas: Annotated[int, Field(ge=1)] | None = None
    retention_days: Annotated[float, Field(gt=0)] = 7
    session_timeout: Annotated[float, Field(ge=3, le=60)] = 15
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _validate_credentials(self) -> Self:
        given = (self.username, self.password)
        if (any(given) or self.sasl_mechanism != "PLAIN") and not all(given):
            raise ValueError("SASL needs both `username` and `password`")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        return self
