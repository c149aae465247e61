"""The public `Detector`: runs the components in order over a batch of `Document`s."""

from collections.abc import Iterable, Sequence
from itertools import batched

from adrwatch_models.components import Component
from adrwatch_models.components.case_details import extract_details
from adrwatch_models.components.classification import (
    AdrClassifier,
    drop_negatives,
    drop_unkept_negatives,
)
from adrwatch_models.components.drug_linking import link_drugs
from adrwatch_models.components.drug_matching import DrugSelector
from adrwatch_models.components.seriousness import SeriousnessClassifier
from adrwatch_models.components.span_decoding import select_spans
from adrwatch_models.components.term_coding import code_terms
from adrwatch_models.components.triage import Triage
from adrwatch_models.document import (
    AnyPost,
    Document,
    DrugOrigin,
    PostLike,
    convert_post,
    get_full_text,
)
from adrwatch_models.errors import ModelError
from adrwatch_models.inference.gate import GatePredictor
from adrwatch_models.inference.predictor import Predictor
from adrwatch_models.inference.torch_backend import (
    TransformerPredictor,
    build_predictors,
    select_device,
    set_thread_count,
)
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import KINDS, PRETRAINED_DIRECTORY, Kind
from adrwatch_models.options import Options
from adrwatch_models.persistence import Model, load_model, load_transformer
from adrwatch_models.text.tokenizer import find_token_offsets
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, Drug, Reaction, Role, Screening, Verdict

_BATCH_SIZE = 8192


class Detector:
    """A verdict depends only on its post, never on the rest of the batch."""

    def __init__(self, options: Options, lexicon: Lexicon | None = None) -> None:
        if options.threshold is not None and not 0 <= options.threshold <= 1:
            raise ModelError(f"`threshold` must be between 0 and 1, got {options.threshold}.")
        if options.watchlist_only and not options.watchlist:
            raise ModelError("`watchlist_only` is set, but no `watchlist` is given.")
        set_thread_count(options.threads)
        model = load_model(options.model or PRETRAINED_DIRECTORY)
        self.manifest = model.manifest
        self.version = self.manifest.version + "+accurate" * options.accurate
        self.lexicon = lexicon or Lexicon(options)
        self.lexicon.load_files()
        self.components = _build_components(model, self.lexicon, options)
        # Warm up: lookup tables are built on first use, which must not delay the first real post.
        self.detect({"text": "aspirin gave me a bad rash", "kind": kind} for kind in KINDS)

    @classmethod
    def load(cls, options: Options | None = None, lexicon: Lexicon | None = None) -> Detector:
        """Load a detector. A given `lexicon` must have been created from the same `options`.

        Raises ModelError if the model, the watchlist or a table is invalid.
        """
        return cls(options or Options(), lexicon)

    def detect(self, posts: Iterable[AnyPost]) -> list[Verdict]:
        """Return one verdict per post, in order. A post is a dict, an object or a string."""
        if isinstance(posts, str | dict):
            raise TypeError(
                f"`posts` must be a list of posts, got a single {type(posts).__name__}."
            )
        return [
            self._build_verdict(document)
            for batch in batched(map(convert_post, posts), _BATCH_SIZE, strict=False)
            for document in self._process_posts(batch, keep=True)
        ]

    def screen(self, posts: Sequence[PostLike]) -> Screening:
        """Like `detect`, but faster: build verdicts only for flagged posts and kept exposures."""
        screening = Screening({}, {}, {})
        for index, document in enumerate(self._process_posts(posts, keep=False)):
            if document.score is not None:
                screening.scores.setdefault(document.kind, []).append(document.score)
                if document.adr or document.keep:
                    screening.kept[index] = self._build_verdict(document)
            elif document.skipped:
                screening.skipped[index] = document.skipped
        return screening

    def _process_posts(self, posts: Sequence[PostLike], *, keep: bool) -> list[Document]:
        """Return one document per post, including those that a component dropped."""
        documents = remaining = [Document(post, get_full_text(post), keep) for post in posts]
        for component in self.components:
            remaining = component(remaining)
        return documents

    def _build_verdict(self, document: Document) -> Verdict:
        post = document.post
        post_id = None if post.id is None else str(post.id)
        if not document.is_matched:
            return Verdict(
                post_id, False, 0.0, False, [], None, self.version, [], [], document.skipped
            )
        assert document.score is not None
        offsets = find_token_offsets(document.text, document.tokens)
        verdict = Verdict(
            id=post_id,
            adr=document.adr,
            score=document.score,
            serious=document.serious,
            marks=list(document.marks),
            sentiment=document.sentiment,
            model=self.version,
            drugs=_build_drugs(document, offsets),
            reactions=self._build_reactions(document, offsets) if document.adr else [],
            seriousness=list(document.criteria),
        )
        if document.adr:
            verdict.details = (
                extract_details(document.text, verdict.drugs, verdict.reactions) or None
            )
        if document.adr and (codings := self.lexicon.codings):
            terms = (reaction.term for reaction in verdict.reactions if reaction.term)
            verdict.meddra = {term: codings[term] for term in terms if term in codings}
        return verdict

    def _build_reactions(self, document: Document, offsets: list[int]) -> list[Reaction]:
        reactions = []
        for span in document.spans:
            drug = INGREDIENT_SEPARATOR.join(span.drug) or None
            end = offsets[span.end - 1] + len(document.tokens[span.end - 1])
            listed = self.lexicon.is_listed(drug, span.term)
            reactions.append(
                Reaction(span.term, offsets[span.start], end, drug, listed, span.serious)
            )
        return reactions


def _build_drugs(document: Document, offsets: list[int]) -> list[Drug]:
    def get_role(name: str) -> Role:
        return "suspect" if name in document.suspect_drugs else "concomitant"

    tokens, drugs = document.tokens, []
    for ingredients, start_index, end_index in document.mentions:
        start = offsets[start_index] + tokens[start_index].startswith("#")
        end = offsets[end_index - 1] + len(tokens[end_index - 1])
        drugs += [Drug(name, start, end, get_role(name)) for name in ingredients]
    mentioned = {drug.name for drug in drugs}
    # The writer of a post that names drugs need not be taking that of its community or context.
    unnamed = dict.fromkeys(
        name
        for drug in document.drugs
        for name in drug.ingredients
        if name not in mentioned
        and (drug.origin is DrugOrigin.FIELD or not mentioned or name in document.suspect_drugs)
    )
    return drugs + [Drug(name, None, None, get_role(name)) for name in unnamed]


def _build_components(model: Model, lexicon: Lexicon, options: Options) -> list[Component]:
    """Return the components in processing order. Cheap filters precede expensive steps."""
    decisions, terms = model.manifest.decisions, lexicon.reactions
    selector = DrugSelector(lexicon.drugs, watchlist_only=options.watchlist_only)
    tweets, reviews = _build_classifiers(model, terms, options)
    triage = Triage(keep_exposures=options.keep_exposures)
    # An exposure is kept at any score, so with `keep_exposures` every post must be marked.
    score_filter: list[Component] = [] if options.keep_exposures else [drop_unkept_negatives]
    gate: list[Component] = [tweets.apply_gate, *score_filter]
    return [
        selector.select_documents,
        # A post outside the only watchlist must get no score, not even from the gate.
        *(
            [selector.match_drugs, *gate]
            if options.watchlist_only
            else [*gate, selector.match_drugs]
        ),
        tweets.classify_documents,
        reviews.classify_documents,
        *score_filter,
        triage.mark_documents,
        drop_negatives,
        select_spans,
        code_terms,
        SeriousnessClassifier(decisions, terms.terms).flag_documents,
        link_drugs,
    ]


def _build_classifiers(model: Model, terms: ReactionTerms, options: Options) -> list[AdrClassifier]:
    """Return the tweet classifier and the review classifier."""
    device, decisions = select_device(options.device), model.manifest.decisions
    tweets, reviews = build_predictors(model, device, terms)
    # Format 1 has no span heads, so the pretrained model analyses the spans that it tags.
    span_analyzers: dict[Kind, Predictor] = {}
    if not tweets.analyzes_spans:
        pretrained = build_predictors(load_model(PRETRAINED_DIRECTORY), device, terms)
        span_analyzers = {predictor.kind: predictor for predictor in pretrained}
    cascade_predictors: dict[Kind, Predictor] = {}
    if options.accurate:
        directory = options.model or PRETRAINED_DIRECTORY
        if not any(each.cascade for each in decisions.values()):
            raise ModelError(
                f"`accurate` needs a calibrated transformer, and the model in {directory} has none."
                " Train it with --teacher and --dev."
            )
        transformer = load_transformer(directory, options.accurate_base).to(device)
        cascade_predictors = {
            kind: TransformerPredictor(transformer, kind, terms) for kind in KINDS
        }
    return [
        AdrClassifier(
            predictor,
            decisions[predictor.kind],
            options.threshold,
            gate=GatePredictor(tweets, terms) if predictor is tweets else None,
            cascade_predictor=cascade_predictors.get(predictor.kind),
            span_analyzer=span_analyzers.get(predictor.kind),
        )
        for predictor in (tweets, reviews)
    ]
