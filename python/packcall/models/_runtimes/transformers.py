"""Any task of transformers' pipelines."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from packcall.models._errors import LoadError, TensorError, quote_names, suggest
from packcall.models._runtime import BuiltInSession, Form, Runtime, Session
from packcall.models._runtimes import pretrained, texts
from packcall.models._runtimes.generation import pieces_of
from packcall.models._tensors import Feed, Fetch

_GENERATION = "text-generation"
_OF_STRINGS = (
    *("text-classification", "token-classification", "zero-shot-classification"),
    *("feature-extraction", "fill-mask", "text-to-audio"),
)
_PARAMETERS, _RESULTS, _PAIRS = "parameters", "results", "text_pair"
_SECOND = (_PAIRS, "textPair")


class TransformersRuntime(Runtime):
    """Loads a folder for a task, which is what chooses this runtime."""

    name = "transformers"

    def open(
        self,
        source: Path,
        *,
        task: str | None = None,
        device: str = "cpu",
        dtype: str = "auto",
        **parameters: Any,
    ) -> Session:
        """Load a model; the other options are the pipeline's, as docs/text-models.md describes."""
        library = pretrained.library()
        known = ["embed", "rerank", *library.pipelines.get_supported_tasks()]
        if task not in known[2:]:
            raise LoadError(f"unknown task {task!r}{suggest(task, known)}; there are {known}")
        if foreign := parameters.keys() & {"trust_remote_code", "model_kwargs", "threads"}:
            raise LoadError(f"a task on transformers does not take {quote_names(foreign)}")
        pretrained.check_device(device)
        task, settings, _ = library.pipelines.check_task(task)
        config = pretrained.read_config(source)
        classes = [auto for auto in settings["pt"] if type(config) in auto._model_mapping]
        if not classes:
            raise LoadError(f"{source} holds a {config.model_type} model, which cannot do {task!r}")
        module = pretrained.read_whole(classes[0], source, dtype=dtype)
        pretrained.check_head(source, module, str(task))
        parts = ("tokenizer", "image_processor", "feature_extractor", "processor")
        places = dict.fromkeys(parts, str(source))
        pipeline = library.pipeline(task, module, device=device, **{**places, **parameters})
        pretrained.check_tokenizer(source, pipeline.tokenizer)
        if getattr(pipeline, "entailment_id", 0) == -1:  # it would take the last label for that
            raise LoadError(
                f"{source} has no label 'entailment', which {task!r} needs: use a model that was "
                "trained on NLI"
            )
        return _PipelineSession(str(task), pipeline)


class _Parameters:
    """A call's own. Batching would take the lists in a dict for rows."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Parameters) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return repr(self.values)

    def _key(self) -> object:
        """An array's repr leaves items out."""
        text = repr(self)
        return id(self) if "..." in text else text


def _separate_pairs(feeds: dict[str, Any]) -> None:
    """The library's form of a pair is a dict. Two lists of texts can be checked and merged."""
    given = feeds[texts.TEXTS]
    rows = given if isinstance(given, list | tuple) else [given]
    if rows and all(isinstance(row, Mapping) and row.keys() - _SECOND == {"text"} for row in rows):
        firsts = [row["text"] for row in rows]
        seconds = [next((row[key] for key in _SECOND if key in row), None) for row in rows]
        feeds[texts.TEXTS] = firsts if rows is given else firsts[0]
        if any(second is not None for second in seconds):
            feeds[_PAIRS] = seconds
    texts.as_list(feeds, _PAIRS)


class _PipelineSession(BuiltInSession):
    def __init__(self, task: str, pipeline: Any) -> None:
        self.task, self._pipeline = task, pipeline
        self._idle: list[Any] = []
        self._input = "inputs" if task not in (*_OF_STRINGS, _GENERATION) else texts.TEXTS
        first = texts.text_feed() if task in _OF_STRINGS else Feed(self._input)
        self.inputs, self.may_omit = [first, Feed(_PARAMETERS)], [_PARAMETERS]
        if task == "text-classification":
            self.optional_inputs = [texts.text_feed(_PAIRS)]
        self.outputs = [Fetch(_RESULTS)]

    def arrange(self, feeds: dict[str, Any]) -> Form:
        """Any other name is a parameter of the pipeline's."""
        if self.optional_inputs and "text" in feeds and self._input not in feeds:  # a lone pair
            feeds[self._input] = {key: feeds.pop(key) for key in ("text", *_SECOND) if key in feeds}
        if self._input not in feeds:
            return Form.ROWS
        given = feeds.pop(_PARAMETERS, None) or {}
        if not isinstance(given, Mapping):
            raise TensorError(
                f"expected the pipeline's parameters by name, got a {type(given).__name__}: give "
                "keywords or a dict, such as candidate_labels=[...]"
            )
        inputs = [self._input, *(feed.key for feed in self.optional_inputs)]
        values = {**given, **{name: feeds.pop(name) for name in list(feeds) if name not in inputs}}
        if self.optional_inputs:
            _separate_pairs(feeds)
        items = feeds[self._input]
        first = items[0] if isinstance(items, list | tuple) and items else None
        if self._input == texts.TEXTS and not (isinstance(first, dict) and "role" in first):
            form = texts.as_list(feeds, self._input)
        elif self._input != texts.TEXTS and isinstance(items, list):
            form = Form.ROWS
        else:  # one conversation, image or recording
            feeds[self._input], form = [items], Form.ONE
        if self.task == _GENERATION and values.pop("stream", True) and form is Form.ONE:
            values["stream"], form = True, Form.STREAM
        if values:
            feeds[_PARAMETERS] = _Parameters(values)
        return form

    def example(self) -> dict[str, Any] | None:
        mask = getattr(self._pipeline.tokenizer, "mask_token", None)
        examples: dict[str | None, dict[str, Any]] = {
            _GENERATION: {texts.TEXTS: "warm up"},
            "fill-mask": {texts.TEXTS: [f"warm {mask}"]},
            "zero-shot-classification": {
                texts.TEXTS: ["warm up"],
                _PARAMETERS: {"candidate_labels": ["a", "b"]},
            },
        }
        return examples.get(self.task)

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        items = feeds[self._input]
        parameters = dict(feeds[_PARAMETERS].values) if _PARAMETERS in feeds else {}
        if self._input == texts.TEXTS and all(isinstance(item, str | bytes) for item in items):
            items = texts.checked(items)
        if _PAIRS in feeds:
            pairs = zip(items, texts.checked(feeds[_PAIRS]), strict=True)
            items = [{"text": text, _PAIRS: second} for text, second in pairs]
        if parameters.pop("stream", False):
            if parameters.setdefault("return_full_text", False):
                raise TensorError("a stream has only the new text: for all, give stream=False")
            generate = functools.partial(self._call, items[0], **parameters)
            return {_RESULTS: [pieces_of(generate, self._pipeline.tokenizer, parameters)]}
        results = self._call(items, **parameters) if items else []
        is_unwrapped = self.task == "fill-mask" and len(items) == 1
        return {_RESULTS: [results] if is_unwrapped else results}

    def _call(self, inputs: Any, **parameters: Any) -> Any:
        with self._borrowed() as pipeline:
            return pipeline(inputs, **parameters)

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[Any]:
        """A call changes its tokenizer's truncation, so calls that overlap each need their own."""
        try:
            pipeline = self._idle.pop()
        except IndexError:
            pipeline = copy.copy(self._pipeline)
            pipeline.tokenizer = copy.deepcopy(pipeline.tokenizer)
        try:
            yield pipeline
        finally:
            self._idle.append(pipeline)
