"""Case detail extraction. All posts are synthetic."""

import random
import re

import pytest

from adrwatch_models.components.case_details import extract_details
from adrwatch_models.components.detail_rules import RULES
from adrwatch_models.verdict import Drug

ROLES = {"zoloft": "suspect", "aspirin": "concomitant"}


def extract_with_drugs(text):
    matches = re.finditer("|".join(ROLES), text, re.IGNORECASE)
    drugs = [Drug(each[0].lower(), *each.span(), ROLES[each[0].lower()]) for each in matches]
    return extract_details(text, drugs)


def test_values_and_character_spans():
    text = (
        "İ 😷 I’m a 34-year-old woman. Two days after starting Zoloft 50MG I had hives."
        " I stopped Zoloft and they went away."
    )
    details = extract_with_drugs(text)
    assert {name: (each.value, text[each.start : each.end]) for name, each in details.items()} == {
        "age_years": (34, "34-year-old"),
        "sex": ("female", "I’m a 34-year-old woman"),
        "dose": ("50 mg", "50MG"),
        "onset": ("2 days", "Two days after"),
        "action": ("withdrawn", "stopped Zoloft"),
        "outcome": ("recovered", "went away"),
    }


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("(41M) here, so dizzy", "age_years", 41),
        ("(41M) here, so dizzy", "sex", "male"),
        ("I'm 20 lbs heavier", "age_years", None),
        ("I feel like a 90 year old", "age_years", None),
        ("My daughter takes Zoloft", "sex", "female"),
        ("My wife says I look pale", "sex", None),
        ("aspirin 81 mg and Zoloft 100 mg", "dose", "100 mg"),
        ("I take 1,000mg", "dose", "1000 mg"),
        ("I take 7,5 milligrams", "dose", "7.5 mg"),
        ("sick since I went up to .25", "dose", "0.25 mg"),
        ("my sugar was 250 mg/dl", "dose", None),
        ("within an hour I was vomiting", "onset", "1 hour"),
        ("after 3 days the nausea went away", "onset", None),
        ("I stopped aspirin", "action", None),
        ("I haven't stopped Zoloft", "action", None),
        ("Should I quit Zoloft?", "action", None),
        ("She lowered my dose", "action", "dose_reduced"),
        ("It made me sad so she increased my dose", "action", "dose_increased"),
        ("I increased my dose and felt sick", "action", None),
        ("I am still taking Zoloft.", "action", "unchanged"),
        ("The rash never went away", "outcome", "not_recovered"),
        ("The rash is slowly getting better", "outcome", "recovering"),
        ("My uncle died from Zoloft", "outcome", "fatal"),
        ("I nearly died from Zoloft", "outcome", None),
    ],
)
def test_detail_value(text, name, expected):
    detail = extract_with_drugs(text).get(name)
    assert (detail and detail.value) == expected


def test_drug_without_offsets_is_ignored():
    assert extract_details("so dizzy", [Drug("semaglutide", None, None, "suspect")]) == {}


def test_spans_are_valid_for_random_trigger_sequences():
    generator = random.Random(0)
    words = [word for rule in RULES for word in rule.triggers.split()]
    words += ["i", "my", "a", "0", "12", "2.5", "1,000", "zoloft", "nausea", "é", "\ud800"] * 20
    detail_count = 0
    for _ in range(2000):
        text = "".join(
            each + generator.choice(["", *"   ."]) for each in generator.sample(words, 12)
        )
        for detail in extract_with_drugs(text).values():
            assert 0 <= detail.start < detail.end <= len(text)
            detail_count += 1
    assert detail_count > 100
