"""Cells that add dropout, zoneout or a skip connection."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ... import symbol
from ..._recurrence import _format_sequence, is_tensor, zoneout
from ...base import _as_list
from ..parameter import ParameterDict
from .base import HybridRecurrentCell, RecurrentCell, finish_outputs
from .stacks import require_steps

if TYPE_CHECKING:
    from ..._typing import Tensor


class DropoutCell(HybridRecurrentCell):
    """Dropout as a cell without states.

    Args:
        rate: The share of elements to zero in training.
        axes: Axes along which the same elements are dropped.
    """

    def __init__(
        self,
        rate: float,
        axes: tuple[int, ...] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = float(rate), axes

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        if self._rate:
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd")
        return inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Tensor] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Tensor | None = None,
    ) -> tuple[Any, Any]:
        self.reset()
        inputs, _, F, _ = _format_sequence(length, inputs, layout, merge_outputs)
        if is_tensor(inputs):
            return self.hybrid_forward(F, inputs, begin_state or [])
        return super().unroll(length, inputs, begin_state, layout, merge_outputs)


class ModifierCell(HybridRecurrentCell):
    """The base of cells that wrap another, whose states and parameters they take as their own.

    Args:
        base_cell: The cell to wrap. It can be wrapped only once.
    """

    def __init__(self, base_cell: RecurrentCell) -> None:
        if base_cell._modified:
            raise AssertionError(f"{base_cell.name!r} is inside another modifier already")
        super().__init__(base_cell.prefix + self._alias())
        self.base_cell, base_cell._modified = base_cell, True

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"

    @property
    def params(self) -> ParameterDict:
        return self.base_cell.params

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return self.base_cell.state_info(batch_size)

    def begin_state(  # type: ignore[override]
        self, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """Return the first states of the wrapped cell.

        Args:
            func: Makes each state from its shape.
            **kwargs: ``batch_size``, and more keywords for ``func``.
        """
        return self.base_cell.begin_state(func=func, **kwargs)


class ZoneoutCell(ModifierCell):
    """In training, keeps a random share of the outputs and states at their previous values.

    Args:
        zoneout_outputs: The share of the outputs.
        zoneout_states: The share of the states.
    """

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        require_steps(base_cell, "zoneout")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def reset(self) -> None:
        super().reset()
        self._prev_output: Any = None

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, new_states = self.base_cell(inputs, states)
        # What an earlier trace left is no use to arrays, nor the reverse.
        previous = self._prev_output if type(self._prev_output) is type(output) else None
        output = self._prev_output = zoneout(F, output, previous, self.zoneout_outputs)
        pairs = zip(new_states, states, strict=True)
        return output, [zoneout(F, new, old, self.zoneout_states) for new, old in pairs]


class ResidualCell(ModifierCell):
    """Adds the input to the wrapped cell's output."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Tensor] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Tensor | None = None,
    ) -> tuple[Any, Any]:
        self.reset()
        options = begin_state, layout, merge_outputs, valid_length
        outputs, states = self.base_cell.unroll(length, inputs, *options)
        skipped = finish_outputs(inputs, length, layout, is_tensor(outputs), valid_length)
        add = (nd if isinstance(_as_list(skipped)[0], nd.NDArray) else symbol).elemwise_add
        if is_tensor(outputs):
            return add(outputs, skipped), states
        return list(map(add, outputs, skipped)), states
