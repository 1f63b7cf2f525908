"""Choosing the sample shapes at which a model with dynamic sizes is lowered."""

import random
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, islice

from ...base import MXNetError

# Far more than any formula has unknowns, so most of them only check it.
_SAMPLES = 24
_LARGEST = 4096
_FEWEST_VALUES = 3
# The first of each that the model takes is a sample, so that no formula rests on a size being
# large, even or moderate.
_AWKWARD = ((2, 4, 8, 16, 32), (3, 5, 7, 9, 17, 33, 65))
_HUGE = (1_000_003, 2**20, 100_003, 2**17)
# Tried in turn for open sizes that come without an example.
_USUAL_SIZES = (2, 32, 224, 512)

# An input's name and one of its axes.
Axis = tuple[str, int]
Shapes = dict[str, tuple[int, ...]]
# None or a name stands for an open size.
Pattern = tuple[int | str | None, ...]


def _with_size(shapes: Shapes, axes: list[Axis], size: int) -> Shapes:
    return {
        name: tuple(size if (name, axis) in axes else old for axis, old in enumerate(shape))
        for name, shape in shapes.items()
    }


class Sampler:
    """``check`` raises an MXNetError for shapes that the model does not take."""

    def __init__(
        self, patterns: Mapping[str, Pattern], examples: Shapes, check: Callable[[Shapes], object]
    ) -> None:
        self._check = check
        self._random = random.Random(0)
        self._complaint = ""
        self._example = self._first_example(patterns, examples)
        # The axes that have each open size, by its name.
        self.groups: dict[str, list[Axis]] = {}
        unnamed: dict[int, list[Axis]] = {}
        for name, pattern in patterns.items():
            for axis, size in enumerate(pattern):
                if isinstance(size, str):
                    self.groups.setdefault(size, []).append((name, axis))
                elif size is None:
                    unnamed.setdefault(self._example[name][axis], []).append((name, axis))
        for axes in unnamed.values():
            for group in self._independent_parts(axes):
                self.groups["{}_dim{}".format(*group[0])] = group

    def _fits(self, shapes: Shapes) -> bool:
        try:
            self._check(shapes)
        except MXNetError as error:
            self._complaint = str(error)
            return False
        return True

    def _first_example(self, patterns: Mapping[str, Pattern], examples: Shapes) -> Shapes:
        for usual in _USUAL_SIZES:
            shapes = {
                name: examples[name]
                if name in examples
                else tuple(size if isinstance(size, int) else usual for size in pattern)
                for name, pattern in patterns.items()
            }
            if self._fits(shapes):
                return shapes
        raise MXNetError(f"the model does not take inputs of shapes {shapes}. {self._complaint}")

    def _candidates(self, usual: int) -> Iterator[int]:
        """From the bold to the timid. Size 1 is left out, since it hides reshapes and sums."""
        draw = self._random
        wide = round(2 * (max(_LARGEST, 4 * usual) / 2) ** draw.random())
        yield from (wide, draw.randint(2, 2 * usual + 32))
        yield from (step * draw.randint(1, 24) + step for step in (2, 8, 32, 128))
        yield usual * draw.randint(2, 16)
        for reach in (usual, 16, 4, 1):
            yield from (max(2, usual + sign * draw.randint(1, reach)) for sign in (1, -1))

    def _moved(self, shapes: Shapes, axes: list[Axis]) -> Shapes:
        name, axis = axes[0]
        for size in self._candidates(max(self._example[name][axis], 1)):
            if size != shapes[name][axis] and self._fits(moved := _with_size(shapes, axes, size)):
                return moved
        return shapes

    def _independent_parts(self, axes: list[Axis]) -> Iterator[list[Axis]]:
        """Splits axes of one size into the smallest sets that can change by themselves."""
        # Away from size 1, which broadcasts against anything.
        start = self._moved(self._example, axes)
        while axes:
            counts = range(1, min(len(axes) // 2, 4) + 1)
            parts = (list(part) for count in counts for part in combinations(axes, count))
            part = next((part for part in parts if self._moved(start, part) != start), axes)
            yield part
            axes = [axis for axis in axes if axis not in part]

    def _each_at(self, shapes: Shapes, sizes: tuple[int, ...]) -> Iterator[Shapes]:
        for axes in self.groups.values():
            yield from islice(filter(self._fits, (_with_size(shapes, axes, n) for n in sizes)), 1)

    def huge_samples(self) -> list[Shapes]:
        return list(self._each_at(self._example, _HUGE))

    def samples(self) -> list[Shapes]:
        if not self.groups:
            return [self._example]
        samples = [self._example] * _SAMPLES
        for label, axes in self.groups.items():
            samples = [self._moved(shapes, axes) for shapes in samples]
            name, axis = axes[0]
            if len({shapes[name][axis] for shapes in samples}) < _FEWEST_VALUES:
                raise MXNetError(
                    f"axis {axis} of '{name}' ({label}) cannot be dynamic, since the model refuses "
                    f"other sizes. {self._complaint}"
                )
        for sizes in _AWKWARD:
            samples += self._each_at(samples[0], sizes)
        usual = (self._example[name][axis] for (name, axis), *_ in self.groups.values())
        return [self._example, *samples] if min(usual) > 1 else samples

    def probes(self) -> list[Shapes]:
        """With each dynamic size at 1 while the others are small, and with all at 1."""
        groups, small = list(self.groups.values()), self._example
        for axes in groups:
            moved = (_with_size(small, axes, size) for size in (3, 5, 7, 2, 33, 32))
            small = next(filter(self._fits, moved), small)
        chosen = (
            [*groups, [axis for axes in groups for axis in axes]] if len(groups) > 1 else groups
        )
        return list(filter(self._fits, (_with_size(small, axes, 1) for axes in chosen)))
