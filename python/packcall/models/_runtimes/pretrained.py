"""Reading a transformers folder as the model that it says it is, with all its weights."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from packcall._core.extras import import_optional
from packcall.models._errors import LoadError, quote_names

SAFELY = {"use_safetensors": True, "trust_remote_code": False}


def library() -> Any:
    return import_optional("transformers", "transformers", "running a transformers model")


def read_config(folder: Path) -> Any:
    """Raises LoadError if it names a class that transformers lacks."""
    try:
        config = library().AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except ValueError as error:
        raise _foreign(folder, str(error).partition("\n")[0]) from error
    for name in config.architectures or ():
        if not hasattr(library(), name):
            raise _foreign(folder, f"its class is {name}")
    return config


def _foreign(folder: Path, reason: str) -> LoadError:
    return LoadError(
        f"transformers {library().__version__} does not know the model in {folder} ({reason}): "
        "upgrade it, or build the model in a Python function of your own and load that"
    )


def read_whole(model_class: Any, folder: Path, **options: Any) -> Any:
    """transformers would fill what is missing with random numbers, and only log it."""
    module, report = model_class.from_pretrained(
        folder, output_loading_info=True, **SAFELY, **options
    )
    missing = set(report["missing_keys"])
    pooler = getattr(module, "pooler", None)
    if pooler and missing == {f"pooler.{name}" for name in pooler.state_dict()}:
        module.pooler = None  # it was saved without one, which gives no pooler_output
    elif missing:
        raise LoadError(
            f"{folder} has no weights for {quote_names(sorted(missing))} of a "
            f"{type(module).__name__}, which would be random: use a model that was trained for this"
        )
    if not module.config.architectures and report["unexpected_keys"]:
        raise LoadError(
            f"{folder} names no class, and a {type(module).__name__} would leave out its weights "
            f"{quote_names(sorted(report['unexpected_keys']))}: add architectures to config.json"
        )
    return module


def check_head(folder: Path, module: Any, task: str) -> None:
    """Heads for different tasks can have weights of the same names and shapes."""
    declared = read_config(folder).architectures or [type(module).__name__]
    is_shared = module.base_model is module or declared[0].endswith("ForPreTraining")
    if type(module).__name__ not in declared and not is_shared:
        raise LoadError(
            f"{folder} holds a {declared[0]}, and the task {task!r} needs a "
            f"{type(module).__name__}: use a model that was trained for this"
        )


def check_tokenizer(folder: Path, tokenizer: Any) -> None:
    """Without its files, transformers makes one that knows no word."""
    if hasattr(tokenizer, "get_vocab") and len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise LoadError(f"{folder} has no tokenizer: save it there too, with save_pretrained")


def check_device(device: str) -> None:
    try:
        import_optional("torch", "torch", "running a PyTorch model").empty(0, device=device)
    except (AssertionError, RuntimeError) as error:
        raise LoadError(f"device {device!r} cannot be used: {error}") from error
