"""The pages of the C and C++ reference, from the headers."""

import re
import subprocess
import textwrap
from pathlib import Path

from .python import heading

_C_HEADERS = "mxnet/c_predict_api.h", "mxnet/c_api.h", "nnvm/c_api.h"
_CPP_HEADERS = "handle.h", "array.h", "invoke.h", "autograd.h", "model.h"
_BANNER = re.compile(r"^/\* (.*)\n((?: \*.*\n)*?) \* =+ \*/$", re.MULTILINE)
_GUARDS = re.compile(
    r"^#if(?s:.*?)^#(?:endif|define \w+_H_).*\n|^#(?:include|endif).*\n|^/\* NOLINT.*\n",
    re.MULTILINE,
)

_CPP_INTRODUCTION = """\
``#include <mxnet/mxnet.h>`` gives all of this. :doc:`/docs/embed` is a whole program.

Each operator of :py:mod:`mxnet.ndarray` is also a function in ``mxnet::op``. It takes the arrays
first, and then a struct with the attributes, as in ``op::sum(x, {.axis = {0}})``. One with several
outputs is called with ``<Arrays>``. The header ``mxnet/operators.h`` declares them.
"""


def _code(text: str) -> str:
    return f".. code-block:: c\n\n{textwrap.indent(text.strip(), '   ')}\n"


def _c_page(include: Path) -> str:
    """One comment there covers a run of declarations, so the sections are shown as they are."""
    parts = [heading("C"), ":doc:`/docs/c-api` says how these differ from MXNet's.\n"]
    for header in _C_HEADERS:
        text = re.sub(r"\n{3,}", "\n\n", _GUARDS.sub("", (include / header).read_text()))
        opening, *sections = _BANNER.split(text)
        parts += [heading(header, "-"), _code(opening)]
        for title, notes, body in zip(*[iter(sections)] * 3, strict=True):
            prose = re.sub(r"^ \* ?", "", notes, flags=re.MULTILINE).replace("`", "``")
            title, _, summary = title.partition(": ")
            parts += [heading(title, "~"), summary[:1].upper() + summary[1:], prose, _code(body)]
    return "\n".join(parts)


def _cpp_page(include: Path, xml: Path) -> str:
    settings = {
        "INPUT": " ".join(f'"{include}/mxnet/{header}"' for header in _CPP_HEADERS),
        "XML_OUTPUT": f'"{xml}"',
        **dict.fromkeys(["GENERATE_XML", "QUIET", "EXTRACT_ALL", "WARN_AS_ERROR"], "YES"),
        **dict.fromkeys(["GENERATE_HTML", "GENERATE_LATEX", "XML_PROGRAMLISTING"], "NO"),
        "EXCLUDE_SYMBOLS": "handles_of adopt_all make_handle",
    }
    text = "".join(f"{name} = {value}\n" for name, value in settings.items())
    subprocess.run(["doxygen", "-"], input=text, text=True, check=True)
    options = "".join(f"   :{option}:\n" for option in ("content-only", "members", "undoc-members"))
    return "\n".join([heading("C++"), _CPP_INTRODUCTION, f".. doxygennamespace:: mxnet\n{options}"])


def pages(root: Path, xml: Path) -> dict[str, str]:
    return {"c": _c_page(root / "include"), "cpp": _cpp_page(root / "include", xml)}
