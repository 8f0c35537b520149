"""Fetching a model from Hugging Face: all its files from one commit, and the same ones offline."""

from __future__ import annotations

import contextlib
import errno
import importlib
import json
import re
import urllib.parse
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from packcall._core.extras import import_optional
from packcall.models._errors import LoadError, quote_names, suggest
from packcall.models._layout import choose_model_files, settings_among, with_settings
from packcall.models._onnx_weights import weight_files

Progress = Callable[[int, int], object]

SCHEME = "hf://"
_ADDRESS = re.compile(
    r"(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>refs/\w+/[^/]+|[^/]+))?(?:/(?P<file>.+))?"
)
_COMMIT = re.compile(r"[0-9a-f]{40}")
# How long the hub may be silent, without and with a copy in the cache.
_COLD_SECONDS, _WARM_SECONDS = 30, 5


class Pinned(str):
    """A name, with the commit that it stood for when another worker loaded it."""

    commit: str | None = None


def is_plain_name(text: str) -> bool:
    """Tell whether ``text`` has the form ``owner/name`` or ``owner/name@revision``."""
    address = _ADDRESS.fullmatch(text)
    return address is not None and address["file"] is None and not text.startswith(".")


def commit_of(source: object) -> str | None:
    """The commit of a path in the cache."""
    parts = source.parts if isinstance(source, Path) else ()
    return next(filter(_COMMIT.fullmatch, reversed(parts)), None)


def download(source: str, progress: Progress | None, task: object, runtime: str | None) -> Path:
    """Return the cached file or folder of ``[hf://]owner/name[@revision][/file]``."""
    repository = _Repository(source)
    name, files, wanted = repository.name, repository.files, repository.wanted
    if wanted is None:
        chosen = choose_model_files(files, task, runtime, are_all=repository.knows_all)
    else:
        chosen = with_settings(wanted, files, task) if wanted in files else None
    if not repository.knows_all and (chosen is None or (task and repository.may_have_modules())):
        raise repository.refusal(f"; the cache has only {quote_names(files)}")
    if chosen is None and wanted:
        raise LoadError(f"{name}: no file {wanted!r}{suggest(wanted, files)}")
    if chosen is None:
        raise LoadError(
            f"{name}: expected one ONNX, skops or safetensors model, got {quote_names(files)}: "
            f"name a file, as in {SCHEME}{name}/FILE"
        )
    target, needed = chosen
    repository.fetch(needed, progress)
    path = repository.folder / target
    repository.fetch(sorted(weight_files(path, target)), progress)
    repository.remember()
    return path


def download_settings(name: str) -> Path:
    """Return a folder with a repository's configuration, and none of its weights."""
    repository = _Repository(name)
    if not repository.knows_all and repository.may_have_modules():
        raise repository.refusal()
    settings = settings_among(repository.files)
    repository.fetch([file for file in settings if re.search("config|modules", file)], None)
    repository.remember()
    return repository.folder


class _Repository:
    """One commit of a repository, as the hub lists it, or else as the cache remembers it."""

    def __init__(self, source: str) -> None:
        self.name = source.removeprefix(SCHEME)
        address = _ADDRESS.fullmatch(self.name)
        revision = urllib.parse.unquote((address and address["revision"]) or "main")
        if address is None or {"", ".."} & set(revision.split("/")):
            raise LoadError(f"expected {SCHEME}owner/name[@revision][/file], got {source}")
        self._hub = import_optional(
            "huggingface_hub", "hub", f"loading {self.name!r} from Hugging Face"
        )
        self._repo, self.wanted = address["repo"], address["file"]
        self._revision: str = getattr(source, "commit", None) or revision
        cache = Path(importlib.import_module("huggingface_hub.constants").HF_HUB_CACHE)
        self._home = cache / f"models--{self._repo.replace('/', '--')}"
        self._failure: Exception | None = None
        self._done = 0
        self.files: list[str] = []
        self.knows_all = False
        self._recall()
        if not (self.knows_all and self._commit == self._revision):
            self._ask()

    @property
    def folder(self) -> Path:
        return self._home / "snapshots" / self._commit

    @property
    def _listing(self) -> Path:
        return self._home / "packcall" / f"{self._commit}.json"

    def _recall(self) -> None:
        self._commit = self._revision
        with contextlib.suppress(OSError, ValueError):
            if not _COMMIT.fullmatch(self._revision):
                self._commit = (self._home / "refs" / self._revision).read_text().strip()
            cached = filter(Path.is_file, self.folder.rglob("*"))
            self.files = sorted(path.relative_to(self.folder).as_posix() for path in cached)
            self.files, self.knows_all = json.loads(self._listing.read_bytes()), True

    def _ask(self) -> None:
        seconds = _WARM_SECONDS if self.files else _COLD_SECONDS
        try:
            info = self._hub.model_info(self._repo, revision=self._revision, timeout=seconds)
            self.files = [file.rfilename for file in info.siblings]
        except Exception as error:
            self._failure = error
            if not self.files:
                raise self.refusal() from error
        else:
            self._commit, self.knows_all = info.sha, True

    def may_have_modules(self) -> bool:
        """Without that file, sentence-transformers would pool and normalise in its default way."""
        find = self._hub.try_to_load_from_cache
        return find(self._repo, "modules.json", revision=self._commit) is None

    def fetch(self, files: Sequence[str], progress: Progress | None) -> None:
        absent = [file for file in files if not (self.folder / file).is_file()]
        if absent and self._failure:
            raise self.refusal(f"; the cache lacks {quote_names(absent)}")
        if unknown := set(absent) - set(self.files):
            raise LoadError(f"{self.name} needs {quote_names(unknown)}, which its repository lacks")
        if absent:
            self._check_answers(absent[0])
        sizes = [self._size_of(file) if progress else 0 for file in files]
        total = self._done + sum(sizes)
        if progress and not self._done:
            progress(0, total)
        for file, size in zip(files, sizes, strict=True):
            bar = (
                {"tqdm_class": _reporting_bar(progress, self._done, size, total)}
                if progress
                else {}
            )
            if file in absent:
                self._get(file, **bar)
            self._done += size
            if progress:
                progress(self._done, total)

    def _check_answers(self, file: str) -> None:
        """The client would ask a silent server for a file six times, and wait a minute for each."""
        settings = importlib.import_module("huggingface_hub.constants")
        url = self._hub.hf_hub_url(self._repo, file, revision=self._commit)
        try:
            self._hub.get_hf_file_metadata(
                url, timeout=max(_COLD_SECONDS, settings.HF_HUB_ETAG_TIMEOUT)
            )
        except Exception as error:  # any other is the download's to report, or to outlast
            if "Timeout" in type(error).__name__:
                self._failure = error
                raise self.refusal(f"; {file!r} did not come") from error

    def _size_of(self, file: str) -> Any:
        path = self.folder / file
        return path.stat().st_size if path.is_file() else self._get(file, dry_run=True).file_size

    def _get(self, file: str, **options: Any) -> Any:
        try:
            return self._hub.hf_hub_download(self._repo, file, revision=self._commit, **options)
        except Exception as error:
            is_the_clients = type(error).__module__.startswith(("hugging", "http"))
            if not (is_the_clients or isinstance(error, OSError)):
                raise  # from `progress`
            if getattr(error, "errno", None) in (errno.EROFS, errno.EACCES, errno.ENOSPC):
                raise LoadError(
                    f"cannot keep {self.name} in {self._home.parent} ({error}): set HF_HOME to a "
                    "writable folder with room, or download the model as the image is built"
                ) from error
            self._failure = error
            raise self.refusal(f"; {file!r} did not come") from error

    def remember(self) -> None:
        """Last, so that a name leads only to a commit whose files have all come."""
        notes = {self._listing: json.dumps(self.files)}
        if self._revision != self._commit:
            notes[self._home / "refs" / self._revision] = self._commit
        with contextlib.suppress(OSError):  # the cache may be read-only
            for path, text in () if self._failure else notes.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = self._listing.with_name(uuid.uuid4().hex)
                draft.write_text(text)
                draft.replace(path)

    def refusal(self, detail: str = "") -> LoadError:
        kind, text = type(self._failure).__name__, str(self._failure).strip().partition("\n")[0]
        remedy = {
            "GatedRepoError": "it is gated, so accept its terms on its page, and set HF_TOKEN",
            "RevisionNotFoundError": f"it has no revision {self._revision!r}",
        }.get(kind, "check the name, the network and, for a private model, HF_TOKEN")
        return LoadError(
            f"{self.name!r} is not a file here, and Hugging Face did not give it: {remedy} "
            f"({kind}: {text}){detail}"
        )


def _reporting_bar(progress: Progress, before: int, size: int, total: int) -> type:
    """Return a silent progress bar class: the only hook that the Hugging Face client offers."""
    tqdm = import_optional("tqdm", "hub", "reporting progress").tqdm

    class ReportingBar(tqdm):  # type: ignore[misc, valid-type]
        def __init__(self, **options: Any) -> None:
            super().__init__(disable=True)
            self._received = options.get("initial", 0)

        def update(self, n: int = 1) -> None:
            self._received += n
            if self._received < size:
                progress(before + self._received, total)

        # With these two, the client reports network bytes here, not on a second bar.
        def update_transfer(self, n: int = 1) -> None:
            pass

        def set_transfer_postfix_str(self, *args: Any, **kwargs: Any) -> None:
            pass

    return ReportingBar
