"""The Python behind the Java interface example.Keywords."""

import re
from collections import Counter
from dataclasses import dataclass

_COMMON = frozenset({"a", "an", "and", "for", "in", "is", "of", "or", "the", "to"})


@dataclass
class Keyword:
    """A word, and how often it occurs."""

    word: str
    count: int


def most_frequent(text: str, limit: int) -> list[Keyword]:
    """Gives the `limit` most frequent words that are not common ones."""
    if limit < 1:
        raise ValueError(f"limit is {limit}; ask for 1 or more keywords")
    words = (word for word in re.findall(r"\w+", text.casefold()) if word not in _COMMON)
    return [Keyword(word, count) for word, count in Counter(words).most_common(limit)]
