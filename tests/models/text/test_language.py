import pytest

from adrwatch_models.text.language import is_english_post


@pytest.mark.parametrize("lang_tag", [None, "en", "und", "de", "es", "ja"])
@pytest.mark.parametrize(
    "text",
    [
        "Had a seizure after my second dose of Wellbutrin",
        "tramadol seizure",
        "ozempic sulfur burps omg 🤢 https://a.test/1",
        "Severe constipation, blurred vision, persistent tremor",
        "Das Medikament hilft mir nicht. " * 20
        + "In English: the Zoloft gave me nausea and a rash",
    ],
)
def test_english_overrules_the_tag(text, lang_tag):
    assert is_english_post(text, lang_tag)


@pytest.mark.parametrize("lang_tag", [None, "en", "fr"])
@pytest.mark.parametrize(
    "text",
    [
        "Desde que tomo sertralina tengo muchas náuseas y dolor de cabeza",
        "Von Ibuprofen bekomme ich immer Kopfschmerzen",
        "J'ai pris du Doliprane hier soir, fatigue et migraine impossible de dormir",
        "La vacuna Moderna causa dolor muscular general y similar malestar",
        "Zoloftを飲むと吐き気がします",
    ],
)
def test_another_language_overrules_the_tag(text, lang_tag):
    assert not is_english_post(text, lang_tag)


@pytest.mark.parametrize(
    ("lang_tag", "expected"),
    [(None, True), ("en-GB", True), ("de,en", True), ("['en']", True), ("es", False)],
)
def test_the_tag_decides_an_inconclusive_text(lang_tag, expected):
    assert is_english_post("Ozempic me dio diarrea", lang_tag) is expected
