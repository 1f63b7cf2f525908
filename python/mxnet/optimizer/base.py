"""What all optimizers share: rates, decay, counts and float32 copies of half-precision weights."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .._docstrings import Documented, shares_arguments
from .._dtypes import bfloat16
from ..base import _as_list
from ..ndarray import NDArray

if TYPE_CHECKING:
    from ..lr_scheduler import LRScheduler
    from ..symbol import Symbol

Class = TypeVar("Class", bound=type)

_PUBLIC_MODULE = "mxnet.optimizer.optimizer"


def _for_numpy(nested: Any) -> Any:
    if isinstance(nested, list | tuple):
        return type(nested)(map(_for_numpy, nested))
    return nested.as_np_ndarray() if getattr(nested, "stype", "") == "default" else nested


class Optimizer(Documented):
    """The base of update rules. A subclass defines ``create_state`` and ``update``.

    As in MXNet 2.0, a subclass may instead define ``step``, which takes lists of ``mx.np`` arrays.

    Args:
        rescale_grad: A factor on each gradient. A Trainer divides it by the batch size.
        param_idx2name: The name of each weight by its index, for multipliers that are set by name.
        wd: The weight decay.
        clip_gradient: A limit on the magnitude of each element of a gradient, after rescaling.
        learning_rate: The size of a step. Where the default is None it is 0.01, or the scheduler's.
        lr_scheduler: An LRScheduler, which gives the rate from the number of updates.
        sym: A graph whose variables have ``lr_mult`` and ``wd_mult`` attributes.
        begin_num_update: The number of updates that were made before.
        multi_precision: Keep a float32 copy of each half-precision weight, and update that.
        param_dict: The Parameter of each index, whose multipliers then apply.
        aggregate_num, use_fused_step: Accepted, and ignored.
    """

    opt_registry: ClassVar[dict[str, Any]] = {}
    # Of the weights that have names, only those with these endings decay.
    _decaying: ClassVar[tuple[str, ...]] = ("_weight", "_gamma")
    # The number of updates of each weight when the optimizer was saved.
    _loaded_counts: dict[Any, int] = {}  # noqa: RUF012 (only ever replaced)

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: LRScheduler | None = None,
        sym: Symbol | None = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: dict[Any, Any] | None = None,
        aggregate_num: int | None = None,
        use_fused_step: bool | None = None,
    ) -> None:
        self.lr = 0.01 if learning_rate is None else learning_rate
        self.lr_scheduler = lr_scheduler
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.wd, self.rescale_grad, self.clip_gradient = wd, rescale_grad, clip_gradient
        self.multi_precision = multi_precision
        # How many weights `update` takes at once, as lists. With 0 it takes one, and no lists.
        self.aggregate_num = 0
        # Whether `update` gets the arrays of mx.np as they are, and not as classic ones.
        self.allow_np_array = False

        self.num_update = self.begin_num_update = begin_num_update
        self._index_update_count: dict[Any, int] = {}
        self._all_index_update_counts = {0: self._index_update_count}

        self.param_dict = param_dict or {}
        self.idx2name = dict(param_idx2name or {})
        self.sym_info: Any = () if sym is None else (sym.attr_dict(), sym.list_arguments())
        self.set_lr_mult({})
        self.set_wd_mult({})

    def __getstate__(self) -> dict[str, Any]:
        # The parameters belong to the model, and are saved with that.
        return vars(self) | {"param_dict": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "allow_np_array" not in state:  # an earlier release wrote it, which had fewer settings
            stock = next(kind for kind in type(self).__mro__ if kind.__module__ == _PUBLIC_MODULE)
            state = vars(stock()) | {"aggregate_num": 0} | state | self._age(state)
        vars(self).update({"param_dict": {}} | state)
        # Training may go on on other devices, which must not count from zero.
        by_device = self._all_index_update_counts
        every = (self._index_update_count, *by_device.values())
        self._loaded_counts = dict(sorted(chain(*map(dict.items, every)), key=itemgetter(1)))
        self._all_index_update_counts = {device: own for device, own in by_device.items() if own}

    def _age(self, state: dict[str, Any]) -> dict[str, bool]:
        """The marks by which ``Updater`` knows the states of a release before 1.6."""
        return {"_predates_sorting": state.get("param_dict") != {}}

    @staticmethod
    def register(klass: Class) -> Class:
        """Decorate a subclass so that ``create`` finds it by its name, in any case.

        Args:
            klass: The subclass.
        """
        name = klass.__name__.lower()
        if (old := Optimizer.opt_registry.get(name, klass)) is not klass:
            warnings.warn(f"optimizer {name!r} was {old}, and is now {klass}", stacklevel=2)
        Optimizer.opt_registry[name] = klass
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> Optimizer:
        """Make the optimizer that is registered under a name.

        Args:
            name: The name of its class, in any case.
            **kwargs: For that class.

        Example:
            >>> mx.optimizer.create("adam", learning_rate=3e-4).learning_rate
            0.0003
        """
        known = Optimizer.opt_registry
        if name.lower() not in known:
            raise ValueError(f"no optimizer is called {name!r}. Known: {sorted(known)}")
        return known[name.lower()](**kwargs)

    @property
    def learning_rate(self) -> float:
        """The current rate, before any multiplier."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate of an optimizer that has no scheduler.

        Args:
            lr: The new rate.
        """
        if self.lr_scheduler is not None:
            raise UserWarning("the learning rate cannot be set, because lr_scheduler decides it")
        self.lr = lr

    def set_lr_scale(self, args_lrscale: Any) -> None:
        """Withdrawn before 1.9.1, where it also only raises.

        Args:
            args_lrscale: Pass it to ``set_lr_mult`` instead.
        """
        raise DeprecationWarning("set_lr_scale is gone: use set_lr_mult")

    def _declared(self, attribute: str) -> dict[Any, float]:
        if not self.sym_info:
            return {}
        attributes, names = self.sym_info
        found = ((name, attributes.get(name, {}).get(attribute)) for name in names)
        return {name: float(text) for name, text in found if text is not None}

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Replace the factors on the rate.

        Args:
            args_lr_mult: Factors by a weight's name or index.
        """
        self.lr_mult = {**self._declared("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Replace the factors on the decay. Of other named weights, only _weight and _gamma decay.

        Args:
            args_wd_mult: Factors by a weight's name or index.
        """
        exempt = {n: 0.0 for n in self.idx2name.values() if not n.endswith(self._decaying)}
        self.wd_mult = {**exempt, **self._declared("__wd_mult__"), **args_wd_mult}

    def _set_current_context(self, device_id: int) -> None:
        """Count updates apart for each device that has its own copy of the weights."""
        if device_id not in self._all_index_update_counts:
            self._all_index_update_counts[device_id] = dict(self._loaded_counts)
        self._index_update_count = self._all_index_update_counts[device_id]

    def _update_count(self, index: Any) -> None:
        counts = self._index_update_count
        for key in _as_list(index):
            count = counts[key] = counts.get(key, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def _scaled(self, value: float, multiplier: str, indices: Sequence[Any]) -> list[float]:
        parameters, table = self.param_dict, getattr(self, multiplier)
        return [
            value * getattr(parameters[key], multiplier)
            if key in parameters
            else value * table.get(key, table.get(self.idx2name.get(key), 1.0))
            for key in indices
        ]

    def _get_lrs(self, indices: Sequence[Any]) -> list[float]:
        return self._scaled(self.learning_rate, "lr_mult", indices)

    def _get_wds(self, indices: Sequence[Any]) -> list[float]:
        return self._scaled(self.wd, "wd_mult", indices)

    def _get_lr(self, index: Any) -> float:
        return self._get_lrs((index,))[0]

    def _get_wd(self, index: Any) -> float:
        return self._get_wds((index,))[0]

    def _gradient_attributes(self) -> dict[str, Any]:
        """The attributes with which every update operator prepares the gradient."""
        return {"rescale_grad": self.rescale_grad, "clip_gradient": self.clip_gradient or -1.0}

    def _has_master_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype in (np.float16, bfloat16)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """Return what the rule remembers about one weight between updates.

        Args:
            index: The key of the weight.
            weight: Its array.
        """

    @shares_arguments(create_state)
    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """Like ``create_state``, but paired with a float32 copy where that is wanted."""
        if not self._has_master_copy(weight):
            return self.create_state(index, weight)
        master = weight.astype(np.float32)
        return master, self.create_state(index, master)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Take one step for one weight.

        Args:
            index: The key of the weight.
            weight: Its array, which is changed in place.
            grad: Its gradient.
            state: What ``create_state`` returned, which is changed in place too.
        """
        lists = index, weight, grad, state
        if not isinstance(index, list | tuple):
            lists = [index], [weight], [grad], [state]
        self.step(lists[0], *map(_for_numpy, lists[1:]))

    def step(self, indices: Any, weights: Any, grads: Any, states: Any) -> None:
        """``update`` for lists.

        Args:
            indices, weights, grads, states: Lists of what ``update`` takes.
        """
        if type(self).update is Optimizer.update:
            raise NotImplementedError(f"{type(self).__name__} must define update")
        for row in zip(indices, weights, grads, states, strict=True):
            self.update(*row)

    @shares_arguments(update)
    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Like ``update``, for a state made by ``create_state_multi_precision``."""
        if not self._has_master_copy(weight):
            return self.update(index, weight, grad, state)
        master, inner = state
        self.update(index, master, grad.astype(np.float32), inner)
        master.copyto(weight)


register = Optimizer.register
create: Callable[..., Optimizer] = Optimizer.create_optimizer
