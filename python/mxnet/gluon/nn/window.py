"""The arguments that convolution and pooling layers have in common."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

Sizes = int | Sequence[int]

_SPATIAL_AXES = {1: "W", 2: "HW", 3: "DHW"}


def per_axis(name: str, sizes: Any, rank: int) -> tuple[int, ...]:
    """Spread one number over all spatial axes."""
    spread = (sizes,) * rank if isinstance(sizes, Integral) else tuple(sizes)
    if len(spread) != rank:
        raise AssertionError(f"{name} must be one number or {rank} of them, not {sizes}")
    return tuple(map(int, spread))


def checked_layout(layout: str | None, rank: int) -> str:
    """Return the layout, which by default has the channels first."""
    known = f"NC{_SPATIAL_AXES[rank]}", f"N{_SPATIAL_AXES[rank]}C"
    if layout is not None and layout not in known:
        raise AssertionError(f"layout must be {known[0]!r} or {known[1]!r}, not {layout!r}")
    return layout or known[0]
