"""Finds the test class behind a name that Surefire gives.

From 3.5.4 on, Surefire prints a class's @DisplayName in place of its name, and up to 3.5.6 it
writes that into reports too. The names are looked up in the classes that the image was built
with, which no patch can change.
"""

import os
import re
from typing import Dict, Iterable, List, Optional

from .java_classfile import ClassFile, parse
from .java_project import read

_QUALIFIED_NAME = re.compile(r"[\w$]+(\.[\w$]+)+")


def top_level(name: str) -> str:
    """The outermost class around this one: "p.A$B" gives "p.A"."""
    return name.partition("$")[0]


class TestClasses:
    """The compiled tests in some folders. A class file is read only when a name needs it."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._paths: Dict[str, str] = {}
        self._parsed: Dict[str, Optional[ClassFile]] = {}
        self._by_display_name: Optional[Dict[str, List[str]]] = None
        for folder in folders:
            for parent, _, files in os.walk(folder):
                for file in files:
                    path = f"{parent}/{file}"
                    name, extension = os.path.splitext(path[len(folder) + 1 :])
                    if extension == ".class":
                        self._paths[name.replace("/", ".")] = path

    def __contains__(self, name: str) -> bool:
        return name in self._paths

    def displayed_as(self, text: str) -> List[str]:
        """The classes with this @DisplayName, sorted."""
        if self._by_display_name is None:
            self._by_display_name = {}
            for name in sorted(self._paths):
                display_name = self._display_name(name)
                if display_name:
                    self._by_display_name.setdefault(_key(display_name), []).append(name)
        return self._by_display_name.get(_key(text), [])

    def owner(self, shown: str, test: str, report_class: str) -> str:
        """The class of a test that the report on report_class lists under the class name `shown`.

        Where classes of one file cannot be told apart, their outermost class stands for them,
        since to run it is to run them all. A name that fits no class is returned as it is.
        """
        if shown in self:
            return shown
        outermost = top_level(report_class)
        named = self.displayed_as(shown)
        # A suite's report holds the tests of other files.
        candidates = [name for name in named if top_level(name) == outermost] or named
        if len(candidates) == 1:
            return candidates[0]
        if not candidates and not _QUALIFIED_NAME.fullmatch(shown):
            # A generator of display names has made this one.
            candidates = [name for name in self._paths if top_level(name) == outermost and not self._display_name(name)]
        method = re.split(r"[(\[{]", test)[0]
        owners = [name for name in candidates if self._has_method(name, method)]
        if len(owners) == 1:
            return owners[0]
        if (owners or named) and outermost in self:
            return outermost
        return shown

    def _class(self, name: str) -> Optional[ClassFile]:
        if name in self._paths and name not in self._parsed:
            self._parsed[name] = parse(read(self._paths[name]) or b"")
        return self._parsed.get(name)

    def _display_name(self, name: str) -> str:
        # To search a file is much quicker than to parse it, and most have no display name.
        if name not in self._parsed and b"/DisplayName;" not in (read(self._paths[name]) or b""):
            return ""
        parsed = self._class(name)
        return parsed.display_name if parsed else ""

    def _has_method(self, name: str, method: str) -> bool:
        parsed = self._class(name)
        if parsed is None:
            return False
        parents = [parent.replace("/", ".") for parent in parsed.supertypes]
        return method in parsed.methods or any(self._has_method(parent, method) for parent in parents)


def _key(display_name: str) -> str:
    """JUnit trims a display name, and XML turns its line breaks into spaces."""
    return " ".join(display_name.split())
