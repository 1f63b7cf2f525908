"""The arguments of ``bind`` and ``simple_bind``, as Python spells them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from .. import _core
from ..context import Context
from ..executor import Executor, checked_shapes
from ..ndarray.ndarray import NDArray

if TYPE_CHECKING:
    from .symbol import Symbol


def _arrays(role: str, given: Any, names: list[str], optional: bool = False) -> list[Any]:
    if isinstance(given, Mapping):
        missing = [name for name in names if name not in given]
        if missing and not optional:
            raise ValueError(f"{role} has no array for {', '.join(missing)}")
        arrays = [given.get(name) for name in names]
    elif isinstance(given, list | tuple):
        if len(given) != len(names):
            raise ValueError(f"{role} holds {len(given)} arrays, but the symbol needs {len(names)}")
        arrays = list(given)
    else:
        raise TypeError(f"{role} must be a list or a dict of arrays, not {type(given).__name__}")
    for name, array in zip(names, arrays, strict=True):
        if not isinstance(array, NDArray) and not (optional and array is None):
            raise TypeError(f"{role}: '{name}' must be an NDArray, not {type(array).__name__}")
    return arrays


def _requests(grad_req: Any, names: list[str]) -> list[str]:
    if isinstance(grad_req, str):
        return [grad_req] * len(names)
    if isinstance(grad_req, Mapping):
        return [grad_req.get(name, "null") for name in names]
    if len(grad_req) != len(names):
        raise ValueError(f"grad_req has {len(grad_req)} entries, but the symbol needs {len(names)}")
    return list(grad_req)


def bind(
    symbol: Symbol, ctx: Context, args: Any, args_grad: Any, grad_req: Any, aux_states: Any
) -> Executor:
    names = symbol.list_arguments()
    arguments = _arrays("args", args, names)
    gradients = _arrays("args_grad", {} if args_grad is None else args_grad, names, optional=True)
    states = _arrays(
        "aux_states", {} if aux_states is None else aux_states, symbol.list_auxiliary_states()
    )
    bindings = _core.Bindings(arguments, gradients, _requests(grad_req, names), states)
    return Executor(
        symbol, ctx, bindings, (arguments, None if args_grad is None else gradients, states)
    )


def simple_bind(
    symbol: Symbol,
    ctx: Context,
    shapes: Mapping[str, Any],
    dtypes: Mapping[str, Any],
    grad_req: Any,
    donor: Executor | None,
    shared_names: Collection[str],
) -> Executor:
    names = symbol.list_arguments()
    # Callers pass a training batch's shapes even to a graph that has no label.
    inputs = set(symbol.list_inputs())
    bindings = _core.allocate_bindings(
        symbol.handle,
        ctx,
        checked_shapes({name: shape for name, shape in shapes.items() if name in inputs}),
        {name: dtype for name, dtype in dtypes.items() if name in inputs},
        _requests(grad_req, names),
    )
    if donor is None:
        return Executor(symbol, ctx, bindings)

    def shared(own: list[Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
        taken = {name: array for name, array in theirs.items() if name in shared_names}
        return dict(zip(names, own, strict=True)) | taken

    arguments = shared(bindings.arguments(), donor.arg_dict)
    gradients = shared(bindings.gradients(), donor.grad_dict)
    states = dict(zip(symbol.list_auxiliary_states(), bindings.auxiliary(), strict=True))
    return bind(symbol, ctx, arguments, gradients, grad_req, states | donor.aux_dict)
