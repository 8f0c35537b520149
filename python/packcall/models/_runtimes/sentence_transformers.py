"""The tasks `embed` and `rerank`, on sentence-transformers."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._errors import LoadError, TensorError
from packcall.models._runtime import BuiltInSession, Form, Runtime, Session
from packcall.models._runtimes import pretrained, texts
from packcall.models._runtimes.texts import EMBEDDINGS, TEXTS, read_settings
from packcall.models._tensors import Fetch

_CLASSES = {"embed": "SentenceTransformer", "rerank": "CrossEncoder"}
_OTHER_HEAD = re.compile("For(TokenCl|QuestionAns|ConditionalGen|CausalLM)|LMHeadModel")
_QUERY, _SCORES = "query", "scores"


class SentenceTransformersRuntime(Runtime):
    """Loads a folder for one of its two tasks, which is what chooses this runtime."""

    name = "sentence-transformers"

    def open(
        self,
        source: Path,
        *,
        task: str | None = None,
        device: str = "cpu",
        max_length: int | None = None,
        prompt: str | None = None,
        normalize: bool = False,
    ) -> Session:
        """Load a model; docs/text-models.md describes the options."""
        if task not in _CLASSES:
            raise LoadError(f"task={task!r}: this runtime's tasks are 'embed' and 'rerank'")
        if normalize and task != "embed":
            raise LoadError("the option normalize is for the task 'embed'")
        _check_kind(source, task)
        library = import_optional("sentence_transformers", self.name, f"the task {task!r}")
        pretrained.check_device(device)
        if (source / "config.json").is_file():
            pretrained.read_config(source)
        model = getattr(library, _CLASSES[task])(
            str(source),
            device=device,
            local_files_only=True,
            model_kwargs={"use_safetensors": True},
        )
        if (inner := model.transformers_model) is not None:
            folder = Path(inner.name_or_path)
            pretrained.read_whole(type(inner), folder)  # the library does not say what was missing
            pretrained.check_head(folder, inner, task)
            pretrained.check_tokenizer(folder, model.tokenizer)
        if max_length is not None:
            texts.check_length(
                max_length, getattr(inner and inner.config, "max_position_embeddings", None)
            )
            model.max_seq_length = max_length
        settings = {"prompt": prompt, "show_progress_bar": False}
        if task == "rerank" and model.num_labels != 1:
            raise LoadError(
                f"{source} gives {model.num_labels} scores for a pair, and a reranker gives one: "
                "use the task 'text-classification'"
            )
        if task == "rerank":
            return _Reranker(model, settings)
        return _Embedder(model, {**settings, "normalize_embeddings": normalize})


def _check_kind(folder: Path, task: str) -> None:
    """The library would drop one kind of head, or make up the other."""
    modules = read_settings(folder, "modules.json")
    for module in modules:
        if not module["type"].startswith("sentence_transformers."):
            raise LoadError(
                f"{folder} has code of its own, {module['type']}: if you trust it, build the model "
                "in a Python function and load that"
            )
    built_as = " ".join(read_settings(folder, "config.json").get("architectures") or ())
    usual = _CLASSES["embed" if modules else "rerank" if "ForSequenceCl" in built_as else task]
    if task == "embed" and not modules and _OTHER_HEAD.search(built_as):
        usual = built_as
    kind = read_settings(folder, "config_sentence_transformers.json").get("model_type", usual)
    if kind != _CLASSES[task]:
        kind = "classifier or a reranker" if kind == _CLASSES["rerank"] else kind
        raise LoadError(
            f"{folder} holds a {kind}, and the task {task!r} needs a {_CLASSES[task]}: use a model "
            "that was trained for this"
        )


class _Embedder(texts.EmbeddingSession):
    def __init__(self, model: Any, settings: dict[str, Any]) -> None:
        self._model, self._settings = model, settings
        # The first run also sets the tokenizer up, which two threads cannot do at once.
        super().__init__(model.encode(["width"], **settings).shape[1])

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        vectors = self._model.encode(texts.checked(feeds[TEXTS]), **self._settings)
        return {EMBEDDINGS: np.asarray(vectors, np.float32).reshape(-1, self.width)}


class _Reranker(BuiltInSession):
    task = "rerank"

    def __init__(self, model: Any, settings: dict[str, Any]) -> None:
        self._model, self._settings = model, settings
        model.predict([("query", "text")], **settings)  # as for embedding
        self.inputs = [texts.text_feed(_QUERY), texts.text_feed()]
        self.outputs = [Fetch(_SCORES, shape=["batch"], type="float32")]

    def arrange(self, feeds: dict[str, Any]) -> Form:
        """Each text gets its own query, so that batching can join calls with different ones."""
        form = texts.as_list(feeds, TEXTS)
        if texts.as_list(feeds, _QUERY) is Form.ONE:
            feeds[_QUERY] *= len(feeds[TEXTS]) if isinstance(feeds.get(TEXTS), list) else 1
        elif len(feeds) == 1 and isinstance(pairs := next(iter(feeds.values())), list):
            if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
                raise TensorError("expected a query and a list of texts, or a list of such pairs")
            feeds.clear()
            feeds[_QUERY], feeds[TEXTS] = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        return form

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        pairs = list(zip(texts.checked(feeds[_QUERY]), texts.checked(feeds[TEXTS]), strict=True))
        scores = self._model.predict(pairs, **self._settings) if pairs else []
        return {_SCORES: np.asarray(scores, np.float32)}
