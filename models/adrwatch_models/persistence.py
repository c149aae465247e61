"""Loads and saves a model directory: a manifest, a vocabulary and safetensors weights."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from adrwatch_models.errors import ModelError
from adrwatch_models.extras import describe_import_failure
from adrwatch_models.manifest import (
    FORMAT,
    MANIFEST_FILE,
    VOCABULARY_FILE,
    Manifest,
    TransformerConfig,
    read_manifest,
    read_verified_file,
)
from adrwatch_models.networks.cnn_lstm import CnnLstm
from adrwatch_models.networks.multi_gru import MultiGru
from adrwatch_models.networks.transformer import EncoderDescription, Transformer
from adrwatch_models.text.vocabulary import Vocabulary, load_vocabulary

_TWEET_WEIGHTS_FILE = "multi_gru.safetensors"
_REVIEW_WEIGHTS_FILE = "cnn_lstm.safetensors"
_TRANSFORMER_WEIGHTS_FILE = "transformer.safetensors"
_ENCODER_FILE = "encoder.json"
#: Format 1 stores the transformer as a LoRA adapter on a base model from the hub.
_ADAPTER_FILE = "adapter.safetensors"
_ADAPTER_PREFIX = "encoder.base_model.model."
_ADAPTER_SCALE = 2

#: A matrix of this size is stored as int8, with one scale per row; other weights as float16.
_MIN_QUANTIZED_SIZE = 100_000
_SCALE_SUFFIX = ":scale"


@dataclass
class Model:
    manifest: Manifest
    vocabulary: Vocabulary
    multi_gru: MultiGru
    cnn_lstm: CnnLstm


def load_model(directory: Path) -> Model:
    manifest = read_manifest(directory)
    vocabulary = load_vocabulary(directory)
    model = Model(
        manifest,
        vocabulary,
        MultiGru(manifest.network, len(vocabulary)).eval(),
        CnnLstm(manifest.network, len(vocabulary)).eval(),
    )
    for network, name in (
        (model.multi_gru, _TWEET_WEIGHTS_FILE),
        (model.cnn_lstm, _REVIEW_WEIGHTS_FILE),
    ):
        _load_weights(network, _read_weights(directory, name, manifest), directory / name)
    return model


def load_transformer(directory: Path, base: str | None = None) -> Transformer:
    """Load the transformer in `directory`. `base` locates the base model of a format 1 adapter."""
    manifest = read_manifest(directory)
    if manifest.transformer is None:
        raise ModelError(f"The model in {directory} was trained without a transformer.")
    try:
        if manifest.format == 1:
            return _load_adapter(directory, manifest, manifest.transformer, base)
        content = read_verified_file(directory, _ENCODER_FILE, manifest)
        description = msgspec.json.decode(content, type=EncoderDescription)
        transformer = Transformer(manifest.transformer, description)
    except ImportError as error:
        raise ModelError(describe_import_failure(error, "accurate")) from error
    weights = _read_weights(directory, _TRANSFORMER_WEIGHTS_FILE, manifest)
    _load_weights(transformer, weights, directory / _TRANSFORMER_WEIGHTS_FILE)
    return transformer.eval()


def _load_adapter(
    directory: Path, manifest: Manifest, config: TransformerConfig, base: str | None
) -> Transformer:
    transformer = Transformer.load_base(config, base)
    saved = _read_weights(directory, _ADAPTER_FILE, manifest)
    # An adapter on another model of the same shape would give wrong results without an error.
    expected, actual = saved.pop("base_sample"), transformer.encoder.get_input_embeddings().weight
    if expected.shape != actual[:8].shape or not expected.allclose(actual[:8], atol=0.01):
        raise ModelError(f"The adapter was trained on {config.base}, not on {base}.")
    weights = transformer.state_dict()
    for key, tensor in saved.items():
        if not key.startswith(_ADAPTER_PREFIX):
            weights[key] = tensor
        elif ".lora_A." in key:
            layer = key.removeprefix(_ADAPTER_PREFIX).partition(".lora_A.")[0]
            update = saved[key.replace("lora_A", "lora_B")] @ tensor
            weights[f"encoder.{layer}.weight"] += _ADAPTER_SCALE * update
    _load_weights(transformer, weights, directory / _ADAPTER_FILE)
    return transformer.eval()


def save_model(model: Model, transformer: Transformer | None, directory: Path) -> None:
    """Write `directory`, and set the manifest's format, checksums and version."""
    files = {
        VOCABULARY_FILE: "\n".join([*model.vocabulary.words, ""]).encode(),
        _TWEET_WEIGHTS_FILE: serialize_weights(model.multi_gru),
        _REVIEW_WEIGHTS_FILE: serialize_weights(model.cnn_lstm),
    }
    if transformer is not None:
        files[_TRANSFORMER_WEIGHTS_FILE] = serialize_weights(transformer)
        files[_ENCODER_FILE] = msgspec.json.encode(transformer.description)
    manifest = model.manifest
    manifest.format, manifest.version = FORMAT, ""
    manifest.transformer = transformer.config if transformer else None
    manifest.files = {name: sha256(content).hexdigest() for name, content in files.items()}
    manifest.version = sha256(msgspec.json.encode(manifest)).hexdigest()[:12]
    files[MANIFEST_FILE] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content)


def serialize_weights(network: nn.Module) -> bytes:
    tensors = {}
    for key, weight in network.state_dict().items():
        weight = weight.cpu()
        if weight.dim() == 2 and weight.numel() >= _MIN_QUANTIZED_SIZE:
            scales = (weight.abs().amax(1, keepdim=True) / 127).clamp(min=1e-6).half()
            tensors[key] = (weight / scales).round().clamp(-127, 127).to(torch.int8)
            tensors[key + _SCALE_SUFFIX] = scales
        else:
            tensors[key] = weight.half()
    return safetensors.torch.save(tensors)


def _read_weights(directory: Path, name: str, manifest: Manifest) -> dict[str, Tensor]:
    try:
        saved = safetensors.torch.load(read_verified_file(directory, name, manifest))
    except SafetensorError as error:
        raise ModelError(f"{directory / name} is corrupt: {error}") from error
    return {
        key: tensor.float() * saved.get(key + _SCALE_SUFFIX, 1)
        for key, tensor in saved.items()
        if not key.endswith(_SCALE_SUFFIX)
    }


def _load_weights(network: nn.Module, saved: dict[str, Tensor], path: Path) -> None:
    weights = network.state_dict()
    for key in weights.keys() | saved.keys():
        if key not in weights or key not in saved or weights[key].shape != saved[key].shape:
            raise ModelError(f"{path} does not match the manifest's network, at {key}.")
        if not weights[key].copy_(saved[key]).sum().isfinite():
            raise ModelError(f"{path} is corrupt: {key} is not finite.")
