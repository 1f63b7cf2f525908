"""One parameter: its value and gradient on each device, and how it gets its first value."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _core, autograd, initializer, symbol
from ... import ndarray as nd
from ..._docstrings import shares_arguments
from ..._dtypes import as_dtype, dtype_name
from ..._locks import lock_of
from ..._tracing import state as tracing
from ..._typing import DType
from ...base import MXNetError, _as_list
from ...context import Context, cpu, current_context, takes_device
from ...initializer import InitializerLike
from ...ndarray import NDArray
from ...util import in_current_style, is_np_shape
from ..utils import shape_is_known

Contexts = Context | Sequence[Context] | None
Shape = tuple[int, ...]

DEFAULT_INIT = initializer.Uniform()


class DeferredInitializationError(MXNetError):
    """A parameter has no value yet, because its shape waits for the first input."""


class _Pending(NamedTuple):
    """The arguments of an ``initialize`` that waits for the shape, and a value set since."""

    init: Any
    ctx: list[Context]
    default_init: Any
    data: NDArray | None
    # It is given the arrays, once there are some.
    then: Callable[[list[NDArray]], None] | None = None


def _context_list(ctx: Contexts) -> list[Context]:
    return [current_context()] if ctx is None else list(_as_list(ctx))


def _from_mxnet(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a Parameter that was pickled by some release of MXNet 1.x."""
    own = {"_stype": "default", "_grad_stype": "default", "_trainer_reference": None}
    own |= {f"_{name}": state[name] for name in ("dtype", "shape") if name in state}
    own |= {name: state[name] for name in state.keys() - {"dtype", "shape", "_trainer"}}
    pending = state["_deferred_init"]
    return own | {
        "_ctx_map": _positions(state["_ctx_list"] or ()),
        "_deferred_init": pending and _Pending._make([*pending, None, None][:5]),
        "_var": None,
    }


def _positions(contexts: Sequence[Context]) -> dict[tuple[int, int], int]:
    return {(ctx.device_typeid, ctx.device_id): i for i, ctx in enumerate(contexts)}


def clear(gradients: Iterable[NDArray]) -> None:
    """Zero the arrays: the dense ones of each device in one operation."""
    dense: dict[Context, list[NDArray]] = {}
    with autograd.pause():
        for array in gradients:
            if array.stype == "default":
                dense.setdefault(array.context, []).append(array)
            else:
                nd.zeros(array.shape, array.context, array.dtype, stype=array.stype).copyto(array)
        for arrays in dense.values():
            nd.reset_arrays(*arrays)


class Parameter:
    """An array that a Block computes with, copied to one or more devices.

    Args:
        name: Its name in graphs and saved files.
        grad_req: What ``backward`` does with the gradient: "write" it, "add" to it (call
            ``zero_grad`` between steps), or "null" for a parameter that is not trained.
        shape: The sizes. A size of 0 is unknown.
        dtype: The type of the elements.
        lr_mult: A factor on the optimizer's learning rate.
        wd_mult: A factor on the optimizer's weight decay.
        init: Its initializer, which wins over the one given to ``Block.initialize``.
        allow_deferred_init: Let the first input settle unknown sizes.
        differentiable: If False, ``grad_req`` is always "null".
        stype: The storage of the value. A "row_sparse" one lives in a Trainer's store: see
            ``row_sparse_data``.
        grad_stype: The storage of the gradient: "default" or "row_sparse".

    Example:
        >>> weight = mx.gluon.Parameter("weight", shape=(2,), init="ones")
        >>> weight.initialize()
        >>> weight.data().asnumpy()
        array([1., 1.], dtype=float32)
    """

    # Whether no ParameterDict has made it or been given it. A block that has it as an attribute
    # then collects it, and the first to do so gives it a name of its own kind.
    _is_loose = _is_renamed = False

    def __init__(
        self,
        name: str = "weight",
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: DType = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: InitializerLike | None = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        for storage in (stype, grad_stype):
            if storage not in ("default", "row_sparse", "csr"):
                raise AssertionError(f"Parameter {name!r}: {storage!r} is not a storage type")
        self.name, self.init, self._is_loose = name, init, True
        self.lr_mult, self.wd_mult = lr_mult, wd_mult
        self._shape: Any = None if shape is None else tuple(map(int, np.ravel(shape)))
        self._dtype = dtype
        self._stype, self._grad_stype = stype, grad_stype
        self._allow_deferred_init = allow_deferred_init
        self._differentiable = differentiable
        self._deferred_init: Any = ()
        # One entry for each device, once there is a value.
        self._data: Any = None
        self._grad: Any = None
        self._ctx_list: Any = None
        self._ctx_map: dict[tuple[int, int], int] = {}
        self._var: Any = None
        self._trainer_reference: Any = None
        self._grad_req = "null"
        self.grad_req = grad_req

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.name} (shape={self.shape}, dtype={self.dtype})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_var": None, "_trainer_reference": None, "_grad": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "_trainer_reference" in state else _from_mxnet(state))
        if self._data is not None:
            self._init_grad()

    @property
    def grad_req(self) -> str:
        """What ``backward`` does with the gradient. Assign "null" to freeze the parameter."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, request: str) -> None:
        if request not in ("write", "add", "null"):
            raise AssertionError(f"grad_req must be 'write', 'add' or 'null', not {request!r}")
        if self._differentiable and request != self._grad_req:
            self._grad_req = request
            if self._data is not None:
                self._init_grad()

    @property
    def dtype(self) -> Any:
        """The type of the elements. Assigning it casts."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: DType) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """The sizes. An assignment can fill in unknown ones, but not change the others."""
        if self._data is None and self._shape and is_np_shape():
            return tuple(size or -1 for size in self._shape)
        return self._shape

    @shape.setter
    def shape(self, shape: Sequence[int]) -> None:
        self._shape = self._merged_shape(shape)

    def _merged_shape(self, shape: Sequence[int]) -> Shape:
        own = self._shape or shape
        pairs = list(zip(own, shape, strict=False))
        if len(own) != len(shape) or any(a != b and min(a, b) > 0 for a, b in pairs):
            raise AssertionError(
                f"Parameter {self.name!r} has shape {own}, which does not fit {tuple(shape)}"
            )
        return tuple(int(a if a > 0 else b) for a, b in pairs)

    @property
    def _trainer(self) -> Any:
        return self._trainer_reference and self._trainer_reference()

    @_trainer.setter
    def _trainer(self, trainer: Any) -> None:
        self._set_trainer(trainer)

    def _set_trainer(self, trainer: Any) -> None:
        if self._stype == "default" or trainer is None:
            self._trainer_reference = trainer and weakref.ref(trainer)
        elif self._trainer in (None, trainer):
            self._trainer_reference = lambda: trainer  # its store has the only whole value
        else:
            raise RuntimeError(f"the {self._stype} Parameter {self.name!r} has a Trainer already")

    def _before_change(self, new_arrays: bool) -> None:
        if (trainer := self._trainer) is not None:
            trainer._before_change(new_arrays)

    @takes_device
    def initialize(
        self,
        init: InitializerLike | None = None,
        ctx: Contexts = None,
        default_init: InitializerLike = DEFAULT_INIT,
        force_reinit: bool = False,
    ) -> None:
        """Give the parameter its first value, now or once its shape is known.

        Args:
            init: The initializer. By default its own, or else ``default_init``.
            ctx: The device, or a list of devices that each get a copy. By default the current one.
            default_init: The initializer of last resort.
            force_reinit: Replace a value that exists already.
        """
        if self._data is not None and not force_reinit:
            message = f"Parameter {self.name!r} keeps its value; force_reinit=True would replace it"
            warnings.warn(message, stacklevel=2)
            return
        known = shape_is_known(self.shape)
        if not known and not self._allow_deferred_init:
            raise self._unknown_shape_error()
        self._before_change(new_arrays=True)
        self._data = self._grad = None
        self._deferred_init = _Pending(init or self.init, _context_list(ctx), default_init, None)
        if known:
            self._finish_deferred_init()

    def _unknown_shape_error(self) -> ValueError:
        return ValueError(
            f"Parameter {self.name!r} cannot be initialized while its shape is {self._shape}. "
            "Give the layer its in_units or in_channels."
        )

    def _finish_deferred_init(self) -> None:
        with lock_of(self), autograd.pause():
            if not self._deferred_init:
                return
            if not shape_is_known(self.shape):
                raise self._unknown_shape_error()
            init, contexts, default, value = self._deferred_init[:4]
            if value is None:
                value = in_current_style(nd.zeros(self._shape, cpu(), self._dtype))
                fill = default if callable(default) else initializer.create(default)
                if isinstance(fill, initializer.Initializer):
                    init = init or fill  # whatever the name ends in
                target = value if value.shape else in_current_style(NDArray(value).reshape(1))
                fill(initializer.InitDesc(self.name, {"__init__": init}), target)
            self._init_impl(value, contexts)

    def _init_impl(self, data: NDArray, ctx_list: Sequence[Context]) -> None:
        if self._data is not None:
            self._before_change(new_arrays=True)
        value = self._in_own_storage(data.detach()).astype(self._dtype, copy=False)
        copies = in_current_style([value.copyto(ctx) for ctx in ctx_list])
        self._ctx_list = list(ctx_list)
        self._ctx_map = _positions(ctx_list)
        if then := getattr(self._deferred_init, "then", None):
            then(copies)
        self._adopt(copies)
        self._deferred_init = ()

    def _repeat(self, times: int) -> None:
        """Make a vector longer, with so many copies of each element."""
        self._shape, self._var = (self._shape[0] * times,), None
        if self._data is not None:
            self._init_impl(nd.repeat(self._reduce(), times, axis=0), self._ctx_list)

    def _in_own_storage(self, data: Any) -> Any:
        return (
            data.tostype(self._stype)
            if getattr(data, "stype", self._stype) != self._stype
            else data
        )

    def _new_gradient(self, array: NDArray) -> NDArray:
        if self._stype == self._grad_stype == "default":
            return type(array)(_core.new_gradient_buffer(array))
        return nd.zeros(array.shape, array.context, array.dtype, stype=self._grad_stype)

    def _adopt(self, arrays: list[NDArray]) -> None:
        if self._grad_req == "null":
            self._grad = None
        else:
            self._grad = list(map(self._new_gradient, arrays))
            autograd.mark_variables(arrays, self._grad, self._grad_req)
        # Last, since another thread takes this as the sign that the parameter is ready.
        self._data = arrays

    def _init_grad(self) -> None:
        if frozen := self._grad_req == "null":
            self._before_change(new_arrays=True)
        self._adopt([array.detach() for array in self._data] if frozen else self._data)

    def _check_loadable(self, data: NDArray, ctx: Contexts, cast_dtype: bool) -> None:
        self._merged_shape(data.shape)
        if not cast_dtype and as_dtype(self._dtype) != data.dtype:
            raise AssertionError(
                f"Parameter {self.name!r} is {dtype_name(self._dtype)}, but was saved as "
                f"{dtype_name(data.dtype)}. To convert it, pass cast_dtype=True."
            )
        placed = self._data is not None or self._deferred_init
        if ctx is not None and placed and set(_as_list(ctx)) != set(self.list_ctx()):
            raise AssertionError(
                f"Parameter {self.name!r} is on {self.list_ctx()}, and cannot be loaded on {ctx}. "
                "Move it with reset_ctx first."
            )

    def _load_init(
        self, data: NDArray, ctx: Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Take a saved value, whether or not there is one already."""
        if dtype_source not in ("current", "saved"):
            raise AssertionError(f"dtype_source is 'current' or 'saved', not {dtype_source!r}")
        self._check_loadable(data, ctx, cast_dtype)
        self.shape = data.shape
        if dtype_source == "saved" and as_dtype(self._dtype) != data.dtype:
            self.cast(data.dtype)
        if self._data is not None:
            self.set_data(data)
        else:
            self._init_impl(
                data, self.list_ctx() if self._deferred_init else _as_list(ctx or cpu())
            )

    def _reduce(self) -> NDArray:
        """Return the mean of the copies, on the CPU. Running statistics differ between them."""
        if self._stype != "default":
            whole = self._check_and_get(self._data, list)[0].detach().copyto(cpu())
            if self._trainer is not None:
                self._trainer._row_sparse_pull(self, whole, None, full_idx=True)
            return whole
        copies = [array.detach().as_in_context(cpu()) for array in self.list_data()]
        if len(copies) == 1 or as_dtype(self._dtype).kind != "f":
            return copies[0]
        return nd.add_n(*copies) / len(copies)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move the parameter to other devices.

        Args:
            ctx: A device, or a list of them.
        """
        if self._deferred_init:
            self._deferred_init = self._deferred_init._replace(ctx=_context_list(ctx))
        elif self._data is None:
            raise ValueError(f"Parameter {self.name!r} cannot be moved before it is initialized")
        else:
            self._init_impl(self._reduce(), _context_list(ctx))

    def set_data(self, data: Any) -> None:
        """Write a value to every device.

        Args:
            data: An array of the parameter's shape.
        """
        if self._data is None and not self._deferred_init:
            raise AssertionError(f"Parameter {self.name!r} must be initialized before set_data")
        self.shape = data.shape
        with autograd.pause():
            if self._data is None:
                value = nd.array(data, dtype=self._dtype)
                self._deferred_init = self._deferred_init._replace(data=value)
                return
            self._before_change(new_arrays=False)
            for array in self._data:
                array[:] = self._in_own_storage(data)

    def _absence_error(self) -> RuntimeError:
        # Another thread may have finished the initialization since the caller looked.
        if self._deferred_init or self._data is not None:
            return DeferredInitializationError(
                f"Parameter {self.name!r} has no value until its shape is known. Pass a batch "
                "through the model first, or give the layer its in_units or in_channels. A block "
                "that defines forward sets the shapes of its own parameters in infer_shape."
            )
        return RuntimeError(
            f"Parameter {self.name!r} has not been initialized. Call initialize() or "
            "load_parameters() on the outermost Block."
        )

    def _check_and_get(self, arr_list: Any, ctx: Any) -> Any:
        """Pick a device's array from ``_data`` or ``_grad``; all of them if ``ctx`` is ``list``."""
        if arr_list is None:
            raise self._absence_error()
        if ctx is list:
            return arr_list
        if ctx is None:
            if len(arr_list) == 1:
                return arr_list[0]
            ctx = current_context()
        try:
            return arr_list[self._ctx_map[ctx.device_typeid, ctx.device_id]]
        except KeyError:
            # A DataLoader's batches are cpu_shared, and what is computed from one is on the CPU.
            for own, array in zip(self._ctx_list, arr_list, strict=True):
                if own._computing == ctx._computing:
                    return array
            message = f"Parameter {self.name!r} is needed on {ctx}, but is on {self._ctx_list}"
            raise RuntimeError(message) from None

    def data(self, ctx: Context | None = None, *, device: Context | None = None) -> NDArray:
        """Return the value on one device.

        Args:
            ctx, device: The device. By default the only one, or else the current one.
        """
        if tracing.forward is not None:
            return tracing.forward.variable_of(self)
        ctx = ctx or device
        if self._stype != "default":
            raise self._storage_error("row_sparse_data")
        return self._check_and_get(self._data, ctx)

    def list_data(self) -> list[NDArray]:
        """Return the value on each device."""
        if self._stype != "default":
            raise self._storage_error("list_row_sparse_data")
        return self._check_and_get(self._data, list)

    def _storage_error(self, instead: str) -> RuntimeError:
        return RuntimeError(f"Parameter {self.name!r} has stype {self._stype!r}: call {instead}")

    def _get_row_sparse(self, arr_list: Any, ctx: Any, row_id: NDArray) -> Any:
        if self._stype != "row_sparse":
            raise self._storage_error("data or list_data")
        if self._trainer is None:
            raise RuntimeError(f"the rows of {self.name!r} come from a Trainer: make that first")
        arrays = self._check_and_get(arr_list, ctx)
        self._trainer._row_sparse_pull(self, arrays, row_id)
        return arrays

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """Return a row_sparse value that has only some rows.

        Args:
            row_id: The numbers of those rows. The result is on this array's device.
        """
        if not isinstance(row_id, NDArray):
            raise TypeError(f"row_id must be an NDArray, not {type(row_id).__name__}")
        return self._get_row_sparse(self._data, row_id.context, row_id)

    @shares_arguments(row_sparse_data)
    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """Like ``row_sparse_data``, on each device."""
        return self._get_row_sparse(self._data, list, row_id)

    def _gradients(self) -> Any:
        if self._grad is None and self._data is not None:
            raise RuntimeError(f"Parameter {self.name!r} has no gradient: its grad_req is 'null'")
        return self._grad

    @shares_arguments(data)
    def grad(self, ctx: Context | None = None, *, device: Context | None = None) -> NDArray:
        """Return the gradient on one device."""
        return self._check_and_get(self._gradients(), ctx or device)

    def list_grad(self) -> list[NDArray]:
        """Return the gradient on each device."""
        return self._grad or self._check_and_get(self._gradients(), list)

    def list_ctx(self) -> list[Context]:
        """Return the devices that the parameter is on, or will be on once its shape is known."""
        if self._deferred_init:
            return self._deferred_init.ctx
        if self._data is None:
            raise self._absence_error()
        return self._ctx_list

    list_device, reset_device = list_ctx, takes_device(reset_ctx)

    def zero_grad(self) -> None:
        """Clear the gradient on every device."""
        clear(self._grad or ())

    def var(self) -> symbol.Symbol:
        """Return the variable that stands for the parameter in a graph."""
        if tracing.trace is not None:
            return tracing.trace.variable_of(self)
        with lock_of(self):
            if self._var is None:
                self._var = symbol.var(self.name, **self._variable_attributes())
            return in_current_style(self._var)

    def _variable_attributes(self) -> dict[str, Any]:
        names = ("shape", "dtype", "init", "lr_mult", "wd_mult")
        return {name: getattr(self, name) for name in names} | {"stype": self._stype}

    def cast(self, dtype: DType) -> None:
        """Change the dtype of the value and the gradient.

        Args:
            dtype: The new type, such as "float16".
        """
        changed = as_dtype(dtype) != as_dtype(self._dtype)
        self._dtype = dtype
        if not changed:
            return
        self._var = None
        if self._data is not None:
            self._before_change(new_arrays=True)
            old_gradients = self._grad or ()
            self._adopt([array.detach().astype(dtype) for array in self._data])
            for old, new in zip(old_gradients, self._grad or (), strict=True):
                old.copyto(new)


class Constant(Parameter):
    """A parameter that is saved with the model, and never trained.

    Args:
        name: Its name. It may be left out, as in ``Constant(value)``.
        value: An array, or anything that ``mx.nd.array`` takes.
    """

    def __init__(self, name: Any = "const", value: Any = None) -> None:
        if value is None:
            name, value = "const", name
        self.value = array = (
            value if isinstance(value, NDArray) else in_current_style(nd.array(value))
        )
        fill = initializer.Constant(array)
        super().__init__(name, "null", array.shape, array.dtype, init=fill, differentiable=False)

    def _variable_attributes(self) -> dict[str, Any]:
        # The value is saved with the other parameters, not as text in the graph.
        return super()._variable_attributes() | {"init": None}
