"""Write type stubs for the functions that mx.nd and mx.sym make from the library's operators.

Usage: write_stubs.py FOLDER_OF_THE_EXTENSION_MODULE OUTPUT_FOLDER
"""

import ast
import importlib
import keyword
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1] / "python/mxnet"
# For each namespace, its class and the parameters that follow an operator's own.
KINDS = {"ndarray": ("NDArray", "out: Any = ..., "), "symbol": ("Symbol", "attr: Any = ..., ")}
EXTRAS = {"ndarray": ("out", "name"), "symbol": ("name", "attr")}
PLAIN_TYPES = {"bool": "bool", "int": "int", "float": "float", "str": "str"}


def load_operators(extension_folder: str) -> Any:
    """Without the package's __init__, which needs NumPy."""
    package = sys.modules["mxnet"] = ModuleType("mxnet")
    package.__path__ = [extension_folder, str(PACKAGE)]
    return importlib.import_module("mxnet._operators")


def hand_written(namespace: str) -> set[str]:
    trees = (ast.parse(path.read_bytes()) for path in (PACKAGE / namespace).glob("*.py"))
    return {node.name for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef)}


def declaration(name: str, operator: Any, doc: str, namespace: str, as_method: bool) -> str:
    kind, extra = KINDS[namespace]
    parameters = ["*data: Any"] if operator.variadic else []
    parameters += [f"{input_name}: Any = ..." for input_name in operator.inputs]
    if as_method:
        parameters[0] = "self"
    for info in operator.attributes:
        annotation = f"{PLAIN_TYPES[info.type]} | None" if info.type in PLAIN_TYPES else "Any"
        if not keyword.iskeyword(info.name):
            parameters.append(f"{info.name}: {annotation} = ...")
    # An operator with several outputs gives a list of arrays.
    result = f"{kind} | Any" if namespace == "ndarray" else kind
    body = textwrap.indent('"""' + doc.strip().replace('"""', "'''") + '\n"""', "    ")
    listed = "".join(f"{parameter}, " for parameter in parameters)
    return (
        f"def {name}({listed}{extra}name: str | None = ..., **kwargs: Any) -> {result}:\n{body}\n"
    )


def main(extension_folder: str, output_folder: str) -> None:
    operators = load_operators(extension_folder)
    output = Path(output_folder)
    output.mkdir(parents=True, exist_ok=True)
    (output / "__init__.pyi").write_text("")
    for namespace, (kind, _) in KINDS.items():
        taken = hand_written(namespace)
        methods = operators.SYMBOL_METHODS if kind == "Symbol" else operators.METHODS
        files = defaultdict(list, methods=["class Methods:"])
        for operator in operators._core.all_operators():
            doc = operators.docstring(operator.name, EXTRAS[namespace])
            for spelling in (operator.name, *operator.aliases):
                for place, name in operators.places(spelling):
                    if name not in taken:
                        files[place].append(declaration(name, operator, doc, namespace, False))
                if spelling in methods:
                    method = declaration(spelling, operator, doc, namespace, True)
                    files["methods"].append(textwrap.indent(method, "    "))
        opening = f"from typing import Any\n\nfrom ..{namespace}.{namespace} import {kind}\n"
        for place, parts in files.items():
            (output / f"{namespace}_{place}.pyi").write_text("\n".join([opening, *parts]))


if __name__ == "__main__":
    main(*sys.argv[1:])
