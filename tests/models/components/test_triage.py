import pytest

from adrwatch_models.components.triage import Triage
from adrwatch_models.text.tokenizer import tokenize_text

TRIAGE = Triage(keep_exposures=False)


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("I'm 20 weeks pregnant and on it", ["pregnancy"]),
        ("so bloated I look pregnant", []),
        ("I am not pregnant", []),
        ("I didn't know I was pregnant", ["pregnancy"]),
        ("I feel odd, my alarm went off and it took too much time", []),
        ("went off my meds", ["withdrawal"]),
        ("quit cold turkey", ["withdrawal"]),
        ("no withdrawal at all", []),
        ("she overdosed and is in intensive care", ["misuse"]),
    ],
)
def test_find_marks(text, marks):
    assert TRIAGE.find_marks(tokenize_text(text)) == marks
