"""Applies an optimizer to a model's parameters."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import ndarray as nd
from .. import optimizer as optimizers
from .parameter import Parameter, ParameterDict
from .utils import _replacing

_LOCAL_STORES = (None, "local", "device", "local_allreduce_cpu", "local_allreduce_device")


class Trainer:
    """Updates parameters from the gradients that ``backward`` left in them.

    With several devices the gradients are summed, the first device's copy is updated, and the
    others receive the result. ``update_on_kvstore`` therefore makes no difference.
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | optimizers.Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if kvstore not in _LOCAL_STORES or compression_params:
            raise NotImplementedError(
                f"kvstore={kvstore!r} with compression_params={compression_params} is not "
                "available yet. This version trains in one process, with 'device' or 'local'."
            )
        if isinstance(params, ParameterDict | Mapping):
            # Saved states go by position, which must not depend on the order of construction.
            params = [params[name] for name in sorted(params)]
        if not isinstance(params, list | tuple) or not all(
            isinstance(p, Parameter) for p in params
        ):
            raise ValueError("Trainer takes a list or dict of Parameters: net.collect_params()")
        self._params: list[Parameter] = list(dict.fromkeys(params))
        self._param2idx = {parameter.name: i for i, parameter in enumerate(self._params)}
        self._contexts = self._check_contexts()
        self._kvstore = None
        self._update_on_kvstore = False

        if isinstance(optimizer, str):
            optimizer = optimizers.create(optimizer, **(optimizer_params or {}))
        elif optimizer_params:
            raise AssertionError("optimizer_params go with an optimizer's name, not with an object")
        self._updaters = [optimizers.get_updater(optimizer)]
        self._use(optimizer)
        self._scale = optimizer.rescale_grad
        for parameter in self._params:
            parameter._set_trainer(self)

    def _use(self, optimizer: optimizers.Optimizer) -> None:
        optimizer.param_dict = dict(enumerate(self._params))
        self._optimizer = optimizer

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
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate, unless a scheduler decides it."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Sum the devices' gradients, divide by ``batch_size``, and update the parameters.

        A gradient that no ``backward`` has written since the last step is an error, or with
        ``ignore_stale_grad`` is passed over.
        """
        self._optimizer.rescale_grad = self._scale / batch_size
        self._allreduce_grads()
        self._update(ignore_stale_grad)

    def allreduce_grads(self) -> None:
        """The first half of ``step``: leave the sum of the gradients on every device."""
        self._allreduce_grads()

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of ``step``, for after the summed gradients have been changed."""
        self._optimizer.rescale_grad = self._scale / batch_size
        self._update(ignore_stale_grad)

    def _allreduce_grads(self) -> None:
        for parameter in self._params:
            gradients = parameter._grad
            if gradients is None or len(gradients) == 1:
                continue
            # A device that had no part of this batch still holds the last step's sum.
            fresh = [copy.grad for copy in parameter.list_data() if copy._fresh_grad]
            first, *others = gradients
            if fresh:
                nd.add_n(*(gradient.as_in_context(first.context) for gradient in fresh), out=first)
                for other in others:
                    first.copyto(other)

    def _update(self, ignore_stale_grad: bool = False) -> None:
        indices, gradients, replicas = [], [], []
        for index, parameter in enumerate(self._params):
            if parameter.grad_req == "null":
                continue
            copies = parameter.list_data()
            stale = [copy for copy in copies if not copy._fresh_grad]
            if stale and not ignore_stale_grad:
                raise UserWarning(
                    f"backward has not written the gradient of {parameter.name!r} on "
                    f"{stale[0].context} since the last step. If the model uses only some of its "
                    "parameters on purpose, pass ignore_stale_grad=True."
                )
            if len(stale) < len(copies):
                indices.append(index)
                gradients.append(parameter.list_grad()[0])
                replicas.append(copies)
        self._updaters[0](indices, gradients, [copies[0] for copies in replicas])
        for first, *others in replicas:
            first._fresh_grad = False
            for other in others:
                first.copyto(other)
                other._fresh_grad = False

    def save_states(self, fname: Any) -> None:
        """Write the optimizer, with its momenta and counts, to a file."""
        with _replacing(fname) as draft:
            draft.write_bytes(self._updaters[0].get_states(dump_optimizer=True))

    def load_states(self, fname: Any) -> None:
        """Read what ``save_states`` wrote. The file is a pickle: load only one that you trust."""
        updater = self._updaters[0]
        try:
            updater.set_states(Path(fname).read_bytes())
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"{fname} is cut short or not from save_states: {error}") from error
        self._use(updater.optimizer)
