import pytest

from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.files import read_entry_directory

LEXICON = Lexicon()


def test_every_group_member_is_a_term():
    for group, terms in LEXICON.term_groups.members_by_parent.items():
        assert set(terms) <= LEXICON.terms_by_name.keys(), group
        assert group in terms or group not in LEXICON.terms_by_name


def test_every_class_resolves_and_its_members_are_drug_names():
    names = {
        name.strip("? ")
        for entry in read_entry_directory("drugs")
        for name in entry.head.split("+")
    }
    for drug_class, members in LEXICON.drug_classes.members_by_parent.items():
        assert set(members) <= names, drug_class
        assert LEXICON.resolve_drugs(drug_class.upper() + "s") == (drug_class,)


def test_term_belongs_to_each_of_its_groups():
    assert LEXICON.get_term_groups("stroke") == ("ischemic events", "thromboembolism")
    assert LEXICON.get_term_groups("no such term") == ()


@pytest.mark.parametrize(
    ("drug", "expected"),
    [
        ("sertraline", ("antidepressant", "ssri")),
        ("ssri", ("antidepressant", "ssri")),
        ("antidepressant", ("antidepressant",)),
        ("acetaminophen + oxycodone", ("opioid", "painkiller")),
        ("brindolam", ()),
    ],
)
def test_drug_classes(drug, expected):
    assert LEXICON.get_drug_classes(drug) == expected


def test_class_expands_to_its_subclasses_and_members():
    assert LEXICON.resolve_drugs("SSRIs") == ("ssri",)
    assert {"antidepressant", "ssri", "sertraline"} <= set(LEXICON.expand_drug("antidepressant"))
    assert "antidepressant" not in LEXICON.expand_drug("ssri")
    assert LEXICON.expand_drug("sertraline") == ("sertraline",)


def test_group_name_resolves_to_its_terms():
    assert "compulsive gambling" in LEXICON.resolve_terms(" Impulse  Control")
    assert "nosebleed" in LEXICON.resolve_terms("bleeding")
    assert LEXICON.resolve_terms("Nauseous") == ("nausea",)
    assert LEXICON.resolve_terms(None) == ()
