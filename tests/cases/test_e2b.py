from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pydantic import ValidationError

from adrwatch.cases.e2b import BatchEncoder
from adrwatch.config.settings import Settings
from adrwatch.core.errors import UsageError
from adrwatch.export import export_cases
from adrwatch.pipeline.processor import commit_detections
from adrwatch.store.decisions import save_decision
from adrwatch.store.filters import PostFilter
from adrwatch.store.findings import Coded
from adrwatch.store.reader import StoredDetail
from adrwatch.store.rows import DetectionBatch
from adrwatch.store.search import find_post
from adrwatch_models.lexicon import Lexicon
from support.cases import CASE_TEXT, make_case_report
from support.e2b import ValidatedBatch, load_data_elements, requires_e2b_data
from support.reporting import NO_RULES, commit_reports, hash_post_id, make_report

pytestmark = requires_e2b_data


def create_encoder(**options):
    settings = Settings(**options)
    return BatchEncoder(settings, Lexicon(settings.detector_options))


def export_xml(store, encoder=None, **filters):
    chunks = export_cases(store.database, PostFilter(**filters), encoder or create_encoder())
    return b"".join(chunk for chunk, _ in chunks)


def export_batch(store, encoder=None, **filters):
    return ValidatedBatch(export_xml(store, encoder, **filters))


def decide_post(store, status="confirmed", post_id="post-8841", **corrections):
    assert save_decision(store.database, hash_post_id(store, post_id), status, "kim", **corrections)


def assert_values(batch, expected):
    assert {number: batch.select_values(number) for number in expected} == expected


@pytest.fixture
def meddra_directory(tmp_path):
    """A synthetic release with terms for seizure and vomiting, but not for nausea."""
    directory = tmp_path / "MedAscii"
    directory.mkdir()
    terms = {"90000001": "Seizure", "90000002": "Vomiting"}
    for name, row in (
        ("llt.asc", "{0}${1}${0}$$$$$$$Y$$\r\n"),
        ("mdhier.asc", "{0}$0$0$0${1}$h$g$Organ class$s$$0$Y$\r\n"),
    ):
        (directory / name).write_text("".join(row.format(*term) for term in terms.items()))
    (directory / "meddra_release.asc").write_text("27.1$English$$$$\r\n")
    return directory


def test_every_required_element_has_a_value_or_null_flavor(store, meddra_directory):
    commit_reports(store, make_case_report(has_second_suspect=True))
    coding = [Coded("seizure", "sertraline"), Coded("vomiting", "acetaminophen + oxycodone")]
    decide_post(store, "recoded", coding=coding)
    commit_reports(store, make_report(terms="seizure", posted_at=None))
    batch = export_batch(store, create_encoder(meddra=meddra_directory))

    elements = load_data_elements()
    required = [number for number, row in elements.items() if row["CONFORMANCE"] == "Required"]
    assert len(required) > 30
    expected_counts = {"N.1": 1, "E.i": 3, "G.k": 4}  # otherwise one for each of the two cases
    for number in [*required, "C.2.r.3", "C.2.r.4", "C.2.r.5", "C.3.2", "D.7.2"]:
        values = batch.select_values(number)
        null_flavors = batch.select_values(number, "Null")
        assert len(values + null_flavors) == expected_counts.get(number[:3], 2), number
        assert all(values), number
        if (max_length := elements[number]["MAX LENGTH"]).isdecimal():
            assert all(len(value) <= int(max_length) for value in values), number
    assert_values(
        batch, {"E.i.2.1a": ["27.1"] * 3, "E.i.2.1b": ["90000001", "90000002", "90000001"]}
    )


def test_case_has_the_values_of_the_post(store):
    commit_reports(store, make_case_report(posted_at=datetime(2020, 5, 1, tzinfo=UTC)))
    post = find_post(store.database, hash_post_id(store, "post-8841"))
    batch = export_batch(store)
    assert_values(
        batch,
        {
            "C.1.4": [f"{post.received_at:%Y%m%d}"],
            "C.1.7": ["true"],
            "D.2.2a": ["34"],
            "D.5": ["2"],
            "E.i.1.1a": ["a fit", "queasy"],
            "E.i.2.1b": [],
            "E.i.3.2a": [],
            "E.i.3.2c": ["true"],
            "G.k.1": ["1", "2", "2"],
            "G.k.2.2": ["Zoloft", "Percocet", "Synthroid"],
            "G.k.2.3.r.1": ["sertraline", "acetaminophen", "oxycodone", "levothyroxine"],
            "G.k.4.r.8": ["50 mg"],
            "G.k.8": ["1"],
        },
    )
    assert batch.select_xpath("//doseQuantity/@*") == ["50", "mg"]


def test_onset_and_outcome_are_exported_only_after_review(store):
    commit_reports(store, make_case_report())
    decide_post(store)
    batch = export_batch(store)
    assert_values(batch, {"E.i.7": ["0", "0"], "G.k.9.i.3.1a": []})
    [narrative] = batch.select_values("H.1")
    assert "Dose: 50 mg (extracted automatically, not reviewed)" in narrative
    assert "3 days" not in narrative and "recovered" not in narrative

    decide_post(store, details={"onset": "3 days"})  # the model's own value
    assert_values(export_batch(store), {"E.i.7": ["0", "0"], "G.k.9.i.3.1a": ["3", "3"]})

    decide_post(store, details={"onset": "2 weeks", "outcome": "recovering", "sex": None})
    expected = {"E.i.7": ["2", "2"], "G.k.9.i.3.1a": ["2", "2"], "G.k.9.i.3.1b": ["wk", "wk"]}
    assert_values(export_batch(store), expected | {"D.5": []})

    decide_post(store, details={"outcome": "fatal", "dose": "1-2 tablets"})
    batch = export_batch(store)
    assert_values(batch, {"E.i.7": ["5", "0"], "E.i.3.2a": ["true"], "G.k.4.r.8": ["1-2 tablets"]})
    assert not batch.select_xpath("//doseQuantity")


def test_each_reaction_refers_to_its_own_suspect_drug(store):
    commit_reports(store, make_case_report(has_second_suspect=True))
    batch = export_batch(store)
    drug_ids = batch.select_xpath("//substanceAdministration/id/@root")
    reaction_ids = batch.select_xpath("//observation/id/@root")
    pairs = [
        (drug_index, reaction_index)
        for drug_index, drug_id in enumerate(drug_ids)
        for reaction_index, reaction_id in enumerate(reaction_ids)
        if batch.select_values("G.k.9.i.2.r.3", drug_id=drug_id, reaction_id=reaction_id)
    ]
    assert pairs == [(0, 0), (1, 1)]
    assert_values(batch, {"G.k.1": ["1", "1", "2"], "G.k.4.r.8": [], "G.k.8": []})


def test_suspect_ingredient_makes_its_combination_the_suspect_drug(store):
    commit_reports(store, make_case_report())
    coding = [Coded("seizure", "sertraline"), Coded("nausea", "oxycodone")]
    decide_post(store, "recoded", coding=coding)
    expected = {"G.k.1": ["1", "1", "2"], "G.k.2.2": ["Zoloft", "Percocet", "Synthroid"]}
    assert_values(export_batch(store), expected)


def test_corrections_replace_model_values_and_keep_the_case_id(store):
    commit_reports(store, make_case_report())
    [case_id] = export_batch(store).select_values("C.1.1")
    assert case_id == f"XX-SENDER-{hash_post_id(store, 'post-8841').hex()}"
    coding = [
        Coded(None, None, cleared=True),
        Coded("nausea", "levothyroxine"),
        Coded("rash", "levothyroxine"),
    ]
    decide_post(store, "recoded", coding=coding)
    batch = export_batch(store)
    assert_values(
        batch,
        {
            "C.1.1": [case_id],
            "C.1.7": ["false"],
            "E.i.1.1a": ["queasy", "rash"],
            "E.i.3.2c": [],
            "G.k.1": ["1", "2", "2"],
            "G.k.2.2": ["Synthroid", "Zoloft", "Percocet"],
        },
    )
    assert "seizure" not in batch.select_values("H.1")[0]


def test_batch_omits_copies_rejected_and_incomplete_posts(store):
    commit_reports(
        store,
        make_case_report(),
        make_case_report(id="copy"),
        make_report(id="rejected"),
        make_report(drugs=""),
    )
    decide_post(store, "rejected", "rejected")
    encoder = create_encoder()
    assert len(export_batch(store, encoder).select_values("C.1.1")) == 1
    assert any(each.endswith("no reaction: 1.") for each in encoder.list_warnings())
    with pytest.raises(UsageError, match="at least one case"):
        export_xml(store, status="rejected")


def test_batch_has_no_identifier_of_the_author_or_reviewer(store):
    commit_reports(store, make_case_report())
    decide_post(store, comment="internal remark")
    author_hash = find_post(store.database, hash_post_id(store, "post-8841")).author
    xml = export_xml(store).decode()
    for private in ("jane", "example.org", "post-8841", "kim", "internal remark", author_hash):
        assert private not in xml


def test_source_that_keeps_findings_exports_no_text_or_detail(store):
    commit_reports(store, make_case_report(source="x"))
    batch = export_batch(store)
    assert_values(batch, {"E.i.1.1a": ["seizure", "nausea"], "D.2.2a": [], "G.k.4.r.8": []})
    assert batch.select_values("G.k.2.2")[0] == "sertraline"
    assert batch.select_values("C.2.r.1.4", "Null") == ["NASK"]
    assert "admitted" not in batch.select_values("H.1")[0]


def test_any_text_remains_text(store):
    commit_reports(store, make_case_report())
    post = find_post(store.database, hash_post_id(store, "post-8841"))
    encoder = create_encoder()
    replacements = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n\r"}
    replacements |= {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}

    @settings(max_examples=40)
    @given(st.text(min_size=1))
    @example("</text>]]> &amp; <!-- {{ 7 }} \"' \x00\x1b\x0b\r\n\x85\uffff😀")
    def check_round_trip(text):
        details = dict.fromkeys(
            ("dose", "onset", "action", "outcome"), StoredDetail(text, reviewed=True)
        )
        chunks = encoder.encode_posts([replace(post, text=text, source=text, details=details)])
        batch = ValidatedBatch(b"".join(chunk for chunk, _ in chunks))
        expected = text.translate(replacements)
        assert batch.select_values("H.1")[0].endswith(f"\n{expected}")
        assert batch.select_values("G.k.4.r.8") == [expected]

    check_round_trip()


def test_narrative_is_truncated_to_its_maximum_length(store):
    commit_reports(store, make_report(id="long"))
    post = replace(find_post(store.database, hash_post_id(store, "long")), text="<" * 100_001)
    xml = b"".join(chunk for chunk, _ in create_encoder().encode_posts([post]))
    assert len(ValidatedBatch(xml).select_values("H.1")[0]) == 100_000


def test_settings_identify_sender_receiver_and_meddra_version(store, meddra_directory):
    commit_reports(store, make_case_report())
    decide_post(store)
    (meddra_directory / "meddra_release.asc").unlink()
    assert "e2b.meddra_version" in create_encoder(meddra=meddra_directory).list_warnings()[0]
    e2b = {
        "sender_id": 123456789,
        "sender_organization": 'A & "B" <Ltd>',
        "sender_country": "GB",
        "sender_type": 1,
        "receiver_id": "CDER",
        "batch_receiver_id": "ZZFDA",
        "meddra_version": 28.0,
    }
    encoder = create_encoder(meddra=meddra_directory, e2b=e2b)
    batch = export_batch(store, encoder)
    expected = {"N.1.3": ["123456789"], "N.1.4": ["ZZFDA"], "N.2.r.3": ["CDER"], "C.3.1": ["1"]}
    assert_values(batch, expected | {"C.3.2": ['A & "B" <Ltd>'], "E.i.2.1a": ["28.0"] * 2})
    [warning] = encoder.list_warnings()
    assert "need MedDRA coding: 1. No MedDRA term" in warning
    with pytest.raises(ValidationError, match="sender_country"):
        Settings(e2b={"sender_country": "Britain"})


def test_command_prints_the_batch_and_reports_uncoded_reactions(store, adrwatch):
    commit_reports(store, make_case_report(), make_report("ibuprofen"))
    result = adrwatch("export", "--format", "e2b", "--drug", "sertraline")
    assert_values(ValidatedBatch(result.stdout.encode()), {"E.i.1.1a": ["a fit", "queasy"]})
    assert "need MedDRA coding: 2." in result.stderr
    assert "no reviewer has confirmed: 1." in result.stderr
    assert "`e2b.sender_id`" in result.stderr


def test_edit_keeps_the_case_id_and_an_earlier_day_of_receipt(store):
    commit_reports(store, make_case_report())
    decide_post(store)
    original = export_batch(store)
    later = datetime.now(UTC) + timedelta(days=3)
    edit = make_case_report(text=f"{CASE_TEXT} Update: still fine.", edited_at=later)
    commit_detections(store, NO_RULES, DetectionBatch(later, flagged=[edit]))
    expected = {number: original.select_values(number) for number in ("C.1.1", "C.1.4")}
    assert_values(export_batch(store), expected | {"C.1.5": [f"{later:%Y%m%d}"]})
