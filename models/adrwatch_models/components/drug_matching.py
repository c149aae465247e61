"""Selects the posts to classify, and finds the drugs that each could be about."""

from collections.abc import Sequence

from adrwatch_models.document import (
    Document,
    DrugCandidate,
    DrugOrigin,
    Mention,
    PostLike,
    get_post_kind,
    is_english,
)
from adrwatch_models.lexicon.drug_matcher import DrugMatcher, mask_drug_tokens
from adrwatch_models.text.language import is_english_post
from adrwatch_models.text.tokenizer import tokenize_text

_NOT_ENGLISH = "not in English"
_MAX_CONTEXT_DRUGS = 4
#: In a review, these refer to the reviewed product.
_ANAPHORS = {"the pill", "the vaccine", "this vaccine"}


class DrugSelector:
    def __init__(self, drugs: DrugMatcher, *, watchlist_only: bool = False) -> None:
        self._drugs = drugs
        self._watchlist_only = watchlist_only

    def select_documents(self, documents: list[Document]) -> list[Document]:
        """Set `kind` and `skipped`. Drop non-English posts and tweets that cannot have a drug.

        This prefilter keeps every document that `match_drugs` keeps, and few others.
        """
        selected = []
        for document in documents:
            post = document.post
            document.kind = get_post_kind(post)
            has_drug = (
                document.kind == "review"
                or self._drugs.may_contain_drug(document.text)
                or self._find_topic_drugs(post)
            )
            # Language identification is too slow for the posts without a drug.
            if has_drug and is_english_post(document.text, post.lang):
                selected.append(document)
            elif has_drug or (post.lang and not is_english(post.lang)):
                document.skipped = _NOT_ENGLISH
        return selected

    def match_drugs(self, documents: list[Document]) -> list[Document]:
        """Set `tokens`, `masked_tokens`, `mentions`, `drugs` and `is_matched`.

        Drop tweets that have no drug and, with `watchlist_only`, posts that have no watched one.
        """
        for document in documents:
            document.tokens = tokenize_text(document.text)
            document.mentions = self._drugs.find_mentions(document.tokens)
            if document.post.drug:
                document.mentions = _drop_anaphors(document.mentions, document.tokens)
            document.masked_tokens = mask_drug_tokens(document.tokens, document.mentions)
            document.drugs = [
                self._build_candidate(ingredients, DrugOrigin.TEXT, start)
                for ingredients, start, _ in document.mentions
            ] + self._find_topic_drugs(document.post)
            document.is_matched = self._is_in_scope(document)
        return [document for document in documents if document.is_matched]

    def _find_topic_drugs(self, post: PostLike) -> list[DrugCandidate]:
        """Return the drugs that the `drug`, `community` and `context` fields supply."""
        if post.drug and (ingredients := self._drugs.get_ingredients(post.drug)):
            return [self._build_candidate(ingredients, DrugOrigin.FIELD)]
        drugs = []
        if (context := getattr(post, "context", None)) and self._drugs.may_contain_drug(context):
            products = dict.fromkeys(
                each for each, _, _ in self._drugs.find_mentions(tokenize_text(context))
            )
            drugs += [self._build_candidate(each, DrugOrigin.CONTEXT) for each in products]
            del drugs[_MAX_CONTEXT_DRUGS:]
        if (community := getattr(post, "community", None)) and (
            ingredients := self._drugs.get_community_drug(community)
        ):
            drugs.append(self._build_candidate(ingredients, DrugOrigin.COMMUNITY))
        return drugs

    def _build_candidate(
        self, ingredients: tuple[str, ...], origin: DrugOrigin, token_index: int = 0
    ) -> DrugCandidate:
        category = self._drugs.categories.get(ingredients[0], "")
        return DrugCandidate(tuple(sorted(ingredients)), category, origin, token_index)

    def _is_in_scope(self, document: Document) -> bool:
        if not self._watchlist_only:
            return bool(document.drugs) or document.kind == "review"
        ingredients = {name for drug in document.drugs for name in drug.ingredients}
        return any(product <= ingredients for product in self._drugs.watched_products)


def _drop_anaphors(mentions: Sequence[Mention], tokens: Sequence[str]) -> list[Mention]:
    return [
        (ingredients, start, end)
        for ingredients, start, end in mentions
        if " ".join(tokens[start:end][-2:]).lower() not in _ANAPHORS
    ]
