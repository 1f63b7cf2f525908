"""Trainers and optimizers that average their gradients over the ranks."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _core, autograd
from .._docstrings import shares_arguments
from ..base import _as_list
from ..gluon import Parameter, ParameterDict, Trainer
from ..ndarray import NDArray
from ..optimizer import Optimizer
from ..optimizer.updater import update_all
from .collectives import named
from .job import size


class Compression:
    """The dtype in which gradients travel: their own, or float16."""

    none, fp16 = None, "float16"


def _sum_gradients(
    rows: Sequence[tuple[Any, str, NDArray]], predivide: float, dtype: str | None = None
) -> None:
    """Each row has a key that the ranks agree on, a name for messages, and the gradient."""
    with autograd.pause():
        sent, items = [], []
        for key, label, gradient in rows:
            if predivide != 1:
                gradient /= predivide
            sent.append(gradient if dtype is None else gradient.astype(dtype, copy=False))
            items.append(named(sent[-1], f"gradient {key}", label))
        _core.all_reduce(items, sent, _core.Reducer.SUM)
        for (_, _, gradient), total in zip(rows, sent, strict=True):
            if total is not gradient:
                total.astype(gradient.dtype).copyto(gradient)


class DistributedOptimizer(Optimizer):
    """Has an optimizer use the mean of the ranks' gradients. All its settings stay its own.

    Args:
        optimizer: That optimizer.
        gradient_predivide_factor: What gradients are divided by while they are summed, against
            overflow.
        num_groups: Accepted, and ignored: gradients always go in buckets.
    """

    _optimizer: Optimizer
    _predivide: float
    aggregate_num = sys.maxsize

    _has_peers = True

    def __init__(
        self, optimizer: Optimizer, gradient_predivide_factor: float = 1.0, num_groups: int = 0
    ) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"DistributedOptimizer wraps an Optimizer, not {optimizer!r}")
        vars(self).update(_optimizer=optimizer, _predivide=gradient_predivide_factor)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._optimizer, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._optimizer, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._optimizer, self._predivide)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return self._optimizer.create_state(index, weight)

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        return self._optimizer.create_state_multi_precision(index, weight)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        if not isinstance(index, list | tuple):
            index, weight, grad, state = [index], [weight], [grad], [state]
        names = [self.idx2name.get(key, "") for key in index]
        _sum_gradients(list(zip(index, names, grad, strict=True)), self._predivide)
        usual = self.rescale_grad
        self.rescale_grad = usual * self._predivide / size()
        try:
            update_all(self._optimizer, index, weight, grad, state)
        finally:
            self.rescale_grad = usual

    update = update_multi_precision


@shares_arguments(DistributedOptimizer)
class DistributedTrainer(Trainer):
    """A Trainer that uses the mean of the ranks' gradients. ``step`` takes one rank's batch size.

    Each rank has one device.

    Args:
        params, optimizer, optimizer_params, max_norm: As for any Trainer.
        compression: ``Compression.fp16`` sends the gradients as float16.
        prefix: A name that tells several trainers apart.
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        compression: str | None = Compression.none,
        gradient_predivide_factor: float = 1.0,
        prefix: str | None = None,
        num_groups: int = 0,
        max_norm: float | None = None,
    ) -> None:
        if isinstance(optimizer, DistributedOptimizer):
            optimizer = optimizer._optimizer
        super().__init__(params, optimizer, optimizer_params, kvstore=None, max_norm=max_norm)
        if len(self._contexts) > 1:
            raise ValueError(f"a rank has one device, but the parameters are on {self._contexts}")
        self._wire_dtype, self._predivide = compression, gradient_predivide_factor
        self._prefix, self._ranks = prefix or "", size()
        self._scale *= gradient_predivide_factor / self._ranks

    def _has_peers(self) -> bool:
        return self._ranks > 1

    def _allreduce_grads(self) -> None:
        rows = [
            (f"{self._prefix}{index}", parameter.name, gradient)
            for index, parameter in self._trained().items()
            for gradient in self._contributions(parameter)
        ]
        _sum_gradients(rows, self._predivide, self._wire_dtype if self._has_peers() else None)


def broadcast_parameters(params: Any, root_rank: int = 0, prefix: str | None = None) -> None:
    """Give a dict of Parameters or arrays the values that they have on ``root_rank``.

    A parameter that waits for its shape gets its value at the first call of the model.

    Args:
        params: The dict.
        root_rank: The rank that sends.
        prefix: A name that tells several models apart.
    """
    if not isinstance(params, ParameterDict | Mapping):
        raise ValueError(f"params is a dict or a ParameterDict, not {type(params).__name__}")
    for index, name in enumerate(sorted(params)):

        def send(arrays: Any, key: str = f"{prefix or ''}{index}", label: str = name) -> None:
            for array in _as_list(arrays):
                _core.broadcast(named(array, f"parameter {key}", str(label)), root_rank)

        value = params[name]
        if not isinstance(value, Parameter):
            send(value)
        elif value._deferred_init:
            value._deferred_init = value._deferred_init._replace(then=send)
        else:
            send(value._check_and_get(value._data, list))
