"""Applies an optimizer to a model's parameters."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from .. import optimizer as optimizers
from .._docstrings import shares_arguments
from .._interrupts import uninterrupted
from .._typing import FileName
from ..kvstore import KVStore, KVStoreBase
from ..kvstore import create as create_store
from ..kvstore.base import check_name
from ..kvstore.training import _create_kvstore, _update_params_on_kvstore, all_reduce
from ..ndarray import NDArray, minimum
from ..optimizer.fused import FusedOptimizer
from ..optimizer.updater import load_states, save_states
from .parameter import Parameter, ParameterDict
from .utils import _global_norm, clip_global_norm


class Trainer:
    """Updates parameters from the gradients that ``backward`` left in them.

    With "dist_sync" the sums span the processes, and ``step`` takes the size of their joint batch.
    All start from the first one's values. A stale gradient that is ignored counts as zero there.

    Args:
        params: The parameters to train, usually ``net.collect_params()``.
        optimizer: An Optimizer, or the name of one, such as "sgd" or "adam".
        optimizer_params: The keywords for an optimizer that is given by name.
        kvstore: The store, or its name, that sums the gradients of several devices. With None, each
            device goes its own way.
        compression_params: Passed to the store's ``set_gradient_compression``.
        update_on_kvstore: Whether the store also runs the optimizer, so that ``step`` cannot be
            taken in two halves. By default it does, unless gradients are sparse or the first call
            is to one of the halves.
        max_norm: Each step first shrinks the gradients, as divided by the batch size, to this joint
            2-norm. If the norm is not finite, the step changes no weight and no state.

    Example:
        >>> net = mx.gluon.nn.Dense(1, use_bias=False, weight_initializer="ones")
        >>> net.initialize()
        >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
        >>> with mx.autograd.record():
        ...     loss = net(mx.nd.array([[2.0]]))
        >>> loss.backward()
        >>> trainer.step(batch_size=1)
        >>> net.weight.data().asnumpy()
        array([[0.5]], dtype=float32)
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | optimizers.Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | KVStoreBase | None = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
        max_norm: float | None = None,
    ) -> None:
        if max_norm is not None and not max_norm > 0:
            raise ValueError(f"max_norm must be positive, not {max_norm}")
        self._max_norm = max_norm
        self.loss_scaler: Any = None
        # What mixed precision has multiplied the present gradients by.
        self._loss_factor: float | NDArray = 1.0
        given: Any = params
        if isinstance(params, ParameterDict | Mapping):
            given = params.values()
            # Saved states go by position, which must not depend on the order of construction.
            params = [params[name] for name in sorted(params)]
        if not isinstance(params, list | tuple) or not all(
            isinstance(p, Parameter) for p in params
        ):
            raise ValueError("Trainer takes a list or dict of Parameters: net.collect_params()")
        self._params: list[Parameter] = list(dict.fromkeys(params))
        self._param2idx = {parameter.name: i for i, parameter in enumerate(self._params)}
        positions = {parameter: i for i, parameter in enumerate(self._params)}
        # Layers are mostly built as they run, so a backward pass completes these last to first.
        self._as_built = {positions[parameter]: parameter for parameter in given}
        self._contexts = self._check_contexts()
        self._contains_sparse_weight = any(p._stype != "default" for p in self._params)
        self._contains_sparse_grad = any(p._grad_stype != "default" for p in self._params)

        if isinstance(kvstore, str) and (kvstore != "nccl" or len(self._contexts) > 1):
            check_name(kvstore)
        self._kvstore_params = {"kvstore": kvstore, "update_on_kvstore": update_on_kvstore}
        self._compression_params = compression_params
        self._kvstore: Any = None
        self._update_on_kvstore: bool | None = None
        self._reset_kvstore()

        if isinstance(optimizer, str):
            optimizer = optimizers.create(optimizer, **(optimizer_params or {}))
        elif optimizer_params:
            raise AssertionError("optimizer_params go with an optimizer's name, not with an object")
        # The others serve only devices that have no store between them.
        self._updaters = [optimizers.get_updater(optimizer) for _ in self._contexts or [None]]
        self._use(optimizer)
        self._scale = optimizer.rescale_grad
        for parameter in self._params:
            parameter._set_trainer(self)

    def _use(self, optimizer: optimizers.Optimizer) -> None:
        optimizer.param_dict = dict(enumerate(self._params))
        self._optimizer = optimizer
        for updater in self._updaters:
            updater.optimizer = optimizer

    def _use_loss_scaler(self, scaler: Any) -> None:
        self.loss_scaler = scaler
        self._before_change(new_arrays=False)  # a store that runs the optimizer cannot skip steps

    def _check_contexts(self) -> Any:
        for parameter in self._params:
            first = self._params[0]
            if parameter.list_ctx() != first.list_ctx():
                raise AssertionError(
                    f"all parameters must be on the same devices, but {first.name!r} is on "
                    f"{first.list_ctx()} and {parameter.name!r} on {parameter.list_ctx()}"
                )
        return self._params[0].list_ctx() if self._params else []

    @property
    def optimizer(self) -> optimizers.Optimizer:
        """The update rule."""
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        """The optimizer's current rate."""
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate, unless a scheduler decides it.

        Args:
            lr: The new rate.
        """
        self._optimizer.set_learning_rate(lr)

    def _reset_kvstore(self) -> None:
        """Have the next step fill a store from the parameters. The optimizer's states stay."""
        if self._kvstore is not None and self._contains_sparse_weight:
            for index, parameter in enumerate(self._params):
                if parameter._stype != "default" and parameter not in self._params_to_init:
                    self._kvstore.pull(index, parameter._data, ignore_sparse=False)
        self._kvstore, self._update_on_kvstore, self._kv_initialized = None, None, False
        self._params_to_init: list[Parameter] = list(self._params)

    def _before_change(self, new_arrays: bool) -> None:
        """A parameter is about to get another value, in its present arrays or in new ones."""
        ours = isinstance(self._kvstore, KVStore | None)
        if self._kv_initialized and (self._update_on_kvstore or (new_arrays and ours)):
            self._reset_kvstore()

    def _choose_store(self, in_halves: bool) -> tuple[Any, bool]:
        name, asked = self._kvstore_params["kvstore"], self._kvstore_params["update_on_kvstore"]
        if self._contains_sparse_weight:
            store = create_store(name) if isinstance(name, str) else name
            if not isinstance(store, KVStore):
                raise TypeError(f"sparse parameters live in a KVStore, but kvstore is {name!r}")
            if asked is False:
                raise ValueError("sparse parameters are updated in the store: update_on_kvstore")
            return store, True
        devices = max((len(parameter.list_ctx()) for parameter in self._params), default=1)
        store, usual = _create_kvstore(name, devices, {})
        if store is None:
            return None, False
        if asked and not store.is_capable(KVStoreBase.OPTIMIZER):
            raise ValueError(f"{store.type!r} runs no optimizer: pass update_on_kvstore=False")
        if asked is None:
            return store, usual and not in_halves and not self._contains_sparse_grad
        return store, bool(asked)

    def _init_kvstore(self, in_halves: bool = False) -> None:
        store, on_store = self._choose_store(in_halves)
        if store is not None and self._compression_params:
            store.set_gradient_compression(self._compression_params)
        if on_store and isinstance(store, KVStore):
            store._set_updater(self._updaters[0])
        elif on_store:
            store.set_optimizer(self._optimizer)
        self._kvstore, self._update_on_kvstore, self._kv_initialized = store, on_store, True

    def _init_params(self) -> None:
        """Put the parameters that have a value by now into the store."""
        store, waiting = self._kvstore, set(self._params_to_init)
        self._params_to_init = []
        for index, parameter in enumerate(self._params if store is not None else ()):
            if parameter not in waiting:
                continue
            if parameter._data is None:
                self._params_to_init.append(parameter)
            elif not isinstance(store, KVStore):
                store.broadcast(index, parameter._data[0], parameter._data)
            else:
                hold = store._borrow if parameter._stype == "default" else store._keep
                hold(index, parameter._data[0])
                store._share(index, parameter._data, parameter.name)

    def _prepare(self, in_halves: bool = False) -> None:
        if not self._kv_initialized:
            self._init_kvstore(in_halves)
        if self._params_to_init:
            self._init_params()
        if in_halves and self._update_on_kvstore:
            raise AssertionError(
                "allreduce_grads and update are not separate while the store runs the optimizer, "
                "and max_norm and loss scaling need them to be. "
                "Pass update_on_kvstore=False to the Trainer."
            )

    def _row_sparse_pull(
        self, parameter: Parameter, out: Any, row_id: NDArray | None, full_idx: bool = False
    ) -> None:
        self._prepare()
        index = self._params.index(parameter)
        if full_idx:
            self._kvstore.pull(index, out, ignore_sparse=False)
        else:
            self._kvstore.row_sparse_pull(index, out, row_ids=row_id)

    @uninterrupted
    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Sum the devices' gradients, and update the parameters.

        Args:
            batch_size: What the gradients are divided by. Pass 1 if the loss is a mean already.
            ignore_stale_grad: Pass over a gradient that no ``backward`` has written since the last
                step, which is otherwise an error.
        """
        self._optimizer.rescale_grad = self._scale / batch_size
        self._prepare(in_halves=self._max_norm is not None or self.loss_scaler is not None)
        self._allreduce_grads()
        self._update(ignore_stale_grad)

    @uninterrupted
    def allreduce_grads(self) -> None:
        """The first half of ``step``: leave the sum of the gradients on every device."""
        self._prepare(in_halves=True)
        self._allreduce_grads()

    @shares_arguments(step)
    @uninterrupted
    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of ``step``, for after the summed gradients have been changed."""
        self._prepare(in_halves=True)
        self._optimizer.rescale_grad = self._scale / batch_size
        self._update(ignore_stale_grad)

    def _contributions(self, parameter: Parameter) -> list[NDArray]:
        """The gradients to sum. A device that had no part of the batch still holds an old one."""
        gradients = parameter.list_grad()
        if not isinstance(self._kvstore, KVStore | None):  # other workers wait for every key
            return gradients
        fresh = [g for g, copy in zip(gradients, parameter._data, strict=True) if copy._fresh_grad]
        if fresh or not self._has_peers():
            return fresh
        parameter.zero_grad()
        return gradients[:1]

    def _has_peers(self) -> bool:
        return isinstance(self._kvstore, KVStore) and self._kvstore.num_workers > 1

    def _trained(self) -> dict[int, Parameter]:
        """By position. Processes send their gradients in this order, from the last."""
        ordered = self._as_built.items() if self._has_peers() else enumerate(self._params)
        return {index: parameter for index, parameter in ordered if parameter._grad_req != "null"}

    def _allreduce_grads(self) -> None:
        if self._kvstore is None or self._update_on_kvstore:
            return
        parts = {i: own for i, p in self._trained().items() if (own := self._contributions(p))}
        outs = [self._params[index].list_grad() for index in parts]
        all_reduce(self._kvstore, list(parts), list(parts.values()), outs)

    def _due(self, ignore_stale_grad: bool) -> dict[int, Parameter]:
        """The parameters that have a new gradient, by position."""
        due, trained = {}, self._trained()
        for index, parameter in trained.items():
            for copy in parameter._data or parameter.list_data():
                if copy._fresh_grad:
                    due[index] = parameter
                elif not ignore_stale_grad:
                    raise UserWarning(
                        f"backward has not written the gradient of {parameter.name!r} on "
                        f"{copy.context} since the last step. If the model uses only some of its "
                        "parameters on purpose, pass ignore_stale_grad=True."
                    )
        return trained if self._has_peers() else due

    def _update(self, ignore_stale_grad: bool = False) -> None:
        due = self._due(ignore_stale_grad)
        if self._max_norm is None and self.loss_scaler is None:
            self._apply(due)
        else:
            self._apply_guarded(due)
        for parameter in due.values():
            for copy in parameter._data:
                copy._fresh_grad = False

    def _apply_guarded(self, due: dict[int, Parameter]) -> None:
        """Undo the loss scale, clip, and change nothing if a gradient is not finite."""
        optimizer: Any = self._optimizer
        by_device = list(zip(*(parameter._grad for parameter in due.values()), strict=True))
        if self._kvstore is not None:
            del by_device[1:]  # the others hold the same sums
        # Such an optimizer takes an array to multiply the gradients by, and passes over a zero.
        takes_factor = (
            len(by_device) == 1
            and not self._contains_sparse_grad
            and FusedOptimizer.is_stock(optimizer)
        )
        scaler, scale, factor = self.loss_scaler, self._loss_factor, None
        # A skipped step must not count for a schedule or a bias correction. Those wait to know.
        is_blind = (
            type(optimizer) in (optimizers.SGD, optimizers.NAG) and not optimizer.lr_scheduler
        )
        on_gpu = self._contexts[0].device_type == "gpu"
        if takes_factor and scaler and scaler.dynamic and on_gpu and is_blind:
            factor = scaler._check(by_device[0]) / scale
        elif scaler and scaler.overflowed(chain.from_iterable(by_device)):
            return
        else:
            optimizer.rescale_grad /= (
                float(scale.asscalar()) if isinstance(scale, NDArray) else scale
            )

        if self._max_norm is not None:
            limit = self._max_norm / abs(optimizer.rescale_grad)
            if takes_factor:
                factor = minimum(
                    limit / _global_norm(by_device[0]), 1 if factor is None else factor
                )
            else:
                norms = [clip_global_norm(own, limit, check_isfinite=False) for own in by_device]
                if not all(math.isfinite(norm.asscalar()) for norm in norms):
                    return
        optimizer._gradient_factor = factor
        try:
            self._apply(due)
        finally:
            del optimizer._gradient_factor

    def _apply(self, due: dict[int, Parameter]) -> None:
        replicas = [parameter._data for parameter in due.values()]
        if self._update_on_kvstore:
            gradients = list(map(self._contributions, due.values()))
            _update_params_on_kvstore(replicas, gradients, self._kvstore, list(due))
        elif self._kvstore is None and sum(map(len, replicas)) > len(replicas):
            self._update_apart(due)
        else:
            gradients = [parameter._grad[0] for parameter in due.values()]
            self._updaters[0](list(due), gradients, [copies[0] for copies in replicas])
            for copies in replicas if self._kvstore is not None else ():
                for other in copies[1:]:
                    copies[0].copyto(other)

    def _update_apart(self, due: dict[int, Parameter]) -> None:
        for device in range(max(len(parameter._data) for parameter in due.values())):
            if device == len(self._updaters):
                self._updaters.append(optimizers.get_updater(self._optimizer))
            fresh = {i: p for i, p in due.items() if p._data[device]._fresh_grad}
            gradients = [parameter._grad[device] for parameter in fresh.values()]
            weights = [parameter._data[device] for parameter in fresh.values()]
            self._updaters[device](list(fresh), gradients, weights)

    def _store_has_states(self) -> bool:
        """Whether a custom store runs the optimizer. The built-in one uses our updater."""
        given = self._kvstore_params["kvstore"]
        if isinstance(given, KVStoreBase) or given in KVStoreBase.kv_registry:
            self._prepare()
        return bool(self._update_on_kvstore) and not isinstance(self._kvstore, KVStore)

    def save_states(self, fname: FileName) -> None:
        """Write the optimizer, with its momenta and counts, to a file.

        Args:
            fname: The file. If writing fails, an earlier one stays.
        """
        if self._store_has_states():
            return self._kvstore.save_optimizer_states(fname, dump_optimizer=True)
        save_states(self._updaters[0], fname, dump_optimizer=True)

    def load_states(self, fname: FileName) -> None:
        """Read what ``save_states`` wrote. No code in the file is run.

        Args:
            fname: The file.
        """
        if self._store_has_states():
            self._kvstore.load_optimizer_states(fname)
            return self._use(self._kvstore._updater.optimizer)
        load_states(self._updaters, fname)
        for updater in self._updaters:
            if vars(updater.optimizer).pop("_predates_sorting", False):
                # Until 1.6, a Trainer numbered its parameters as they came, and not by name.
                updater._renumber(dict(enumerate(self._as_built)))
        self._use(self._updaters[0].optimizer)
