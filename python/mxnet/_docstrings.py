"""Completes the "Args:" of a docstring from others, so that an argument is explained once."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_SECTION = re.compile(r"\n\nArgs:\n((?: .*(?:\n|$))+)")
_ENTRY = re.compile(r"^    (\*{0,2}\w+(?:, \w+)*):.*(?:\n {8}.*)*", re.MULTILINE)
_LATER_SECTION = re.compile(r"\n\n(?:Shapes|Returns|Example):\n|$")


def _entries(doc: str | None) -> dict[str, str]:
    """The lines that explain each argument. Several names may share one entry."""
    section = _SECTION.search(inspect.cleandoc(doc or ""))
    found = _ENTRY.finditer(section[1] if section else "")
    return {name: entry[0] for entry in found for name in entry[1].split(", ")}


def _names(function: Any) -> list[str]:
    # inspect.signature would add a noticeable share to the time of `import mxnet`.
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        return []
    count = code.co_argcount + code.co_kwonlyargcount
    rest = iter(code.co_varnames[count:])
    stars = ("*", inspect.CO_VARARGS), ("**", inspect.CO_VARKEYWORDS)
    return [*code.co_varnames[:count], *(s + next(rest) for s, on in stars if code.co_flags & on)]


def _completed(doc: str, names: Iterable[str], known: dict[str, str]) -> str:
    lines = "\n".join(dict.fromkeys(known[name] for name in names if name in known))
    if not lines:
        return doc
    rest = _SECTION.sub("\n", inspect.cleandoc(doc)).rstrip()
    return _LATER_SECTION.sub(lambda later: f"\n\nArgs:\n{lines}{later[0]}", rest, count=1)


def shares_arguments(*sources: Any) -> Callable[[Function], Function]:
    """Decorate a function whose arguments the docstrings of `sources` explain, unless it does."""

    def complete(function: Function) -> Function:
        if function.__doc__:
            docs = [source.__doc__ for source in (*reversed(sources), function)]
            known = {name: text for doc in docs for name, text in _entries(doc).items()}
            own = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
            function.__doc__ = _completed(function.__doc__, _names(own), known)
        return function

    return complete


class Documented:
    """Its subclasses in mxnet inherit the explanations of their constructors' arguments."""

    __slots__ = ()
    # What the class's own docstring explains, also for the sake of its subclasses.
    _explained: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not cls.__doc__ or not cls.__module__.startswith("mxnet."):
            return
        cls._explained, names = _entries(cls.__doc__), _names(cls.__init__)
        tables = {c: own for c in reversed(cls.__mro__) if (own := vars(c).get("_explained"))}
        known = {name: text for own in tables.values() for name, text in own.items()}
        if tables and "**kwargs" in names and "**kwargs" not in cls._explained:
            root = next(iter(tables))
            others = [f"``{name}``" for name in tables[root] if name not in names]
            listed = ", ".join(others) if 0 < len(others) < 4 else "Others"
            known["**kwargs"] = f"    **kwargs: {listed}, as for ``{root.__name__}``."
        cls.__doc__ = _completed(cls.__doc__, names, known)
