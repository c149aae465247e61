"""The pretrained models, on synthetic posts that are not in their training data."""

import socket
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adrwatch_models import Detector, Options
from adrwatch_models.document import convert_post
from adrwatch_models.errors import ModelError
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import Drug, Reaction

FILLER_TEXT = "We drove to the coast, found a cafe by the harbour and watched the boats. " * 12
POSITIVES = [
    ("Paxil is making me so nauseous today", ["nauseous"]),
    ("😩😩 #Jardiance gave me a yeast infection", ["yeast infection"]),
    ("my mum has had swollen ankles ever since she started amlodipine", ["swollen ankles"]),
    ("no headaches with topiramate but it gives me awful diarrhea", ["diarrhea"]),
    ("I use propranolol for migraines and it makes me really tired", ["tired"]),
    (FILLER_TEXT + "Also, prednisone gave me insomnia. " + FILLER_TEXT, ["insomnia"]),
    ("My bus was slow, my tea was cold. " * 9 + "Also Effexor made me sweat.", ["sweat"]),
    ({"text": "hair loss, joint pain", "drug": "Arimidex"}, ["hair loss", "joint pain"]),
    ({"text": "Cleared my acne but caused heartburn.", "rating": 5}, ["heartburn"]),
    ({"text": FILLER_TEXT * 4 + "This pill gave me hives.", "drug": "Bactrim"}, ["hives"]),
]
NEGATIVES = [
    "naproxen finally got rid of my back pain",
    "a year on Eliquis with no side effects, no bruising",
    "first Wegovy dose tomorrow, I hope it won't make me vomit",
    "Study links omeprazole to higher fracture risk https://example.org/a",
    "this commute is giving me a terrible headache",
    {"text": "No side effects. It keeps my cholesterol down.", "drug": "Crestor"},
    {"text": "", "drug": "Crestor"},
    "",
]
ALL_POSTS = [post for post, _ in POSITIVES] + NEGATIVES


def test_verdict_has_all_fields(detector):
    [verdict] = detector.detect([{"id": 7, "text": "Ugh, Paxil gave me nausea", "other": 1}])
    assert (verdict.id, verdict.adr, verdict.serious, verdict.sentiment) == ("7", True, False, None)
    assert verdict.model == detector.version
    assert verdict.drugs == [Drug("paroxetine", 5, 10, "suspect")]
    assert verdict.reactions == [Reaction("nausea", 19, 25, "paroxetine", None)]


@pytest.mark.parametrize(("post", "words"), POSITIVES, ids=range(len(POSITIVES)))
def test_reaction_offsets_cover_the_reaction_text(detector, post, words):
    [verdict] = detector.detect([post])
    found = [convert_post(post).text[each.start : each.end] for each in verdict.reactions]
    assert verdict.adr
    assert len(found) == len(words)
    assert all(map(str.__contains__, found, words, strict=True))


@pytest.mark.parametrize("post", NEGATIVES, ids=range(len(NEGATIVES)))
def test_treated_denied_feared_and_reported_symptoms_are_not_flagged(detector, post):
    [verdict] = detector.detect([post])
    assert (verdict.adr, verdict.reactions) == (False, [])


def test_accurate_mode_works_offline(detector, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    accurate = Detector.load(Options(accurate=True))
    uncertain = ["paxil and my head is spinning", "so tired, thanks zoloft", "on lyrica, so hungry"]
    posts = ALL_POSTS + uncertain + [{"text": text, "drug": "Paxil"} for text in uncertain]
    first, both = detector.detect(posts), accurate.detect(posts)
    assert [each.adr for each in both[: len(ALL_POSTS)]] == [
        index < len(POSITIVES) for index in range(len(ALL_POSTS))
    ]
    assert any(a.adr and abs(a.score - b.score) > 0.02 for a, b in zip(first, both, strict=True))


def test_a_review_has_a_sentiment_and_its_product(detector):
    [verdict] = detector.detect([{"text": "Wonderful, it changed my life!", "drug": "Brindavex"}])
    assert (verdict.sentiment, verdict.drugs) == ("positive", [Drug("brindavex", None, None)])


def test_serious_posts_are_marked_serious(detector):
    posts = ["tramadol gave me a seizure", "cipro gave me hives and I was rushed to hospital"]
    assert [each.serious for each in detector.detect(posts)] == [True, True]


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("Paxil gave me a seizure and I feel awful", "de", (True, None)),
        ("Paxil gave me nausea", "und", (True, None)),
        ("La paroxetina, o Paxil, me ha dado muchas náuseas", None, (False, "not in English")),
        ("Heute scheint die Sonne", "de", (False, "not in English")),
    ],
)
def test_the_text_of_a_post_with_a_drug_overrules_its_language_tag(detector, text, lang, expected):
    [verdict] = detector.detect([{"text": text, "lang": lang}])
    assert (verdict.adr, verdict.skipped) == expected


def test_a_verdict_does_not_depend_on_its_batch(detector):
    for post, batched in zip(ALL_POSTS, detector.detect(ALL_POSTS), strict=True):
        [single] = detector.detect([post])
        assert single.score == pytest.approx(batched.score, abs=0.0011)
        assert msgspec.structs.replace(single, score=batched.score) == batched


def test_a_score_does_not_depend_on_the_drugs_name(detector):
    names = "seroquel", "Zepbound", "valproic acid"
    assert len({detector.detect([f"{name} has me so foggy"])[0].score for name in names}) == 1


def test_screening_keeps_exactly_the_flagged_posts(detector):
    flagged = {index: each for index, each in enumerate(detector.detect(ALL_POSTS)) if each.adr}
    assert detector.screen(list(map(convert_post, ALL_POSTS))).kept == flagged


def test_a_serious_post_is_flagged_at_a_lower_threshold():
    posts = ["Paxil gave me nausea", "Paxil gave me a seizure and put me in the hospital"]
    verdicts = Detector.load(Options(threshold=1.0)).detect(posts)
    assert all(0.5 < each.score < 1 for each in verdicts)
    assert [each.adr for each in verdicts] == [False, True]


def test_keep_exposures_keeps_personal_exposure_reports(detector):
    posts = [
        convert_post("I'm 12 weeks pregnant and still taking labetalol, all fine"),
        convert_post("Guidance on labetalol in pregnancy updated"),
    ]
    assert detector.screen(posts).kept == {}
    kept = Detector.load(Options(keep_exposures=True)).screen(posts).kept
    assert [(index, each.adr, each.marks) for index, each in kept.items()] == [
        (0, False, ["pregnancy"])
    ]


@settings(max_examples=60)
@given(st.text(), st.text(), st.sampled_from([None, "Paxil", "\x00"]))
def test_offsets_count_characters_of_any_text(detector, before, after, drug):
    text = f"{before} Paxil gave me nausea {after}"
    [verdict] = detector.detect([{"text": text, "drug": drug}])
    mentions = [(each.name, each.start, each.end) for each in verdict.drugs]
    assert ("paroxetine", len(before) + 1, len(before) + 6) in mentions
    assert all(0 <= each.start < each.end <= len(text) for each in verdict.reactions)


def test_detector_uses_the_given_lexicon():
    lexicon = Lexicon()
    assert Detector.load(lexicon=lexicon).lexicon is lexicon


@pytest.mark.parametrize("threshold", [-0.1, 1.5])
def test_threshold_out_of_range_is_rejected_with_its_value(threshold):
    with pytest.raises(ModelError, match=f"`threshold` must be between 0 and 1, got {threshold}"):
        Detector.load(Options(threshold=threshold))


def test_package_import_does_not_import_torch():
    check = "import sys, adrwatch_models; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
