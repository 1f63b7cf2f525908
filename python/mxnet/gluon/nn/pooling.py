"""Layers that take the maximum or the mean of windows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from ..block import HybridBlock
from .window import Sizes, checked_layout, per_axis

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
]


class _Pooling(HybridBlock):
    """A pooling of any rank.

    Args:
        pool_size: The window: one number for all spatial axes, or one for each, as with the other
            sizes.
        strides: The step between windows. By default ``pool_size``.
        padding: What is added on both sides of the input.
        ceil_mode: Keep a last window that reaches past the end.
        layout: The order of the axes: channels first, as in "NCHW", or last, as in "NHWC".
        count_include_pad: Count the padding, as zeros, in the mean.
    """

    def __init__(
        self,
        pool_size: tuple[int, ...],
        strides: Sizes | None,
        padding: Sizes,
        ceil_mode: bool,
        global_pool: bool,
        pool_type: str,
        layout: str | None,
        count_include_pad: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        rank = len(pool_size)
        self._kwargs: dict[str, Any] = {
            "pool_type": pool_type,
            "global_pool": global_pool,
            "kernel": pool_size,
            "stride": per_axis("strides", pool_size if strides is None else strides, rank),
            "pad": per_axis("padding", padding, rank),
            "pooling_convention": "full" if ceil_mode else "valid",
            "layout": checked_layout(layout, rank),
        }
        if count_include_pad is not None:
            self._kwargs["count_include_pad"] = count_include_pad

    def _complete_inherited_state(self) -> None:
        super()._complete_inherited_state()
        self._kwargs.setdefault("layout", checked_layout(None, len(self._kwargs["kernel"])))

    def _alias(self) -> str:
        return "pool"

    def __repr__(self) -> str:
        options = self._kwargs
        shown = {"size": options["kernel"], "stride": options["stride"], "padding": options["pad"]}
        shown["ceil_mode"] = options["pooling_convention"] == "full"
        shown |= {name: options[name] for name in ("global_pool", "pool_type", "layout")}
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in shown.items())})"

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.Pooling(x, **self._kwargs, name="fwd")


class _GlobalPooling(_Pooling):
    _kind: ClassVar[tuple[str, int]]

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        pool_type, rank = self._kind
        super().__init__((1,) * rank, None, 0, True, True, pool_type, layout, **kwargs)


# The order of layout and ceil_mode differs between the classes below, as it does in 1.9.1.


class MaxPool1D(_Pooling):
    """The maximum of each window of sequences.

    Shapes:
        (batch, channels, width), with sizes as for MaxPool2D.
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        window = per_axis("pool_size", pool_size, 1), strides, padding
        super().__init__(*window, ceil_mode, False, "max", layout, **kwargs)


class MaxPool2D(_Pooling):
    """The maximum of each window of images.

    Shapes:
        (batch, channels, height, width), where a size n becomes
        ``(n + 2 * padding - pool_size) // strides + 1``.

    Example:
        >>> mx.gluon.nn.MaxPool2D(2)(mx.nd.arange(8).reshape((1, 1, 2, 4))).asnumpy()
        array([[[[5., 7.]]]], dtype=float32)
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCHW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        window = per_axis("pool_size", pool_size, 2), strides, padding
        super().__init__(*window, ceil_mode, False, "max", layout, **kwargs)


class MaxPool3D(_Pooling):
    """The maximum of each window of volumes.

    Shapes:
        (batch, channels, depth, height, width), with sizes as for MaxPool2D.
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        **kwargs: Any,
    ) -> None:
        window = per_axis("pool_size", pool_size, 3), strides, padding
        super().__init__(*window, ceil_mode, False, "max", layout, **kwargs)


class AvgPool1D(_Pooling):
    """The mean of each window of sequences.

    Shapes:
        (batch, channels, width), with sizes as for MaxPool2D.
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = per_axis("pool_size", pool_size, 1), strides, padding
        super().__init__(*window, ceil_mode, False, "avg", layout, count_include_pad, **kwargs)


class AvgPool2D(_Pooling):
    """The mean of each window of images.

    Shapes:
        (batch, channels, height, width), with sizes as for MaxPool2D.
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = per_axis("pool_size", pool_size, 2), strides, padding
        super().__init__(*window, ceil_mode, False, "avg", layout, count_include_pad, **kwargs)


class AvgPool3D(_Pooling):
    """The mean of each window of volumes.

    Shapes:
        (batch, channels, depth, height, width), with sizes as for MaxPool2D.
    """

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = per_axis("pool_size", pool_size, 3), strides, padding
        super().__init__(*window, ceil_mode, False, "avg", layout, count_include_pad, **kwargs)


class GlobalMaxPool1D(_GlobalPooling):
    """The maximum of each whole channel of sequences.

    Shapes:
        (batch, channels, width) to (batch, channels, 1).
    """

    _kind = "max", 1


class GlobalMaxPool2D(_GlobalPooling):
    """The maximum of each whole channel of images.

    Shapes:
        (batch, channels, height, width) to (batch, channels, 1, 1).
    """

    _kind = "max", 2


class GlobalMaxPool3D(_GlobalPooling):
    """The maximum of each whole channel of volumes.

    Shapes:
        (batch, channels, depth, height, width) to (batch, channels, 1, 1, 1).
    """

    _kind = "max", 3


class GlobalAvgPool1D(_GlobalPooling):
    """The mean of each whole channel of sequences.

    Shapes:
        (batch, channels, width) to (batch, channels, 1).
    """

    _kind = "avg", 1


class GlobalAvgPool2D(_GlobalPooling):
    """The mean of each whole channel of images.

    Shapes:
        (batch, channels, height, width) to (batch, channels, 1, 1).
    """

    _kind = "avg", 2


class GlobalAvgPool3D(_GlobalPooling):
    """The mean of each whole channel of volumes.

    Shapes:
        (batch, channels, depth, height, width) to (batch, channels, 1, 1, 1).
    """

    _kind = "avg", 3
