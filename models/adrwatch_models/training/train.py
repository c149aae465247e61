"""Trains a model directory from labelled files."""

import math
from collections.abc import Sequence
from copy import deepcopy, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from adrwatch_models.inference.torch_backend import (
    RecurrentPredictor,
    ReviewPredictor,
    TransformerPredictor,
    select_device,
)
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.reaction_terms import ReactionTerms
from adrwatch_models.manifest import Manifest, NetworkConfig, TransformerConfig
from adrwatch_models.networks.cnn_lstm import CnnLstm
from adrwatch_models.networks.multi_gru import MultiGru
from adrwatch_models.networks.transformer import Transformer
from adrwatch_models.options import Options
from adrwatch_models.persistence import Model, load_model, load_transformer, save_model
from adrwatch_models.training.augmentation import generate_unlabelled_examples
from adrwatch_models.training.calibration import calibrate_predictor
from adrwatch_models.training.config import TrainingConfig
from adrwatch_models.training.curriculum import Curriculum, limit_tokens
from adrwatch_models.training.dataset import load_dataset
from adrwatch_models.training.distillation import Teacher
from adrwatch_models.training.embeddings import TunedVectors, build_vocabulary, load_word_vectors
from adrwatch_models.training.examples import Example
from adrwatch_models.training.fitting import TrainableTweetPredictor, Trainer
from adrwatch_models.training.loop import get_run_directory, prepare_work_directory
from adrwatch_models.training.model_card import write_card

NETWORK_CONFIG = NetworkConfig(
    vector=96,
    hidden=96,
    word_dropout=0.15,
    gate_filters=48,
    filters=48,
    feature_dropout=0.15,
    tagger_context=64,
    tweet_window=400,
    review_window=400,
)
_LEARNING_RATE = 5e-3
_MIN_FINE_TUNING_RATE = 4e-4
#: Fine-tuning on this many labelled posts uses half of `_LEARNING_RATE`.
_HALF_RATE_POSTS = 50_000
_TEACHER_EPOCHS = 3
#: Fine-tuned weights are averaged with the parent's, which count as this many labelled posts.
_PARENT_WEIGHT_POSTS = 600


def train_model(config: TrainingConfig) -> Manifest:
    """Write `config.output_directory`. An interrupted run resumes after its last complete epoch."""
    device = select_device(config.device)
    lexicon = Lexicon(Options(model=config.parent, watchlist=config.watchlist))
    terms = lexicon.reactions
    examples, dev, sources = load_dataset(config, lexicon)
    prepare_work_directory(config.work_directory)
    if config.parent:
        model, vectors = load_model(config.parent), None
        model.manifest.parent = model.manifest.version
    else:
        model, vectors = _create_model(config, examples, terms)

    transformer = _prepare_teacher(config, examples, terms, device)
    teachers = _create_teachers(config, transformer, terms, device)
    curriculum = _build_curriculum(config, examples, teachers)
    settings = (
        replace(config, output_directory=Path()),
        model.manifest.parent,
        model.manifest.network,
        # A teacher's directory or a GloVe file can change under the same name.
        [teacher.directory.name for teacher in teachers],
        vectors is not None and vectors.abs().sum().item(),
    )
    checkpoint_directory = get_run_directory(config.work_directory, examples, *settings)
    trainer = Trainer(terms, checkpoint_directory, config.seed)
    if config.student_base:
        transformer = _create_transformer(config.student_base, terms, config.seed).to(device)
        epochs = max(1, config.epochs * 2 // 3)
        max_tokens = (config.student_tokens or math.inf) / epochs
        mix = limit_tokens(curriculum.build_transformer_mix(), max_tokens)
        trainer.fit_transformer("transformer", transformer, mix, epochs)
    elif transformer is None:
        transformer = _load_parent_transformer(config, model.manifest, device)

    decisions = model.manifest.decisions
    for predictor in (
        TrainableTweetPredictor(model.multi_gru, model.vocabulary, device, terms),
        ReviewPredictor(model.cnn_lstm, model.vocabulary, device, terms),
    ):
        kind = predictor.kind
        label_count = sum(e.kind == kind and e.is_labelled and not e.synthetic for e in examples)
        if config.parent and not label_count:
            continue
        parent_weights = deepcopy(predictor.network.state_dict())
        rate = _compute_fine_tuning_rate(label_count) if config.parent else _LEARNING_RATE
        _fit_predictor(predictor, vectors, trainer, curriculum, config.epochs, rate)
        if config.parent:
            share = _PARENT_WEIGHT_POSTS / (_PARENT_WEIGHT_POSTS + label_count)
            _average_weights(predictor.network, parent_weights, share)
        own_dev = [each for each in dev if each.kind == kind]
        if config.parent and not own_dev:
            decisions[kind].clear_measurements()
        else:
            cascade = TransformerPredictor(transformer, kind, terms) if transformer else None
            decisions[kind] = calibrate_predictor(
                predictor, cascade, own_dev or dev, decisions.get(kind), terms
            )
    if not config.parent:
        decisions["review"].sentiment = any(each.has_sentiment for each in examples)
    if (config.teacher not in (None, config.parent) or config.student_base) and not dev:
        for each in decisions.values():
            each.cascade = None  # it was fitted to the parent's transformer

    model.manifest.sources = sources
    save_model(model, transformer, config.output_directory)
    write_card(model.manifest, config.output_directory)
    return model.manifest


def _create_model(
    config: TrainingConfig, examples: Sequence[Example], terms: ReactionTerms
) -> tuple[Model, Tensor]:
    """Return untrained networks, and the word vectors to start them from."""
    texts = [each.tokens for each in examples]
    vocabulary = build_vocabulary(texts, terms, punctuation=config.punctuation)
    vectors = load_word_vectors(config.vectors, vocabulary, texts, config.work_directory)
    torch.manual_seed(config.seed)  # the initialization must not depend on what was cached
    network = replace(NETWORK_CONFIG, terms=tuple(term.name for term in terms.terms))
    manifest = Manifest(network=network, transformer=None, decisions={}, sources=[])
    networks = MultiGru(network, len(vocabulary)), CnnLstm(network, len(vocabulary))
    return Model(manifest, vocabulary, *networks), vectors


def _create_transformer(base: str, terms: ReactionTerms, seed: int) -> Transformer:
    torch.manual_seed(seed)
    names = tuple(term.name for term in terms.terms)
    return Transformer.load_base(TransformerConfig(base, terms=names))


def _prepare_teacher(
    config: TrainingConfig, examples: Sequence[Example], terms: ReactionTerms, device: torch.device
) -> Transformer | None:
    if not isinstance(config.teacher, TransformerConfig):
        return load_transformer(config.teacher).to(device) if config.teacher else None
    network = _create_transformer(config.teacher.base, terms, config.seed).to(device)
    labelled = [each for each in examples if each.is_labelled]
    directory = get_run_directory(config.work_directory, labelled, network.config, config.seed)
    mix = Curriculum(labelled, labelled).build_transformer_mix()
    Trainer(terms, directory, config.seed).fit_transformer("teacher", network, mix, _TEACHER_EPOCHS)
    return network


def _load_parent_transformer(
    config: TrainingConfig, manifest: Manifest, device: torch.device
) -> Transformer | None:
    """Return None for format 1, whose adapter would require a download of its base model."""
    if config.parent and manifest.transformer and manifest.format > 1:
        return load_transformer(config.parent).to(device)
    return None


def _create_teachers(
    config: TrainingConfig,
    transformer: Transformer | None,
    terms: ReactionTerms,
    device: torch.device,
) -> list[Teacher]:
    """Return the teacher of the real posts and that of the generated posts, or no teacher."""
    if transformer:
        return [Teacher.from_transformer(transformer, terms, config.work_directory)] * 2
    if not (models := list(map(load_model, config.ensemble))):
        return []
    # Format 1 is less accurate on recent posts, so it labels them only if no other model can.
    current = [model for model in models if model.manifest.network.terms] or models
    return [
        Teacher.from_models(each, device, terms, config.work_directory)
        for each in (current, models)
    ]


def _build_curriculum(
    config: TrainingConfig, examples: list[Example], teachers: Sequence[Teacher]
) -> Curriculum:
    if not teachers:
        return Curriculum(examples, examples)
    count = int(config.unlabelled_ratio * sum(each.is_labelled for each in examples))
    generated = generate_unlabelled_examples(examples, count, config.seed)
    real_teacher, generated_teacher = teachers
    labelled = real_teacher.add_labels(examples) + generated_teacher.add_labels(generated)
    return Curriculum(examples + generated, labelled)


def _compute_fine_tuning_rate(label_count: int) -> float:
    """The more labels there are, the further the weights may move from the parent's."""
    share = label_count / (label_count + _HALF_RATE_POSTS)
    return max(_MIN_FINE_TUNING_RATE, share * _LEARNING_RATE)


def _fit_predictor(
    predictor: RecurrentPredictor,
    vectors: Tensor | None,
    trainer: Trainer,
    curriculum: Curriculum,
    epochs: int,
    rate: float,
) -> None:
    """Train from the word `vectors`, or fine-tune the network's own if they are None."""
    network, is_fine_tuning = predictor.network, vectors is None
    torch.manual_seed(trainer.seed)  # the initialization must not depend on what was resumed
    frozen = next(network.vectors.parameters()).data if vectors is None else vectors
    tuned = TunedVectors(frozen, network.config.vector, already_tuned=is_fine_tuning)
    network.vectors = tuned.to(predictor.device)
    if predictor.kind == "tweet":
        trainer.fit_recurrent("multi-GRU", predictor, curriculum.build_tweet_mix(), epochs, rate)
    else:
        mix = curriculum.build_rating_mix()
        trainer.fit_recurrent("CNN-LSTM on ratings", predictor, mix, max(1, epochs // 5), rate)
        trainer.fit_recurrent("CNN-LSTM", predictor, curriculum.build_review_mix(), epochs, rate)
    network.vectors = tuned.build_embedding()


def _average_weights(network: nn.Module, other: dict[str, Tensor], other_share: float) -> None:
    """Move `network` towards `other`, so that a few biased labels cannot undo its training."""
    for name, weight in network.state_dict().items():
        weight.lerp_(other[name], other_share)
