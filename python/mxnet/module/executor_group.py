"""One executor on each device, among which every batch is divided."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from .. import ndarray as nd
from ..base import _as_list
from ..context import Context
from ..io import DataDesc
from ..ndarray import NDArray
from ..symbol import Symbol
from .descriptions import as_descriptions

_RECENT_SHAPES = 8


def _split_input_slice(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """Divide a batch in proportion to the loads. The last part takes what rounding leaves."""
    sizes = (round(load * batch_size / sum(work_load_list)) for load in work_load_list[:-1])
    edges = [0, *itertools.accumulate(sizes), batch_size]
    if any(begin >= end for begin, end in itertools.pairwise(edges)):
        raise ValueError(f"a batch of {batch_size} is too small for {len(work_load_list)} devices")
    return [slice(begin, end) for begin, end in itertools.pairwise(edges)]


def _part(array: Any, rows: slice, axis: int) -> Any:
    """A device's share of an array. With no batch axis, that is all of it."""
    if axis < 0 or (rows.start == 0 and rows.stop == array.shape[axis]):
        return array
    return array[rows] if axis == 0 else nd.slice_axis(array, axis, rows.start, rows.stop)


def _load_general(data: Any, targets: Any, major_axis: Sequence[int]) -> None:
    """Copy each array, or list of parts, into its (rows, array) pair for each device."""
    for source, places, axis in zip(data, targets, major_axis, strict=False):
        for device, (rows, target) in enumerate(places):
            if isinstance(source, list | tuple):
                part = source[device]
            else:
                part = source if len(places) == 1 else _part(source, rows, axis)
            (part if isinstance(part, NDArray) else nd.array(part, dtype=part.dtype)).copyto(target)


def _merge_multi_context(outputs: Any, major_axis: Sequence[int]) -> list[NDArray]:
    def merge(parts: Sequence[NDArray], axis: int) -> NDArray:
        if axis < 0 or len(parts) == 1:
            return parts[0]
        return nd.concat(*(part.as_in_context(parts[0].context) for part in parts), dim=axis)

    return list(map(merge, outputs, major_axis))


def _prepare_group2ctxs(group2ctxs: Any, ctx_len: int) -> list[Any]:
    """Return a dict from group to context for each replica."""
    if group2ctxs is None:
        return [None] * ctx_len
    if not isinstance(group2ctxs, Mapping):
        if len(group2ctxs) != ctx_len:
            raise AssertionError(f"group2ctxs has {len(group2ctxs)} dicts for {ctx_len} contexts")
        return list(group2ctxs)
    choices = {group: _as_list(contexts) for group, contexts in group2ctxs.items()}
    for group, contexts in choices.items():
        if len(contexts) not in (1, ctx_len):
            raise AssertionError(f"group2ctxs[{group!r}] needs 1 or {ctx_len} contexts: {contexts}")
    return [{group: c[i % len(c)] for group, c in choices.items()} for i in range(ctx_len)]


def _columns(data_batch: Any, field: str) -> Any:
    """A batch's arrays. A list of batches, one for each device, gives a list of parts for each."""
    if isinstance(data_batch, list):
        return list(zip(*(getattr(part, field) or () for part in data_batch), strict=True))
    return getattr(data_batch, field, None) or ()


class DataParallelExecutorGroup:
    """Runs a symbol on several contexts, each with a share of the batch as ``workload`` says.

    The ``*_arrays`` attributes have, for each name, a list with an entry for each device. A group
    shares the parameters and the input memory of ``shared_group``.
    """

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        workload: Sequence[float],
        data_shapes: Any,
        label_shapes: Any,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: DataParallelExecutorGroup | None = None,
        logger: Any = logging,
        fixed_param_names: Any = None,
        grad_req: Any = "write",
        state_names: Any = None,
        group2ctxs: Any = None,
    ) -> None:
        self.symbol, self.contexts, self.workload, self.logger = symbol, contexts, workload, logger
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.arg_names, self.aux_names = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.param_names, self.state_names = param_names, state_names or []
        self.fixed_param_names = fixed_param_names or []
        self.group2ctxs = _prepare_group2ctxs(group2ctxs, len(contexts))
        self.output_names = symbol.list_outputs()
        self.num_outputs = len(self.output_names)
        self.output_layouts = [
            DataDesc.get_batch_axis(symbol[i].attr("__layout__")) for i in range(self.num_outputs)
        ]
        self.grad_req = self._requests(grad_req, [entry[0] for entry in data_shapes])
        self.shared_data_arrays: list[dict[str, NDArray]] = (
            [{} for _ in contexts] if shared_group is None else shared_group.shared_data_arrays
        )
        self.batch_size: Any = None
        self.execs: list[Any] = []
        self._recent: dict[str, list[Any]] = {}
        self._pooled: list[NDArray] = []
        self._monitor: Any = None
        self._watched: list[Any] = []
        self.bind_exec(data_shapes, label_shapes, shared_group)

    def _requests(self, grad_req: Any, data_names: list[str]) -> dict[str, str]:
        if not self.for_training:
            return dict.fromkeys(self.arg_names, "null")
        if isinstance(grad_req, list | tuple):
            return dict(zip(self.arg_names, grad_req, strict=True))
        if not isinstance(grad_req, str | Mapping):
            raise ValueError(f"grad_req is a string, a list or a dict, not {grad_req!r}")
        usual, special = (grad_req, {}) if isinstance(grad_req, str) else ("write", dict(grad_req))
        wanted = set(self.param_names) - set(self.fixed_param_names)
        wanted.update(data_names if self.inputs_need_grad else ())
        return {name: usual if name in wanted else "null" for name in self.arg_names} | special

    def decide_slices(self, data_shapes: Sequence[DataDesc]) -> list[int]:
        """Divide the batch among the devices, and return the batch axis of each input."""
        axes = [DataDesc.get_batch_axis(entry.layout) for entry in data_shapes]
        for (name, shape), axis in zip(data_shapes, axes, strict=True):
            if axis < 0:
                continue
            if self.batch_size is None:
                self.batch_size = shape[axis]
                self.slices = _split_input_slice(shape[axis], self.workload)
            elif shape[axis] != self.batch_size:
                raise AssertionError(
                    f"the batch has {self.batch_size} samples, but {name!r} has shape {shape}. "
                    "If its batch axis is another, give its DataDesc a layout."
                )
        return axes

    def _sliced_shape(self, shapes: Any, i: int, major_axis: Sequence[int]) -> list[DataDesc]:
        def sliced(entry: DataDesc, axis: int) -> DataDesc:
            shape = list(entry.shape)
            if axis >= 0:
                shape[axis] = self.slices[i].stop - self.slices[i].start
            return DataDesc(entry.name, tuple(shape), entry.dtype, entry.layout)

        return list(map(sliced, shapes, major_axis))

    def bind_exec(
        self,
        data_shapes: Any,
        label_shapes: Any,
        shared_group: DataParallelExecutorGroup | None = None,
        reshape: bool = False,
    ) -> None:
        """Make the executors. With ``reshape`` they take over the present parameters."""
        data, labels = as_descriptions(data_shapes), as_descriptions(label_shapes or ())
        self.batch_size = None
        self.slices = [slice(0, 0)] * len(self.contexts)
        data_axes, label_axes = self.decide_slices(data), self.decide_slices(labels)
        axes = data_axes + label_axes
        inputs = [self._sliced_shape(data + labels, i, axes) for i in range(len(self.contexts))]
        previous = self.execs
        self.execs = self._executors_for(inputs, self if reshape else shared_group)
        self.data_shapes, self.label_shapes = data, None if label_shapes is None else labels
        self.data_layouts, self.label_layouts = data_axes, label_axes
        self.data_names, self.label_names = ([entry.name for entry in x] for x in (data, labels))
        self._collect_arrays()
        for old, new in zip(previous, self.execs, strict=False):
            new.set_monitor_callback(*old._monitor)
            old.handle.release_forward()
        if self._monitor is not None:
            self.install_monitor(self._monitor)

    def _executors_for(
        self, inputs: list[list[DataDesc]], donor: DataParallelExecutorGroup | None
    ) -> list[Any]:
        """Those for recent shapes are kept, for as long as the inputs' memory stays the same."""
        key = repr(inputs)
        if donor is not self or not self._has_same_pools():
            self._recent.clear()
        executors = self._recent.pop(key, None)
        if executors is None:
            executors = [self._bind(i, shapes, donor) for i, shapes in enumerate(inputs)]
            if not self._has_same_pools():
                self._recent.clear()
            self._pooled = [array for pool in self.shared_data_arrays for array in pool.values()]
        self._recent[key] = executors
        if len(self._recent) > _RECENT_SHAPES:
            del self._recent[next(iter(self._recent))]
        return executors

    def _has_same_pools(self) -> bool:
        now = (array for pool in self.shared_data_arrays for array in pool.values())
        return list(map(id, now)) == list(map(id, self._pooled))

    def _bind(self, i: int, inputs: list[DataDesc], donor: DataParallelExecutorGroup | None) -> Any:
        inputs = [entry for entry in inputs if entry.name in self.arg_names]
        return self.symbol.simple_bind(
            self.contexts[i],
            self.grad_req,
            type_dict={entry.name: entry.dtype for entry in inputs},
            group2ctx=self.group2ctxs[i],
            shared_arg_names=list(self.param_names),
            shared_exec=None if donor is None else donor.execs[i],
            shared_buffer=self.shared_data_arrays[i],
            **dict(inputs),
        )

    def _collect_arrays(self) -> None:
        def gather(table: str, names: Sequence[str]) -> list[list[Any]]:
            return [[getattr(e, table)[name] for e in self.execs] for name in names]

        def places(name: str) -> list[tuple[slice, NDArray]]:
            # A label that the symbol does not take still serves the metric.
            pairs = zip(self.slices, self.execs, strict=True)
            return [(rows, e.arg_dict[name]) for rows, e in pairs if name in e.arg_dict]

        self.data_arrays = list(map(places, self.data_names))
        self.label_arrays = list(map(places, self.label_names))
        self._bound_params = [name for name in self.param_names if name in self.execs[0].arg_dict]
        self.param_arrays = gather("arg_dict", self._bound_params)
        self.state_arrays = gather("arg_dict", self.state_names)
        self.aux_arrays = gather("aux_dict", self.aux_names)
        self.grad_arrays: Any = None
        self.input_grad_arrays: Any = None
        if self.for_training:
            self.grad_arrays = gather("grad_dict", self._bound_params)
        if self.inputs_need_grad:
            self.input_grad_arrays = gather("grad_dict", self.data_names)

    def reshape(self, data_shapes: Any, label_shapes: Any) -> None:
        """Take inputs of other shapes from now on."""
        if (data_shapes, label_shapes) != (self.data_shapes, self.label_shapes):
            self.bind_exec(data_shapes, label_shapes, reshape=True)

    def set_params(self, arg_params: Any, aux_params: Any, allow_extra: bool = False) -> None:
        """Copy values to every device."""
        for executor in self.execs:
            executor.copy_params_from(arg_params, aux_params, allow_extra_params=allow_extra)

    def get_params(self, arg_params: Any, aux_params: Any) -> None:
        """Write the mean of the devices' values into the arrays of two dicts."""
        for targets, names, arrays in (
            (arg_params, self._bound_params, self.param_arrays),
            (aux_params, self.aux_names, self.aux_arrays),
        ):
            for name, replicas in zip(names, arrays, strict=True):
                target, value = targets[name], replicas[0]
                if len(replicas) > 1:
                    there = (replica.as_in_context(target.context) for replica in replicas)
                    value = nd.add_n(*there) / len(replicas)
                value.copyto(target)

    def load_data_batch(self, data_batch: Any) -> None:
        """Divide a batch among the devices. A list of batches has one for each."""
        _load_general(_columns(data_batch, "data"), self.data_arrays, self.data_layouts)
        if self.label_arrays:
            _load_general(_columns(data_batch, "label"), self.label_arrays, self.label_layouts)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Load a batch, and run."""
        self.release_forward()
        self.load_data_batch(data_batch)
        for executor in self.execs:
            executor.forward(is_train=self.for_training if is_train is None else is_train)

    def release_forward(self) -> None:
        """Drop what the last pass has kept, so that writing its arguments need not copy them."""
        for executor in self.execs:
            executor.handle.release_forward()

    def backward(self, out_grads: Any = None) -> None:
        """Compute each device's gradients, from those of the whole outputs."""
        if not self.for_training:
            raise AssertionError("backward needs a module that is bound with for_training=True")
        seeds = [] if out_grads is None else _as_list(out_grads)
        for executor, rows, ctx in zip(self.execs, self.slices, self.contexts, strict=True):
            parts = seeds
            if len(self.execs) > 1:
                axes = zip(seeds, self.output_layouts, strict=False)
                parts = [_part(seed, rows, axis) for seed, axis in axes]
            executor.backward([part.as_in_context(ctx) for part in parts])

    def get_output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        """Return the name and the shape of each whole output."""
        shapes = []
        for parts, axis in zip(self.get_outputs(False), self.output_layouts, strict=True):
            shape = list(parts[0].shape)
            if axis >= 0:
                shape[axis] = sum(part.shape[axis] for part in parts)
            shapes.append(tuple(shape))
        return list(zip(self.output_names, shapes, strict=True))

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> Any:
        """Return the outputs from ``begin`` to ``end``: each whole, or as the devices' parts."""
        parts = list(map(list, zip(*(e.outputs[begin:end] for e in self.execs), strict=True)))
        axes = self.output_layouts[begin:end]
        return _merge_multi_context(parts, axes) if merge_multi_context else parts

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        """Return the gradients of the inputs, in the form of ``get_outputs``."""
        if not self.inputs_need_grad:
            raise AssertionError("the inputs have gradients only if bound with inputs_need_grad")
        parts = self.input_grad_arrays
        return _merge_multi_context(parts, self.data_layouts) if merge_multi_context else parts

    def get_states(self, merge_multi_context: bool = True) -> Any:
        """Return the arguments in ``state_names``, in the form of ``get_outputs``."""
        parts = self.state_arrays
        return _merge_multi_context(parts, [0] * len(parts)) if merge_multi_context else parts

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        """Set those arguments from what ``get_states`` returns, or all to one number."""
        if (states is None) == (value is None):
            raise AssertionError("set_states takes either states or value")
        if states is None:
            for array in itertools.chain.from_iterable(self.state_arrays):
                array[:] = value
            return
        places = [list(zip(self.slices, parts, strict=True)) for parts in self.state_arrays]
        _load_general(states, places, [0] * len(places))

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Score each device's outputs against its share of the labels."""
        for device, (executor, rows) in enumerate(zip(self.execs, self.slices, strict=True)):
            own = (labels[device] if pre_sliced else labels) or ()
            if not pre_sliced and len(self.execs) > 1:
                axes = itertools.chain(self.label_layouts, itertools.repeat(0))
                own = [_part(label, rows, axis) for label, axis in zip(own, axes, strict=False)]
            names = self.label_names or [f"label{i}" for i in range(len(own))]
            eval_metric.update_dict(
                dict(zip(names, own, strict=False)),
                dict(zip(self.output_names, executor.outputs, strict=True)),
            )

    def install_monitor(self, mon: Any) -> None:
        """Have a Monitor watch the executors, and those that a reshape puts in their place."""
        if self._monitor is mon:
            mon.exes[:] = [executor for executor in mon.exes if executor not in self._watched]
        self._monitor, self._watched = mon, self.execs
        for executor in self.execs:
            mon.install(executor)
