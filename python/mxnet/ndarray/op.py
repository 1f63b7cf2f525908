"""The public operators, exactly as the library defines them."""

from typing import TYPE_CHECKING, Any

from .register import publish


def Custom(*data: Any, **kwargs: Any) -> Any:
    """Call the operator that ``mx.operator.register`` has given the name ``op_type``.

    Args:
        *data: The inputs.
        **kwargs: ``op_type``, and the arguments of the operator's CustomOpProp.
    """
    from ..operator.bridge import call

    return call(*data, **kwargs)


__all__ = publish(globals())

if TYPE_CHECKING:
    from .._stubs.ndarray_op import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
