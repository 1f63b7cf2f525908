"""Finds what the names in a Python file stand for, as far as its text makes that certain."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

# A dotted name, such as ("mxnet", "nd", "relu").
Name = tuple[str, ...]
# The first argument of hybrid_forward, which is mx.nd or mx.sym.
HYBRID = "F"

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_ABSENCE = {"AttributeError", "ImportError", "ModuleNotFoundError", "NotImplementedError"}
_PROBES = {"hasattr", "__version__"}


@dataclass
class Scope:
    parent: Scope | None = None
    is_class: bool = False
    # For each name, everything that is bound to it. None is a value that cannot be known.
    bound: dict[str, list[Name | ast.expr | None]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def inner(self, is_class: bool = False) -> Scope:
        """A class's names are not seen from the functions within it."""
        return Scope(self.parent if self.is_class else self, is_class)

    def resolve(self, node: ast.expr, depth: int = 0) -> Name | None:
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name) or depth > 8:  # such as `a = a.b`
            return None
        scope: Scope | None = self
        while scope is not None and node.id not in scope.bound:
            scope = scope.parent
        if scope is None:
            return None
        meanings = set()
        for value in scope.bound[node.id]:
            meanings.add(scope.resolve(value, depth + 1) if isinstance(value, ast.expr) else value)
            if None in meanings or len(meanings) > 1:
                return None
        return (*(meanings.pop() or ()), *attributes)


@dataclass
class Use:
    name: Name
    line: int
    call: ast.Call | None = None


def _words(node: ast.AST) -> set[str]:
    return {getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(node)}


def _guarded_parts(node: ast.AST) -> list[ast.AST]:
    """The children that the program runs only if it finds what they need."""
    if isinstance(node, ast.Try):
        handlers = (h for h in node.handlers if not isinstance(h.body[-1], ast.Raise))
        if any(h.type is None or _words(h.type) & _ABSENCE for h in handlers):
            return [*node.body, *node.orelse, *node.handlers]
    elif isinstance(node, ast.If | ast.IfExp) and _words(node.test) & _PROBES:
        return list(ast.iter_child_nodes(node))
    elif isinstance(node, ast.BoolOp) and "hasattr" in _words(node.values[0]):
        return list(node.values)
    return []


class Names:
    """``uses`` are the imported names that a file reads, and ``assigned`` those that it sets."""

    def __init__(self, cells: Iterable[ast.AST], star: Callable[[Name], Iterable[str]]) -> None:
        self._star, self._module = star, Scope()
        self._read: list[tuple[int, ast.expr, Scope, ast.Call | None]] = []
        self._set: list[tuple[ast.expr, Scope]] = []
        self.uses: list[tuple[int, Use]] = []
        # What the file imports only if that is there.
        self.optional: set[Name] = set()
        # Calls of any kind, with their cells.
        self.calls: list[tuple[int, ast.Call]] = []
        for self._cell, tree in enumerate(cells):
            pending = [(tree, self._module, False)]
            while pending:
                node, scope, is_guarded = pending.pop()
                guarded = _guarded_parts(node)
                for child, own in self._visit(node, scope, is_guarded):
                    pending.append((child, own, is_guarded or child in guarded))
        for cell, expression, scope, call in self._read:
            if name := scope.resolve(expression):
                self.uses.append((cell, Use(name, expression.lineno, call)))
        self.assigned = {name for target, scope in self._set if (name := scope.resolve(target))}

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope, is_guarded: bool) -> None:
        is_from = isinstance(node, ast.ImportFrom)
        source: Name = ()
        if isinstance(node, ast.ImportFrom):
            source = (".",) if node.level else tuple((node.module or "").split("."))
        for alias in node.names:
            name = (*source, *alias.name.split("."))
            if alias.name == "*":
                name = source
                for each in self._star(source):
                    scope.bound[each].append((*source, each))
            elif is_from or alias.asname:
                scope.bound[alias.asname or alias.name].append(name)
            else:
                scope.bound[name[0]].append(name[:1])
            if is_guarded:
                self.optional.add(name)
            else:
                self.uses.append((self._cell, Use(name, alias.lineno)))

    def _function(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope
    ) -> list[tuple[ast.AST, Scope]]:
        own, given = scope.inner(), node.args
        positional = given.posonlyargs + given.args
        is_hybrid = getattr(node, "name", "") == "hybrid_forward" and len(positional) > 1
        for argument in filter(None, [*positional, *given.kwonlyargs, given.vararg, given.kwarg]):
            is_module = is_hybrid and argument is positional[1] and argument.arg == HYBRID
            own.bound[argument.arg].append((HYBRID,) if is_module else None)
        outside = [*given.defaults, *given.kw_defaults, *getattr(node, "decorator_list", ())]
        inside = node.body if isinstance(node.body, list) else [node.body]
        return [(child, scope) for child in outside if child] + [(child, own) for child in inside]

    def _visit(self, node: ast.AST, scope: Scope, is_guarded: bool) -> list[tuple[ast.AST, Scope]]:
        """Note what the node binds and reads, and return its children with their scopes."""
        children, call = list(ast.iter_child_nodes(node)), None
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, scope, is_guarded)
            return []
        # Definitions, `except ... as` and the patterns of `match` hold their names as text.
        if isinstance(defined := getattr(node, "name", None), str):
            scope.bound[defined].append(None)
        if isinstance(node, _FUNCTIONS):
            return self._function(node, scope)
        if isinstance(node, ast.ClassDef):
            own = scope.inner(is_class=True)
            return [(child, own if isinstance(child, ast.stmt) else scope) for child in children]
        if isinstance(node, _COMPREHENSIONS):
            scope = scope.inner()
        elif isinstance(node, ast.Global | ast.Nonlocal):
            outer: Scope | None = scope
            while outer is not None:
                for name in node.names:
                    outer.bound[name].append(None)
                outer = outer.parent
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            scope.bound[node.targets[0].id].append(node.value)
            children = children[1:]
        elif isinstance(node, ast.Call):
            self.calls += [] if is_guarded else [(self._cell, node)]
            if isinstance(node.func, ast.Name | ast.Attribute):
                call, node, children = node, node.func, children[1:]
            else:
                return [(child, scope) for child in children]
        if isinstance(node, ast.Name | ast.Attribute):
            if isinstance(node.ctx, ast.Load):
                self._read += [] if is_guarded else [(self._cell, node, scope, call)]
            elif isinstance(node, ast.Name):
                scope.bound[node.id].append(None)
            else:
                self._set.append((node, scope))
            while isinstance(node, ast.Attribute):
                node = node.value
            children = (children if call else []) + ([] if isinstance(node, ast.Name) else [node])
        return [(child, scope) for child in children]
