import json
import shutil
from pathlib import Path

import pytest

from adrwatch_models import Detector, Options
from adrwatch_models.errors import ModelError
from adrwatch_models.manifest import PRETRAINED_DIRECTORY
from adrwatch_models.persistence import load_model, load_transformer, save_model
from support.tiny import save_tiny_bert

#: Release 0.1.0 trained `model` on synthetic posts with an adapter on `base`, and gave `scores`.
FORMAT_1_DIRECTORY = Path(__file__).parent / "format_1"


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(PRETRAINED_DIRECTORY, tmp_path / "model")


def test_pretrained_model_is_within_the_size_limit():
    sizes = {path.name: path.stat().st_size for path in PRETRAINED_DIRECTORY.iterdir()}
    assert sum(sizes.values()) <= 40e6


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("multi_gru.safetensors", "corrupt"),
        ("vocabulary.txt", "corrupt"),
        ("manifest.json", "not a valid manifest"),
    ],
)
def test_truncated_file_is_rejected(directory, name, message):
    (directory / name).write_bytes((directory / name).read_bytes()[:-9])
    with pytest.raises(ModelError, match=message):
        load_model(directory)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3"),
        ({"shape": {"hidden": 32}}, "does not match"),
        ({"decisions": {}}, "both tweets and reviews"),
    ],
)
def test_incompatible_manifest_is_rejected(directory, change, message):
    manifest = directory / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        load_model(directory)


def test_error_names_the_missing_directory_or_base_model(tmp_path):
    with pytest.raises(ModelError, match="nowhere"):
        load_model(tmp_path / "nowhere")
    with pytest.raises(ModelError, match="base model"):
        load_transformer(FORMAT_1_DIRECTORY / "model", str(tmp_path))


def load_format_1_detector(directory, *, accurate, base=FORMAT_1_DIRECTORY / "base"):
    return Detector.load(Options(model=directory, accurate=accurate, accurate_base=str(base)))


@pytest.mark.parametrize("mode", ["default", "accurate"])
def test_format_1_model_gives_its_released_scores_also_after_saving(tmp_path, mode):
    expected = json.loads((FORMAT_1_DIRECTORY / "scores.json").read_text())
    original = FORMAT_1_DIRECTORY / "model"
    transformer = load_transformer(original, str(FORMAT_1_DIRECTORY / "base"))
    save_model(load_model(original), transformer, tmp_path)
    for directory in original, tmp_path:
        detector = load_format_1_detector(directory, accurate=mode == "accurate")
        scores = [verdict.score for verdict in detector.detect(expected["posts"])]
        assert scores == pytest.approx(expected[mode], abs=0.006)
    assert expected["default"] != expected["accurate"]


def test_format_1_spans_get_a_term_and_a_drug():
    detector = load_format_1_detector(FORMAT_1_DIRECTORY / "model", accurate=False)
    [verdict] = detector.detect(["prozac gave me hives today"])
    assert ("fluoxetine", "hives") in [(each.drug, each.term) for each in verdict.reactions]


def test_format_1_adapter_is_refused_on_another_base_model(tmp_path):
    with pytest.raises(ModelError, match="was trained on"):
        load_format_1_detector(
            FORMAT_1_DIRECTORY / "model", accurate=True, base=save_tiny_bert(tmp_path, 1)
        )
