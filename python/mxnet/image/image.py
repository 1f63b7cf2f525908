"""Everything apart from detection, under the module name that 1.9.1 gives it."""

from .augmenters import *  # noqa: F403
from .crops import *  # noqa: F403
from .crops import _get_interp_method  # noqa: F401
from .iterator import *  # noqa: F403
from .pixels import *  # noqa: F403
