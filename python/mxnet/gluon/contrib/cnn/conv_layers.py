"""Convolutions that learn where to read."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

from ....initializer import InitializerLike
from ...block import HybridBlock
from ...nn.activations import trailing_activation
from ...nn.basic_layers import declare
from ...nn.window import Sizes, per_axis
from ...parameter import ParameterDict

if TYPE_CHECKING:
    from ...._typing import Tensor


class _Deformable(HybridBlock):
    """A convolution, and another that predicts where its taps are.

    Args:
        channels: The number of output channels.
        kernel_size: The window, as one number or (height, width), like the other sizes.
        strides: The step between windows.
        padding: The zeros added on both sides of the input.
        dilation: The step between the taps, before they are shifted.
        groups: The number of parts of the channels that are convolved apart.
        num_deformable_group: The number of parts of the input channels that have their own shifts.
        layout: Only "NCHW".
        use_bias: Whether there is a bias.
        in_channels: The number of input channels. With 0, the first input decides.
        activation: A name that ``nn.Activation`` takes, or None for none.
        weight_initializer, bias_initializer: For the main convolution.
        offset_weight_initializer, offset_bias_initializer: For the one that predicts the shifts.
        offset_use_bias: Whether that one has a bias.
        op_name: Another operator of ``F.contrib`` to call.
        adj: Only None.
    """

    # How many numbers the offset convolution gives for each tap of the kernel.
    _per_tap: ClassVar[int]
    _operator: ClassVar[str]

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes = (1, 1),
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike = "zeros",
        offset_weight_initializer: InitializerLike | None = "zeros",
        offset_bias_initializer: InitializerLike = "zeros",
        offset_use_bias: bool = True,
        op_name: str | None = None,
        adj: Any = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        if layout != "NCHW" or adj is not None:
            raise AssertionError(f"{type(self).__name__} takes the layout 'NCHW', and no adj")
        self._channels, self._in_channels = channels, in_channels
        self._op_name, self._deformable_groups = op_name or self._operator, num_deformable_group
        kernel = per_axis("kernel_size", kernel_size, 2)
        self._window: dict[str, Any] = {
            "kernel": kernel,
            "stride": per_axis("strides", strides, 2),
            "pad": per_axis("padding", padding, 2),
            "dilate": per_axis("dilation", dilation, 2),
            "num_group": groups,
        }
        self._taps = math.prod(kernel) * num_deformable_group

        def filters(
            name: str, count: int, init: Any, bias_init: Any, biased: bool
        ) -> tuple[Any, Any]:
            weight = declare(self, f"{name}_weight", (count, in_channels // groups, *kernel), init)
            return weight, declare(self, f"{name}_bias", count, bias_init) if biased else None

        offsets = offset_weight_initializer, offset_bias_initializer, offset_use_bias
        self.offset_weight, self.offset_bias = filters(
            "offset", self._per_tap * self._taps, *offsets
        )
        self.deformable_conv_weight, self.deformable_conv_bias = filters(
            "deformable_conv", channels, weight_initializer, bias_initializer, use_bias
        )
        with self.name_scope():
            self.act = trailing_activation(activation)

    def __repr__(self) -> str:
        inward = self.deformable_conv_weight.shape[1] * self._window["num_group"] or None
        window = f"kernel_size={self._window['kernel']}, stride={self._window['stride']}"
        return f"{type(self).__name__}({inward} -> {self._channels}, {window})"

    def _placement(self, F: Any, predicted: Any) -> tuple[Any, ...]:
        """The operator's inputs between the data and the weight."""
        return (predicted,)

    def hybrid_forward(
        self,
        F: Any,
        x: Tensor,
        offset_weight: Tensor,
        deformable_conv_weight: Tensor,
        offset_bias: Tensor | None = None,
        deformable_conv_bias: Tensor | None = None,
    ) -> Any:
        predicted = F.Convolution(
            x,
            offset_weight,
            offset_bias,
            no_bias=offset_bias is None,
            num_filter=self._per_tap * self._taps,
            **self._window,
        )
        y = getattr(F.contrib, self._op_name)(
            x,
            *self._placement(F, predicted),
            deformable_conv_weight,
            deformable_conv_bias,
            no_bias=deformable_conv_bias is None,
            num_filter=self._channels,
            num_deformable_group=self._deformable_groups,
            name="fwd",
            **self._window,
        )
        return y if self.act is None else self.act(y)


class DeformableConvolution(_Deformable):
    """A Conv2D whose taps are shifted by what another convolution predicts (Dai et al., 2017)."""

    _per_tap, _operator = 2, "DeformableConvolution"

    def _alias(self) -> str:
        return "deformable_conv"


class ModulatedDeformableConvolution(_Deformable):
    """A DeformableConvolution that also scales each tap by between 0 and 2 (Zhu et al., 2019)."""

    _per_tap, _operator = 3, "ModulatedDeformableConvolution"

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _placement(self, F: Any, predicted: Any) -> tuple[Any, ...]:
        shifts = F.slice_axis(predicted, axis=1, begin=0, end=2 * self._taps)
        scales = F.slice_axis(predicted, axis=1, begin=2 * self._taps, end=None)
        return shifts, 2 * F.sigmoid(scales)
