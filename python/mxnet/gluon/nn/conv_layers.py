"""Convolutions and their transposes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from ...initializer import InitializerLike
from ..block import HybridBlock
from ..parameter import ParameterDict
from .activations import trailing_activation
from .basic_layers import declare
from .pooling import *  # noqa: F403 (1.9.1 has these in this module)
from .pooling import _Pooling  # noqa: F401
from .window import Sizes, checked_layout, per_axis

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "ReflectionPad2D",
]


class _Conv(HybridBlock):
    """A convolution of any rank, whose operator ``op_name`` takes ``_kwargs``.

    Args:
        channels: The number of output channels.
        kernel_size: The window: one number for all spatial axes, or one for each, as with the other
            sizes.
        strides: The step between windows.
        padding: The zeros added on both sides of the input.
        dilation: The step between the elements of a window.
        groups: The number of parts into which input and output channels are split. Each part is
            convolved apart.
        layout: The order of the axes: channels first, as in "NCHW", which is the default; or last,
            as in "NHWC".
        in_channels: The number of input channels. With 0, the first input decides.
        activation: A name that ``Activation`` takes, or None for none.
        use_bias: Whether there is a bias.
        weight_initializer: For the weight. By default the one given to ``initialize``.
        bias_initializer: For the bias.
    """

    def __init__(
        self,
        channels: int,
        kernel_size: tuple[int, ...],
        strides: Sizes,
        padding: Sizes,
        dilation: Sizes,
        groups: int,
        layout: str | None,
        in_channels: int = 0,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike = "zeros",
        op_name: str = "Convolution",
        adj: Sizes | None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        if channels % groups or in_channels % groups:
            raise ValueError(f"{groups} groups cannot share {in_channels} -> {channels} channels")
        rank = len(kernel_size)
        layout = checked_layout(layout, rank)
        self._channels, self._in_channels, self._op_name = channels, in_channels, op_name
        self._kwargs: dict[str, Any] = {
            "kernel": kernel_size,
            "num_filter": channels,
            "num_group": groups,
            "stride": per_axis("strides", strides, rank),
            "pad": per_axis("padding", padding, rank),
            "dilate": per_axis("dilation", dilation, rank),
            "layout": layout,
            "no_bias": not use_bias,
        }
        if adj is not None:
            self.outpad = self._kwargs["adj"] = per_axis("output_padding", adj, rank)

        transposed = op_name == "Deconvolution"
        whole, split = (in_channels, channels) if transposed else (channels, in_channels)
        shape = [whole, *kernel_size]
        shape.insert(layout.index("C"), split // groups)
        self.weight = declare(self, "weight", shape, weight_initializer)
        self.bias = declare(self, "bias", channels, bias_initializer) if use_bias else None
        with self.name_scope():
            self.act = trailing_activation(activation)

    def _alias(self) -> str:
        return "conv"

    def __repr__(self) -> str:
        options, shape = self._kwargs, self.weight.shape
        inward = shape[options["layout"].index("C")] * options["num_group"]
        if self._op_name == "Deconvolution":
            inward = shape[0]
        parts = {
            f"{inward or None} -> {self._channels}": True,
            f"kernel_size={options['kernel']}, stride={options['stride']}": True,
            f"padding={options['pad']}": any(options["pad"]),
            f"dilation={options['dilate']}": max(options["dilate"]) > 1,
            f"output_padding={options.get('adj')}": any(options.get("adj", ())),
            f"groups={options['num_group']}": options["num_group"] > 1,
            "bias=False": self.bias is None,
            repr(self.act): self.act is not None,
        }
        return f"{type(self).__name__}({', '.join(text for text in parts if parts[text])})"

    def hybrid_forward(self, F: Any, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
        inputs = (x, weight) if bias is None else (x, weight, bias)
        y = getattr(F, self._op_name)(*inputs, **self._kwargs, name="fwd")
        return y if self.act is None else self.act(y)


class _Forward(_Conv):
    _rank: ClassVar[int]

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = per_axis("kernel_size", kernel_size, self._rank), strides, padding, dilation
        rest = activation, use_bias, weight_initializer, bias_initializer
        super().__init__(channels, *window, groups, layout, in_channels, *rest, **kwargs)


class _Transposed(_Conv):
    """A convolution's gradient with respect to its input, as a layer.

    Args:
        strides: The factor by which the output is larger than the input.
        padding: What is cut from both sides of the output.
        output_padding: What is added to the end of each axis of the output.
    """

    _rank: ClassVar[int]

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = per_axis("kernel_size", kernel_size, self._rank), strides, padding, dilation
        rest = activation, use_bias, weight_initializer, bias_initializer
        kwargs |= {"op_name": "Deconvolution", "adj": output_padding}
        super().__init__(channels, *window, groups, layout, in_channels, *rest, **kwargs)


class Conv1D(_Forward):
    """Convolves sequences.

    Shapes:
        (batch, in_channels, width) to (batch, channels, new width), with sizes as for Conv2D.
    """

    _rank = 1


class Conv2D(_Forward):
    """Convolves images.

    Shapes:
        (batch, in_channels, height, width) to (batch, channels, new height, new width). A size n
        becomes ``(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1``.

    Example:
        >>> layer = mx.gluon.nn.Conv2D(16, kernel_size=3, strides=2, padding=1)
        >>> layer.initialize()
        >>> layer(mx.nd.ones((8, 3, 32, 32))).shape, layer.weight.shape
        ((8, 16, 16, 16), (16, 3, 3, 3))
    """

    _rank = 2


class Conv3D(_Forward):
    """Convolves volumes.

    Shapes:
        (batch, in_channels, depth, height, width) to (batch, channels, ...), with sizes as for
        Conv2D.
    """

    _rank = 3


class Conv1DTranspose(_Transposed):
    """The transpose of Conv1D, which lengthens sequences.

    Shapes:
        (batch, in_channels, width) to (batch, channels, new width), with sizes as for
        Conv2DTranspose.
    """

    _rank = 1


class Conv2DTranspose(_Transposed):
    """The transpose of Conv2D, which enlarges images.

    Shapes:
        (batch, in_channels, height, width) to (batch, channels, new height, new width). A size n
        becomes ``(n - 1) * strides - 2 * padding + dilation * (kernel_size - 1) + 1``, plus
        ``output_padding``.

    Example:
        >>> layer = mx.gluon.nn.Conv2DTranspose(3, kernel_size=4, strides=2, padding=1)
        >>> layer.initialize()
        >>> layer(mx.nd.ones((1, 8, 16, 16))).shape
        (1, 3, 32, 32)
    """

    _rank = 2


class Conv3DTranspose(_Transposed):
    """The transpose of Conv3D, which enlarges volumes.

    Shapes:
        (batch, in_channels, depth, height, width) to (batch, channels, ...), with sizes as for
        Conv2DTranspose.
    """

    _rank = 3


class ReflectionPad2D(HybridBlock):
    """Pads images of layout NCHW with their mirror image.

    Args:
        padding: One width for all four sides, or eight: before and after each axis.
    """

    def __init__(self, padding: Sizes = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = per_axis("padding", padding, 8)
        self._padding = widths if isinstance(padding, list | tuple) else (0, 0, 0, 0, *widths[4:])

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
