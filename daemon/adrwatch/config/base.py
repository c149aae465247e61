"""The base class and address types that the settings tables share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

_HOST = r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\da-fA-F:.]+\]"
_BROKER = re.compile(rf"(?:{_HOST})(?::(\d{{1,5}}))?", re.ASCII)


def split_brokers(brokers: str) -> list[str]:
    return [part.strip().removeprefix("kafka://") for part in brokers.split(",")]


def _validate_brokers(brokers: str) -> str:
    if "@" in brokers:  # error messages include the address, so it must hold no password
        raise ValueError("give credentials as `kafka.username` and `kafka.password`")
    for address in split_brokers(brokers) if brokers else ():
        parts = _BROKER.fullmatch(address)
        if not parts or (parts[1] and not 0 < int(parts[1]) < 2**16):
            raise ValueError("expected HOST or HOST:PORT, or several with commas")
    return brokers


Brokers = Annotated[str, AfterValidator(_validate_brokers)]


def format_http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


ONE_OR_MANY = BeforeValidator(lambda value: (value,) if isinstance(value, str) else value or ())
"""Converts a single string to a tuple of one."""


class SettingsSection(BaseModel):
    """A table of adrwatch.toml."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)
