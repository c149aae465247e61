import pytest

from adrwatch_models.inference.questions import QuestionTable
from adrwatch_models.text.tokenizer import DRUG_TOKEN


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (
            [DRUG_TOKEN, "dizzy", "and", "queasy"],
            ["will taking <drug> cause dizziness ?", "will taking <drug> cause nausea ?"],
        ),
        (["queasy"], ["will this tweet contain nausea ?"]),
        ([DRUG_TOKEN, "again"], ["will this tweet contain side effects ?"]),
    ],
)
def test_select_questions_returns_one_per_symptom(terms, tokens, expected):
    questions = QuestionTable(terms)
    assert [
        " ".join(questions.wordings[number]) for number in questions.select_questions(tokens)
    ] == expected
