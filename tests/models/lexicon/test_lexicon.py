import subprocess
import sys

import pytest

from adrwatch_models import Options
from adrwatch_models.errors import ModelError
from adrwatch_models.lexicon import Lexicon

LEXICON = Lexicon()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (" ZOLOFT ", ("sertraline",)),
        ("vicodin", ("acetaminophen", "hydrocodone")),
        ("Brindavex", ("brindavex",)),
        (None, ()),
    ],
)
def test_resolve_drugs_returns_ingredients(name, expected):
    assert LEXICON.resolve_drugs(name) == expected


def test_resolve_drugs_keeps_a_stored_name():
    assert LEXICON.resolve_drugs("Zoloft", {"zoloft"}) == ("zoloft",)


@pytest.mark.parametrize(
    ("name", "expected"), [("Queasy", "nausea"), ("A  Wombat", "a wombat"), ("", None)]
)
def test_resolve_reaction_returns_the_term_name(name, expected):
    assert LEXICON.resolve_reaction(name) == expected


def test_list_questions_pairs_each_symptom_with_its_drug():
    assert LEXICON.list_questions("dizzy and queasy", {"nausea": "aspirin"}, "sertraline") == [
        "will taking sertraline cause dizziness?",
        "will taking aspirin cause nausea?",
    ]
    assert LEXICON.list_questions("hi", {}, "aspirin") == ["will this tweet contain side effects?"]


def test_load_files_reports_a_missing_file(tmp_path):
    lexicon = Lexicon(Options(labels=tmp_path / "missing.csv"))
    with pytest.raises(ModelError, match=r"missing\.csv"):
        lexicon.load_files()


def test_lexicon_with_a_watchlist_does_not_import_torch(tmp_path):
    watchlist = tmp_path / "watchlist.txt"
    watchlist.write_text("brindolam: Brindavex")
    script = """
import pathlib, sys
from adrwatch_models import Options
from adrwatch_models.lexicon import Lexicon
lexicon = Lexicon(Options(watchlist=pathlib.Path(sys.argv[1])))
print(*lexicon.resolve_drugs("Brindavex"), "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, watchlist], text=True)
    assert output == "brindolam False\n"
