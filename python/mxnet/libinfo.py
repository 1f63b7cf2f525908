"""Where the library and its headers are."""

from pathlib import Path

from . import _core
from .base import __version__

__all__ = ["__version__", "find_include_path", "find_lib_path"]


def find_lib_path(prefix: str = "libmxnet") -> list[str]:
    """Return the paths of a library that lies beside the extension module."""
    path = Path(_core.__file__).resolve().with_name(f"{prefix}.so")
    if not path.is_file():
        raise RuntimeError(f"there is no {path}")
    return [str(path)]


def find_include_path() -> str:
    """Return the folder that holds mxnet/*.h, in the package or in the checkout."""
    package = Path(__file__).resolve().parent
    for folder in (package / "include", package.parents[1] / "include"):
        if (folder / "mxnet").is_dir():
            return f"{folder}/"
    raise RuntimeError(f"there are no headers in {package / 'include'}")
