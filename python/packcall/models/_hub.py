"""Fetching a model from Hugging Face."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from packcall._core.extras import import_optional
from packcall.models._errors import LoadError, quote_names, suggest
from packcall.models._layout import choose_model_files, with_companions

Progress = Callable[[int, int], object]

SCHEME = "hf://"
_ADDRESS = re.compile(r"(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>[^/]+))?(?:/(?P<file>.+))?")


def is_plain_name(text: str) -> bool:
    """Tell whether ``text`` has the form ``owner/name`` or ``owner/name@revision``."""
    address = _ADDRESS.fullmatch(text)
    return address is not None and address["file"] is None and not text.startswith(".")


def download(name: str, progress: Progress | None) -> Path:
    """Return the cached file or folder of ``owner/name[@revision][/file]``, fetching it first."""
    address = _ADDRESS.fullmatch(name)
    if address is None:
        raise LoadError(f"expected {SCHEME}owner/name[@revision][/file], got {SCHEME}{name}")
    hub = import_optional("huggingface_hub", "hub", f"loading {name!r} from Hugging Face")
    repo, revision = address["repo"], address["revision"]
    try:
        info = hub.model_info(repo, revision=revision)
    except Exception as error:
        folder = _cached_snapshot(hub, repo, revision or "main")
        if folder is None:
            raise LoadError(
                f"{name!r} is not a file here, and Hugging Face did not give it: check the name, "
                f"the network and, for a private model, HF_TOKEN ({_first_line(error)})"
            ) from error
        cached = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
        return folder / _choose(name, address["file"], cached)[0]

    target, files = _choose(name, address["file"], [file.rfilename for file in info.siblings])
    fetched = _fetch(hub, repo, files, revision, progress)
    return fetched.parents[files[0].count("/")] / target


def _choose(name: str, wanted: str | None, files: Sequence[str]) -> tuple[str, list[str]]:
    if wanted is not None:
        if wanted not in files:
            raise LoadError(f"{name}: no file {wanted!r}{suggest(wanted, files)}")
        return wanted, with_companions(wanted, files)
    chosen = choose_model_files(files)
    if chosen is None:
        raise LoadError(
            f"{name}: expected one ONNX, skops or safetensors model, got {quote_names(files)}: "
            f"name a file, as in {SCHEME}{name}/FILE"
        )
    return chosen


def _fetch(
    hub: Any, repo: str, files: Sequence[str], revision: str | None, progress: Progress | None
) -> Path:
    """Download files, and return the path of the first."""
    if progress is None:
        paths = [hub.hf_hub_download(repo, file, revision=revision) for file in files]
        return Path(paths[0])

    sizes = [hub.hf_hub_download(repo, f, revision=revision, dry_run=True).file_size for f in files]
    total, done, paths = sum(sizes), 0, []
    progress(0, total)
    for file, size in zip(files, sizes, strict=True):
        bar = _reporting_bar(progress, done, size, total)
        paths.append(hub.hf_hub_download(repo, file, revision=revision, tqdm_class=bar))
        done += size
        progress(done, total)
    return Path(paths[0])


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


def _cached_snapshot(hub: Any, repo: str, revision: str) -> Path | None:
    if not Path(hub.constants.HF_HUB_CACHE).is_dir():
        return None
    for cached in hub.scan_cache_dir().repos:
        if (cached.repo_type, cached.repo_id) == ("model", repo):
            for snapshot in cached.revisions:
                if revision in snapshot.refs or revision == snapshot.commit_hash:
                    return Path(snapshot.snapshot_path)
    return None


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
