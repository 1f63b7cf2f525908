"""What every store can do, and how one is found by name."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from .. import _core
from .. import ndarray as nd
from .._docstrings import shares_arguments
from .._typing import FileName
from ..base import _as_list

if TYPE_CHECKING:
    from ..ndarray import NDArray
    from ..optimizer import Optimizer

    Keys = int | str | Sequence[int | str]
    # For each key, an array or one for each device.
    Values = NDArray | Sequence[NDArray | Sequence[NDArray]]

Class = TypeVar("Class", bound=type)


class KVStoreBase:
    """The interface that a Trainer needs. A subclass defines ``broadcast`` and ``pushpull``.

    A key is an integer or a string. A value is an array, or a list with one for each device.
    ``priority`` is a hint of what to send first.
    """

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[dict[str, Any]] = {}

    @staticmethod
    def register(klass: Class) -> Class:
        """Decorate a subclass so that ``create`` finds it by its name, in any case.

        Args:
            klass: The subclass.
        """
        name = klass.__name__.lower()
        if (old := KVStoreBase.kv_registry.get(name, klass)) is not klass:
            warnings.warn(f"the store {name!r} was {old}, and is now {klass}", stacklevel=2)
        KVStoreBase.kv_registry[name] = klass
        return klass

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")

    def broadcast(self, key: Keys, value: Values, out: Values, priority: int = 0) -> None:
        """Copy the first worker's ``value`` into every worker's ``out``.

        Args:
            key: An integer or a string, or a list of them.
            value: For each key, an array or a list with one for each device.
            out: The arrays to write to, in the same form.
            priority: A hint of what to send first.
        """
        raise self._lacks("broadcast")

    @shares_arguments(broadcast)
    def pushpull(
        self, key: Keys, value: Values, out: Values | None = None, priority: int = 0
    ) -> None:
        """Sum the values of all devices and workers into ``out``, by default ``value``."""
        raise self._lacks("pushpull")

    def is_capable(self, capability: str) -> bool:
        """Whether the store has a capability. The only one is "optimizer".

        Args:
            capability: Its name.
        """
        raise self._lacks("is_capable")

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """Have pushed values count as gradients of the stored ones.

        Args:
            optimizer: The Optimizer that applies them.
        """
        raise self._lacks("set_optimizer")

    def save_optimizer_states(self, fname: FileName, dump_optimizer: bool = False) -> None:
        """Write the optimizer's states.

        Args:
            fname: The file.
            dump_optimizer: Include the optimizer itself.
        """
        raise self._lacks("save_optimizer_states")

    def load_optimizer_states(self, fname: FileName) -> None:
        """Read what ``save_optimizer_states`` wrote. No code in the file is run.

        Args:
            fname: The file.
        """
        raise self._lacks("load_optimizer_states")

    @property
    def type(self) -> str:
        """The name that ``create`` was given."""
        raise self._lacks("type")

    @property
    def rank(self) -> int:
        """The number of this worker, from 0."""
        raise self._lacks("rank")

    @property
    def num_workers(self) -> int:
        """How many processes share the store."""
        raise self._lacks("num_workers")


def check_capability(capability: str) -> None:
    if capability.lower() != KVStoreBase.OPTIMIZER:
        raise ValueError(f"the only capability is {KVStoreBase.OPTIMIZER!r}, not {capability!r}")


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The smallest store, as a model for others. It takes one key at a time, and keeps nothing."""

    __test__ = False

    def broadcast(self, key: Keys, value: Values, out: Values, priority: int = 0) -> None:
        for target in _as_list(out):
            _as_list(value)[0].copyto(target)

    def pushpull(
        self, key: Keys, value: Values, out: Values | None = None, priority: int = 0
    ) -> None:
        parts = _as_list(value)
        total = nd.add_n(*(part.as_in_context(parts[0].context) for part in parts))
        self.broadcast(key, total, value if out is None else out)

    @staticmethod
    def is_capable(capability: str) -> bool:
        check_capability(capability)
        return False

    @property
    def type(self) -> str:
        return "teststore"

    @property
    def rank(self) -> int:
        return 0

    @property
    def num_workers(self) -> int:
        return 1


def check_name(name: str) -> None:
    """Raise an error unless ``create`` can make a store of that name."""
    if name.lower() not in KVStoreBase.kv_registry:
        _core.Store(name)


def create(name: str = "local") -> Any:
    """Make a store.

    Args:
        name: "local" sums on the CPU, "device" on the first device that sends a value, and "nccl"
            on all the GPUs at once. "dist_sync" and "dist_device_sync" also sum over the processes
            that ``mpirun`` has started, each of which must make the same calls. A class that was
            registered with ``KVStoreBase.register`` is found by its name too.

    Example:
        >>> store, total = mx.kv.create("local"), mx.nd.zeros(2)
        >>> store.init("w", total)
        >>> store.pushpull("w", [mx.nd.ones(2, mx.cpu(i)) for i in range(3)], out=total)
        >>> total.asnumpy()
        array([3., 3.], dtype=float32)
    """
    from .kvstore import KVStore

    if not isinstance(name, str):
        raise TypeError(f"the name of a store is a string, not {type(name).__name__}")
    custom = KVStoreBase.kv_registry.get(name.lower())
    return KVStore(name.lower()) if custom is None else custom()
