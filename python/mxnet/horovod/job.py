"""Where this process stands among those that the launcher has started."""

from .. import _core

_place: _core.Place | None = None


def init(comm: None = None) -> None:
    """Wait for the other ranks. Without a launcher, this process is the only one.

    Args:
        comm: Only None, for all the ranks.
    """
    global _place
    if comm is not None:
        raise NotImplementedError("hvd.init joins all the ranks, and takes no communicator")
    _place = _core.join()


def shutdown() -> None:
    """Undo ``init``. MPI itself ends with the process."""
    global _place
    _place = None


def is_initialized() -> bool:
    """Whether ``init`` has been called."""
    return _place is not None


def place() -> _core.Place:
    if _place is None:
        raise ValueError("call hvd.init() first")
    return _place


def rank() -> int:
    """The number of this process, from 0."""
    return place().rank


def size() -> int:
    """How many processes there are."""
    return place().size


def local_rank() -> int:
    """The number of this process on its host, which is usually that of its GPU."""
    return place().local_rank


def local_size() -> int:
    """How many processes this host has."""
    return place().local_size


def cross_rank() -> int:
    """The number of this host."""
    return place().host


def cross_size() -> int:
    """How many hosts there are."""
    return place().hosts
