"""Trains tiny real models on synthetic posts."""

import json
from dataclasses import replace
from itertools import compress
from pathlib import Path

import msgspec
import pytest
import torch
from typer.testing import CliRunner

from adrwatch.cli import app
from adrwatch_models import Detector, Options
from adrwatch_models.errors import DataError
from adrwatch_models.manifest import ADR, OUTSIDE, PRETRAINED_DIRECTORY, TransformerConfig
from adrwatch_models.persistence import load_model
from adrwatch_models.training.augmentation import generate_unlabelled_examples
from adrwatch_models.training.config import TrainingConfig
from adrwatch_models.training.dataset import load_dataset
from adrwatch_models.training.distillation import Teacher
from adrwatch_models.training.embeddings import build_vocabulary
from adrwatch_models.training.example_builder import build_example
from adrwatch_models.training.labelled_posts import (
    LabelledPost,
    read_labelled_posts,
    read_synthetic_tweets,
)
from adrwatch_models.training.train import train_model
from support.tiny import generate_labelled_posts, interrupt_at_epoch, save_tiny_bert

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "format_1/model"
POSTS = ["zoloft gave me hives now", "zoloft cured my hives now"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("labelled")
    for seed, name in enumerate(["train", "dev"]):
        (directory / name).write_text(
            "\n".join(map(json.dumps, generate_labelled_posts(240, seed)))
        )
    return directory


@pytest.fixture
def config(files, tmp_path):
    return TrainingConfig(
        (files / "train",),
        tmp_path / "model",
        dev=(files / "dev",),
        vectors="glove",
        bundled_labels=False,
        epochs=2,
        work_directory=tmp_path / "work",
    )


def test_train_then_evaluate_from_the_command_line(files, tmp_path):
    def run_command(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    model, plots = tmp_path / "model", tmp_path / "plots"
    options = ["--vectors", "glove", "--no-bundled-labels", "--epochs", 3, "--work", tmp_path / "w"]
    run_command("train", files / "train", "--dev", files / "dev", "--out", model, *options)
    options = ["--model", model, "--baseline", model, "--json", "--plots", plots]
    report = json.loads(run_command("evaluate", files / "dev", *options))
    f1 = report["figures"]["F1"]
    assert 0.7 < f1["interval"][0] < f1["value"]
    assert report["figures"]["span F1"]["value"] > 0.75
    assert report["figures"]["pair F1"]["value"] > 0.7
    assert report["figures"]["pair F1 less the baseline's"] == {"value": 0, "interval": [0, 0]}
    assert report["model"] in (model / "README.md").read_text()
    assert {path.name for path in plots.iterdir()} == {"precision-recall.png", "calibration.png"}


def test_interrupted_run_resumes_to_the_same_model(config, tmp_path, monkeypatch):
    uninterrupted = train_model(replace(config, work_directory=tmp_path / "other")).version
    epochs = interrupt_at_epoch(2, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train_model(config)
    assert train_model(config).version == uninterrupted
    assert epochs.count(epochs[0]) == 1


def test_teacher_is_distilled_and_used_in_accurate_mode(config, tmp_path, monkeypatch):
    base = save_tiny_bert(tmp_path / "base", 0)
    config = replace(
        config, teacher=TransformerConfig(base), student_base=base, vectors=base, epochs=3
    )
    train_model(config)
    detector = Detector.load(Options(model=config.output_directory, accurate=True))
    assert detector.version.endswith("+accurate")
    assert [each.adr for each in detector.detect(POSTS)] == [True, False]

    scores = set(config.work_directory.glob("scores-*/*"))
    train_model(config)
    assert scores
    assert set(config.work_directory.glob("scores-*/*")) == scores


def test_fine_tuning_on_tweets_changes_only_the_tweet_network(config, files, tmp_path):
    tweets = tmp_path / "tweets"
    tweets.write_text(
        "\n".join(json.dumps(p) for p in generate_labelled_posts(300, 2) if "rating" not in p)
    )
    manifest = train_model(
        replace(config, files=(tweets,), dev=(), parent=PRETRAINED_DIRECTORY, epochs=1)
    )
    pretrained, tuned = load_model(PRETRAINED_DIRECTORY), load_model(config.output_directory)
    assert manifest.parent == pretrained.manifest.version != manifest.version
    assert torch.equal(tuned.cnn_lstm.output.weight, pretrained.cnn_lstm.output.weight)
    assert not torch.equal(tuned.multi_gru.output.weight, pretrained.multi_gru.output.weight)
    accurate = Detector.load(Options(model=config.output_directory, accurate=True))
    assert [each.adr for each in accurate.detect(POSTS)] == [True, False]


def test_fine_tuning_reads_a_sample_of_the_synthetic_posts(config, lexicon):
    config = replace(config, parent=PRETRAINED_DIRECTORY, bundled_labels=True)
    synthetic = load_dataset(config, lexicon).sources[-1]
    assert synthetic.posts == 4 * len(read_labelled_posts(config.files[0]))


@pytest.mark.parametrize(
    ("directories", "expected_terms"),
    [
        ([PRETRAINED_DIRECTORY], ["hives"]),
        ([PRETRAINED_DIRECTORY, FORMAT_1_DIRECTORY], ["hives"]),
        ([FORMAT_1_DIRECTORY], []),
    ],
)
def test_ensemble_labels_unlabelled_posts(directories, expected_terms, lexicon, terms, tmp_path):
    models = list(map(load_model, directories))
    teacher = Teacher.from_models(models, torch.device("cpu"), terms, tmp_path)
    # The networks drop the first two tokens, which must not shift the tags.
    examples = [build_example(LabelledPost(f"RT 🙂 {text}"), lexicon) for text in POSTS]
    report, benefit = teacher.add_labels(examples)
    assert report.outputs[ADR] > benefit.outputs[ADR]
    assert [span.term for span in report.spans if span.experienced > 0.5] == expected_terms
    is_tagged = report.tags[:, OUTSIDE] < 0.5
    assert list(compress(report.tokens, is_tagged)) == expected_terms


def test_training_distils_an_ensemble(config):
    train_model(replace(config, ensemble=(PRETRAINED_DIRECTORY, FORMAT_1_DIRECTORY), epochs=3))
    verdicts = Detector.load(Options(model=config.output_directory)).detect(POSTS)
    assert [each.adr for each in verdicts] == [True, False]
    assert len(list(config.work_directory.glob("scores-*"))) == 2


def test_training_accepts_a_glove_file(config, tmp_path):
    (tmp_path / "glove.txt").write_text("gave 1 0 0\ncured 0 1 0\nunseen 0 0 1\n")
    train_model(
        replace(config, vectors=str(tmp_path / "glove.txt"), punctuation=False, dev=(), epochs=4)
    )
    verdicts = Detector.load(Options(model=config.output_directory)).detect(POSTS)
    assert [each.adr for each in verdicts] == [True, False]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a", "adr": "maybe"}', r"line 2.*adr"),
        ('{"text": "a", "reactions": [{"start": 0, "end": 9}]}', "line 2.*outside the text"),
        ("text,adr", "line 2"),
    ],
)
def test_invalid_label_is_rejected_with_its_line_number(tmp_path, line, message):
    (tmp_path / "bad").write_text('{"text": "fine"}\n' + line)
    with pytest.raises(DataError, match=message):
        read_labelled_posts(tmp_path / "bad")


def test_the_synthetic_posts_have_spans_on_positives_only():
    posts = list(read_synthetic_tweets())
    assert len(posts) > 1000
    assert not [post.text for post in posts if post.reactions and not post.adr]


def test_vocabulary_order_is_deterministic(terms):
    vocabulary = build_vocabulary([list("hgfedcba")] * 3, terms, punctuation=True)
    assert "".join(vocabulary.words[3:11]) == "hgfedcba"


def test_generated_examples_are_new_and_repeatable(lexicon):
    posts = [msgspec.convert(post, LabelledPost) for post in generate_labelled_posts(100, 0)]
    examples = [build_example(post, lexicon) for post in posts]
    first, second = (
        [each.tokens for each in generate_unlabelled_examples(examples, 30, 0)] for _ in range(2)
    )
    assert first == second
    assert any(tokens not in [each.tokens for each in examples] for tokens in first)
