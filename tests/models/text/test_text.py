import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch_models.text import cache
from adrwatch_models.text.normalization import normalize_token
from adrwatch_models.text.tokenizer import _TOKEN, DRUG_TOKEN, find_token_offsets, tokenize_text
from adrwatch_models.text.vocabulary import RESERVED, UNKNOWN, Vocabulary, is_word

EDGE_CASES = st.sampled_from(
    [*"@#&;'’-_. \n\x00\ud800é🤢İß1", "e\u0301", "http://", "&amp;", "aaa", DRUG_TOKEN]
)
TEXTS = st.text() | st.lists(EDGE_CASES).map("".join)


def normalize_text(text):
    return " ".join(filter(is_word, map(normalize_token, tokenize_text(text))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('  "Well...THAT\twas   odd" ', "well that was odd"),
        ("thanks @some_one!", "thanks USERHANDLE"),
        ("see https://example.org/a?b=(c) or www.example.org", "see URL or URL"),
        ("#Tired today", "tired today"),
        ("RT art start", "art start"),
        ("sooooo sleeeepy", "soo sleepy"),
        ("(t-shirt), it’s 20 café 🤢 b12", "tshirt its cafe b12"),
        ("sick &amp; can&#039;t sleep &gt;", "sick and cant sleep"),
    ],
)
def test_normalization_follows_the_papers_rules(text, expected):
    assert normalize_text(text) == expected


@given(TEXTS)
def test_token_offsets_match_the_regular_expression(text):
    tokens = tokenize_text(text)
    found = list(zip(find_token_offsets(text, tokens), tokens, strict=True))
    assert found == [(match.start(), match[0]) for match in _TOKEN.finditer(text)]


@given(TEXTS)
def test_no_text_produces_the_drug_token(text):
    assert DRUG_TOKEN not in map(normalize_token, tokenize_text(text))


@given(TEXTS)
def test_normalization_is_ascii_and_idempotent(text):
    for word in normalize_text(text).split():
        assert word.isascii()
        assert word.isalnum()
        assert word.isupper() or normalize_token(word) == word


@given(TEXTS)
def test_each_id_has_a_token_index(text):
    vocabulary, tokens = Vocabulary([*RESERVED, "a", "."]), tokenize_text(text)
    assert len(vocabulary.encode_tokens(tokens)) == max(
        1, len(vocabulary.find_token_indices(tokens))
    )


def test_vocabulary_encodes_elongated_words_and_drops_unknown_punctuation():
    vocabulary = Vocabulary([*RESERVED, "so", "dizzy", ","])
    assert vocabulary.encode_tokens(tokenize_text("Sooo, dizzyyyy! wombat")) == [3, 5, 4, UNKNOWN]


def test_memo_size_is_bounded(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_ENTRIES", 10)
    lengths = cache.Memo(len)
    assert [lengths["x" * count] for count in range(100)] == list(range(100))
    assert len(lengths) <= 10


def test_an_unknown_british_spelling_has_the_id_of_the_us_spelling():
    vocabulary = Vocabulary([*RESERVED, "hemorrhaged", "hospitalized"])
    assert vocabulary.encode_tokens(["Haemorrhaged", "hospitalised"]) == [3, 4]
