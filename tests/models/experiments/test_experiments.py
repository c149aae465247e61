"""Every experiment, at a tiny size on synthetic posts."""

import gzip
import json

import pytest
from typer.testing import CliRunner

from adrwatch.cli import app
from adrwatch_models.errors import DataError
from adrwatch_models.experiments.config import Experiment
from support.tiny import generate_labelled_posts, interrupt_at_epoch, save_tiny_bert


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpora")
    for seed, split in enumerate(["train", "dev", "test", "extra"]):
        posts = [post for post in generate_labelled_posts(160, seed) if "adr" in post]
        tweets = [p | {"month": f"2013-0{n % 9 + 1}"} for n, p in enumerate(posts[::2])]
        for kind, rows in ("tweets", tweets), ("reviews", posts[1::2]):
            (directory / kind).mkdir(exist_ok=True)
            (directory / kind / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    rated = "\n".join(
        json.dumps(post) for post in generate_labelled_posts(600, 9) if "adr" not in post
    )
    (directory / "reviews/rated.jsonl.gz").write_bytes(gzip.compress(rated.encode()))
    save_tiny_bert(directory / "bert", 0)
    return directory


def run_reproduce(corpora, directory, *arguments):
    sizes = "--seeds", 1, "--tweet-epochs", 2, "--review-epochs", 2, "--folds", 2, "--repeats", 1
    encoders = "--bert", corpora / "bert", "--encoder", corpora / "bert"
    directories = "--out", directory / "out", "--work", directory / "work"
    command = list(map(str, ["reproduce", corpora, *sizes, *encoders, *directories, *arguments]))
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def read_table(directory, experiment):
    lines = (directory / f"out/{experiment}.md").read_text("utf-8").splitlines()[4:]
    return {name: rest for name, *rest in (line.strip("| ").split(" | ") for line in lines)}


def test_every_experiment_writes_its_table(corpora, tmp_path):
    printed = run_reproduce(corpora, tmp_path, "--weak-epochs", 10, "--seeds", 2)
    assert all(f"## {experiment}\n" in printed for experiment in Experiment)
    assert {path.name for path in tmp_path.glob("out/*.png")} == {"clusters.png", "curve.png"}
    ablation = read_table(tmp_path, "ablation")
    assert len({tuple(metrics[:2]) for metrics in ablation.values()}) == len(ablation) == 6
    assert read_table(tmp_path, "vectors")["GloVe, frozen"] == ablation["+ QA (the whole model)"]
    for experiment in "pre-training", "cross-validation", "curve":
        assert len(read_table(tmp_path, experiment)) == 7
    accuracy = {
        name: float(row[0].split()[0]) for name, row in read_table(tmp_path, "pre-training").items()
    }
    assert accuracy["SVM"] > 90
    assert accuracy["WSM-CNN"] > accuracy["CNN-rand"]


def test_interrupted_experiment_resumes_with_the_same_result(corpora, tmp_path, monkeypatch):
    uninterrupted = run_reproduce(corpora, tmp_path / "other", "pre-training")
    epochs = interrupt_at_epoch(6, monkeypatch)
    assert run_reproduce(corpora, tmp_path, "pre-training") == ""
    assert run_reproduce(corpora, tmp_path, "pre-training") == uninterrupted
    assert len(epochs) == len(set(epochs)) + 1


def test_too_many_folds_are_rejected(corpora, tmp_path):
    with pytest.raises(DataError, match=r"`folds` must be at most .* got 500"):
        run_reproduce(corpora, tmp_path, "cross-validation", "--folds", 500)
