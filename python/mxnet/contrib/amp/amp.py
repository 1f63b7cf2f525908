"""Mixed precision for a whole program.

Products are computed in a half type, and so are their gradients. Arrays that the program sees,
parameters among them, stay float32.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ... import _core
from ..._docstrings import shares_arguments
from ..._interrupts import uninterrupted
from ..._typing import DType
from ...context import num_gpus
from ...gluon import Trainer
from ...ndarray import NDArray
from .convert import convert_bucketing_module, convert_hybrid_block, convert_model, convert_symbol
from .loss_scaler import LossScaler
from .policy import Condition, Policy, warn_if_slower

__all__ = [
    "convert_bucketing_module",
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "list_conditional_fp32_ops",
    "list_fp32_ops",
    "list_loss_output_functions",
    "list_lp16_fp32_ops",
    "list_lp16_ops",
    "list_lp16_use_fp32_params",
    "list_widest_type_cast",
    "scale_loss",
    "unscale",
]

_amp_initialized = False
_dtype = ""


def init(
    target_dtype: DType = "float16",
    target_precision_ops: Iterable[str] | None = None,
    conditional_fp32_ops: Iterable[Condition] | None = None,
    fp32_ops: Iterable[str] | None = None,
    layout_optimization: bool = False,
) -> None:
    """Compute products in float16 or bfloat16 from now on, in every thread.

    Parameters and all other arrays that the program sees stay float32.

    Args:
        target_dtype: "float16" or "bfloat16".
        target_precision_ops: The operators to compute in that type, in place of ``list_lp16_ops``.
        conditional_fp32_ops: Triples of (operator, attribute, values). Those operators stay in
            float32.
        fp32_ops: More operators that stay in float32.
        layout_optimization: Accepted, and not needed: layouts are always optimized.
    """
    global _amp_initialized, _dtype
    policy = Policy(target_dtype, target_precision_ops, fp32_ops, conditional_fp32_ops)
    conditional = {condition[0] for condition in policy.conditions}
    operators, followers = policy.operators - conditional, policy.followers - conditional
    _core.set_mixed_precision(
        policy.dtype == "bfloat16", operators, followers, followers & {"LayerNorm"}
    )
    _amp_initialized, _dtype = True, policy.dtype
    if not num_gpus():
        warn_if_slower(policy.dtype)


@shares_arguments(init)
def list_lp16_ops(target_dtype: DType) -> list[str]:
    """Return the operators that compute in the half type unless others are chosen."""
    return sorted(Policy(target_dtype, None, None, None).operators)


@shares_arguments(init)
def list_fp32_ops(target_dtype: DType) -> list[str]:
    """Return the operators that always compute in float32."""
    half = {*list_lp16_ops(target_dtype), *list_lp16_fp32_ops(target_dtype)}
    return sorted(operator.name for operator in _core.all_operators() if operator.name not in half)


@shares_arguments(init)
def list_loss_output_functions(target_dtype: DType) -> list[str]:
    """Return the operators that end a graph, and make a gradient of their own."""
    return [name for name in list_fp32_ops(target_dtype) if name.endswith("Output")]


@shares_arguments(init)
def list_conditional_fp32_ops(target_dtype: DType) -> list[Condition]:
    """Return no conditions, since no half operator needs one by default."""
    return Policy(target_dtype, None, None, None).conditions


@shares_arguments(init)
def list_lp16_fp32_ops(target_dtype: DType) -> list[str]:
    """Return the operators that keep the half type between products, within a hybridized block."""
    return sorted(Policy(target_dtype, None, None, None).followers)


@shares_arguments(init)
def list_widest_type_cast(target_dtype: DType) -> list[str]:
    """Return the operators whose inputs are brought to one dtype: none, since all are float32."""
    return []


@shares_arguments(init)
def list_lp16_use_fp32_params(target_dtype: DType) -> dict[str, list[str]]:
    """Return the inputs that a half operator takes as float32: none."""
    return {}


def init_trainer(optimizer_or_trainer: Trainer) -> None:
    """Give a Trainer a ``loss_scaler``, so that it leaves out the steps that overflow.

    Args:
        optimizer_or_trainer: The Trainer.
    """
    if not _amp_initialized:
        raise AssertionError("call amp.init before amp.init_trainer")
    if not isinstance(optimizer_or_trainer, Trainer):
        raise TypeError(f"init_trainer takes a Trainer, not {type(optimizer_or_trainer).__name__}")
    optimizer_or_trainer._use_loss_scaler(LossScaler(dynamic=_dtype == "float16"))


def _scaler_of(trainer: Trainer) -> LossScaler:
    if not isinstance(scaler := getattr(trainer, "loss_scaler", None), LossScaler):
        raise AssertionError("call amp.init_trainer on this Trainer first")
    return scaler


@contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Trainer) -> Iterator[Any]:
    """Yield the loss times the trainer's factor, by which its next step divides the gradients.

    Use it while recording, and call ``backward`` on what it yields.

    Args:
        loss: An array, or a list of them.
        optimizer_or_trainer: A Trainer that ``init_trainer`` has been given.
    """
    factor = optimizer_or_trainer._loss_factor = _scaler_of(optimizer_or_trainer)._factor()
    if isinstance(loss, list | tuple):
        yield [part * _beside(part, factor) for part in loss]
    else:
        yield loss * _beside(loss, factor)


def _beside(array: NDArray, factor: float | NDArray) -> Any:
    """The factor in the form in which it can multiply the array."""
    if not isinstance(factor, NDArray):
        return factor
    if array.stype != "default":
        return float(factor.asscalar())
    factor = factor.as_in_context(array.context).astype(array.dtype, copy=False)
    return factor if type(array) is NDArray else factor.as_np_ndarray().reshape(())


@shares_arguments(scale_loss)
@uninterrupted
def unscale(optimizer_or_trainer: Trainer) -> None:
    """Divide the gradients by the factor now, in order to clip or read them before the step."""
    _scaler_of(optimizer_or_trainer)
    inverse = 1 / optimizer_or_trainer._loss_factor
    for parameter in optimizer_or_trainer._params:
        for gradient in parameter.list_grad() if parameter.grad_req != "null" else ():
            gradient *= _beside(gradient, inverse)
    optimizer_or_trainer._loss_factor = 1.0
