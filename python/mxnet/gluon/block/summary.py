"""A table of a model's layers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ..parameter import Parameter
from .nesting import tensors_in

if TYPE_CHECKING:
    from .base import Block


def _shapes(nested: Any) -> str:
    return ", ".join(str(array.shape) for array in tensors_in(nested))


def _count(parameters: Any) -> int:
    return sum(parameter.data(parameter.list_ctx()[0]).size for parameter in parameters)


def summarize(model: Block, inputs: Sequence[Any]) -> str:
    """Run the model once, and describe each layer that took part."""
    rows = [("Layer (type)", "Output Shape", "Param #"), ("Input", _shapes(inputs), "0")]
    used: list[Parameter] = []

    def note(block: Block, _: Any, outputs: Any) -> None:
        own = block.params.values()
        used.extend(own)
        rows.append((f"{type(block).__name__}-{len(rows) - 1}", _shapes(outputs), str(_count(own))))

    blocks: list[Block] = []
    model.apply(blocks.append)
    if hybridized := [block.name for block in blocks if getattr(block, "_active", False)]:
        raise AssertionError(
            f"summary cannot see into {hybridized[-1]!r}: call it before hybridize"
        )
    with ExitStack() as hooks:
        for block in dict.fromkeys(blocks):
            if not hasattr(block, "__getitem__"):  # a sequence only repeats its last layer
                hooks.enter_context(block.register_forward_hook(note))
        model(*inputs)

    header, *lines = (f"{name:>20}  {shape:>42} {count:>15}" for name, shape, count in rows)
    total, unique = _count(used), _count(set(used))
    frozen = _count(parameter for parameter in used if parameter.grad_req == "null")
    totals = {
        "Total params": total,
        "Trainable params": total - frozen,
        "Non-trainable params": frozen,
        "Shared params": total - unique,
        "Unique params": unique,
    }
    rule = "=" * len(header)
    return "\n".join([header, rule, *lines, rule, *(f"{k}: {n}" for k, n in totals.items())])
