"""The functions of ``mx.np.linalg`` that NumPy computes, as in 1.9.1."""

import numpy as np

from ._host import borrow

__all__ = borrow(globals(), vars(np.linalg), "cond lstsq matrix_power multi_dot")
