"""The automatic prefixes of blocks, on which the names in checkpoints depend."""

from __future__ import annotations

import threading
from typing import Any

from ...name import NameManager, Prefix
from ..parameter import ParameterDict


class _OpenScopes(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[_BlockScope, Prefix]] = []


_open = _OpenScopes()


class _BlockScope:
    """Within it, new blocks and symbols get a block's prefix. That of "" changes nothing."""

    def __init__(self, block: Any) -> None:
        # No reference to the block: a cycle would keep a dropped model's memory in use.
        self._prefix, self._transparent = block.prefix, block._empty_prefix
        self._params = getattr(block, "_params", None) or ParameterDict(block.prefix)
        self._counter: dict[str, int] = {}

    @staticmethod
    def create(
        prefix: str | None, params: ParameterDict | None, hint: str
    ) -> tuple[str, ParameterDict]:
        """Return the full prefix and the parameter collection of a new block."""
        if _open.stack:
            outer = _open.stack[-1][0]
            if prefix is None:
                number = outer._counter[hint] = outer._counter.get(hint, -1) + 1
                prefix = f"{hint}{number}_"
            own = ParameterDict(outer._params.prefix + prefix, outer._params._shared)
            prefix = outer._prefix + prefix
        else:
            if prefix is None:
                prefix = f"{NameManager._current.value.get(None, hint)}_"
            own = ParameterDict(prefix)
        return prefix, own if params is None else ParameterDict(params.prefix, params)

    def __enter__(self) -> _BlockScope:
        if not self._transparent:
            symbol_names = Prefix(self._prefix)
            symbol_names.__enter__()
            _open.stack.append((self, symbol_names))
        return self

    def __exit__(self, *exception: Any) -> None:
        if not self._transparent:
            _open.stack.pop()[1].__exit__(*exception)
