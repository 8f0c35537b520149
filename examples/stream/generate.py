"""Continues a prompt with distilgpt2, one token at a time."""

from collections.abc import Iterator

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

_NAME = "distilbert/distilgpt2"
_tokenizer = AutoTokenizer.from_pretrained(_NAME)
_model = AutoModelForCausalLM.from_pretrained(_NAME).eval()


def tokens(prompt: str, limit: int) -> Iterator[str]:
    """Each token is computed only when Java asks for it."""
    step = _tokenizer(prompt, return_tensors="pt", truncation=True, max_length=512).input_ids
    cache, made, sent = None, [], ""
    for _ in range(limit):
        with torch.inference_mode():
            output = _model(step, past_key_values=cache, use_cache=True)
        cache, step = output.past_key_values, output.logits[:, -1:].argmax(-1)
        if step.item() == _tokenizer.eos_token_id:
            return
        made.append(step.item())
        text = _tokenizer.decode(made)
        if not text.endswith("\ufffd"):  # a character can span tokens
            yield text[len(sent) :]
            sent = text
