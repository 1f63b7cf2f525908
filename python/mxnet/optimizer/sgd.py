"""Stochastic gradient descent."""

import sys
from itertools import chain
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from .optimizer import Optimizer, register


def _as_columns(index: Any, *others: Any) -> Any:
    return (index, *others) if isinstance(index, list | tuple) else [[x] for x in (index, *others)]


@register
class SGD(Optimizer):
    """``state = momentum * state - lr * (grad + wd * weight)``, then ``weight += state``.

    The update methods also take lists, and change all those weights in one operation.
    ``lazy_update`` concerns sparse gradients only.
    """

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update
        self.aggregate_num = sys.maxsize

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return nd.zeros(weight.shape, weight.context, weight.dtype) if self.momentum else None

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        state = super().create_state_multi_precision(index, weight)
        # In 1.9.1 this optimizer, unlike its base, has the float32 copy last.
        return state[::-1] if self._has_master_copy(weight) else state

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._descend(*_as_columns(index, weight, grad, state))

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        indices, weights, grads, states = _as_columns(index, weight, grad, state)
        if not self._has_master_copy(weights[0]):
            return self._descend(indices, weights, grads, states)
        momenta, masters = zip(*states, strict=True)
        self._descend(indices, weights, grads, momenta, masters)

    def _descend(
        self, indices: Any, weights: Any, grads: Any, momenta: Any, masters: Any = None
    ) -> None:
        self._update_count(indices)
        attributes: dict[str, Any] = self._gradient_attributes()
        if momenta[0] is None:
            operator = nd.multi_mp_sgd_update if masters else nd.multi_sgd_update
            columns = [weights, grads]
        else:
            operator = nd.multi_mp_sgd_mom_update if masters else nd.multi_sgd_mom_update
            columns = [weights, grads, momenta]
            attributes["momentum"] = self.momentum
        if masters:
            columns.append(masters)
        operator(
            *chain.from_iterable(zip(*columns, strict=True)),
            lrs=self._get_lrs(indices),
            wds=self._get_wds(indices),
            num_weights=len(weights),
            out=weights,
            **attributes,
        )
