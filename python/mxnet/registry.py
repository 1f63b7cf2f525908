"""Finds initializers, metrics and the like by name.

Args:
    base_class: The class that all registered ones derive from.
    nickname: What to call one of them in messages, such as "metric".
"""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from ._docstrings import explain_functions

Class = TypeVar("Class", bound=type)

_REGISTRY: defaultdict[type, dict[str, Any]] = defaultdict(dict)


def get_registry(base_class: type) -> dict[str, Any]:
    """Return a copy of the table of a base class's registered subclasses."""
    return dict(_REGISTRY[base_class])


def get_register_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """Return a class decorator that files a subclass under its name in lower case."""
    table = _REGISTRY[base_class]

    def register(klass: Class, name: str | None = None) -> Class:
        """Decorate a subclass so that ``create`` finds it by its name, in any case.

        Args:
            klass: The subclass.
            name: Another name to file it under, in place of its own.
        """
        if not issubclass(klass, base_class):
            raise AssertionError(f"{klass.__name__} does not derive from {base_class.__name__}")
        key = (name or klass.__name__).lower()
        if table.get(key, klass) is not klass:
            warnings.warn(f"{nickname} {key!r} was {table[key]}, and is now {klass}", stacklevel=2)
        table[key] = klass
        return klass

    register.__module__ = base_class.__module__
    return register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., Callable[[Class], Class]]:
    """Return a function of further names, whose result is a class decorator."""
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> Callable[[Class], Class]:
        """Return a class decorator that files a subclass under further names.

        Args:
            *aliases: Those names.
        """

        def decorate(klass: Class) -> Class:
            for name in aliases:
                register(klass, name)
            return klass

        return decorate

    alias.__module__ = base_class.__module__
    return alias


def get_create_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """Return a function that makes an instance of a registered class.

    It takes a name and the class's arguments, a dict of them with the name under ``nickname``,
    either of those as JSON, or an instance, which it returns.
    """
    table = _REGISTRY[base_class]

    def create(*args: Any, **kwargs: Any) -> Any:
        """Make an instance of a registered class. An instance that is given is returned as it is.

        Args:
            *args: The class's name and its arguments, or the JSON text that ``dumps`` gives.
            **kwargs: More arguments for the class.
        """
        wanted, *rest = args or (kwargs.pop(nickname),)
        if isinstance(wanted, str) and not wanted.startswith(("[", "{")):
            if wanted.lower() not in table:
                raise AssertionError(f"no {nickname} is called {wanted!r}. Known: {sorted(table)}")
            return table[wanted.lower()](*rest, **kwargs)
        if rest or kwargs:
            raise AssertionError(f"arguments can only follow the name of the {nickname}")
        match json.loads(wanted) if isinstance(wanted, str) else wanted:
            case base_class():  # type: ignore[misc]
                return wanted
            case dict(settings):
                return create(**settings)
            case [str(name), dict(settings)]:
                return create(name, **settings)
        raise AssertionError(f"expected a name or {base_class.__name__} object, but got {wanted!r}")

    create.__module__ = base_class.__module__
    return create


explain_functions(globals())
