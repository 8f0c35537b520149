"""The task `embed` on ONNX Runtime: what sentence-transformers does around the graph."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models import _hub
from packcall.models._checks import numpy_dtype
from packcall.models._errors import LoadError, quote_names
from packcall.models._runtime import Session
from packcall.models._runtimes import texts
from packcall.models._runtimes.texts import read_settings

_POOLED = "sentence_embedding"
_STATES = ("token_embeddings", "last_hidden_state")
_MOST_TOKENS_A_RUN = 4096
_PAD_RATIO = 1.25

# Each takes the vectors of one text's tokens. They are in sentence-transformers' order.
_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(0),
    "mean": lambda tokens: tokens.sum(0) / len(tokens),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1, dtype="f4")),
    "lasttoken": lambda tokens: tokens[-1],
}
_OLD_KEYS = ("cls_token", "max_tokens", "mean_tokens", *list(_POOLINGS)[3:])
_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


def _origin_of(folder: Path) -> Path:
    """An export leaves the pooling behind, but names the repository that it was made from."""
    name = read_settings(folder, "config.json").get("_name_or_path", "")
    if (folder / "modules.json").is_file() or not _hub.is_plain_name(name):
        return folder
    try:
        return _hub.download_settings(name)
    except LoadError as error:
        raise LoadError(
            f"{_unknown_pooling(folder)}. It was made from {name}, but {error}"
        ) from error


def _unknown_pooling(folder: Path) -> str:
    return (
        f"{folder} has no modules.json to say how its tokens are pooled: give the options pooling, "
        f"one of {quote_names(_POOLINGS)}, and normalize, as its documentation says"
    )


def _declared_pooling(settings: Mapping[str, Any]) -> list[str]:
    if mode := settings.get("pooling_mode"):
        return [mode] if isinstance(mode, str) else list(mode)
    keys = [key.removesuffix("_tokens") for key, value in settings.items() if value is True]
    old = (f"pooling_mode_{key}".removesuffix("_tokens") for key in _OLD_KEYS)
    return [mode for mode, key in zip(_POOLINGS, old, strict=True) if key in keys]


class OnnxEmbedder(texts.EmbeddingSession):
    def __init__(
        self,
        graph: Session,
        path: Path,
        pooling: str | None = None,
        normalize: bool | None = None,
        max_length: int | None = None,
        prompt: str | None = None,
    ) -> None:
        places = [path.absolute().parent, path.absolute().parent.parent]
        folder = next((place for place in places if (place / "tokenizer.json").is_file()), None)
        if folder is None:
            raise LoadError(f"the task 'embed' needs a tokenizer.json beside {path}, or one above")
        self._graph = graph
        self._types = {feed.key: numpy_dtype(feed.type) for feed in graph.inputs}
        outputs = [fetch.key for fetch in graph.outputs]
        candidates = _STATES if pooling else (_POOLED, *_STATES)
        self._fetch = [name for name in candidates if name in outputs][:1]
        if not self._fetch or self._types.keys() - set(_INPUTS):
            raise LoadError(
                f"{path} is no text encoder: it takes {quote_names(self._types)} and gives "
                f"{quote_names(outputs)}; export it for feature-extraction, or load it with no task"
            )
        graph.prepare(self._fetch)

        origin = folder if pooling else _origin_of(folder)
        library = read_settings(origin, "config_sentence_transformers.json")
        default = library.get("prompts", {}).get(library.get("default_prompt_name"))
        self._prompt = (default or "") if prompt is None else prompt
        self._kept, self._is_unit = library.get("truncate_dim"), bool(normalize)
        self._read_modules(origin, pooling)
        encoder = read_settings(origin, "sentence_bert_config.json")
        self._lowers = encoder.get("do_lower_case", False)
        self._read_tokenizer(folder, max_length, encoder.get("max_seq_length"))
        super().__init__(len(self._encode(self._tokenize(["width"]))[0]))

    def _read_modules(self, origin: Path, pooling: str | None) -> None:
        modules = {
            m["type"].rpartition(".")[2]: m["path"] for m in read_settings(origin, "modules.json")
        }
        self._normalizes = "Normalize" in modules
        self._poolings: list[Callable[[Any], Any]] = []
        if self._fetch == [_POOLED]:
            return
        if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
            raise LoadError(
                f"the model goes on with {quote_names(sorted(others))}, which its graph lacks: "
                f"export it with a {_POOLED} output, or load its safetensors"
            )
        settings = (
            read_settings(origin / modules["Pooling"], "config.json")
            if "Pooling" in modules
            else {}
        )
        modes = [pooling] if pooling else _declared_pooling(settings)
        if not modes and "Pooling" in modules:
            raise LoadError(f"{origin / modules['Pooling']} has no config.json: copy it too")
        if not modes:
            raise LoadError(_unknown_pooling(origin))
        if set(modes) - _POOLINGS.keys():
            raise LoadError(
                f"unknown pooling {quote_names(modes)}; there are {quote_names(_POOLINGS)}"
            )
        if self._prompt and settings.get("include_prompt") is False:
            raise LoadError("the model pools without its prompt: load its safetensors")
        self._poolings = [_POOLINGS[mode] for mode in modes]

    def _read_tokenizer(self, folder: Path, max_length: int | None, declared: int | None) -> None:
        tokenizers = import_optional("tokenizers", "onnx", "the task 'embed'")
        described = read_settings(folder, "tokenizer.json")
        config, own = (
            read_settings(folder, "config.json"),
            read_settings(folder, "tokenizer_config.json"),
        )
        if "do_lower_case" in own and "lowercase" in (described.get("normalizer") or ()):
            described["normalizer"]["lowercase"] = own["do_lower_case"]  # as transformers does
        limits = (config.get("max_position_embeddings"), own.get("model_max_length"))
        most = min((int(limit) for limit in limits if limit and limit < 1e9), default=None)
        texts.check_length(max_length, config.get("max_position_embeddings"))
        self._pad = config.get("pad_token_id") or 0
        # The file's own settings are those of its last use.
        described["padding"] = described["truncation"] = None
        if length := max_length or declared or most:
            side = own.get("truncation_side", "right").capitalize()
            described["truncation"] = {
                "max_length": length,
                "direction": side,
                "strategy": "LongestFirst",
                "stride": 0,
            }
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(described))
        # From version 1 on it must be compiled, and has no slower form.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._encode_all = getattr(
            self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch
        )

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        tokens = self._tokenize(texts.checked(feeds[texts.TEXTS]))
        if len(tokens) == 1:
            return {texts.EMBEDDINGS: self._encode(tokens)[0][None]}
        vectors = np.empty((len(tokens), self.width), np.float32)
        for rows in self._groups(tokens):
            vectors[rows] = self._encode([tokens[row] for row in rows])
        return {texts.EMBEDDINGS: vectors}

    def close(self) -> None:
        self._graph.close()

    def _tokenize(self, items: list[str]) -> list[list[int]]:
        items = [self._prompt + (text.lower() if self._lowers else text) for text in items]
        if len(items) == 1:  # quicker than waking the tokenizer's threads
            return [list(self._tokenizer.encode(items[0]).ids)]
        return [list(encoding.ids) for encoding in self._encode_all(items)]

    def _groups(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Texts of like length run together, as padding costs what tokens do."""
        ratio = _PAD_RATIO if "attention_mask" in self._types else 1
        rows: list[int] = []
        for row in sorted(range(len(tokens)), key=lambda each: len(tokens[each])):
            length = len(tokens[row])
            is_full = length * (len(rows) + 1) > _MOST_TOKENS_A_RUN
            if rows and (is_full or length > ratio * len(tokens[rows[0]])):
                yield rows
                rows = []
            rows.append(row)
        if rows:
            yield rows

    def _encode(self, tokens: list[list[int]]) -> list[Any]:
        """The longest is last."""
        longest = len(tokens[-1])
        # One array for all inputs: a run leaves the caches cold, so each numpy call is slow.
        inputs = np.zeros((len(_INPUTS), len(tokens), longest), np.int64)
        for row, each in enumerate(tokens):
            inputs[0, row] = each + [self._pad] * (longest - len(each))
            inputs[1, row, : len(each)] = 1
        if "position_ids" in self._types:
            inputs[3] = np.arange(longest)
        feeds = {
            name: inputs[_INPUTS.index(name)].astype(kind, copy=False)
            for name, kind in self._types.items()
        }
        result = self._graph.run(feeds, self._fetch)[self._fetch[0]].astype(np.float32, copy=False)
        return [self._finish(result[row], len(each)) for row, each in enumerate(tokens)]

    def _finish(self, states: Any, length: int) -> Any:
        parts = [pool(states[:length]) for pool in self._poolings] or [states]
        vector = parts[0] if len(parts) == 1 else np.concatenate(parts)
        vector = (_unit(vector) if self._normalizes else vector)[: self._kept]
        return _unit(vector) if self._is_unit else vector


def _unit(vector: Any) -> Any:
    return vector / max(math.sqrt(vector @ vector), 1e-12)
