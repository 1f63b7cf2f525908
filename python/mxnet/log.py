"""Loggers in MXNet's format."""

import logging
import warnings
from logging import CRITICAL, DEBUG, ERROR, INFO, NOTSET, WARNING

from ._docstrings import shares_arguments

__all__ = ["CRITICAL", "DEBUG", "ERROR", "INFO", "NOTSET", "WARNING", "getLogger", "get_logger"]

_PLACE = "%(levelname).1s%(asctime)s %(process)d %(pathname)s:%(funcName)s:%(lineno)d]"


class _Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__(f"{_PLACE}\x1b[0m %(message)s", "%m%d %H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        red, green, blue = 31, 32, 34
        color = red if record.levelno >= WARNING else green if record.levelno >= INFO else blue
        return f"\x1b[{color}m{super().format(record)}"


_configured: set[str] = set()


def get_logger(
    name: str | None = None,
    filename: str | None = None,
    filemode: str | None = None,
    level: int = WARNING,
) -> logging.Logger:
    """Return a logger. The first call for a name sets it up.

    Args:
        name: Its name. Without one, the result is the root logger as it is.
        filename: The file to log to. By default stderr, in colour.
        filemode: How that file is opened, such as "a" to append.
        level: The least severity that is logged.
    """
    logger = logging.getLogger(name)
    if name is not None and name not in _configured:
        handler: logging.Handler
        if filename:
            handler = logging.FileHandler(filename, filemode or "a", encoding="utf-8")
        else:
            handler = logging.StreamHandler()
            handler.setFormatter(_Formatter())
        logger.addHandler(handler)
        logger.setLevel(level)
        _configured.add(name)
    return logger


@shares_arguments(get_logger)
def getLogger(
    name: str | None = None,
    filename: str | None = None,
    filemode: str | None = None,
    level: int = WARNING,
) -> logging.Logger:
    """The old name of ``get_logger``."""
    warnings.warn("getLogger is an old name: use get_logger", DeprecationWarning, stacklevel=2)
    return get_logger(name, filename, filemode, level)
