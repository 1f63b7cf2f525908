"""Optimizers that change any number of weights in one operation."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray
from .base import Optimizer


class Group(NamedTuple):
    """Dense weights of one dtype on one device, or else one whose value or gradient is sparse."""

    indices: Sequence[Any]
    weights: Sequence[NDArray]
    grads: Sequence[NDArray]
    states: Sequence[Sequence[NDArray]]
    # The float32 copies, if the step is taken on those.
    masters: Sequence[NDArray]
    lrs: list[float]
    wds: list[float]
    sparse: bool = False

    def apply(self, operator: Callable[..., Any], *shared: NDArray, **attributes: Any) -> None:
        """Call an operator whose inputs are each weight's tensors in turn, and then ``shared``."""
        inputs: list[NDArray] = []
        for i, weight in enumerate(self.weights):
            inputs += (weight, self.grads[i], *self.states[i], *self.masters[i : i + 1])
        operator(*inputs, *shared, out=self.weights, **attributes)

    def apply_fused(self, rule: str, **attributes: Any) -> None:
        attributes |= {"num_weights": len(self.weights), "master_copy": bool(self.masters)}
        self.apply(getattr(nd._internal, f"_fused_{rule}_update"), **attributes)


def _arrays_in(state: Any) -> Sequence[NDArray]:
    if isinstance(state, NDArray):
        return (state,)
    return [part for part in state or () if part is not None]


def zeros_for(weight: NDArray, at_least: Any = np.float16) -> NDArray:
    """A state for a weight. It is dense, since all rows of a sparse one come to be used."""
    return nd.zeros(weight.shape, weight.context, np.promote_types(weight.dtype, at_least))


class FusedOptimizer(Optimizer):
    """An optimizer whose update methods also take lists. A subclass defines ``_step``."""

    # In 1.9.1 some optimizers handle float32 copies themselves, and never call `update` for that.
    _handles_masters: ClassVar[bool] = False
    # Of those, most pair the state and the copy in this order.
    _master_last: ClassVar[bool] = False

    @staticmethod
    def is_stock(optimizer: Any) -> bool:
        """Whether it can take lists whatever ``aggregate_num`` says, which a subclass may not."""
        return (
            isinstance(optimizer, FusedOptimizer)
            and type(optimizer).__module__.startswith(f"{__package__}.")
            and "update" not in vars(optimizer)
            and "update_multi_precision" not in vars(optimizer)
        )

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
        columns: list[Any] = [indices, weights, grads, list(map(_arrays_in, states)), masters]
        columns += [lrs, wds]
        dense = [w.stype == g.stype == "default" for w, g in zip(weights, grads, strict=True)]
        if all(dense):
            return self._step(Group(*columns))
        if any(dense):
            kept: list[Any] = [list(compress(column, dense)) for column in columns]
            self._step(Group(*kept))
        for i in np.flatnonzero(np.logical_not(dense)):
            self._step_sparse(Group(*(c[i : i + 1] for c in columns))._replace(sparse=True))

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
