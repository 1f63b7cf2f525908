"""The arrays that a Python operator keeps for its backward pass, as they were in its forward."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core

Getter = Callable[[], Any]


def as_it_is_now(item: Any, wanted: Callable[[_core.Array], bool]) -> Getter | None:
    """Return a function that gives an array, or a container of some, with their present values.

    There is none for an item without a wanted array.
    """
    if isinstance(item, _core.Array):
        if not wanted(item):
            return None
        get = _core.Snapshot(item).get
        return (lambda: _core.as_numpy(get())) if _core.is_numpy_array(item) else get
    if (kind := type(item)) not in (list, tuple, dict):
        return None
    parts = dict(item if kind is dict else enumerate(item))
    arrays = {key: part for key, part in parts.items() if isinstance(part, _core.Array)}
    getters = {key: own for key, part in arrays.items() if (own := as_it_is_now(part, wanted))}

    def rebuild() -> Any:
        whole = parts | {key: own() for key, own in getters.items()}
        return whole if kind is dict else kind(whole.values())

    return rebuild if getters else None


def keep_attributes(owner: object, arrays: Sequence[_core.Array]) -> Callable[[], None]:
    """Return a function that takes back later writes, for attributes that share memory with these.

    Its other arrays are the owner's own, and may be meant to change.
    """

    def is_shared(array: _core.Array) -> bool:
        return any(_core.have_one_storage(array, other) for other in arrays)

    getters = {name: as_it_is_now(item, is_shared) for name, item in vars(owner).items()}
    return lambda: vars(owner).update({name: get() for name, get in getters.items() if get})
