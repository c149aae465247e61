import pytest

from adrwatch_models import Detector
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.lexicon.reaction_terms import ReactionTerms


@pytest.fixture(scope="session")
def detector():
    return Detector.load()


@pytest.fixture(scope="session")
def lexicon():
    return Lexicon()


@pytest.fixture(scope="session")
def drugs():
    return DrugMatcher()


@pytest.fixture(scope="session")
def terms():
    return ReactionTerms()
