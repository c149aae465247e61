"""The base class of the torch predictors: batches posts by length and windows long ones."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from adrwatch_models.document import SpanPrediction
from adrwatch_models.inference.predictor import MIN_TAG_LOGIT, NetworkInput, Predictions, Tokens
from adrwatch_models.inference.spans import SpanCodec, SpanRow, decode_ranges
from adrwatch_models.inference.windows import shift_span, split_windows
from adrwatch_models.manifest import ADR, OUTPUTS, Kind
from adrwatch_models.networks.layers import copy_to_device
from adrwatch_models.networks.span_heads import SpanHeads
from adrwatch_models.networks.tagger import TaggerOutput

_GPU_BATCH_FACTOR = 16


class TorchPredictor(ABC):
    kind: Kind
    device: torch.device
    span_heads: SpanHeads | None
    span_codec: SpanCodec
    #: A longer post is split into windows.
    window_tokens: int
    #: The padded size of a batch on a CPU, whose cache determines the best value.
    batch_tokens: int

    @abstractmethod
    def run_batch(self, posts: Sequence[Tokens]) -> tuple[Tensor, list[Tensor]]:
        """Return the logits of `posts`, and the per-row tensors that `run_tagger` takes."""

    @abstractmethod
    def run_tagger(self, states: list[Tensor]) -> TaggerOutput: ...

    @abstractmethod
    def find_token_indices(self, tokens: Tokens) -> Sequence[int]:
        """Return the index in `tokens` of each word that the network reads."""

    @property
    def analyzes_spans(self) -> bool:
        return self.span_heads is not None

    @property
    def uses_half_precision(self) -> bool:
        return self.device.type == "cuda"

    def map_batches[Post: Sequence[object], T](
        self, posts: Sequence[Post], run_batch: Callable[[Sequence[Post]], T]
    ) -> Iterable[tuple[list[int], T]]:
        """Run posts of similar length together; return each batch's indices and result."""

        def run_group(group: list[int]) -> tuple[list[int], T]:
            with torch.autocast(self.device.type, torch.float16, enabled=self.uses_half_precision):
                return group, run_batch([posts[index] for index in group])

        lengths, max_tokens = [len(post) + 1 for post in posts], self.batch_tokens
        if self.device.type == "cpu":
            return map(run_group, group_by_length(lengths, max_tokens))
        # Fetching a result synchronizes with the GPU, so every batch is queued first.
        return list(map(run_group, group_by_length(lengths, max_tokens * _GPU_BATCH_FACTOR)))

    def predict_posts(
        self, posts: Sequence[NetworkInput], min_tag_logit: float = np.inf
    ) -> Predictions:
        # A long post's first window takes its row, and the others are appended.
        rows = list(posts)
        owners: list[tuple[int, int]] = []
        for index, post in enumerate(posts):
            if len(post.tokens) > self.window_tokens:
                (_, rows[index]), *later_windows = split_windows(post, self.window_tokens)
                rows += [window for _, window in later_windows]
                owners += [(index, offset) for offset, _ in later_windows]
        logits, spans, tags = self._predict_rows(rows, min_tag_logit)
        for row, (index, offset) in enumerate(owners, len(posts)):
            np.maximum(logits[index], logits[row], out=logits[index])
            tags.pop(row, None)
            if row in spans:
                spans.setdefault(index, []).extend(
                    shift_span(span, offset) for span in spans.pop(row)
                )
        return Predictions(logits[: len(posts)], spans, tags)

    @torch.inference_mode()
    def _predict_rows(self, rows: Sequence[NetworkInput], min_tag_logit: float) -> Predictions:
        predictions = Predictions(np.zeros((len(rows), OUTPUTS), np.float32), {}, {})
        tokens = [row.tokens for row in rows]
        for group, (logits, states) in self.map_batches(tokens, self.run_batch):
            predictions.logits[group, : logits.shape[1]] = logits.cpu().numpy()
            selected = np.flatnonzero(predictions.logits[group, ADR] >= min_tag_logit)
            if len(selected):
                selection = copy_to_device(selected, self.device)
                output = self.run_tagger([each.index_select(0, selection) for each in states])
                indices = [group[index] for index in selected.tolist()]
                if output.post_logits is not None:
                    first = predictions.logits[indices]
                    mean = (first + output.post_logits.cpu().numpy()) / 2
                    is_refined = first[:, [ADR]] >= MIN_TAG_LOGIT
                    predictions.logits[indices] = np.where(is_refined, mean, first)
                self._predict_spans(output, indices, rows, predictions)
        return predictions

    def _predict_spans(
        self,
        output: TaggerOutput,
        indices: Sequence[int],
        rows: Sequence[NetworkInput],
        predictions: Predictions,
    ) -> None:
        """Fill in the tags and spans of `predictions` for the `indices` of `rows`."""
        tags = output.tag_logits.softmax(-1).cpu().numpy()
        token_indices = [self.find_token_indices(rows[index].tokens) for index in indices]
        spans: list[list[SpanPrediction]] = [[] for _ in indices]
        for row, first, last, probability in decode_ranges(tags, output.mask.cpu().numpy()):
            if words := token_indices[row]:
                spans[row].append(SpanPrediction(words[first], words[last] + 1, probability))
        span_rows = []
        for row, index in enumerate(indices):
            tokens, drugs, given_spans = rows[index]
            if given_spans is not None:
                spans[row] = list(map(replace, given_spans))
            predictions.spans[index], predictions.tags[index] = spans[row], tags[row]
            span_rows.append(SpanRow(tokens, token_indices[row], drugs, spans[row]))
        if self.span_heads and any(spans):
            batch = self.span_codec.encode_spans(span_rows, self.device)
            self.span_codec.fill_predictions(
                self.span_heads(output.states, output.mask, batch),
                [(span, each.drugs) for row, each in enumerate(span_rows) for span in spans[row]],
            )


def group_by_length(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Group the indices of similar `lengths`; each group pads to at most `max_tokens` in total."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    start = 0
    while start < len(order):
        size = bisect_right(
            range(start + 1, len(order)),
            max_tokens,
            key=lambda last: (last - start + 1) * lengths[order[last]],
        )
        yield order[start : (start := start + size + 1)]
