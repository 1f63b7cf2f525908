"""Whether this thread is tracing a block's ``forward``. The rest is in gluon/block/trace.py."""

import threading
from typing import Any


class Untraceable(Exception):
    """A ``forward`` does something that a graph cannot hold. The message says what."""

    # The innermost block whose `forward` was running.
    block: Any = None


class _State(threading.local):
    trace: Any = None
    # The same while `forward` itself runs, and not a layer's `hybrid_forward`. Symbols then pass
    # for arrays.
    forward: Any = None


state = _State()


def refuse(reason: str) -> None:
    """Give up the trace, if a ``forward`` is being traced."""
    if state.forward is not None:
        raise Untraceable(reason)
