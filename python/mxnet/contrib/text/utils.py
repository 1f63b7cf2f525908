"""Counting tokens."""

import re
from collections import Counter


def count_tokens_from_str(
    source_str: str,
    token_delim: str = " ",
    seq_delim: str = "\n",
    to_lower: bool = False,
    counter_to_update: Counter[str] | None = None,
) -> Counter[str]:
    """Return a Counter of the tokens in a text.

    Args:
        source_str: The text.
        token_delim, seq_delim: Regular expressions for what separates tokens, and sequences.
        to_lower: Count all in lower case.
        counter_to_update: A Counter to add to, in place of a new one.
    """
    counter = Counter() if counter_to_update is None else counter_to_update
    tokens = re.split(f"{token_delim}|{seq_delim}", source_str)
    counter.update(token.lower() if to_lower else token for token in tokens if token)
    return counter
