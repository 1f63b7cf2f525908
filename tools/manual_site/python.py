"""The pages of the Python reference, from the docstrings that `help` shows."""

import inspect
import sys
import textwrap
from typing import Any

from sphinx.ext.napoleon import Config, GoogleDocstring

from . import surface

_STYLE = Config(napoleon_use_param=False, napoleon_custom_sections=[("Shapes", "returns_style")])
_INTRODUCTION = """\
``help()`` shows the same text. The examples assume ``import mxnet as mx``. Some modules have short
names: ``mx.nd``, ``mx.np``, ``mx.npx``, ``mx.sym``, ``mx.mod``, ``mx.init``, ``mx.kv``, ``mx.amp``
and ``mx.viz``.

Each operator of ``mx.nd`` is also in ``mx.sym``, where it takes symbols, and many are methods of
arrays and symbols too. It is described once, on the first page that has it."""


def heading(text: str, line: str = "=") -> str:
    return f"{text}\n{line * len(text)}\n"


def _is_operator(value: Any) -> bool:
    return hasattr(value, "_operator")


def _text(value: Any) -> str:
    doc = inspect.getdoc(value) or ""
    # The library's texts are plain, and have |x| for a magnitude.
    text = str(GoogleDocstring(doc.replace("|", r"\|") if _is_operator(value) else doc, _STYLE))
    return text.replace(" -- ", " \N{EN DASH} ")


class _Shown:
    """A default, as a user would write it."""

    def __init__(self, value: Any) -> None:
        text = getattr(value, "__name__", None) or repr(value)
        self._text = f"{type(value).__name__}(...)" if text.startswith("<") else text

    def __repr__(self) -> str:
        return self._text


def _signature(value: Any) -> str:
    """Without the types, which the entries of the arguments put in words."""
    names = surface.arguments(value)
    parameters = [inspect.signature(value).parameters[name] for name in names]
    plain = [
        p.replace(
            annotation=p.empty, default=p.default if p.default is p.empty else _Shown(p.default)
        )
        for p in parameters
    ]
    return str(inspect.Signature(plain))


def _directive(kind: str, signatures: list[str], body: str) -> str:
    head = f".. py:{kind}:: " + "\n   ".join(signatures)
    return f"{head}\n\n{textwrap.indent(body, '   ')}\n"


def _class_body(kind: type) -> str:
    public = surface.classes()
    base = next((base for base in kind.__mro__[1:] if base in public), None)
    parts = [_text(kind), f"It is a subclass of :py:class:`{public[base]}`." if base else ""]
    members = surface.methods(kind)
    if operators := [name for name, value in members.items() if _is_operator(value)]:
        links = ", ".join(f":py:func:`~mxnet.ndarray.{name}`" for name in operators)
        parts.append(f"\nThese operators are methods too: {links}.\n")
    for name, value in members.items():
        if isinstance(value, property):
            parts.append(_directive("property", [name], _text(value)))
        elif name not in operators:
            parts.append(_directive("method", [name + _signature(value)], _text(value)))
    return "\n\n".join(parts)


def _module_page(module: str, described: dict[Any, str]) -> str:
    """`described` has the full name under which each thing is on an earlier page."""
    names: dict[Any, list[str]] = {}
    members = surface.members(module)
    for name, value in members.items():
        names.setdefault(getattr(value, "_operator", value), []).append(name)
    about = (inspect.getdoc(sys.modules[module]) or "").partition("\n\nArgs:")[0]
    parts = [heading(module), f".. py:module:: {module}\n", about, ""]
    elsewhere = [
        f":py:obj:`{own[0]} <{described[key]}>`" for key, own in names.items() if key in described
    ]
    if elsewhere:
        parts.append(f"Also here, and described on other pages: {', '.join(elsewhere)}.\n")
    for key, own in sorted(names.items(), key=lambda item: not isinstance(item[0], type)):
        if key in described:
            continue
        value, described[key] = members[own[0]], f"{module}.{own[0]}"
        signatures = [name + _signature(value) for name in own]
        if isinstance(value, type):
            parts.append(_directive("class", signatures, _class_body(value)))
        else:
            parts.append(_directive("function", signatures, _text(value)))
    return "\n".join(parts)


def pages() -> dict[str, str]:
    described: dict[Any, str] = {}
    index = [heading("Python"), _INTRODUCTION, ""]
    for title, names in surface.SECTIONS.items():
        entries = "\n".join(f"   mxnet.{name}" for name in names.split())
        index += [heading(title, "-"), f".. toctree::\n   :maxdepth: 1\n\n{entries}\n"]
    return {"python": "\n".join(index)} | {m: _module_page(m, described) for m in surface.MODULES}
