"""Optimizers that change any number of weights in one operation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, compress
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import ndarray as nd
from .._dtypes import bfloat16
from .._typing import DType
from ..ndarray import NDArray
from .base import Optimizer

_storage_type = attrgetter("stype")


class Group(NamedTuple):
    """Dense weights of one dtype on one device, or else one whose value or gradient is sparse."""

    indices: Sequence[Any]
    weights: Sequence[NDArray]
    grads: Sequence[NDArray]
    # For each kind of state, that of each weight.
    states: Sequence[Sequence[NDArray]]
    # The float32 copies, if the step is taken on those.
    masters: Sequence[NDArray]
    lrs: list[float]
    wds: list[float]
    sparse: bool = False
    # Multiplies the gradients. If it is zero or not finite, nothing changes.
    factor: NDArray | None = None

    def part(self, chosen: Sequence[bool], sparse: bool) -> Group:
        def pick(column: Sequence[Any]) -> list[Any]:
            return list(compress(column, chosen))

        tensors = pick(self.weights), pick(self.grads), list(map(pick, self.states))
        rates = pick(self.lrs), pick(self.wds)
        return Group(pick(self.indices), *tensors, pick(self.masters), *rates, sparse, self.factor)

    def apply(self, operator: Callable[..., Any], *shared: NDArray, **attributes: Any) -> None:
        """Call an operator whose inputs are each weight's tensors in turn, and then ``shared``."""
        columns = [self.weights, self.grads, *self.states]
        if self.masters:
            columns.append(self.masters)
        inputs = chain.from_iterable(zip(*columns, strict=True))
        if self.factor is not None:
            shared, attributes["use_scale"] = (*shared, self.factor), True
        operator(*inputs, *shared, out=self.weights, **attributes)

    def apply_fused(self, rule: str, **attributes: Any) -> None:
        attributes |= {"num_weights": len(self.weights), "master_copy": bool(self.masters)}
        self.apply(getattr(nd._internal, f"_fused_{rule}_update"), **attributes)


def _by_kind(states: Sequence[Any]) -> list[Sequence[NDArray]]:
    """Each state is None, an array, or a tuple of those."""
    if isinstance(states[0], NDArray):
        return [states]
    kinds = zip(*states, strict=True) if states[0] else ()
    return [kind for kind in kinds if kind[0] is not None]


def state_dtype(weight: NDArray, at_least: DType) -> Any:
    """bfloat16 has too few digits for a running mean, which would never move."""
    return np.promote_types(np.float32 if weight.dtype == bfloat16 else weight.dtype, at_least)


def zeros_for(weight: NDArray, at_least: DType = np.float16) -> NDArray:
    """A state for a weight. It is dense, since all rows of a sparse one come to be used."""
    return nd.zeros(weight.shape, weight.context, state_dtype(weight, at_least))


class FusedOptimizer(Optimizer):
    """An optimizer whose update methods also take lists. A subclass defines ``_step``."""

    # In 1.9.1 some optimizers handle float32 copies themselves, and never call `update` for that.
    _handles_masters: ClassVar[bool] = False
    # Of those, most pair the state and the copy in this order.
    _master_last: ClassVar[bool] = False

    # The `factor` of dense groups, which a Trainer sets for the length of one update.
    _gradient_factor: NDArray | None = None

    _is_ours: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._is_ours = cls.__module__.startswith(f"{__package__}.")

    @staticmethod
    def is_stock(optimizer: Any) -> bool:
        """Whether it can take lists whatever ``aggregate_num`` says, which a subclass may not.

        Args:
            optimizer: Any optimizer.
        """
        return (
            isinstance(optimizer, FusedOptimizer)
            and optimizer._is_ours
            and "update" not in vars(optimizer)
            and "update_multi_precision" not in vars(optimizer)
        )

    def __getstate__(self) -> dict[str, Any]:
        # The kernels of 1.9.1, which may load this, take few weights. Ours ignore the number.
        limit = {"aggregate_num": min(self.aggregate_num, 4)} if self._is_ours else {}
        return super().__getstate__() | limit

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        state = super().create_state_multi_precision(index, weight)
        return state[::-1] if self._master_last and self._has_master_copy(weight) else state

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_impl(index, weight, grad, state)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        if not self._handles_masters and not self.is_stock(self):
            return super().update_multi_precision(index, weight, grad, state)
        first = weight[0] if isinstance(weight, list | tuple) else weight
        self._update_impl(index, weight, grad, state, multi_precision=self._has_master_copy(first))

    def _update_impl(
        self, indices: Any, weights: Any, grads: Any, states: Any, multi_precision: bool = False
    ) -> None:
        self._update_count(indices)
        if isinstance(indices, list | tuple):
            lrs, wds = self._get_lrs(indices), self._get_wds(indices)
        else:
            lrs, wds = [self._get_lr(indices)], [self._get_wd(indices)]
            indices, weights, grads, states = [indices], [weights], [grads], [states]
        masters: Sequence[NDArray] = ()
        if multi_precision:
            masters, states = list(zip(*states, strict=True))[:: -1 if self._master_last else 1]
        group = Group(indices, weights, grads, _by_kind(states), masters, lrs, wds)
        if self._gradient_factor is not None:
            group = group._replace(factor=self._gradient_factor.as_in_context(weights[0].context))
        if set(map(_storage_type, chain(weights, grads))) == {"default"}:
            return self._step(group)
        dense = [w.stype == g.stype == "default" for w, g in zip(weights, grads, strict=True)]
        if any(dense):
            self._step(group.part(dense, sparse=False))
        for position in np.flatnonzero(np.logical_not(dense)):
            self._step_sparse(group.part([i == position for i in range(len(dense))], sparse=True))

    def _step_sparse(self, group: Group) -> None:
        if not group.masters:
            return self._step(group)
        (weight,), (grad,), (master,) = group.weights, group.grads, group.masters
        self._step(group._replace(weights=[master], grads=[grad.astype(np.float32)], masters=()))
        master.astype(weight.dtype).copyto(weight)

    def _counts(self, group: Group) -> list[int]:
        """The number of the present step, for each weight."""
        return [self._index_update_count[index] for index in group.indices]

    def _step(self, group: Group) -> None:
        raise NotImplementedError
