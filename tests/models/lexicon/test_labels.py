"""Coding of label tables. All rows are synthetic."""

import logging

import pytest

from adrwatch_models import Options
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.files import read_word_lists
from adrwatch_models.lexicon.label_coding import LabelCoder
from adrwatch_models.lexicon.labels import resolve_label_drug

TABLE = """drug,reaction
sertraline,Nausea
sertraline,Insomnia
sertraline,Haemorrhage
sertraline,Eye disorder
fluoxetine,Nausea
fluoxetine,Glowing elbows
oxycodone,Constipation
acetaminophen,Rash
Vicodin,Dizziness
D-cycloserine,Convulsion
"""


@pytest.fixture(scope="module")
def coder(terms):
    return LabelCoder(terms)


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    path.write_text(TABLE)
    return Options(labels=path)


@pytest.fixture(scope="module")
def lexicon(options):
    return Lexicon(options)


def test_data_files_name_only_existing_terms(lexicon):
    coverage = read_word_lists("label_coverage.txt")
    names = {*read_word_lists("label_wordings.txt"), *coverage}.union(*coverage.values())
    assert names - lexicon.terms_by_name.keys() == {"outside"}


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        ("Gastrointestinal haemorrhage", {"gastrointestinal bleeding"}),
        ("Cerebral haemorrhage", {"brain hemorrhage"}),
        ("Diabetes mellitus", {"diabetes"}),
        ("Tooth discolouration", {"tooth discoloration"}),
        ("Oedema generalised", {"swelling"}),
        ("Platelet count decreased", {"low platelets"}),
        ("Nausea NOS", {"nausea"}),
        ("Renal failure acute", {"kidney injury", "kidney failure"}),
        ("Injection site warmth", {"injection site reaction"}),
        ("Shock", {"circulatory shock"}),
        ("Eye pain", {"eye pain"}),
        ("Prostate cancer", set()),
        ("Nervous system disorder", set()),
        ("Glowing elbows", None),
        ("NOS", None),
    ],
)
def test_wording_is_coded(coder, wording, expected):
    assert coder.find_terms(wording) == expected


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        ("ZOLOFT", ("sertraline", True)),
        ("Sertraline hydrochloride 50 mg tablets", ("sertraline", True)),
        ("Morphine 10 mg/ml", ("morphine", True)),
        ("Percocet 5/325", ("acetaminophen + oxycodone", True)),
        ("levodopa/carbidopa", ("carbidopa + levodopa", True)),
        ("D-cycloserine", ("d-cycloserine", False)),
        ("sertralina", ("sertralina", False)),
        ("aspirin + sertralina", ("aspirin + sertralina", False)),
    ],
)
def test_label_drug_is_matched_without_spelling_correction(drugs, product, expected):
    assert resolve_label_drug(drugs, product) == expected


@pytest.mark.parametrize(
    ("drug", "term", "expected"),
    [
        ("sertraline", "waking at night", True),
        ("sertraline", "brain hemorrhage", False),
        ("sertraline", "unspecified", None),
        ("dicyclomine", "seizure", None),
        ("acetaminophen + hydrocodone", "dizziness", True),
        ("acetaminophen + hydrocodone", "rash", False),
        ("acetaminophen", "dizziness", False),
        ("acetaminophen + oxycodone", "constipation", True),
        ("acetaminophen + oxycodone", "seizure", False),
        ("acetaminophen + codeine", "rash", True),
        ("acetaminophen + codeine", "seizure", None),
        ("ssri", "nausea", True),
        ("ssri", "insomnia", None),
        ("ssri", "seizure", False),
        ("statin", "nausea", None),
    ],
)
def test_listedness(lexicon, drug, term, expected):
    assert lexicon.is_listed(drug, term) is expected


def test_unmatched_rows_are_reported_and_logged(options, caplog):
    with caplog.at_level(logging.INFO):
        report = Lexicon(options).labels.report
    assert report == (10, 1, {"Glowing elbows": 1}, {"D-cycloserine": 1})
    assert "8 coded, 1 outside the vocabulary, 1 unmatched" in caplog.text
    assert "Glowing elbows" in caplog.text
