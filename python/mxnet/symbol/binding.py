"""The arguments of ``bind`` and ``simple_bind``, as Python spells them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import _core
from ..base import MXNetError
from ..context import Context
from ..executor import Executor, checked_shapes
from ..ndarray.ndarray import NDArray
from . import old_pooling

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
    symbol: Symbol,
    ctx: Context,
    args: Any,
    args_grad: Any,
    grad_req: Any,
    aux_states: Any,
    placement: Mapping[str, Context],
    sibling: Executor | None,
) -> Executor:
    names = symbol.list_arguments()
    arguments = _arrays("args", args, names)
    old_pooling.settle(symbol, dict(zip(names, arguments, strict=True)))
    gradients = _arrays("args_grad", {} if args_grad is None else args_grad, names, optional=True)
    states = _arrays(
        "aux_states", {} if aux_states is None else aux_states, symbol.list_auxiliary_states()
    )
    bindings = _core.Bindings(arguments, gradients, _requests(grad_req, names), states)
    return Executor(
        symbol,
        ctx,
        placement,
        bindings,
        (arguments, None if args_grad is None else gradients, states),
        sibling,
    )


@dataclass
class Arrays:
    """What ``simple_bind`` is about to bind, by name."""

    arguments: dict[str, Any]
    gradients: dict[str, Any]
    states: dict[str, Any]

    def take_from(self, donor: Executor, names: Collection[str]) -> None:
        for name in self.arguments.keys() & donor.arg_dict.keys() & set(names):
            own, theirs = self.arguments[name], donor.arg_dict[name]
            if own.shape != theirs.shape:
                raise MXNetError(
                    f"'{name}' has shape {own.shape}, but {theirs.shape} in shared_exec"
                )
            self.arguments[name] = theirs
            if self.gradients[name] is not None and donor.grad_dict[name] is not None:
                self.gradients[name] = donor.grad_dict[name]
        self.states |= donor.aux_dict

    def pool_with(self, pool: dict[str, NDArray], skipped: Collection[str]) -> None:
        for prefix, arrays in (("", self.arguments), ("grad of ", self.gradients)):
            for name, own in arrays.items():
                if name in skipped or own is None or own.stype != "default":
                    continue
                old = pool.get(prefix + name)
                fits = old is not None and (old.dtype, old.context) == (own.dtype, own.context)
                if old is not None and fits and old.size >= own.size:
                    arrays[name] = _core.view(old, 0, own.shape)
                else:
                    pool[prefix + name] = own


def allocate(
    symbol: Symbol,
    ctx: Context,
    known: Sequence[Mapping[str, Any]],
    grad_req: Any,
    placement: Mapping[str, Context],
) -> Arrays:
    """``known`` holds the shapes, dtypes and storage types that are given."""
    names = symbol.list_arguments()
    # Callers pass a training batch's shapes even to a graph that has no label.
    inputs = set(symbol.list_inputs())
    shapes, dtypes, stypes = ({k: v for k, v in part.items() if k in inputs} for part in known)
    requests = _requests(grad_req, names)
    bindings = _core.allocate_bindings(
        symbol.handle, ctx, checked_shapes(shapes), dtypes, stypes, placement, requests
    )
    return Arrays(
        dict(zip(names, bindings.arguments(), strict=True)),
        dict(zip(names, bindings.gradients(), strict=True)),
        dict(zip(symbol.list_auxiliary_states(), bindings.auxiliary(), strict=True)),
    )
