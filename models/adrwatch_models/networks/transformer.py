"""A pretrained encoder with task heads: the teacher in training, and the `accurate` network."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import msgspec
import torch
from torch import Tensor, nn
lazy from tokenizers import Tokenizer
lazy from transformers import AutoConfig, AutoModel, AutoTokenizer
lazy from transformers.utils import logging as transformers_logging

from adrwatch_models.errors import ModelError
from adrwatch_models.manifest import OUTPUTS, TAGS, TransformerConfig
from adrwatch_models.networks.layers import pad_rows
from adrwatch_models.networks.span_heads import SpanHeads
from adrwatch_models.text.cache import Memo
from adrwatch_models.text.normalization import HANDLE, LINK, normalize_token
from adrwatch_models.text.tokenizer import DRUG_TOKEN, is_punctuation

_MAX_SUBWORDS = 512
_MAX_WORD_LENGTH = 30
_PLACEHOLDER_TEXT = {DRUG_TOKEN: " Drug", HANDLE: " @", LINK: " http", "and": " and", "": ""}


class EncoderDescription(msgspec.Struct):
    """All of an encoder but its weights, so that it loads without the Hugging Face hub."""

    config: dict[str, Any]
    tokenizer: str
    start_id: int
    end_id: int
    padding_id: int


class Transformer(nn.Module):
    def __init__(
        self, config: TransformerConfig, description: EncoderDescription, encoder: Any = None
    ) -> None:
        """Without `encoder`, the weights are random until they are loaded."""
        super().__init__()
        self.config = config
        self.description = description
        self.encoder = encoder or AutoModel.from_config(
            AutoConfig.for_model(**description.config), add_pooling_layer=False
        )
        self.state_size: int = self.encoder.config.hidden_size
        self.output = nn.Linear(self.state_size, OUTPUTS)
        self.tagger = nn.Linear(self.state_size, len(TAGS))
        self.span_heads = SpanHeads(self.state_size, len(config.terms)) if config.terms else None
        self._tokenizer = Tokenizer.from_str(description.tokenizer)
        self._tokenizer.no_padding()
        self._get_subwords = Memo(self._encode_token).__getitem__

    @classmethod
    def load_base(cls, config: TransformerConfig, base: str | None = None) -> Transformer:
        """Load the pretrained encoder `base`, by default `config.base`, under untrained heads."""
        transformers_logging.set_verbosity_error()  # unused pretraining heads are expected
        transformers_logging.disable_progress_bar()
        base = base or config.base
        try:
            tokenizer = AutoTokenizer.from_pretrained(base)
            layer_count = AutoConfig.from_pretrained(base).num_hidden_layers
            encoder = AutoModel.from_pretrained(
                base,
                num_hidden_layers=min(config.layers or layer_count, layer_count),
                add_pooling_layer=False,
                attention_probs_dropout_prob=0.0,
            )
        except ImportError:
            raise
        except Exception as error:  # transformers raises many types for a missing model
            raise ModelError(f"Cannot load the transformer's base model {base}: {error}") from error
        description = EncoderDescription(
            encoder.config.to_diff_dict(),
            tokenizer.backend_tokenizer.to_str(),
            tokenizer.cls_token_id,
            tokenizer.sep_token_id,
            tokenizer.pad_token_id,
        )
        return cls(config, description, encoder)

    def forward(self, kinds: Sequence[str], posts: Sequence[Sequence[str]]) -> list[Tensor]:
        """Return the logits of each post, the state of each token, and the mask of the tokens."""
        device = self.output.weight.device
        encoded = [self._encode_post(*each) for each in zip(kinds, posts, strict=True)]
        rows, starts = zip(*encoded, strict=True)
        ids, mask = pad_rows(rows, device)
        ids = ids.masked_fill(~mask, self.description.padding_id)
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        indices, token_mask = pad_rows(starts, device)
        return [self.output(mean), torch.take_along_dim(states, indices[..., None], 1), token_mask]

    def _encode_post(self, kind: str, tokens: Sequence[str]) -> tuple[list[int], list[int]]:
        """Return the subword ids, and the index of each token's first subword."""
        prefix = [self.description.start_id, *self._get_subwords(kind), *self._get_subwords(":")]
        subwords = list(map(self._get_subwords, tokens))
        if len(prefix) + sum(map(len, subwords)) >= _MAX_SUBWORDS:
            subwords = [each[:1] for each in subwords]  # shorten every word and lose none
        ids = [*prefix, *chain.from_iterable(subwords)][: _MAX_SUBWORDS - 1]
        starts = list(accumulate(map(len, subwords[:-1]), initial=len(prefix)))
        if starts[-1] > len(ids):
            starts = [min(start, len(ids)) for start in starts]
        return [*ids, self.description.end_id], starts

    def _encode_token(self, token: str) -> list[int]:
        word = normalize_token(token)
        if token and is_punctuation(token):
            text = word
        elif not word and not token.isascii():  # an emoji
            text = token
        else:
            spelling = token.lower().replace("’", "'").lstrip("#")[:_MAX_WORD_LENGTH]
            text = _PLACEHOLDER_TEXT.get(word, " " + spelling)
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
