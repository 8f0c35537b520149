"""A loaded model: checked calls, warm-up, replacement and closing."""

from __future__ import annotations

import copy
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from packcall import Function
from packcall.models import _source
from packcall.models._batcher import settings_of
from packcall.models._errors import ModelClosedError, QueueFullError, TensorError, quote_names
from packcall.models._merging import Batching
from packcall.models._registry import find_runtime
from packcall.models._runtimes.texts import SHARED_OPTIONS
from packcall.models._signature import Signature
from packcall.models._stats import Recorder, Stats, summarize
from packcall.models._version import SignatureLike, Version, read_signature

_GUARDED = True

_Self = TypeVar("_Self", bound="Model")


def load(
    path: object,
    signature: SignatureLike = None,
    *,
    runtime: str | None = None,
    batching: Batching | None = None,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Model:
    """Load a model. The caller closes it.

    Args:
        path: A file or folder; a Hugging Face name (``owner/name``, or
            ``hf://owner/name[@revision][/file]``); ``module:attribute``; or a callable, a
            ``torch.nn.Module`` or a fitted scikit-learn estimator.
        signature: A ``Signature`` or the path of one. By default it is read from the model.
        runtime: The runtime's name, for a source that does not tell.
        batching: Merges concurrent calls.
        progress: Called with the bytes done and the total, while a download runs.
        options: For the runtime, such as ``threads=2``. With ``task``, such as ``"embed"``, the
            model takes texts.

    Raises:
        FileNotFoundError: There is no such model or signature file.
        ModuleNotFoundError: The runtime is not installed; the message names its extra.
        LoadError: The model is damaged or unsupported, or an option is wrong.
        SignatureError: The signature is malformed or does not fit the model.
    """
    batching = settings_of(batching)
    given = read_signature(signature)
    source = _source.resolve(path, progress, options.get("task"), runtime)
    recorder = Recorder()
    chosen = find_runtime(source, runtime, options.get("task"))
    version = Version(_source.name_of(path), source, chosen, options, given, batching, recorder)
    return Model(version, batching, recorder)


class Model:
    """A model behind its signature. Made by ``load``; every method is safe from any thread."""

    def __init__(self, version: Version, batching: Batching | None, recorder: Recorder) -> None:
        self._version: Version | None = version
        self._name = version.name
        self._batching = batching
        self._recorder = recorder
        self._lock = threading.Lock()
        self._replacing = threading.Lock()
        self._warmed_with: tuple[Any, int] | None = None
        self._registrations: dict[str, Any] = {}

    @property
    def name(self) -> str:
        """What messages call this model: its file, Hugging Face name or function."""
        return self._name

    @property
    def runtime(self) -> str:
        """The name of the runtime that runs it."""
        return self._current().runtime.name

    @property
    def signature(self) -> Signature:
        """A copy of its feeds and fetches."""
        return self._current().binding.signature.clone()

    def inner_tensors(self) -> list[str]:
        """Return the names that a signature can fetch besides the model's outputs."""
        return list(self._current().session.inner_tensors())

    def run(self, feeds: Any) -> dict[str, Any]:
        """Check the feeds, run the model, and return the checked fetches by name.

        A model with named columns also takes rows in place of the dict.

        Arrays are passed on without a copy, and never cast. Raises ``TensorError`` for a value
        that does not fit the signature, and ``QueueFullError`` when batching refuses the call.
        """
        started = time.perf_counter()
        version = self._enter()
        try:
            results = version.run(feeds, version.execute)
        except BaseException as error:
            self._recorder.failed(refused=isinstance(error, QueueFullError))
            if type(error) in (TensorError, QueueFullError):
                error.args = (f"model {version.name!r}: {error}",)
            raise
        finally:
            self._leave(version)
        self._recorder.succeeded(time.perf_counter() - started)
        return results

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run as a function. One dict of feeds gives a dict of fetches, as ``run`` does.

        Feeds by position or keyword give the only fetch, or a tuple of them in order.
        """
        if len(args) == 1 and not kwargs and isinstance(args[0], dict):
            return self.run(args[0])
        keys = self._current().binding.feed_keys
        if len(args) > len(keys):
            raise TensorError(
                f"model {self._name!r}: expected the feeds {quote_names(keys)}, "
                f"got {len(args)} arguments"
            )
        feeds = dict(zip(keys, args, strict=False))
        if twice := kwargs and feeds.keys() & kwargs.keys():
            raise TensorError(
                f"model {self._name!r}: got feed {quote_names(twice)} by position and by name"
            )
        results = tuple(self.run(feeds | kwargs).values())
        return results[0] if len(results) == 1 else results

    def warm_up(self, feeds: Any = None, runs: int = 1) -> None:
        """Run the model on example feeds, or on zeros, so that the first real call is not slow.

        It is not counted in ``stats``. Each replacement is warmed up in the same way.
        """
        if runs < 1:
            raise ValueError(f"runs={runs}: give 1 or more")
        version = self._enter()
        try:
            version.warm_up(feeds, runs)
        finally:
            self._leave(version)
        self._warmed_with = (copy.deepcopy(feeds), runs)

    def replace(
        self,
        path: object,
        signature: SignatureLike = None,
        *,
        runtime: str | None = None,
        progress: Callable[[int, int], object] | None = None,
        **options: Any,
    ) -> None:
        """Switch to a new version, while calls go on. The arguments are those of ``load``.

        The signature carries over unless one is given, and so do the task with its options, and any
        option on the same runtime. Calls in progress end on the old version. If the new one does
        not load or warm up, or has other feeds or fetches, this raises and the old one stays.
        """
        with self._replacing:
            old = self._current()
            given = read_signature(signature) or old.given_signature
            if old.binding.built_in and old.binding.built_in.task and not callable(path):
                options.setdefault("task", old.binding.built_in.task)
            source = _source.resolve(path, progress, options.get("task"), runtime)
            chosen = find_runtime(source, runtime, options.get("task"))
            if chosen is old.runtime:
                options = {**old.options, **options}
            elif options.get("task") == old.options.get("task") == "embed":
                options = {k: v for k, v in old.options.items() if k in SHARED_OPTIONS} | options
            name = _source.name_of(path)
            new = Version(name, source, chosen, options, given, self._batching, self._recorder)
            try:
                new.check_replaces(old)
                if self._warmed_with is not None:
                    new.warm_up(*self._warmed_with)
                self._switch_to(new)
            except BaseException:
                if self._version is not new:
                    new.session.close()
                raise
            self._name = name

    def register(self, name: str, override: bool = False) -> None:
        """Make this model the packed function ``name``, until it is closed."""
        self._current()
        Function.register(name, self.__call__, override=override)
        self._registrations[name] = Function.get(name)

    def stats(self) -> Stats:
        """Return the counts, batch sizes and latencies so far, over all versions."""
        return summarize([self._sample()])

    def close(self) -> None:
        """Unregister the model and refuse new calls. Those in progress finish, and then free it.

        Closing again does nothing.
        """
        while self._registrations:
            name, function = self._registrations.popitem()
            if Function.get(name) == function:  # Someone else may have taken the name over.
                Function.remove(name)
        self._switch_to(None)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        version = self._version
        return f"<Model {self._name!r}, {f'on {version.runtime.name}' if version else 'closed'}>"

    def _packcall_takes_tables(self) -> bool:
        """Asked as a Java interface is bound, whose records then cross as columns."""
        return self._current().binding.takes_rows

    def _sample(self) -> dict[str, Any]:
        version = self._version
        return self._recorder.sample(version.batcher.queued if version and version.batcher else 0)

    def _current(self) -> Version:
        version = self._version
        if version is None:
            raise ModelClosedError(f"model {self._name!r} is closed: load it again")
        return version

    def _enter(self) -> Version:
        with self._lock:
            version = self._current()
            version.calls_in_flight += 1
        return version

    def _leave(self, version: Version) -> None:
        with self._lock:
            version.calls_in_flight -= 1
            last_of_retired = version is not self._version and not version.calls_in_flight
        if last_of_retired:
            version.session.close()

    def _switch_to(self, new: Version | None) -> None:
        with self._lock:
            old = self._version if new is None else self._current()
            self._version = new
            idle = old is not None and not old.calls_in_flight
        if old is not None and idle:
            old.session.close()
