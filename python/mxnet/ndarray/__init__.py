"""Arrays, and the operators that compute with them at once."""

from typing import TYPE_CHECKING, Any

# The hand-written functions come last, to replace operators of the same name.
# isort: off
from .op import *  # noqa: F403
from . import _internal, contrib, image, linalg, op, random, sparse  # noqa: F401
from .ndarray import NDArray, waitall  # noqa: F401
from .arithmetic import *  # noqa: F403
from .creation import *  # noqa: F403
from .rearrange import *  # noqa: F403
from .cached_op import *  # noqa: F403
from .sharing import *  # noqa: F403
from .summaries import *  # noqa: F403
from .safetensors import load_safetensors, save_safetensors  # noqa: F401
from .utils import *  # noqa: F403
# isort: on

if TYPE_CHECKING:
    from .._stubs.ndarray_op import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
