"""The drug, term and seriousness of each reaction, by the pretrained model on synthetic posts."""

import pytest

from adrwatch_models.verdict import Drug


def detect_pairs(detector, post):
    [verdict] = detector.detect([post])
    return {(reaction.drug, reaction.term) for reaction in verdict.reactions}


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("Percocet made me so constipated", {("acetaminophen + oxycodone", "constipation")}),
        ("zoloft was fine but prozac gave me hives", {("fluoxetine", "hives")}),
        ("zoloft gave me hives so now I take prozac", {("sertraline", "hives")}),
        (
            "Lyrica made me dizzy and Cymbalta gave me nausea",
            {("pregabalin", "dizziness"), ("duloxetine", "nausea")},
        ),
        ("I never had heartburn until I started Fosamax", {("alendronate", "heartburn")}),
        ("I can't fall asleep since starting Wellbutrin", {("bupropion", "insomnia")}),
        ("Got my Moderna yesterday and now I have a fever", {("covid-19 vaccine", "fever")}),
        ("The side effects of Cipro were awful for me", {("ciprofloxacin", "unspecified")}),
        ("Six months on Keppra and no seizures so far", set()),
        ("My insulin resistance makes me so tired", set()),
        ("If you suffered bleeding after taking Xarelto, call our lawyers today", set()),
    ],
)
def test_each_reaction_has_its_term_and_drug(detector, post, expected):
    assert detect_pairs(detector, post) == expected


def test_a_drug_that_is_not_blamed_is_concomitant(detector):
    [verdict] = detector.detect(["Metformin gave me diarrhea, so I took some Imodium"])
    roles = [(drug.name, drug.role) for drug in verdict.drugs]
    assert roles == [("metformin", "suspect"), ("loperamide", "concomitant")]


@pytest.mark.parametrize(
    "fields",
    [
        {"community": "WegovyWeightLoss"},
        {"community": "r/Ozempic"},
        {"context": "How is Ozempic treating you? It gave me a rash."},
    ],
)
def test_community_or_context_supplies_the_drug_but_no_reaction(detector, fields):
    [verdict] = detector.detect([{"text": "It has been giving me terrible nausea."} | fields])
    assert verdict.drugs == [Drug("semaglutide", None, None, "suspect")]
    assert [(each.drug, each.term) for each in verdict.reactions] == [("semaglutide", "nausea")]


@pytest.mark.parametrize(
    ("product", "text", "expected"),
    [
        ("Lexapro", "Two weeks on the pill and I have nausea every day.", "escitalopram"),
        ("Shingrix", "This vaccine gave me a fever.", "zoster vaccine"),
    ],
)
def test_a_review_refers_to_its_product_by_its_form(detector, product, text, expected):
    [verdict] = detector.detect([{"text": text, "drug": product}])
    assert verdict.drugs == [Drug(expected, None, None, "suspect")]


def test_a_community_about_a_condition_supplies_no_drug(detector):
    [verdict] = detector.detect([{"text": "It gives me nausea.", "community": "ADHD"}])
    assert (verdict.adr, verdict.drugs) == (False, [])


def test_offsets_count_the_title_and_a_blank_line(detector):
    title, text = "Week 2 on Lexapro", "It gives me a headache every day."
    [verdict] = detector.detect([{"title": title, "text": text}])
    [reaction] = verdict.reactions
    assert f"{title}\n\n{text}"[reaction.start : reaction.end] == "headache"


def test_seriousness_is_decided_for_each_reaction(detector):
    post = "Tramadol gave me a dry mouth. Then I had a seizure from it and was taken to hospital."
    [verdict] = detector.detect([post])
    assert [(each.term, each.serious) for each in verdict.reactions] == [
        ("dry mouth", False),
        ("seizure", True),
    ]
    assert "hospitalization" in verdict.seriousness


@pytest.mark.parametrize("verb", ["hemorrhaged", "haemorrhaged", "was hospitalised"])
def test_the_gate_passes_inflected_serious_words(detector, verb):
    [verdict] = detector.detect([f"my mum {verb} after taking warfarin"])
    assert verdict.serious


def test_a_reaction_far_from_its_drug_is_linked_to_it(detector):
    filler = "We drove to the coast and watched the boats. " * 39
    report = "It has been giving me terrible muscle pain, and I want to stop taking it."
    post = f"I started Lipitor in May. {filler}Anyway. {report}"
    assert detect_pairs(detector, post) == {("atorvastatin", "muscle pain")}


def test_a_flagged_post_has_case_details(detector):
    [verdict] = detector.detect(["I am 34 years old and 50 mg of Zoloft gave me nausea"])
    assert (verdict.details["age_years"].value, verdict.details["dose"].value) == (34, "50 mg")
