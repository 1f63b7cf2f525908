"""Runs a registered Python operator, for ``mx.nd.Custom`` and for the library's graphs."""

import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import _core, autograd
from .._hooks import attribute_text
from .._kept import keep_attributes
from ..base import MXNetError, _as_list
from ..context import Context, current_context
from ..ndarray import NDArray, zeros
from ..profiler import _custom_operator
from ..util import is_np_shape
from .custom import REGISTERED, CustomOp


class Bridge:
    """One operator with its attributes set. python/bindings/callbacks.cc has the other side."""

    def __init__(self, attributes: Mapping[str, str]) -> None:
        settings = dict(attributes)
        self.name = settings.pop("op_type", "")
        if self.name not in REGISTERED:
            raise MXNetError(
                f"Custom: no op_type {self.name!r} is registered. Import the module that calls "
                "mx.operator.register for it."
            )
        with self._blamed("__init__"):
            self.prop = REGISTERED[self.name](**settings)
            self.arguments = list(self.prop.list_arguments())
            self.auxiliary = list(self.prop.list_auxiliary_states())
            self.outputs = list(self.prop.list_outputs())
        # An operator may keep state from call to call, and from forward to backward.
        self._idle: dict[Any, list[CustomOp]] = defaultdict(list)

    @contextmanager
    def _blamed(self, method: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise MXNetError(f"Custom '{self.name}' failed in {method}: {error!r}") from error

    def _infer(self, method: str, known: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The facts of all inputs, and of the outputs."""
        with self._blamed(method):
            arguments, outputs, *rest = getattr(self.prop, method)(
                list(known[: len(self.arguments)])
            )
            states = rest[0] if rest else []
            counts = [len(part) for part in (arguments, outputs, states)]
            if counts != [len(self.arguments), len(self.outputs), len(self.auxiliary)]:
                raise ValueError(f"it must describe each input, output and state, not {counts}")
        return [*arguments, *states], list(outputs)

    def shapes(self, known: Sequence[list[int] | None]) -> Any:
        unknown = -1 if is_np_shape() else 0
        is_complete = [shape is not None and -1 not in shape for shape in known]
        if self.arguments and not is_complete[0]:
            return [], []
        try:
            inferred = self._infer(
                "infer_shape", [[unknown if n < 0 else n for n in shape or []] for shape in known]
            )
        except MXNetError:
            if all(is_complete[: len(self.arguments)]):
                raise
            return [], []  # it is asked again when more is known
        return tuple(
            [[-1 if n == unknown else int(n) for n in shape] or None for shape in part]
            for part in inferred
        )

    def dtypes(self, known: Sequence[Any]) -> Any:
        if self.arguments and known[0] is None:
            return known, [None] * len(self.outputs)
        return self._infer("infer_type", known)

    def stypes(self, known: Sequence[str]) -> list[str]:
        return self._infer("infer_storage_type", known)[1]

    def run(self, inputs: list[NDArray], ctx: Context) -> list[NDArray]:
        data, aux = (
            [x.detach() for x in part]
            for part in (inputs[: len(self.arguments)], inputs[len(self.arguments) :])
        )
        shapes, dtypes = [list(x.shape) for x in data], [x.dtype for x in data]
        kinds = (
            self._infer("infer_shape", shapes)[1],
            self._infer("infer_type", dtypes)[1],
            self.stypes([x.stype for x in data]),
        )
        idle = self._idle[ctx, tuple(x.shape for x in data), tuple(map(np.dtype, dtypes))]
        with self._blamed("create_operator"):
            worker = idle.pop() if idle else self.prop.create_operator(ctx, shapes, dtypes)
        training = autograd.is_training()
        with autograd.pause(training), ctx, self._blamed("forward"), _custom_operator(self.name):
            results = [zeros(tuple(s), ctx, *rest) for s, *rest in zip(*kinds, strict=True)]
            # Some operators replace the lists' items, so they get lists of their own.
            worker.forward(
                is_train=training,
                req=["write"] * len(results),
                in_data=list(data),
                out_data=list(results),
                aux=list(aux),
            )
        if not autograd.is_recording():
            idle.append(worker)
            return [y.detach() for y in results]
        kept = [[_core.Snapshot(x) for x in part] for part in (data, results)]
        restore = keep_attributes(worker, [*data, *results])
        requests = ["write" if _core.is_on_tape(x) else "null" for x in inputs[: len(data)]]

        def differentiate(seeds: list[NDArray]) -> list[NDArray | None]:
            data, results = ([x.get() for x in part] for part in kept)
            restore()
            with ctx, self._blamed("backward"), _custom_operator(f"_backward_{self.name}"):
                stypes = ([x.stype for x in part] for part in (seeds, data, results, data, aux))
                wanted = self.prop.infer_storage_type_backward(*stypes)[3]
                sent = [zeros(x.shape, ctx, x.dtype, s) for x, s in zip(data, wanted, strict=True)]
                worker.backward(
                    req=requests,
                    out_grad=seeds,
                    in_data=list(data),
                    out_data=list(results),
                    in_grad=list(sent),
                    aux=list(aux),
                )
            return [*sent, *[None] * len(aux)]

        weakref.finalize(differentiate, idle.append, worker)
        return _core.record_rule(f"Custom '{self.name}'", inputs, results, differentiate)


def call(*data: NDArray, out: Any = None, name: str | None = None, **kwargs: Any) -> Any:
    """Call the operator that was registered as ``op_type``.

    Arrays are its inputs, by position or by name. The rest go to its class, as strings.
    """
    named = {key: value for key, value in kwargs.items() if isinstance(value, NDArray)}
    ctx = kwargs.pop("ctx") if isinstance(kwargs.get("ctx"), Context) else None
    bridge = Bridge({k: attribute_text(v) for k, v in kwargs.items() if k not in named})
    names = bridge.arguments + bridge.auxiliary
    inputs = [*data, *(named.pop(key) for key in names[len(data) :] if key in named)]
    if named or len(inputs) != len(names) or not all(isinstance(x, NDArray) for x in inputs):
        raise MXNetError(f"Custom '{bridge.name}' takes one array for each of {', '.join(names)}")
    results = bridge.run(inputs, ctx or (inputs[0].context if inputs else current_context()))
    if out is None:
        return results[0] if len(results) == 1 else results
    for result, target in zip(results, _as_list(out), strict=True):
        result.copyto(target)
    return out
