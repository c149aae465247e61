from collections import Counter

import pytest

from adrwatch_models.lexicon.files import read_entry_directory
from adrwatch_models.text.tokenizer import tokenize_text


def find_ingredients(drugs, text):
    return [name for names, _, _ in drugs.find_mentions(tokenize_text(text)) for name in names]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PROZAC again", ["fluoxetine"]),
        ("day 3 #wegovy", ["semaglutide"]),
        ("#MounjaroJourney begins", ["tirzepatide"]),
        ("some ibuprofène, some ibuprofe\u0300ne", ["ibuprofen", "ibuprofen"]),
        ("lipitor40mg", ["atorvastatin"]),
        ("Xanax's label", ["alprazolam"]),
        ("metformin-related", ["metformin"]),
        ("salbutamol", ["albuterol"]),
        ("two vicodin", ["acetaminophen", "hydrocodone"]),
        ("co-codamol or co codamol", ["acetaminophen", "codeine"] * 2),
        ("losartan potassium tablets", ["losartan"]),
        ("took metoprolol succinate and losartan potassium", ["metoprolol", "losartan"]),
        ("flu shots today", ["influenza vaccine"]),
        ("gabapenten and amitryptaline", ["gabapentin", "amitriptyline"]),
        ("my antidepressants", ["antidepressant"]),
        ("tylenol 3 times a day", ["acetaminophen"]),
        ("adderal again, and Zolaft nausea", ["amphetamine", "dextroamphetamine", "sertraline"]),
        ("seroquelllll", ["quetiapine"]),
        ("took a Soma last night", ["carisoprodol"]),
        ("Plan B made me queasy", ["levonorgestrel"]),
        ("three years on the pill", ["birth control pill"]),
        ("this vaccine floored me", ["vaccine"]),
        ("the vaccine is better than catching Covid", ["covid-19 vaccine"]),
        ("no covid, just Shingrix, and the vaccine hurt", ["zoster vaccine"] * 2),
        (
            "Moderna, Shingrix: which is the vaccine?",
            ["covid-19 vaccine", "zoster vaccine", "vaccine"],
        ),
    ],
)
def test_find_mentions_returns_ingredients(drugs, text, expected):
    assert find_ingredients(drugs, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "we need a plan B for the picnic",
        "taking my Sonata to the garage",
        "the lyrics of that ambient concert were singular",
        "lithium batteries are cheap now",
        "Pfizer shares fell and the president approves",
        "@prozac https://example.org/zoloft",
    ],
)
def test_ordinary_words_are_not_drugs(drugs, text):
    assert find_ingredients(drugs, text) == []


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        ("Losartan Potassium oral", ("losartan",)),
        ("lisinopril-hydrochlorothiazide", ("lisinopril", "hydrochlorothiazide")),
        ("SONATA", ("zaleplon",)),
        ("Brindavex XR 20 mg tablet", ("brindavex",)),
        ("Brindavex / metformin", ("brindavex", "metformin")),
        (" ", ()),
    ],
)
def test_get_ingredients_resolves_a_product(drugs, product, expected):
    assert drugs.get_ingredients(product) == expected


def test_lexicon_has_enough_ingredients_and_no_duplicate_names():
    entries = read_entry_directory("drugs")
    assert sum(" + " not in entry.head for entry in entries) >= 1200
    names = Counter(name.lstrip("?") for entry in entries for name in [entry.head, *entry.names])
    assert [name for name, count in names.items() if count > 1] == []
