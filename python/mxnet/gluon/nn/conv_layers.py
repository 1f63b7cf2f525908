"""Convolutions and their transposes."""

from typing import Any, ClassVar

from ..block import HybridBlock
from ..parameter import ParameterDict
from .activations import trailing_activation
from .basic_layers import declare
from .pooling import *  # noqa: F403 (1.9.1 has these in this module)
from .pooling import _Pooling  # noqa: F401
from .window import Sizes, checked_layout, per_axis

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
    """A convolution of any rank, whose operator ``op_name`` takes ``_kwargs``."""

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
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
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

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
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
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = per_axis("kernel_size", kernel_size, self._rank), strides, padding, dilation
        rest = activation, use_bias, weight_initializer, bias_initializer
        super().__init__(channels, *window, groups, layout, in_channels, *rest, **kwargs)


class _Transposed(_Conv):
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
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = per_axis("kernel_size", kernel_size, self._rank), strides, padding, dilation
        rest = activation, use_bias, weight_initializer, bias_initializer
        kwargs |= {"op_name": "Deconvolution", "adj": output_padding}
        super().__init__(channels, *window, groups, layout, in_channels, *rest, **kwargs)


class Conv1D(_Forward):
    """Convolves sequences, by default of layout NCW, to ``channels`` channels."""

    _rank = 1


class Conv2D(_Forward):
    """Convolves images, by default of layout NCHW, to ``channels`` channels."""

    _rank = 2


class Conv3D(_Forward):
    """Convolves volumes, by default of layout NCDHW, to ``channels`` channels."""

    _rank = 3


class Conv1DTranspose(_Transposed):
    """The transpose of Conv1D. ``output_padding`` lengthens the result at its end."""

    _rank = 1


class Conv2DTranspose(_Transposed):
    """The transpose of Conv2D. ``output_padding`` adds rows and columns after the last."""

    _rank = 2


class Conv3DTranspose(_Transposed):
    """The transpose of Conv3D. ``output_padding`` lengthens each axis at its end."""

    _rank = 3


class ReflectionPad2D(HybridBlock):
    """Pads images with their mirror image: by one width, or by the eight numbers of ``pad``."""

    def __init__(self, padding: Sizes = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = per_axis("padding", padding, 8)
        self._padding = widths if isinstance(padding, list | tuple) else (0, 0, 0, 0, *widths[4:])

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
