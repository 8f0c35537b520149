"""Turns a pipeline's generation, which pushes tokens, into an iterator of text that pulls them."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from packcall.models._errors import TensorError

_WAKE_SECONDS = 0.05  # a blocked thread sees a deadline only when it wakes
_MOST_RETRACTED = len(" n'")


class _Abandoned(BaseException):
    """Ends the generation of a stream that has been closed."""


class _Streamer:
    """What transformers gives each new token. It then waits until more is asked for."""

    def __init__(self, tokenizer: Any, parameters: Mapping[str, Any]) -> None:
        self.made: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._tokenizer = tokenizer
        self._tokens: list[int] | None = None
        cleans = parameters.get("clean_up_tokenization_spaces")
        self._cleans = tokenizer.clean_up_tokenization_spaces if cleans is None else cleans
        self._skips = parameters.get("skip_special_tokens") is not False

    def put(self, tokens: Any) -> None:
        if self._tokens is None:  # the prompt
            if len(tokens) > 1:
                raise TensorError("a stream has one sequence: for more, give stream=False")
            self._tokens = []
            return
        self._tokens += tokens.reshape(-1).tolist()
        text = self._tokenizer.decode(
            self._tokens, skip_special_tokens=self._skips, clean_up_tokenization_spaces=self._cleans
        )
        # A character can span tokens, and the clean-up can take back a space.
        self.made.put(text.rstrip("\ufffd")[: -_MOST_RETRACTED if self._cleans else None])
        if not self.wanted.get():
            raise _Abandoned

    def end(self) -> None:
        pass


def pieces_of(
    generate: Callable[..., Any], tokenizer: Any, parameters: Mapping[str, Any]
) -> Iterator[str]:
    """The pieces add up to the pipeline's own text. A token is made only when one is asked for."""
    streamer = _Streamer(tokenizer, parameters)

    def work() -> None:
        try:
            streamer.made.put(generate(streamer=streamer))
        except BaseException as error:
            streamer.made.put(error)

    sent = ""
    try:
        threading.Thread(target=work, name="packcall-generation", daemon=True).start()
        while True:
            made = None
            while made is None:
                with contextlib.suppress(queue.Empty):
                    made = streamer.made.get(timeout=_WAKE_SECONDS)
            if isinstance(made, ValueError) and "`streamer`" in str(made):
                raise TensorError("beam search cannot be streamed: give stream=False") from made
            if isinstance(made, BaseException):
                raise made
            text = made if isinstance(made, str) else made[0]["generated_text"]
            if text.startswith(sent) and text != sent:
                piece, sent = text[len(sent) :], text
                yield piece
            if not isinstance(made, str):
                break
            streamer.wanted.put(True)
    finally:
        streamer.wanted.put(False)
    if sent != text:
        raise TensorError("this tokenizer rewrites text that has been sent: give stream=False")
