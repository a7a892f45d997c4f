"""Short descriptions of values, with no addresses, made without running any code of the project."""

import collections
import enum
import itertools
import sys
import types
from typing import Any, Dict, Iterable, List, Tuple

from .record import WORK

_LENGTH, _TEXT, _ITEMS, _DEPTH, _VARIABLES, _SORTED = 200, 120, 8, 2, 60, 1000

# Libraries whose repr is short, stable and free of effects.
_PLAIN_MODULES = ("datetime", "decimal", "fractions", "pathlib", "ipaddress", "re", "_sre", "uuid", "numpy", "array")
_PLAIN_TYPES = (type(None), bool, float, complex, range, slice, type(Ellipsis), type(NotImplemented))
_CODE = (types.ModuleType, type, types.FunctionType, types.BuiltinFunctionType)
_SEQUENCES: Tuple[Tuple[Any, str], ...] = (
    *((list, "[]"), (tuple, "()"), (collections.deque, "[]")),
    *((set, "{}"), (frozenset, "{}")),
)


def variables(frame: types.FrameType) -> Dict[str, str]:
    """A frame's variables. The fields of `self` are given one by one, so that a change shows which."""
    code, scope = frame.f_code, frame.f_locals
    in_function = scope is not frame.f_globals
    # Before Python 3.7, arguments are in reverse.
    order = dict.fromkeys([*code.co_varnames, *code.co_cellvars, *code.co_freevars, *scope])
    found: Dict[str, str] = {}
    for name in order:
        if name not in scope or name.startswith(("__", "@")):
            continue
        value = scope[name]
        fields = _fields(value) if name == "self" else []
        if fields:
            found.update((f"self.{key}", show(field)) for key, field in fields[: _VARIABLES // 2])
        elif in_function or not issubclass(type(value), _CODE):
            found[name] = show(value)
        if len(found) >= _VARIABLES:
            break
    return found


def show(value: Any, depth: int = _DEPTH) -> str:
    try:
        text = _describe(value, depth)
    except Exception:
        text = f"<{type(value).__name__}>"
    return text if len(text) <= _LENGTH else text[:_LENGTH] + "..."


def _describe(value: Any, depth: int) -> str:
    kind = type(value)
    name = kind.__name__
    if kind in _PLAIN_TYPES:
        return repr(value)
    if issubclass(kind, enum.Enum):
        return f"{name}.{dict(_fields(value)).get('_name_')}"
    if issubclass(kind, int):
        return int.__repr__(value) if int.bit_length(value) <= 256 else f"<int of {int.bit_length(value)} bits>"
    for text in (str, bytes, bytearray):
        if issubclass(kind, text):
            base: Any = text
            size = base.__len__(value)
            return repr(base.__getitem__(value, slice(_TEXT))) + (f"... ({size} long)" if size > _TEXT else "")
    if issubclass(kind, _CODE):
        return f"<{name} {object.__getattribute__(value, '__name__') if kind is not type else value.__name__}>"
    if issubclass(kind, BaseException):
        return f"{name}({', '.join(show(part, 1) for part in vars(BaseException)['args'].__get__(value)[:_ITEMS])})"
    if kind.__module__.partition(".")[0] in _PLAIN_MODULES and not _is_projects(kind):
        shown = " ".join(repr(value).split())
        return f"<{name}>" if " at 0x" in shown.lower() else shown
    return _container(value, depth) or _instance(value, depth)


def _container(value: Any, depth: int) -> str:
    kind = type(value)
    name = "" if kind in (dict, list, tuple, set) else kind.__name__
    if issubclass(kind, dict):
        base: Any = collections.OrderedDict if issubclass(kind, collections.OrderedDict) else dict
        pairs = (f"{show(key, depth - 1)}: {show(item, depth - 1)}" for key, item in base.items(value))
        return name + _listing("{}", pairs, dict.__len__(value), depth)
    for base, brackets in _SEQUENCES:
        if issubclass(kind, base):
            size = base.__len__(value)
            items: Iterable[str] = (show(item, depth - 1) for item in base.__iter__(value))
            if brackets == "{}" and depth > 0:
                # A set's own order may follow addresses.
                items = sorted(items) if size <= _SORTED else ()
            if base is tuple and size == 1 and depth > 0:
                items = [item + "," for item in items]
            return name + _listing(brackets, items, size, depth) if size or kind is not set else "set()"
    return ""


def _listing(brackets: str, items: Iterable[str], size: int, depth: int) -> str:
    shown = list(itertools.islice(items, _ITEMS if depth > 0 else 0))
    if len(shown) < size:
        shown.append(f"... {size} in all")
    return brackets[0] + ", ".join(shown) + brackets[1]


def _instance(value: Any, depth: int) -> str:
    kind = type(value)
    fields = _fields(value) if depth > 0 and (_is_projects(kind) or kind.__name__.endswith("Namespace")) else []
    if not fields:
        return f"<{kind.__name__}>"
    return kind.__name__ + _listing("()", (f"{key}={show(item, depth - 1)}" for key, item in fields), len(fields), 1)


def _is_projects(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__dict__", {}).get("__file__")
    return isinstance(file, str) and file.startswith(WORK + "/")


def _fields(value: Any) -> List[Tuple[str, Any]]:
    """What an object itself stores, past any property or __getattr__."""
    fields: List[Tuple[str, Any]] = []
    for base in type(value).__mro__:
        members = vars(base)
        if type(members.get("__dict__")) is types.GetSetDescriptorType:
            fields += members["__dict__"].__get__(value).items()
        for name, member in members.items() if "__slots__" in members else ():
            if type(member) is types.MemberDescriptorType:
                try:
                    fields.append((name, member.__get__(value)))
                except AttributeError:
                    continue
    return [(name, field) for name, field in dict(fields).items() if type(name) is str and not name.endswith("__")]
