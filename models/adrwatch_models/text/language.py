"""Decides whether a post is in English, from its text and its unreliable language tag."""

import re
from functools import cache

lazy from py3langid import langid  # type: ignore[import-untyped, unused-ignore]

from adrwatch_models.document import is_english
from adrwatch_models.text.tokenizer import split_chunks

# Function words and symptoms, without those that are frequent in another language ("me", "was").
_ENGLISH_WORDS = frozenset(
    b"""
    about after again and anyone because been before being but can't cant could day days didn't
    does doesn't don't dont feel feeling feels felt from gave get getting gives giving got have
    having i'm i've it it's just know like made makes making much my never not now off only really
    since some started still taking than that the them there they think this today too took week
    weeks were what when why with would you your
    all also any are at be best buy can drug drugs for good has help her him his how if its more
    need new one or other our out people she should take taken time to treatment up use who will
    ache anxiety attack bleeding dizziness dizzy effects headache headaches heart hives hurts
    itching itchy pain problems rash seizure seizures sick side sleep stomach suicidal swelling
    diarrhea insomnia throwing tired vomiting weight withdrawal
    """.split()
)
# A text is English if it has this many distinct ones, or one per `_WORDS_PER_ENGLISH_WORD` words.
_MIN_ENGLISH_WORDS = 4
_WORDS_PER_ENGLISH_WORD = 8
# Frequent words of the languages that are often written in ASCII, one language or two per line.
_FOREIGN_WORDS = frozenset(
    b"""
    de del el en es esta la las lo los mas muy para pero por que se sin tengo tomo un una y
    com da depois dor estou eu meu minha nao pra tomei uma
    au avec c'est dans des du est et j'ai je le les mal mon pas pour suis sur une
    che di dopo ho il mi non per sono
    auch bei das dem der ein eine habe ich ist mit nach nicht und von zu
    dat een het ik met niet op van voor
    att det har ikke inte jag jeg mig och og
    aku dan dari gak ini minum obat saya tidak untuk yang
    ako ang ko mga na ng sa yung
    kwa ni ya za
    bir bu ve
    jest mam nie po
    bhi hai hota ka ke ki mujhe nahi
    """.split()
)
_MAX_CHARS = 400
_NOT_PROSE = re.compile(r"(?:https?://|www\.|@)\S+|[^\w\s'’.,!?-]+|[\d_]+")
# Rarer languages are omitted, because the identifier labels slang as Nigerian Pidgin and symptoms
# as Latin. Each major script is represented.
_LANGUAGES = """
    am ar bn ca cs da de el en es fa fi fr gu he hi hu hy id it ja ka km kn ko ml my nl no pa pl pt
    ro ru si sr sv sw ta te th tl tr uk ur vi zh
"""
# Probabilities of English. Between the two, the tag decides.
_MAX_FOREIGN_PROBABILITY = 0.005
_MIN_ENGLISH_PROBABILITY = 0.1
# Fewer words in ASCII are mostly drug names, which the identifier assigns to arbitrary languages.
_MIN_ASCII_WORDS = 5


def is_english_post(text: str, lang_tag: str | None) -> bool:
    """Return whether `text` is English. `lang_tag` decides unless the text is conclusive.

    An absent tag counts as English, and so does a list of tags that includes English.
    """
    words = split_chunks(text)
    english_count = len(_ENGLISH_WORDS.intersection(words))
    if english_count >= min(_MIN_ENGLISH_WORDS, len(words) / _WORDS_PER_ENGLISH_WORD):
        return True
    is_tagged_english = any(map(is_english, re.findall(r"[\w-]+", lang_tag or "") or [""]))
    prose = " ".join(_NOT_PROSE.sub(" ", text[:_MAX_CHARS]).lower().split())
    if not is_tagged_english:
        return _estimate_english_probability(prose) >= _MIN_ENGLISH_PROBABILITY
    if prose.isascii() and len(prose.split()) < _MIN_ASCII_WORDS:
        return True
    return (
        not _may_be_foreign(prose)
        or _estimate_english_probability(prose) > _MAX_FOREIGN_PROBABILITY
    )


def _may_be_foreign(prose: str) -> bool:
    """False for most headlines and lists, so the identifier, which loads slowly, is rarely used."""
    words = split_chunks(prose.replace("’", "'"))
    return not (_FOREIGN_WORDS.isdisjoint(words) and all(map(bytes.isascii, words)))


def _estimate_english_probability(prose: str) -> float:
    return float(dict(_load_identifier().rank(prose))["en"])


@cache
def _load_identifier() -> langid.LanguageIdentifier:
    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    identifier.set_languages(_LANGUAGES.split())
    return identifier
