"""Networks that classify images, with the parameter names of MXNet's published weights."""

from typing import Any

from ...block import HybridBlock
from .alexnet import *  # noqa: F403
from .common import MODELS
from .densenet import *  # noqa: F403
from .inception import *  # noqa: F403
from .mobilenet import *  # noqa: F403
from .resnet import *  # noqa: F403
from .squeezenet import *  # noqa: F403
from .vgg import *  # noqa: F403


def get_model(name: str, **kwargs: Any) -> HybridBlock:
    """Build a network by name. It maps (batch, 3, height, width) to (batch, classes).

    Args:
        name: Such as "resnet50_v1", "mobilenetv2_1.0" or "vgg16_bn".
        **kwargs: ``classes``, and ``pretrained`` to load weights from the folder ``root`` onto
            ``ctx``.

    Example:
        >>> net = mx.gluon.model_zoo.vision.get_model("mobilenet0.25", classes=10)
        >>> net.initialize()
        >>> net(mx.nd.zeros((1, 3, 64, 64))).shape
        (1, 10)
    """
    if name.lower() not in MODELS:
        raise ValueError(f"no model is called {name!r}. Known: {', '.join(sorted(MODELS))}")
    return MODELS[name.lower()](**kwargs)
