"""Line coverage, by compiling a mark in front of each statement as a module is imported.

Unlike a trace function, this costs next to nothing in a hot loop, survives a RecursionError,
and leaves sys.settrace to the project. The source files and their line numbers stay as they are.
"""

import ast
import builtins
import os
import sys
import types
from importlib.machinery import SourceFileLoader
from typing import Any, Dict, List, Tuple

from . import record
from .record import Plan

_HITS = "__drydock_hits__"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Decorators that compile a function themselves, and would not understand a mark.
_COMPILERS = ("jit", "vectorize", "cfunc", "jitclass", "export")


def _is_compiled(node: Any) -> bool:
    parts = (part for decorator in getattr(node, "decorator_list", ()) for part in ast.walk(decorator))
    return any(str(getattr(part, "id", "") or getattr(part, "attr", "")).endswith(_COMPILERS) for part in parts)


def _needs_no_mark(node: Any) -> bool:
    """A docstring and a future import must stay first, and defining a function is not running it."""
    if isinstance(node, ast.Expr):
        return type(node.value).__name__ in ("Str", "Constant")
    return isinstance(node, _DEFINITIONS) or isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _mark(slot: int, line: int) -> Any:
    at: Dict[str, Any] = {"lineno": line, "col_offset": 0}
    index: Any = ast.Constant(value=slot, **at)
    if sys.version_info < (3, 9):
        index = vars(ast)["Index"](value=index)
    target = ast.Subscript(value=ast.Name(id=_HITS, ctx=ast.Load(), **at), slice=index, ctx=ast.Store(), **at)
    return ast.Assign(targets=[target], value=ast.Constant(value=1, **at), **at)


def _add_marks(node: Any, slots: Dict[int, int]) -> None:
    if _is_compiled(node):
        return
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        marked = []
        for child in getattr(node, field, ()):
            if isinstance(child, ast.stmt) and child.lineno in slots and not _needs_no_mark(child):
                marked.append(_mark(slots[child.lineno], child.lineno))
            marked.append(child)
            _add_marks(child, slots)
        if marked:
            setattr(node, field, marked)


class Cover:
    """Marks the plan's lines in every module that is imported from now on."""

    def __init__(self, plan: Plan) -> None:
        self._files: Dict[str, Tuple[int, List[List[int]]]] = {}
        slot = 0
        for file in plan["files"]:
            self._files[f"{record.WORK}/{file['path']}"] = (slot, file["spans"])
            slot += sum(last - first + 1 for first, last in file["spans"])
        hits = record.open_hits()
        self._running, self._loading, self._depth = hits[:slot], hits[slot:], 0
        vars(builtins)[_HITS] = self._running
        self._hook()

    def _hook(self) -> None:
        get_code, exec_module, absolute = SourceFileLoader.get_code, SourceFileLoader.exec_module, os.path.abspath

        def get_marked_code(loader: Any, name: str) -> Any:
            path = absolute(loader.path)
            if path not in self._files:
                return get_code(loader, name)
            return self.compile(loader.get_data(loader.path), path)

        def exec_marked_module(loader: Any, module: types.ModuleType) -> None:
            # The first test to import a module would otherwise seem to be the only one that needs it.
            self._nest(1)
            try:
                exec_module(loader, module)
            finally:
                self._nest(-1)

        for name, method in (("get_code", get_marked_code), ("exec_module", exec_marked_module)):
            setattr(SourceFileLoader, name, method)

    def _nest(self, step: int) -> None:
        self._depth += step
        vars(builtins)[_HITS] = self._loading if self._depth else self._running

    def compile(self, source: bytes, path: str) -> Any:
        slot, spans = self._files.get(path, (0, []))
        lines = [line for first, last in spans for line in range(first, last + 1)]
        try:
            tree = ast.parse(source, path)
            _add_marks(tree, {line: slot + i for i, line in enumerate(lines)})
            return compile(tree, path, "exec", dont_inherit=True)
        except RecursionError:
            # A syntax tree may be less deep than source may.
            return compile(source, path, "exec", dont_inherit=True)
