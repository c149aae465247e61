import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch.store.masking import _PERSONAL, mask_text


@pytest.mark.parametrize(
    ("before", "personal"),
    [
        ("@", "some_one"),
        (".@", "someone.bsky.social"),
        ("@", "someone@example.org"),
        ("@", "2fast"),
        ("u/", "some-one"),
        ("https://x.com/", "someone"),
        ("", "first.last+tag@mail.example.org"),
        ("", "+44 20 7946 0958"),
        ("", "(202) 555-0143"),
        ("", "1-202-555-0143"),
        ("", "2025550143"),
        ("", "555-0143"),
        ("", "07700 900123"),
    ],
)
def test_personal_details_are_masked(before, personal):
    assert mask_text(f"ask {before}{personal}. ok") == f"ask {before}{'*' * len(personal)}. ok"


@pytest.mark.parametrize(
    "text",
    ["500-1000 mg a day", "from 250-1000", "awake @3am", "on 2024-03-01", "bp 140/90", "10 20 40"],
)
def test_doses_and_times_are_left(text):
    assert mask_text(text) == text


@given(st.text(st.sampled_from("@.+-() 0159aé😀\x00\ud800u/")))
def test_every_character_keeps_its_place(text):
    masked = mask_text(text)
    assert all(new in (old, "*", "\ufffd") for old, new in zip(text, masked, strict=True))
    assert b"\x00" not in masked.encode()


@given(st.lists(st.sampled_from([*"@.+-() 01/", "555", "0143", "u", "x.com", "U/"])).map("".join))
def test_the_quick_check_lets_nothing_personal_through(text):
    assert (mask_text(text) != text) == bool(_PERSONAL.search(text))
