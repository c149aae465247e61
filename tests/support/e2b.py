"""Reads E2B(R3) XML through the ICH schemas and the XPaths of the data element table."""

import csv
import re
from functools import cache
from pathlib import Path

import pytest
from lxml import etree

DATA_DIRECTORY = Path(__file__).parents[3] / "shared/data/e2b"
NAMESPACES = {"hl7": "urn:hl7-org:v3", "xsi": "http://www.w3.org/2001/XMLSchema-instance"}
requires_e2b_data = pytest.mark.skipif(
    not DATA_DIRECTORY.is_dir(), reason="../shared/data/e2b is absent"
)
# A string literal, or an element name at the start of a step or predicate.
_XPATH_TOKEN = re.compile(r"'[^']*'|(?<=[/\[])([A-Za-z]\w*)(?=[/\[\]]|$)")


@cache
def load_schema():
    return etree.XMLSchema(file=str(DATA_DIRECTORY / "multicacheschemas/MCCI_IN200100UV01.xsd"))


@cache
def load_data_elements():
    with (DATA_DIRECTORY / "data-elements.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["DATA ELEMENT NUMBER"]: row for row in csv.DictReader(file)}


class ValidatedBatch:
    def __init__(self, xml):
        self.root = etree.fromstring(xml)
        load_schema().assertValid(self.root)

    def select_values(self, number, column="Value", *, drug_id=None, reaction_id=None):
        """Return all repetitions of data element `number`. The "Null" column gives null flavors."""
        xpath = re.sub(r"\[[rik]\]", "", load_data_elements()[number][column].strip())
        for pattern, uuid in (("k-th dr[ua]g", drug_id), ("i-th reaction", reaction_id)):
            xpath = re.sub(f"='UUID of {pattern}'", f"='{uuid}'" if uuid else "", xpath)
        return self.select_xpath(xpath) if xpath else []

    def select_xpath(self, xpath):
        qualified = _XPATH_TOKEN.sub(
            lambda match: f"hl7:{match[1]}" if match[1] else match[0], xpath
        )
        return self.root.xpath(qualified, namespaces=NAMESPACES)
