"""What the families of networks share.

Layers are numbered in the order in which they are made, and saved weights go by those numbers and
by the nesting of the containers. So neither can change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ...._typing import FileName
from ... import nn
from ...block import HybridBlock
from ...contrib.nn import HybridConcurrent
from ...parameter.single import Contexts
from .. import model_store

if TYPE_CHECKING:
    from ...._typing import Tensor

Builder = Callable[..., HybridBlock]

MODELS: dict[str, Builder] = {}


class Classifier(HybridBlock):
    """A network in two parts, so that ``output`` can be replaced for other classes.

    Args:
        classes: The number of outputs.
    """

    features: Any
    output: Any

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return self.output(self.features(x))


def chain(*layers: HybridBlock) -> nn.HybridSequential:
    """Layers in a row, in a container that adds nothing to their names."""
    container = nn.HybridSequential(prefix="")
    container.add(*layers)
    return container


def branches(*layers: HybridBlock) -> HybridConcurrent:
    """Layers side by side, whose channels are joined."""
    container = HybridConcurrent(axis=1, prefix="")
    container.add(*layers)
    return container


def scoped(container: Any, layers: Iterable[HybridBlock]) -> Any:
    """Fill a container from a generator, whose layers are thus made in the container's scope."""
    with container.name_scope():
        container.add(*layers)
    return container


def conv(channels: int, kernel: Any, stride: int = 1, pad: Any = 0, **options: Any) -> nn.Conv2D:
    """A convolution without bias, as suits one beside a batch normalization."""
    return nn.Conv2D(channels, kernel, stride, pad, **{"use_bias": False, **options})


def norm_relu(**options: Any) -> tuple[HybridBlock, HybridBlock]:
    return nn.BatchNorm(**options), nn.Activation("relu")


def with_weights(
    net: HybridBlock, name: str, pretrained: bool, ctx: Contexts, root: FileName | None
) -> Any:
    """Return a network, with its published weights if those are asked for.

    Args:
        pretrained: Load the weights that were published for ImageNet.
        ctx: The device or devices to load them on.
        root: The folder in which they are kept, by default ``$MXNET_HOME/models``.
        **kwargs: For the network's class, such as ``classes``.
    """
    if pretrained:
        net.load_parameters(model_store.get_model_file(name, root), ctx)
    return net


def variant(name: str, family: Builder, *settings: Any, **fixed: Any) -> Builder:
    """Return the function that builds one member of a family, and list it for ``get_model``."""

    def build(**kwargs: Any) -> HybridBlock:
        return family(*settings, **(kwargs | fixed))

    build.__name__ = name.replace(".", "_")
    build.__doc__ = f"Build {name}.\n\nArgs:\n    **kwargs: Those of ``{family.__name__}``."
    MODELS[name] = build
    return build
