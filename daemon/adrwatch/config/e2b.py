"""The `[e2b]` table: the sender and receiver of case reports. See docs/cases.md."""

from typing import Annotated

from pydantic import ConfigDict, Field

from adrwatch.config.base import SettingsSection

# The length limits are those of the E2B(R3) data elements.
Identifier = Annotated[str, Field(max_length=60, pattern=r"^[!-~]([ -~]*[!-~])?$")]

_PLACEHOLDER_FIELDS = ("sender_id", "sender_organization", "sender_country", "receiver_id")


class E2bSettings(SettingsSection):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # such as a DUNS number, or 27.1

    sender_id: Identifier = "SENDER"
    sender_organization: Annotated[str, Field(min_length=1, max_length=100)] = "SENDER"
    sender_country: Annotated[str, Field(pattern=r"^[A-Z]{2}$")] = "XX"
    sender_type: Annotated[int, Field(ge=1, le=7)] = 6  # code list C.3.1; 6 is "other"
    receiver_id: Identifier = "RECEIVER"
    batch_receiver_id: Identifier | None = None
    meddra_version: Annotated[str, Field(pattern=r"^\d{1,2}\.\d$")] | None = None

    def list_placeholders(self) -> list[str]:
        """Return the names of the fields that still have their placeholder default."""
        fields = E2bSettings.model_fields
        return [name for name in _PLACEHOLDER_FIELDS if getattr(self, name) == fields[name].default]

    def format_case_id(self, post_key: str) -> str:
        """Return the C.1.1 identifier, in ICH's country-organization-number format."""
        return f"{self.sender_country}-{self.sender_id}-{post_key}"
