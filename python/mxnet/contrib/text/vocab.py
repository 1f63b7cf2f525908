"""Numbers for tokens."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from ..._docstrings import Documented

UNKNOWN_IDX = 0


class Vocabulary(Documented):
    """Numbers the unknown token, the reserved ones, and then the counted ones by frequency.

    Args:
        counter: How often each token occurs.
        most_freq_count: The most to take from it.
        min_freq: The least count of a token that is taken.
        unknown_token: The token that stands for all others.
        reserved_tokens: Tokens to include whatever their count, such as "<pad>".
    """

    def __init__(
        self,
        counter: Counter[Any] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Hashable = "<unk>",
        reserved_tokens: list[Any] | None = None,
    ) -> None:
        special = [unknown_token, *(reserved_tokens or [])]
        if min_freq <= 0:
            raise AssertionError(f"Vocabulary: min_freq must be positive, not {min_freq}")
        if len(set(special)) < len(special):
            raise AssertionError("Vocabulary: unknown_token and reserved_tokens must all differ")
        if not isinstance(counter, Counter | None):
            raise AssertionError(
                f"Vocabulary: counter is a {type(counter).__name__}, not a Counter"
            )
        self._unknown_token = unknown_token
        self._reserved_tokens = None if reserved_tokens is None else list(reserved_tokens)
        ranked = sorted((-count, token) for token, count in (counter or {}).items())
        common = [token for count, token in ranked if -count >= min_freq and token not in special]
        self._set_tokens(special + common[:most_freq_count])

    def _set_tokens(self, tokens: Iterable[Any]) -> None:
        self._idx_to_token = list(tokens)
        self._token_to_idx = {token: index for index, token in enumerate(self._idx_to_token)}

    def __len__(self) -> int:
        return len(self._idx_to_token)

    @property
    def token_to_idx(self) -> dict[Any, int]:
        """The index of each token."""
        return self._token_to_idx

    @property
    def idx_to_token(self) -> list[Any]:
        """The tokens, by index."""
        return self._idx_to_token

    @property
    def unknown_token(self) -> Any:
        """The token with index 0, which stands for all that have none."""
        return self._unknown_token

    @property
    def reserved_tokens(self) -> list[Any] | None:
        """The tokens that follow it."""
        return self._reserved_tokens

    def to_indices(self, tokens: Any) -> Any:
        """Return the index of a token, or those of a list.

        Args:
            tokens: The token or the list.
        """
        if isinstance(tokens, list):
            return [self._token_to_idx.get(token, UNKNOWN_IDX) for token in tokens]
        return self._token_to_idx.get(tokens, UNKNOWN_IDX)

    def to_tokens(self, indices: Any) -> Any:
        """Return the token of an index, or those of a list.

        Args:
            indices: The index or the list.
        """
        if isinstance(indices, list):
            return [self.to_tokens(index) for index in indices]
        if not isinstance(indices, int) or indices >= len(self):
            raise ValueError(f"to_tokens: {indices!r} is not an int below {len(self)}")
        return self._idx_to_token[indices]
