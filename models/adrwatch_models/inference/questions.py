"""The questions that the multi-GRU answers about a tweet."""

from collections.abc import Sequence

from adrwatch_models.lexicon.lexicon import GENERIC_SYMPTOM, format_question
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.text.tokenizer import DRUG_TOKEN, tokenize_text


class QuestionTable:
    """Assigns an id to every possible question.

    Drug names are masked, so all drugs in a post share the same questions.
    """

    def __init__(self, reactions: ReactionTerms) -> None:
        self._find_matches = reactions.find_matches
        self._question_ids = {
            term.name: 2 * index + 1 for index, term in enumerate(reactions.terms)
        }
        forms = [(drug, name) for name in self._question_ids for drug in (None, "Drug")]
        #: The tokens of each question and of its keywords, indexed by question id.
        self.wordings: list[list[str]] = []
        self.keywords: list[list[str]] = []
        for drug, symptom in [(None, None), *forms]:
            tokens = tokenize_text(format_question(drug, symptom))
            self.wordings.append([DRUG_TOKEN if token == "Drug" else token for token in tokens])
            self.keywords.append(
                [DRUG_TOKEN] * bool(drug) + tokenize_text(symptom or GENERIC_SYMPTOM)
            )

    def select_questions(self, tokens: Sequence[str]) -> list[int]:
        """Return one question id per symptom in `tokens`, or the id of the generic question."""
        has_drug = DRUG_TOKEN in tokens
        names = dict.fromkeys(term.name for term, _, _ in self._find_matches(tokens))
        return [self._question_ids[name] + has_drug for name in names] or [0]

    def extract_keywords(self, tokens: Sequence[str]) -> list[str]:
        """Return the drug token and the symptom tokens that occur in `tokens`."""
        symptoms = [
            word for _, start, end in self._find_matches(tokens) for word in tokens[start:end]
        ]
        return [DRUG_TOKEN] * (DRUG_TOKEN in tokens) + symptoms
