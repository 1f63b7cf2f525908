"""Making sense of the shapes and dtypes that a caller gives for a model's inputs."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from ..._dtypes import dtype_flag
from ...base import MXNetError
from .builder import DType, onnx_dtype
from .sampling import Pattern, Shapes

_MOST_NAMES = 8


class Signature:
    """``inputs`` are the variables that need a value. ``accepted`` also has the labels."""

    def __init__(self, inputs: list[str], accepted: list[str]) -> None:
        self.inputs, self._accepted = inputs, accepted

    def _mismatch(self, problem: str) -> MXNetError:
        names = ", ".join(self.inputs[:_MOST_NAMES]) or "none"
        if len(self.inputs) > _MOST_NAMES:
            names += f" and {len(self.inputs) - _MOST_NAMES} more"
        return MXNetError(
            f"{problem}. The model's inputs, which are the variables that its parameters have no "
            f"value for, are: {names}."
        )

    def _by_name(self, given: Any, what: str) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            names = self._accepted if len(given) == len(self._accepted) else self.inputs
            if len(given) != len(names):
                raise self._mismatch(f"{len(given)} {what}s are given, not {len(names)}")
            given = dict(zip(names, given, strict=True))
        for name in given:
            if name not in self._accepted:
                raise self._mismatch(f"there is a {what} for '{name}', which is no input")
        return {name: given[name] for name in self.inputs if name in given}

    def _patterns(self, given: Any) -> dict[str, Pattern]:
        if given is None:
            return {}
        if isinstance(given, Sequence) and given and not isinstance(given[0], tuple | list):
            given = [given]
        patterns = {}
        for name, shape in self._by_name(given, "shape").items():
            for size in shape:
                if not (size is None or isinstance(size, str | Integral)):
                    raise TypeError(f"the shape of '{name}', {shape}, must hold integers")
            sizes = (int(size) if isinstance(size, Integral) else size for size in shape)
            patterns[name] = tuple(None if size == -1 else size for size in sizes)
        return patterns

    def shapes(self, fixed: Any, dynamic: bool, open_: Any) -> tuple[dict[str, Pattern], Shapes]:
        """Each input's pattern, and its example if it has a whole one."""
        stated, patterns = self._patterns(fixed), self._patterns(open_)
        examples: dict[str, Any] = {
            name: shape for name, shape in stated.items() if all(isinstance(s, int) for s in shape)
        }
        if dynamic and open_ is None:
            patterns = {name: (None, *shape[1:]) for name, shape in examples.items() if shape}
        patterns = stated | patterns
        for name in self.inputs:
            if name not in patterns:
                raise self._mismatch(f"the shape of '{name}' is not given")
        for name, example in examples.items():
            pattern = patterns[name]
            pairs = zip(pattern, example, strict=False)
            if len(pattern) != len(example) or any(isinstance(a, int) and a != b for a, b in pairs):
                raise MXNetError(f"'{name}' has shape {example}, but dynamic shape {pattern}")
        return {name: patterns[name] for name in self.inputs}, examples

    def dtypes(self, given: Any) -> dict[str, DType]:
        if isinstance(given, list | tuple) and len(given) == 1:
            given = given[0]
        if not isinstance(given, Mapping | list | tuple):
            given = dict.fromkeys(self.inputs, given)
        stated = self._by_name(given, "dtype")
        for dtype in stated.values():
            dtype_flag(dtype)
        return {name: onnx_dtype(stated.get(name)) for name in self.inputs}
