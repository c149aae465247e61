import pytest

from adrwatch_models.text.tokenizer import tokenize_text


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Headaches", "headache"),
        ("my head hurts so much", "headache"),
        ("couldn't sleep", "insomnia"),
        ("gained about 15 lbs", "weight gain"),
        ("threw up", "vomiting"),
        ("dizzzzzy", "dizziness"),
        ("diarhea", "diarrhea"),
        ("mouth is really dry", "dry mouth"),
        ("awful stomach pain", "abdominal pain"),
        ("rash all over", "rash"),
        ("tendon pain", "tendon pain"),
        ("a wombat", None),
    ],
)
def test_find_span_term_returns_the_term(terms, words, expected):
    term = terms.find_span_term(tokenize_text(words))
    assert (term and term.name) == expected


def test_every_term_is_found_by_its_own_name(terms):
    assert len(terms.terms) >= 400
    assert [
        term.name for term in terms.terms if terms.find_span_term(tokenize_text(term.name)) != term
    ] == []
