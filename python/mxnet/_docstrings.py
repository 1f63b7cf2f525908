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
    if not doc or "Args:" not in doc or not (section := _SECTION.search(inspect.cleandoc(doc))):
        return {}
    found = _ENTRY.finditer(section[1])
    return {name: entry[0] for entry in found for name in entry[1].split(", ")}


def _names(function: Any) -> list[str]:
    # inspect.signature would add a noticeable share to the time of `import mxnet`.
    if isinstance(function, type):
        function = function.__init__  # type: ignore[misc]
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
    if "\n" not in doc:
        return f"{doc}\n\nArgs:\n{lines}"
    rest = _SECTION.sub("\n", inspect.cleandoc(doc)).rstrip()
    return _LATER_SECTION.sub(lambda later: f"\n\nArgs:\n{lines}{later[0]}", rest, count=1)


def _gathered(sources: Iterable[Any]) -> dict[str, str]:
    docs = [source if isinstance(source, str | None) else source.__doc__ for source in sources]
    return {name: text for doc in reversed(docs) for name, text in _entries(doc).items()}


def _complete(function: Any, known: dict[str, str]) -> None:
    if doc := function.__doc__:
        function.__doc__ = _completed(doc, _names(function), known | _entries(doc))


def shares_arguments(*sources: Any) -> Callable[[Function], Function]:
    """Decorate a function whose arguments the docstrings of `sources` explain, unless it does."""

    def complete(function: Function) -> Function:
        _complete(function, _gathered(sources))
        return function

    return complete


def explain_functions(namespace: dict[str, Any], *sources: Any) -> None:
    """Apply `shares_arguments` to a module's own functions. Its docstring is the first source."""
    known = _gathered([namespace["__doc__"], *sources])
    for value in dict.fromkeys(filter(inspect.isfunction, namespace.values())):
        if value.__module__ == namespace["__name__"] and value.__name__[0] != "_":
            _complete(value, known)


class Documented:
    """Its subclasses in mxnet inherit the explanations of their constructors' arguments."""

    __slots__ = ()
    # What the class's own docstring explains, also for the sake of its subclasses.
    _explained: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not cls.__doc__ or not cls.__module__.startswith("mxnet."):
            return
        cls._explained, names = _entries(cls.__doc__), _names(cls)
        tables = {c: own for c in reversed(cls.__mro__) if (own := vars(c).get("_explained"))}
        known = {name: text for own in tables.values() for name, text in own.items()}
        if tables and "**kwargs" in names and "**kwargs" not in cls._explained:
            root = next(iter(tables))
            others = [f"``{name}``" for name in tables[root] if name not in names]
            listed = ", ".join(others) if 0 < len(others) < 4 else "Others"
            known["**kwargs"] = f"    **kwargs: {listed}, as for ``{root.__name__}``."
        cls.__doc__ = _completed(cls.__doc__, names, known)
